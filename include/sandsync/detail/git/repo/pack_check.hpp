#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>

#include "sandsync/detail/archive/gzip.hpp"
#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/os/fd.hpp"

namespace sandsync::detail::git {

/// Measures a pack from a sandbox before git reads it. Git limits only a pack's own size, and a
/// small one can unpack to any amount of memory and disk.
class PackCheck {
 public:
  /// Git holds an object in memory unless it is a whole blob, and makes no delta above this size.
  static constexpr std::uint64_t largest_in_memory = std::uint64_t{512} << 20U;

  PackCheck(const Fd& file, std::size_t id_size, const Limits& limits)
      : file_(file), id_size_(id_size), limits_(limits) {
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  PackCheck(const PackCheck&) = delete;
  PackCheck& operator=(const PackCheck&) = delete;
  ~PackCheck() { ::inflateEnd(&stream_); }

  /// Returns the number of objects. Throws `corrupt_data` or `limit_exceeded`.
  std::uint32_t run() {
    constexpr std::uint32_t signature = 0x5041434B;
    if (word() != signature || word() != 2) damaged();
    const auto count = word();
    check_file_count(count, limits_);
    std::uint64_t total = 0;
    for (auto left = count; left > 0; --left) {
      total += object(total);
      check_byte_count(total, limits_);
    }
    return count;
  }

 private:
  static constexpr unsigned blob = 3;
  static constexpr unsigned offset_delta = 6;
  static constexpr unsigned named_delta = 7;
  static constexpr std::size_t buffer_size = 64 * 1024;

  [[noreturn]] static void damaged() {
    throw Error(Errc::corrupt_data, "the git history from the sandbox is damaged");
  }

  static void check_in_memory(std::uint64_t size) {
    if (size <= largest_in_memory) return;
    throw Error(
        Errc::limit_exceeded,
        "refused: the git history from the sandbox has a tree, commit or delta above 512 MiB");
  }

  template <class Next>
  static std::uint64_t number(Next next, unsigned shift = 0) {
    for (std::uint64_t value = 0; shift <= 49; shift += 7) {
      const unsigned part = next();
      value |= std::uint64_t{part & 0x7FU} << shift;
      if (part < 0x80) return value;
    }
    damaged();
  }

  void fill() {
    if (stream_.avail_in != 0) return;
    const auto count = read_at(file_, input_, offset_, "the sandbox's history");
    if (count == 0) damaged();
    offset_ += count;
    stream_.next_in = zlib_bytes(input_.data());
    stream_.avail_in = static_cast<uInt>(count);
  }

  unsigned byte() {
    fill();
    --stream_.avail_in;
    return *stream_.next_in++;
  }

  std::uint32_t word() {
    std::uint32_t value = 0;
    for (int left = 4; left > 0; --left) value = value << 8U | byte();
    return value;
  }

  /// Passes over one object, and returns the size that it unpacks to.
  std::uint64_t object(std::uint64_t total) {
    const auto next = [this] { return byte(); };
    const unsigned first = byte();
    const unsigned type = first >> 4U & 7U;
    const auto size = (first & 15U) | (first >= 0x80 ? number(next, 4) : 0);
    if (type == offset_delta) number(next);
    for (auto left = type == named_delta ? id_size_ : 0; left > 0; --left) byte();
    check_byte_count(total + size, limits_);
    if (type != blob) check_in_memory(size);
    const auto start = inflate(size);
    if (type != offset_delta && type != named_delta) return size;
    std::size_t at = 0;
    const auto in_delta = [&]() -> unsigned {
      if (at == start.size()) damaged();
      return static_cast<unsigned char>(start[at++]);
    };
    check_in_memory(number(in_delta));
    const auto result = number(in_delta);
    check_in_memory(result);
    return std::max(size, result);
  }

  /// Checks that the next stream holds `size` bytes, and returns the first few.
  std::string inflate(std::uint64_t size) {
    constexpr std::size_t kept = 16;
    std::string start;
    ::inflateReset(&stream_);
    for (int status = Z_OK; status != Z_STREAM_END;) {
      fill();
      stream_.next_out = zlib_bytes(output_.data());
      stream_.avail_out = buffer_size;
      status = ::inflate(&stream_, Z_NO_FLUSH);
      const std::size_t count = buffer_size - stream_.avail_out;
      if ((status != Z_OK && status != Z_STREAM_END) || count > size) damaged();
      start.append(output_, 0, std::min(count, kept - start.size()));
      size -= count;
    }
    if (size != 0) damaged();
    return start;
  }

  const Fd& file_;
  std::size_t id_size_;
  Limits limits_;
  z_stream stream_{};
  std::uint64_t offset_ = 0;
  std::string input_ = std::string(buffer_size, '\0');
  std::string output_ = std::string(buffer_size, '\0');
};

}  // namespace sandsync::detail::git
