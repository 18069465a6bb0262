#pragma once

#include <zlib.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/digest.hpp"

namespace sandsync::detail {

/// The CRC of POSIX `cksum`. It is zlib's with the bits in the opposite order.
class PosixCrc {
 public:
  void update(std::string_view bytes) {
    length_ += bytes.size();
    while (const auto size = bytes.copy(reinterpret_cast<char*>(words_.data()), sizeof words_)) {
      for (std::size_t at = 0; at * 8 < size; ++at) words_[at] = reverse_each_byte(words_[at]);
      crc_ = ::crc32_z(crc_, reinterpret_cast<const Bytef*>(words_.data()), size);
      bytes.remove_prefix(size);
    }
  }

  std::uint32_t finish() {
    for (auto left = length_; left != 0; left >>= 8U) update(std::string{static_cast<char>(left)});
    length_ = 0;
    return __builtin_bswap32(
        static_cast<std::uint32_t>(reverse_each_byte(std::exchange(crc_, UINT32_MAX))));
  }

 private:
  static std::uint64_t reverse_each_byte(std::uint64_t word) {
    word = (word & 0x0F0F0F0F0F0F0F0FU) << 4U | (word >> 4U & 0x0F0F0F0F0F0F0F0FU);
    word = (word & 0x3333333333333333U) << 2U | (word >> 2U & 0x3333333333333333U);
    return (word & 0x5555555555555555U) << 1U | (word >> 1U & 0x5555555555555555U);
  }

  std::array<std::uint64_t, 2048> words_{};
  uLong crc_ = UINT32_MAX;  // zlib inverts it, and `cksum` starts from 0.
  std::uint64_t length_ = 0;
};

/// Sums that a sandbox can compute. They detect damage in transit, not forgery.
enum class ChecksumKind : std::uint8_t { cksum, md5, sha256 };

class Checksum {
 public:
  explicit Checksum(ChecksumKind kind) : kind_(kind) {}

  void update(std::string_view bytes) {
    if (kind_ == ChecksumKind::cksum) {
      crc_.update(bytes);
    } else {
      hasher_.update(bytes);
    }
  }

  /// The first word that `cksum`, `md5sum` or `sha256sum` prints. Also starts afresh.
  std::string finish() {
    if (kind_ == ChecksumKind::cksum) return std::to_string(crc_.finish());
    Digest digest{};
    const auto size = hasher_.finish(digest);
    return to_hex(digest).substr(0, 2 * size);
  }

 private:
  ChecksumKind kind_;
  PosixCrc crc_;
  Hasher hasher_ = kind_ == ChecksumKind::md5 ? Hasher(md5_algorithm, "MD5")
                                              : Hasher(sha256_algorithm, "SHA-256");
};

}  // namespace sandsync::detail
