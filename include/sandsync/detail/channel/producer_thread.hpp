#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/channel/exchange.hpp"

namespace sandsync::detail {

/// Runs a producer on its own thread, a bounded way ahead of whoever reads from it.
class ProducerThread {
 public:
  explicit ProducerThread(Producer produce)
      : thread_([this, produce = std::move(produce)](const std::stop_token& abandoned) {
          std::packaged_task<void()> task(
              [&] { produce([&](auto bytes) { write(bytes, abandoned); }); });
          task();
          const std::lock_guard lock(mutex_);
          outcome_ = task.get_future();
          changed_.notify_all();
        }) {}

  /// A `Source`. Throws what the producer threw.
  std::size_t read(std::span<char> buffer, const std::stop_token& stop) {
    if (unread_.empty()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, stop, [&] { return outcome_.valid() || !filling_.empty(); });
      throw_if_stopped(stop);
      if (outcome_.valid()) outcome_.get();
      draining_.clear();
      draining_.swap(filling_);
      unread_ = draining_;
      changed_.notify_all();
    }
    const auto count = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    return count;
  }

  /// Waits at most `time`, or until `wake` is stopped. True if `read` would not wait.
  bool wait_for(Duration time, const std::stop_token& wake) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, wake, time, [&] {
      return !unread_.empty() || !filling_.empty() || outcome_.valid();
    });
  }

 private:
  /// Enough to keep the compressor busy while a connection is being made.
  static constexpr std::size_t lead = std::size_t{2} << 20U;

  void write(std::string_view bytes, const std::stop_token& abandoned) {
    while (!bytes.empty()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, abandoned, [&] { return filling_.size() < lead; });
      throw_if_stopped(abandoned);
      const auto piece = bytes.substr(0, lead - filling_.size());
      filling_ += piece;
      bytes.remove_prefix(piece.size());
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string filling_;
  std::string draining_;
  std::string_view unread_;
  std::shared_future<void> outcome_;  // Valid once the producer has ended.
  std::jthread thread_;               // Last, so that it ends before what it uses.
};

}  // namespace sandsync::detail
