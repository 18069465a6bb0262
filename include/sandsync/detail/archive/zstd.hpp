#pragma once

#include <zstd.h>
#include <zstd_errors.h>

#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/filter.hpp"

namespace sandsync::detail {

/// Writes one frame, with a checksum.
class ZstdCompressor final : public Filter {
 public:
  ZstdCompressor() {
    if (!context_) throw std::bad_alloc();
    check(set(ZSTD_c_compressionLevel, 1));
    check(set(ZSTD_c_checksumFlag, 1));
  }

  void write(std::string_view bytes, const Sink& out) override {
    if (!streaming_) {
      if (!fill_from(start_, small_input, bytes)) return;
      start_streaming();
      compress(start_, ZSTD_e_continue, out);
      std::string().swap(start_);
    }
    compress(bytes, ZSTD_e_continue, out);
  }

  void finish(const Sink& out) override {
    if (!streaming_) output_.resize(::ZSTD_compressBound(start_.size()));
    compress(start_, ZSTD_e_end, out);
  }

 private:
  /// Less than this is compressed in one call, so zstd sizes its tables to it and starts no thread.
  static constexpr std::size_t small_input = 512 * 1024;

  std::size_t set(ZSTD_cParameter parameter, int value) {
    return ::ZSTD_CCtx_setParameter(context_.get(), parameter, value);
  }

  void start_streaming() {
    streaming_ = true;
    output_.resize(::ZSTD_CStreamOutSize());
    check(set(ZSTD_c_windowLog, 20));
    // A library built without threads refuses these, and then works on the caller's thread.
    const unsigned threads = codec_threads(4);
    set(ZSTD_c_nbWorkers, static_cast<int>(threads));
    set(ZSTD_c_jobSize, threads > 2 ? 1 << 20 : 2 << 20);
  }

  void compress(std::string_view bytes, ZSTD_EndDirective directive, const Sink& out) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool more = !bytes.empty() || directive == ZSTD_e_end; more;) {
      ZSTD_outBuffer output{output_.data(), output_.size(), 0};
      const auto left = check(::ZSTD_compressStream2(context_.get(), &output, &input, directive));
      if (output.pos != 0) out({output_.data(), output.pos});
      more = directive == ZSTD_e_end ? left != 0 : input.pos < input.size;
    }
  }

  static std::size_t check(std::size_t result) {
    if (::ZSTD_isError(result) == 0) return result;
    throw Error(Errc::io_error, std::string("cannot compress: ") + ::ZSTD_getErrorName(result));
  }

  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context_{::ZSTD_createCCtx(),
                                                                   ::ZSTD_freeCCtx};
  std::string start_;
  std::string output_;
  bool streaming_ = false;
};

class ZstdDecompressor final : public Filter {
 public:
  ZstdDecompressor() {
    if (!context_) throw std::bad_alloc();
    check(::ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, window_log));
  }

  void write(std::string_view bytes, const Sink& out) override {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool more = !bytes.empty(); more;) {
      ZSTD_outBuffer output{output_.data(), output_.size(), 0};
      ended_ = check(::ZSTD_decompressStream(context_.get(), &output, &input)) == 0;
      if (output.pos != 0) out({output_.data(), output.pos});
      more = input.pos < input.size || (output.pos == output.size && !ended_);
    }
  }

  void finish(const Sink& /*out*/) override {
    if (!ended_) throw Error(Errc::corrupt_data, "the zstd data is cut short");
  }

 private:
  /// 8 MiB, which is what `zstd -19` asks for.
  static constexpr int window_log = 23;

  static std::size_t check(std::size_t result) {
    if (::ZSTD_isError(result) == 0) return result;
    if (::ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error(Errc::limit_exceeded, "the zstd data needs a window of more than 8 MiB");
    }
    throw Error(Errc::corrupt_data,
                std::string("the zstd data is damaged: ") + ::ZSTD_getErrorName(result));
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{::ZSTD_createDCtx(),
                                                                   ::ZSTD_freeDCtx};
  std::string output_ = std::string(codec_piece_size, '\0');
  bool ended_ = false;
};

}  // namespace sandsync::detail
