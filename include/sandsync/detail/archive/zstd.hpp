#pragma once

#include <zstd.h>
#include <zstd_errors.h>

#include <cstddef>
#include <future>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/filter.hpp"

namespace sandsync::detail {

/// Writes one frame, with a checksum. Frames made in parallel would not do: the sandbox would take
/// an upload that was cut between two of them for a whole one.
class ZstdCompressor final : public Filter {
 public:
  explicit ZstdCompressor(unsigned workers = codec_threads(4)) : workers_(workers) {
    if (!context_) throw std::bad_alloc();
    check(set(ZSTD_c_compressionLevel, 1));
    check(set(ZSTD_c_checksumFlag, 1));
  }

  void write(std::string_view bytes, const Sink& out) override {
    while (!has_workers_ && fill_from(filling_, streaming_ ? piece_size : small_input, bytes)) {
      if (!std::exchange(streaming_, true)) start_streaming();
      if (!has_workers_) hand_over(out);
    }
    if (!has_workers_) return;
    compress(std::exchange(filling_, {}), ZSTD_e_continue, out);
    compress(bytes, ZSTD_e_continue, out);
  }

  void finish(const Sink& out) override {
    if (!streaming_) output_.resize(::ZSTD_compressBound(filling_.size()));
    if (handed_over_.valid()) emit(handed_over_.get(), out);
    compress(filling_, ZSTD_e_end, out);
  }

 private:
  /// Less than this is compressed in one call, so zstd sizes its tables to it and starts no thread.
  static constexpr std::size_t small_input = 512 * 1024;
  static constexpr std::size_t piece_size = std::size_t{2} << 20U;

  std::size_t set(ZSTD_cParameter parameter, int value) {
    return ::ZSTD_CCtx_setParameter(context_.get(), parameter, value);
  }

  void start_streaming() {
    output_.resize(::ZSTD_CStreamOutSize());
    check(set(ZSTD_c_windowLog, 20));
    has_workers_ =
        workers_ != 0 && ::ZSTD_isError(set(ZSTD_c_nbWorkers, static_cast<int>(workers_))) == 0;
    if (has_workers_) check(set(ZSTD_c_jobSize, workers_ > 2 ? 1 << 20 : 2 << 20));
  }

  /// For a library without threads, such as Debian's static one: one piece is compressed while the
  /// caller fills the next.
  void hand_over(const Sink& out) {
    const auto earlier = handed_over_.valid() ? handed_over_.get() : std::string();
    piece_.swap(filling_);
    filling_.clear();
    handed_over_ = std::async(std::launch::async | std::launch::deferred, [this] {
      std::string packed;
      compress(piece_, ZSTD_e_continue, [&](std::string_view bytes) { packed += bytes; });
      return packed;
    });
    emit(earlier, out);
  }

  static void emit(std::string_view bytes, const Sink& out) {
    if (!bytes.empty()) out(bytes);
  }

  void compress(std::string_view bytes, ZSTD_EndDirective directive, const Sink& out) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool more = !bytes.empty() || directive == ZSTD_e_end; more;) {
      ZSTD_outBuffer output{output_.data(), output_.size(), 0};
      const auto left = check(::ZSTD_compressStream2(context_.get(), &output, &input, directive));
      emit({output_.data(), output.pos}, out);
      more = directive == ZSTD_e_end ? left != 0 : input.pos < input.size;
    }
  }

  static std::size_t check(std::size_t result) {
    if (::ZSTD_isError(result) == 0) return result;
    throw Error(Errc::io_error, std::string("cannot compress: ") + ::ZSTD_getErrorName(result));
  }

  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context_{::ZSTD_createCCtx(),
                                                                   ::ZSTD_freeCCtx};
  unsigned workers_;
  std::string filling_;
  std::string piece_;
  std::string output_;
  bool streaming_ = false;
  bool has_workers_ = false;
  std::future<std::string> handed_over_;  // Last, so that its thread ends before what it uses.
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
