#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/filter.hpp"
#include "sandsync/detail/archive/gzip.hpp"
#include "sandsync/detail/archive/zstd.hpp"

namespace sandsync::detail {

enum class Codec : std::uint8_t { none, gzip, zstd };

/// A filter joined to its sink, which is called only inside `write` and `finish`, on their thread.
/// Once it has finished or thrown, it takes nothing more.
template <class Gzip, class Zstd>
class CodecStream {
 public:
  CodecStream(Codec codec, Sink out) : out_(std::move(out)) {
    if (codec == Codec::gzip) filter_ = std::make_unique<Gzip>();
    if (codec == Codec::zstd) filter_ = std::make_unique<Zstd>();
  }

  void write(std::string_view bytes) {
    if (bytes.empty()) return;
    close();
    if (filter_) {
      filter_->write(bytes, out_);
    } else {
      out_(bytes);
    }
    open_ = true;
  }

  void finish() {
    close();
    if (const auto filter = std::move(filter_)) filter->finish(out_);
  }

 private:
  void close() {
    if (std::exchange(open_, false)) return;
    throw Error(Errc::corrupt_data, "the stream has already ended or failed");
  }

  std::unique_ptr<Filter> filter_;
  Sink out_;
  bool open_ = true;
};

/// Compresses on several threads, in memory that depends on neither the input nor the machine.
using Compressor = CodecStream<GzipCompressor, ZstdCompressor>;

/// Reads one or more frames or members, and emits them in pieces of at most `codec_piece_size`, so
/// that the sink can stop a bomb. `finish` throws `corrupt_data` when the last is cut short.
using Decompressor = CodecStream<GzipDecompressor, ZstdDecompressor>;

}  // namespace sandsync::detail
