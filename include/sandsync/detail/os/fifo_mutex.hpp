#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "sandsync/detail/base/fail.hpp"

namespace sandsync::detail {

/// A mutex that is given out in order of arrival, so that a thread that polls starves nobody. A
/// wait can be stopped, and several holders can be allowed at once.
class FifoMutex {
  struct Unlock {
    FifoMutex* mutex;
    void operator()(const std::thread::id* entry) const { mutex->remove(entry); }
  };

 public:
  /// Unlocks when it is destroyed, which must be before the mutex is.
  using Lock = std::unique_ptr<const std::thread::id, Unlock>;

  FifoMutex() = default;
  explicit FifoMutex(std::size_t max_holders)
      : max_holders_(std::max<std::size_t>(max_holders, 1)) {}

  /// Waits for the mutex, or throws `cancelled`.
  [[nodiscard]] Lock lock(const std::stop_token& stop) {
    Lock held;  // Declared first, since removing it needs `mutex_` to be free.
    std::unique_lock guard(mutex_);
    held = enqueue();
    changed_.wait(guard, stop, [&] { return any_holder([&](auto& id) { return &id == &*held; }); });
    throw_if_stopped(stop);
    return held;
  }

  /// Null if `lock` would have to wait.
  [[nodiscard]] Lock try_lock() {
    const std::lock_guard guard(mutex_);
    return queue_.size() < max_holders_ ? enqueue() : Lock();
  }

  /// Whether a `Lock` that this thread took is still alive.
  [[nodiscard]] bool is_held_by_this_thread() {
    const std::lock_guard guard(mutex_);
    return any_holder([](auto& id) { return id == std::this_thread::get_id(); });
  }

 private:
  Lock enqueue() { return {&queue_.emplace_back(std::this_thread::get_id()), Unlock{this}}; }

  bool any_holder(const auto& matches) const {
    const auto holders = static_cast<std::ptrdiff_t>(std::min(queue_.size(), max_holders_));
    return std::any_of(queue_.begin(), std::next(queue_.begin(), holders), matches);
  }

  void remove(const std::thread::id* entry) {
    const std::lock_guard guard(mutex_);
    queue_.remove_if([&](auto& id) { return &id == entry; });
    changed_.notify_all();
  }

  std::size_t max_holders_ = 1;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<std::thread::id> queue_;  ///< The holders, and then the threads that wait.
};

}  // namespace sandsync::detail
