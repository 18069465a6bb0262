#pragma once

#include <array>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <thread>
#include <utility>

#include "sandsync/detail/os/stop.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

inline TerminalSize size_of(const Terminal& terminal) {
  return terminal.size ? terminal.size() : TerminalSize();
}

/// Passes keys and changes of size on to a terminal, each from a thread of its own.
class TerminalFeed {
 public:
  /// The first two must return soon once their token is stopped.
  struct Target {
    std::function<void(std::string_view, const std::stop_token&)> type;
    std::function<void(TerminalSize, const std::stop_token&)> resize;
    std::function<void()> on_failure;
  };

  /// `size` is the one that the terminal has now.
  TerminalFeed(const TerminalStreams& streams, TerminalSize size, Target target)
      : streams_(streams),
        size_(size),
        target_(std::move(target)),
        keys_(start(&TerminalFeed::pass_keys)),
        sizes_(start(&TerminalFeed::pass_sizes)) {}

  /// Throws what one of the threads has met.
  void throw_if_failed() const {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::jthread start(void (TerminalFeed::*work)(const std::stop_token&)) {
    return std::jthread([this, work](const std::stop_token& stop) {
      try {
        (this->*work)(stop);
      } catch (...) {
        if (stop.stop_requested()) return;
        const std::lock_guard lock(mutex_);
        if (!error_) error_ = std::current_exception();
        target_.on_failure();
      }
    });
  }

  void pass_keys(const std::stop_token& stop) {
    std::array<char, 16 * 1024> buffer{};
    while (streams_.input && !stop.stop_requested()) {
      const auto count = streams_.input(buffer, stop);
      if (count == 0 || stop.stop_requested()) return;
      target_.type({buffer.data(), count}, stop);
    }
  }

  void pass_sizes(const std::stop_token& stop) {
    for (;;) {
      pause_for(Duration(100), stop);
      const auto size = size_of(streams_.terminal);
      if (std::exchange(size_, size) != size) target_.resize(size, stop);
    }
  }

  const TerminalStreams& streams_;
  TerminalSize size_;
  Target target_;
  mutable std::mutex mutex_;
  std::exception_ptr error_;
  std::jthread keys_;  // Last, so that they end before what they use.
  std::jthread sizes_;
};

}  // namespace sandsync::detail
