#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "sandsync/sandsync.hpp"

namespace sandsync::cli {

/// Work that goes on after a signal must not wait for a provider that has hung. From the signal on,
/// this keeps asking the sandbox for a sign of life, which tells a slow call from a dead one.
class HangWatch {
 public:
  static constexpr Duration longest_patience{10'000};

  /// Requests `give_up` once nothing has been received for `patience`.
  HangWatch(Transport transport, const std::stop_token& signal, Duration patience,
            std::stop_source give_up)
      : transport_(std::move(transport)),
        patience_(patience),
        give_up_(std::move(give_up)),
        watcher_([this, signal](const std::stop_token& over) { watch(signal, over); }) {}

 private:
  using Clock = std::chrono::steady_clock;

  /// False if it was cut short.
  static bool pause(Duration time, const std::stop_token& over) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, over, time, [] { return false; });
    return !over.stop_requested();
  }

  void watch(const std::stop_token& signal, const std::stop_token& over) {
    constexpr Duration tick{100};
    while (!signal.stop_requested()) {
      if (!pause(tick, over)) return;
    }
    const std::jthread asker([this](const std::stop_token& done) { ask(done); });
    auto received = transport_.traffic().bytes_received;
    for (auto heard = Clock::now(); pause(tick, over);) {
      const auto now = transport_.traffic().bytes_received;
      if (std::exchange(received, now) != now) heard = Clock::now();
      if (Clock::now() - heard < patience_) continue;
      give_up_.request_stop();
      return;
    }
  }

  void ask(const std::stop_token& done) const {
    while (pause(Duration(400), done)) {
      try {
        static_cast<void>(transport_.run_repeatable(":", {.stop = done}));
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only silence counts
      }
    }
  }

  Transport transport_;
  Duration patience_;
  std::stop_source give_up_;
  std::jthread watcher_;
};

}  // namespace sandsync::cli
