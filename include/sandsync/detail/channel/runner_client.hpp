#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/channel/turns.hpp"
#include "sandsync/detail/os/fifo_mutex.hpp"
#include "sandsync/detail/os/stop.hpp"
#include "sandsync/impl/adapter.hpp"
#include "sandsync/transport/options.hpp"

namespace sandsync::detail {

/// Whether a runner's failure may pass by itself.
inline bool is_transient(const Error& error) {
  switch (error.errc()) {
    case Errc::not_started:
    case Errc::outcome_unknown:
    case Errc::timed_out:
    case Errc::corrupt_data:
    case Errc::io_error:
    case Errc::busy:
    case Errc::remote_error: return true;
    default: return false;
  }
}

/// The attempts at one repeatable call.
class Retries {
 public:
  Retries(const TransportOptions& options, std::stop_token stop)
      : most_(options.retries), pause_(options.backoff), stop_(std::move(stop)) {}

  /// Waits before the next attempt, or throws `error` when there should be none.
  void after(const Error& error) {
    throw_if_stopped(stop_);
    if (!is_transient(error) || failures_ == most_) throw error;
    ++failures_;
    pause_for(pause_, stop_);
    pause_ = std::max(pause_, std::min<Duration>(pause_ * 2, std::chrono::seconds(10)));
  }

  [[nodiscard]] unsigned failures() const { return failures_; }

 private:
  unsigned most_;
  unsigned failures_ = 0;
  Duration pause_;
  std::stop_token stop_;
};

inline RunnerLimits overridden(RunnerLimits limits, const RunnerLimits& by) {
  if (by.has_stdin) limits.has_stdin = by.has_stdin;
  if (by.max_command_bytes) limits.max_command_bytes = by.max_command_bytes;
  if (by.max_input_bytes) limits.max_input_bytes = by.max_input_bytes;
  if (by.max_output_bytes) limits.max_output_bytes = by.max_output_bytes;
  if (by.max_call_time) limits.max_call_time = by.max_call_time;
  if (by.max_concurrent_calls) limits.max_concurrent_calls = by.max_concurrent_calls;
  if (by.tools) limits.tools = by.tools;
  if (by.max_file_bytes) limits.max_file_bytes = by.max_file_bytes;
  return limits;
}

/// Makes single calls to a provider: within its limit on overlap, counted, and failing only with
/// `Error`.
class RunnerClient {
 public:
  RunnerClient(AnyRunner runner, TransportOptions options)
      : runner_(std::move(runner)),
        options_(std::move(options)),
        call_mutex_(
            overridden(runner_.limits(), options_.limits).max_concurrent_calls.value_or(1)) {
    options_.limits = overridden(runner_.limits(), options_.limits);
  }

  [[nodiscard]] const TransportOptions& options() const { return options_; }
  [[nodiscard]] const RunnerLimits& limits() const { return options_.limits; }
  [[nodiscard]] Turns& turns() { return turns_; }

  /// For calls that tidy up: after `stop` they still go out, but a hung provider is not waited for.
  [[nodiscard]] GracePeriod grace_after(const std::stop_token& stop) const {
    return {stop, std::min<Duration>(Duration(2500) + 3 * quickest_.load(), Duration(10'000))};
  }

  /// Any call to the provider. Returns what `action` does.
  auto call(const std::stop_token& stop, const auto& action) {
    const auto lock = call_mutex_.lock(stop);
    ++calls_;
    try {
      return action();
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      throw Error(Errc::outcome_unknown, "a call to the sandbox failed", {.output = error.what()});
    } catch (...) {
      throw Error(Errc::outcome_unknown, "a call to the sandbox failed");
    }
  }

  ExecResult exec(const ExecRequest& request) {
    const auto started = std::chrono::steady_clock::now();
    auto result = call(request.stop, [&] {
      count(request.command.size() + request.input.size(), 0);
      return runner_.exec(request);
    });
    const auto time = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
    if (quickest_.load() == Duration::zero() || time < quickest_.load()) quickest_ = time;
    count(0, result.out.size() + result.err.size());
    return result;
  }

  /// `on_start` is called once no other call is in its way.
  int exec_stream(const ExecRequest& request, const ExecStreams& streams,
                  const std::function<void()>& on_start = {}) {
    const auto counted = [this](const Sink& sink) {
      return [this, &sink](std::string_view bytes) {
        count(0, bytes.size());
        sink(bytes);
      };
    };
    const Source input = [&](std::span<char> buffer) {
      const auto size = streams.input(buffer);
      count(size, 0);
      return size;
    };
    return call(request.stop, [&] {
      if (on_start) on_start();
      count(request.command.size(), 0);
      return runner_.exec_stream(request, {.input = streams.input ? input : Source(),
                                           .out = counted(streams.out),
                                           .err = counted(streams.err)});
    });
  }

  [[nodiscard]] bool has_terminal() const { return runner_.has_terminal(); }

  /// The caller counts the bytes of the streams.
  int exec_terminal(const ExecRequest& request, const TerminalStreams& streams,
                    const std::function<void()>& on_start) {
    return call(request.stop, [&] {
      on_start();
      count(request.command.size(), 0);
      return runner_.exec_terminal(request, streams);
    });
  }

  void count(std::uint64_t sent, std::uint64_t received) {
    sent_ += sent;
    received_ += received;
  }

  [[nodiscard]] Traffic traffic() const {
    return {.bytes_sent = sent_, .bytes_received = received_, .calls = calls_};
  }

 private:
  AnyRunner runner_;
  TransportOptions options_;
  FifoMutex call_mutex_;
  Turns turns_;
  std::atomic<Duration> quickest_{};  // Of the text calls so far.
  std::atomic<std::uint64_t> sent_{0};
  std::atomic<std::uint64_t> received_{0};
  std::atomic<std::uint64_t> calls_{0};
};

/// For a call that returned without the mark that ends its reply.
inline Error no_reply(int status, std::string output) {
  return {
      Errc::outcome_unknown,
      "a call to the sandbox ended with status " + std::to_string(status) + " and no whole reply",
      {.output = std::move(output), .status = status}};
}

}  // namespace sandsync::detail
