#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// A lock that is given out in order of arrival, with a wait that can be stopped.
class Turns {
  struct End {
    void operator()(Turns* turns) const { turns->leave(); }
  };

 public:
  /// Ends with its holder, on the thread that took it.
  using Turn = std::unique_ptr<Turns, End>;

  [[nodiscard]] Turn take(const std::stop_token& stop) {
    const auto self = std::this_thread::get_id();
    Turn turn;
    std::unique_lock lock(mutex_);
    if (!queue_.empty() && queue_.front() == self) {
      throw Error(Errc::busy, "a sandbox's manager was called from inside a use of that sandbox");
    }
    queue_.push_back(self);
    turn.reset(this);
    changed_.wait(lock, stop, [&] { return queue_.front() == self; });
    throw_if_stopped(stop);
    return turn;
  }

  /// Null if anyone has a turn.
  [[nodiscard]] Turn take_if_free() {
    const std::lock_guard lock(mutex_);
    if (!queue_.empty()) return nullptr;
    queue_.push_back(std::this_thread::get_id());
    return Turn(this);
  }

 private:
  void leave() {
    const std::lock_guard lock(mutex_);
    std::erase(queue_, std::this_thread::get_id());
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::thread::id> queue_;
};

}  // namespace sandsync::detail
