#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/digest.hpp"

namespace sandsync::detail {

/// The CRC of POSIX `cksum`, which runs in the opposite bit order to zlib's.
class PosixCrc {
 public:
  void update(std::string_view bytes) {
    length_ += bytes.size();
    const auto* table = tables().data();
    const auto* at = reinterpret_cast<const unsigned char*>(bytes.data());
    const auto* const end = at + bytes.size();
    std::uint32_t crc = crc_;
    for (; end - at >= 8; at += 8) {
      crc = table[7 * 256 + (at[0] ^ (crc >> 24U))] ^
            table[6 * 256 + (at[1] ^ ((crc >> 16U) & 255U))] ^
            table[5 * 256 + (at[2] ^ ((crc >> 8U) & 255U))] ^
            table[4 * 256 + (at[3] ^ (crc & 255U))] ^ table[3 * 256 + at[4]] ^
            table[2 * 256 + at[5]] ^ table[256 + at[6]] ^ table[at[7]];
    }
    for (; at != end; ++at) crc = step(table, crc, *at);
    crc_ = crc;
  }

  std::uint32_t finish() {
    for (; length_ != 0; length_ >>= 8U) crc_ = step(tables().data(), crc_, length_ & 255U);
    return ~std::exchange(crc_, 0);
  }

 private:
  using Tables = std::array<std::uint32_t, 8 * 256>;

  static std::uint32_t step(const std::uint32_t* table, std::uint32_t crc, std::size_t byte) {
    return (crc << 8U) ^ table[(crc >> 24U) ^ byte];
  }

  /// Table N holds the CRC of each byte followed by N zero bytes.
  static const Tables& tables() {
    static const Tables made = [] {
      Tables table{};
      for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t crc = byte << 24U;
        for (int bit = 0; bit < 8; ++bit) crc = (crc << 1U) ^ ((crc >> 31U) * 0x04C11DB7U);
        table[byte] = crc;
      }
      for (std::size_t at = 256; at < table.size(); ++at) {
        table[at] = step(table.data(), table[at - 256], 0);
      }
      return table;
    }();
    return made;
  }

  std::uint32_t crc_ = 0;
  std::uint64_t length_ = 0;
};

/// Sums that a sandbox can compute. They detect damage in transit, not forgery.
enum class ChecksumKind : std::uint8_t { cksum, sha256 };

class Checksum {
 public:
  explicit Checksum(ChecksumKind kind) : kind_(kind) {}

  void update(std::string_view bytes) {
    if (kind_ == ChecksumKind::cksum) {
      crc_.update(bytes);
    } else {
      sha256_.update(bytes);
    }
  }

  /// The first word that `cksum` or `sha256sum` prints. Also starts afresh.
  std::string finish() {
    return kind_ == ChecksumKind::cksum ? std::to_string(crc_.finish()) : to_hex(sha256_.finish());
  }

 private:
  ChecksumKind kind_;
  PosixCrc crc_;
  Sha256 sha256_;
};

}  // namespace sandsync::detail
