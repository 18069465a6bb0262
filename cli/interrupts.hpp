#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <stop_token>
#include <thread>

namespace sandsync::cli {

/// Turns Ctrl-C, SIGTERM and SIGHUP into stop requests: the first signal, then the second. The
/// third ends the process. Make it before any other thread, which then inherits its mask.
class Interrupts {
 public:
  Interrupts() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    struct sigaction hangup{};
    ::sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&signals_, SIGHUP);  // nohup is respected.
    ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    watcher_ = std::thread([this] { watch(); });
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  Interrupts(Interrupts&&) = delete;
  Interrupts& operator=(Interrupts&&) = delete;
  ~Interrupts() {
    closing_ = true;
    ::pthread_kill(watcher_.native_handle(), SIGINT);
    watcher_.join();
  }

  [[nodiscard]] std::stop_token first() const { return first_.get_token(); }
  [[nodiscard]] std::stop_token second() const { return second_.get_token(); }

  /// The number of the first signal, or 0.
  [[nodiscard]] int signal() const { return signal_; }

 private:
  void watch() {
    using Clock = std::chrono::steady_clock;
    // `timeout` and closing terminals signal a process and then its group: that is one request.
    constexpr auto echo = std::chrono::milliseconds(250);
    Clock::time_point last;
    int number = 0;
    while (::sigwait(&signals_, &number) == 0 && !closing_) {
      if (signal_ == 0) {
        signal_ = number;
        first_.request_stop();
      } else if (Clock::now() - last < echo) {
        continue;
      } else if (!second_.request_stop()) {
        ::_exit(128 + number);
      }
      last = Clock::now();
    }
  }

  sigset_t signals_{};
  std::stop_source first_;
  std::stop_source second_;
  std::atomic<int> signal_{0};
  std::atomic<bool> closing_{false};
  std::thread watcher_;
};

}  // namespace sandsync::cli
