#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// False if it was cut short.
inline bool sleep_unless_stopped(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

/// Sleeps, or throws `cancelled`.
inline void pause_for(Duration time, const std::stop_token& stop) {
  if (!sleep_unless_stopped(time, stop)) throw_if_stopped(stop);
}

/// Passes a token's stop on to a source, for as long as it lives.
class StopRelay {
 public:
  StopRelay(std::stop_token from, std::stop_source to)
      : callback_(std::move(from), Request{std::move(to)}) {}

 private:
  struct Request {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_callback<Request> callback_;
};

/// For tidying up after a stop: its token stops a while after the given one, and never otherwise.
class GracePeriod {
 public:
  GracePeriod(std::stop_token stop, Duration grace)
      : timer_([this, stop = std::move(stop), grace](const std::stop_token& done) {
          std::stop_source wake;
          const StopRelay on_stop(stop, wake);
          const StopRelay on_done(done, wake);
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any never;
          never.wait(lock, wake.get_token(), [] { return false; });
          never.wait_for(lock, done, grace, [] { return false; });
          over_.request_stop();
        }) {}

  [[nodiscard]] std::stop_token token() const { return over_.get_token(); }

 private:
  std::stop_source over_;
  std::jthread timer_;
};

}  // namespace sandsync::detail
