#pragma once

#include <zlib.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>

namespace sandsync::detail {

/// zlib's input pointer is not const unless every includer defines ZLIB_CONST.
inline Bytef* zlib_bytes(const char* bytes) {
  return reinterpret_cast<Bytef*>(const_cast<char*>(bytes));
}

inline void append_little_endian(std::string& out, std::uint64_t value, unsigned bytes) {
  for (unsigned at = 0; at < bytes; ++at) out += static_cast<char>(value >> (8 * at));
}

/// Whether a sample of the bytes is spread as evenly as compressed or encrypted data is.
inline bool looks_incompressible(std::string_view bytes) {
  constexpr std::size_t samples = 2048;
  if (bytes.size() < 2 * samples) return false;
  // Short runs, an odd distance apart, so that no record size lines up with the sample.
  constexpr std::size_t run = 8;
  const std::size_t stride = (bytes.size() / (samples / run) - 1) | 1U;
  std::array<std::uint32_t, 256> counts{};
  std::size_t equal_pairs = 0;
  for (std::size_t at = 0; at < samples; ++at) {
    equal_pairs += counts[static_cast<unsigned char>(bytes[at / run * stride + at % run])]++;
  }
  constexpr std::size_t expected_of_noise = samples * (samples - 1) / 2 / 256;
  return equal_pairs < expected_of_noise * 5 / 4;
}

/// Makes pieces of a raw deflate stream. Each ends on a byte and refers to nothing before it, so
/// pieces that were made in parallel can be joined.
class Deflater {
 public:
  Deflater() {
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { ::deflateEnd(&stream_); }

  /// Noise is stored: searching it for matches is the slowest thing that zlib does.
  void append_piece(std::string& out, std::string_view bytes) {
    constexpr std::size_t slice_size = 32 * 1024;
    std::size_t done = 0;
    for (std::size_t at = 0; at < bytes.size(); at += slice_size) {
      const auto slice = bytes.substr(at, slice_size);
      if (!looks_incompressible(slice)) continue;
      append_deflated(out, bytes.substr(done, at - done));
      append_stored(out, slice);
      done = at + slice.size();
    }
    append_deflated(out, bytes.substr(done));
  }

  /// An empty block that is marked as the last.
  static void append_end(std::string& out) { out.append("\x03\x00", 2); }

 private:
  static void append_stored(std::string& out, std::string_view bytes) {
    out += '\0';
    append_little_endian(out, bytes.size(), 2);
    append_little_endian(out, ~bytes.size(), 2);
    out += bytes;
  }

  void append_deflated(std::string& out, std::string_view bytes) {
    if (bytes.empty()) return;
    ::deflateReset(&stream_);
    stream_.next_in = zlib_bytes(bytes.data());  // NOLINT(bugprone-suspicious-stringview-*)
    stream_.avail_in = static_cast<uInt>(bytes.size());
    const std::size_t room = bytes.size() / 4 + 64;
    do {
      out.resize(out.size() + room);
      stream_.next_out = zlib_bytes(&out[out.size() - room]);
      stream_.avail_out = static_cast<uInt>(room);
      ::deflate(&stream_, Z_SYNC_FLUSH);  // Its only failure is a misused stream.
      out.resize(out.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

  z_stream stream_{};
};

}  // namespace sandsync::detail
