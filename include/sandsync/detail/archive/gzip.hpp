#pragma once

#include <zlib.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/filter.hpp"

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

/// Writes one gzip member whose blocks are compressed in parallel. Input of less than one block
/// starts no thread.
class GzipCompressor final : public Filter {
 public:
  void write(std::string_view bytes, const Sink& out) override {
    while (fill_from(filling_->input, block_size, bytes)) {
      // With both policies, a block for which no thread can start is compressed in `emit_oldest`.
      submit(std::launch::async | std::launch::deferred);
      filling_ = pending_.size() > threads_ ? emit_oldest(out) : std::make_unique<Block>();
      filling_->input.reserve(block_size);
    }
  }

  void finish(const Sink& out) override {
    submit(pending_.empty() ? std::launch::deferred : std::launch::async | std::launch::deferred);
    while (!pending_.empty()) emit_oldest(out);
    std::string trailer("\x03\x00", 2);  // An empty block that is marked as the last.
    append_little_endian(trailer, crc_, 4);
    append_little_endian(trailer, length_, 4);
    out(trailer);
  }

 private:
  static constexpr std::size_t block_size = 512 * 1024;

  struct Block {
    std::string input;
    std::string output;
    Deflater deflater;
    std::future<uLong> crc;  // Last, so that its thread ends before what it uses.
  };

  void submit(std::launch policy) {
    Block& block = *pending_.emplace_back(std::move(filling_));
    block.output.reserve(block.input.size() + block.input.size() / 4);
    block.crc = std::async(policy, [&block] {
      block.deflater.append_piece(block.output, block.input);
      return ::crc32_z(0, zlib_bytes(block.input.data()), block.input.size());
    });
  }

  /// Returns the block, emptied, for its buffers.
  std::unique_ptr<Block> emit_oldest(const Sink& out) {
    auto block = std::move(pending_.front());
    pending_.pop_front();
    crc_ = ::crc32_combine(crc_, block->crc.get(), static_cast<z_off_t>(block->input.size()));
    if (length_ == 0) out({"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10});
    if (!block->output.empty()) out(block->output);
    length_ += block->input.size();
    block->input.clear();
    block->output.clear();
    return block;
  }

  unsigned threads_ = codec_threads(8);
  std::unique_ptr<Block> filling_ = std::make_unique<Block>();
  std::deque<std::unique_ptr<Block>> pending_;
  uLong crc_ = 0;
  std::uint64_t length_ = 0;
};

class GzipDecompressor final : public Filter {
 public:
  GzipDecompressor() {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecompressor() override { ::inflateEnd(&stream_); }

  void write(std::string_view bytes, const Sink& out) override {
    while (!bytes.empty()) {
      if (ended_ && (padded_ || bytes.front() == '\0')) return skip_padding(bytes);
      if (std::exchange(ended_, false)) ::inflateReset(&stream_);
      bytes.remove_prefix(inflate(bytes.substr(0, std::size_t{1} << 30U), out));
    }
  }

  void finish(const Sink& /*out*/) override {
    if (!ended_) throw Error(Errc::corrupt_data, "the gzip data is cut short");
  }

 private:
  /// bsdtar fills its last record with zeros when it writes to a pipe.
  void skip_padding(std::string_view bytes) {
    padded_ = true;
    if (bytes.find_first_not_of('\0') != std::string_view::npos) damaged("bytes follow its end");
  }

  /// Reads up to the end of a member, and returns the count read.
  std::size_t inflate(std::string_view bytes, const Sink& out) {
    stream_.next_in = zlib_bytes(bytes.data());  // NOLINT(bugprone-suspicious-stringview-*)
    stream_.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream_.next_out = zlib_bytes(output_.data());
      stream_.avail_out = static_cast<uInt>(output_.size());
      const int status = ::inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      ended_ = status == Z_STREAM_END;
      if (!ended_ && status != Z_OK && status != Z_BUF_ERROR) {
        damaged(stream_.msg != nullptr ? stream_.msg : ::zError(status));
      }
      const std::size_t count = output_.size() - stream_.avail_out;
      if (count != 0) out({output_.data(), count});
    } while (!ended_ && stream_.avail_out == 0);
    return bytes.size() - stream_.avail_in;
  }

  [[noreturn]] static void damaged(const std::string& cause) {
    throw Error(Errc::corrupt_data, "the gzip data is damaged: " + cause);
  }

  std::string output_ = std::string(codec_piece_size, '\0');
  z_stream stream_{};
  bool ended_ = false;
  bool padded_ = false;
};

}  // namespace sandsync::detail
