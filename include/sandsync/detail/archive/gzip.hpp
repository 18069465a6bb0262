#pragma once

#include <zlib.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/deflate.hpp"
#include "sandsync/detail/archive/filter.hpp"

namespace sandsync::detail {

/// Writes one gzip member whose blocks are compressed in parallel. Input of less than one block
/// starts no thread.
class GzipCompressor final : public Filter {
 public:
  void write(std::string_view bytes, const Sink& out) override {
    while (fill_from(filling_->input, block_size, bytes)) {
      if (length_ == 0 && pending_.empty()) start_workers();
      submit();
      filling_ = pending_.size() > 2 * workers_.size() ? emit_oldest(out) : new_block();
    }
  }

  void finish(const Sink& out) override {
    submit();
    while (!pending_.empty()) filling_ = emit_oldest(out);
    std::string trailer;
    Deflater::append_end(trailer);
    append_little_endian(trailer, crc_, 4);
    append_little_endian(trailer, length_, 4);
    out(trailer);
  }

 private:
  static constexpr std::size_t block_size = 512 * 1024;

  struct Block {
    std::string input;
    std::string output;
    uLong crc = 0;
    std::exception_ptr failure;
    bool done = false;

    void compress(Deflater& deflater) {
      deflater.append_piece(output, input);
      crc = ::crc32_z(0, zlib_bytes(input.data()), input.size());
    }
  };

  static std::unique_ptr<Block> new_block() {
    auto block = std::make_unique<Block>();
    block->input.reserve(block_size);
    block->output.reserve(block_size + block_size / 4);
    return block;
  }

  void start_workers() {
    for (unsigned count = codec_threads(8); workers_.size() < count;) {
      try {
        workers_.emplace_back([this, own = std::make_unique<Deflater>()](
                                  const std::stop_token& stop) { work(*own, stop); });
      } catch (const std::system_error&) {
        return;  // Fewer threads, or none, give the same bytes.
      }
    }
  }

  void work(Deflater& deflater, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (queued_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
      Block& block = *queue_.front();
      queue_.pop_front();
      lock.unlock();
      try {
        block.compress(deflater);
      } catch (...) {
        block.failure = std::current_exception();
      }
      lock.lock();
      block.done = true;
      finished_.notify_one();
    }
  }

  void submit() {
    Block& block = *pending_.emplace_back(std::move(filling_));
    if (workers_.empty()) {
      block.compress(deflater_);
      block.done = true;
      return;
    }
    const std::lock_guard lock(mutex_);
    queue_.push_back(&block);
    queued_.notify_one();
  }

  /// Returns the block, emptied, for its buffers.
  std::unique_ptr<Block> emit_oldest(const Sink& out) {
    {
      std::unique_lock lock(mutex_);
      finished_.wait(lock, [&] { return pending_.front()->done; });
    }
    auto block = std::move(pending_.front());
    pending_.pop_front();
    if (block->failure) std::rethrow_exception(block->failure);
    if (length_ == 0) out({"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10});
    if (!block->output.empty()) out(block->output);
    crc_ = ::crc32_combine(crc_, block->crc, static_cast<z_off_t>(block->input.size()));
    length_ += block->input.size();
    block->input.clear();
    block->output.clear();
    block->done = false;
    return block;
  }

  Deflater deflater_;
  std::unique_ptr<Block> filling_ = std::make_unique<Block>();
  std::deque<std::unique_ptr<Block>> pending_;
  uLong crc_ = 0;
  std::uint64_t length_ = 0;

  std::mutex mutex_;  // Guards what follows, and each pending block's `done`.
  std::condition_variable_any queued_;
  std::condition_variable finished_;
  std::deque<Block*> queue_;

  std::vector<std::jthread> workers_;  // Last, so that they end before what they use.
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
