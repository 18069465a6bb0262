#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "../files.hpp"
#include "message.hpp"

namespace sandsync::serve {

/// Writes messages in order on a thread of its own, so that a client that is busy writing to us
/// holds nothing up.
class Outbox {
 public:
  /// `on_broken` is stopped once the client no longer reads.
  Outbox(int fd, std::stop_source on_broken)
      : fd_(fd),
        on_broken_(std::move(on_broken)),
        writer_([this](const std::stop_token& stop) { write_all(stop); }) {}

  void add(std::string message) {
    const std::lock_guard lock(mutex_);
    bytes_ += message.size();
    messages_.push_back(std::move(message));
    changed_.notify_all();
  }

  /// Keeps a client that sends and never reads from filling our memory.
  void wait_for_room(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return bytes_ <= longest_sent; });
  }

  [[nodiscard]] bool empties_by(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    return changed_.wait_until(lock, deadline, [&] { return bytes_ == 0; });
  }

 private:
  void write_all(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !messages_.empty(); })) {
      const auto message = std::move(messages_.front());
      messages_.pop_front();
      lock.unlock();
      if (cli::write_to(fd_, message) != 0 || cli::write_to(fd_, "\n") != 0)
        on_broken_.request_stop();
      lock.lock();
      bytes_ -= message.size();
      changed_.notify_all();
    }
  }

  int fd_;
  std::stop_source on_broken_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> messages_;
  std::size_t bytes_ = 0;
  std::jthread writer_;
};

}  // namespace sandsync::serve
