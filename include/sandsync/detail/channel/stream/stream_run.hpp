#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "sandsync/detail/channel/run_output.hpp"
#include "sandsync/detail/channel/stream/stream_call.hpp"
#include "sandsync/detail/scripts/command.hpp"

namespace sandsync::detail {

/// A user's command in one streaming call.
class StreamRun {
 public:
  StreamRun(TextClient& client, const RunOptions& options)
      : client_(client), options_(options), output_(options) {}

  RunResult run(const std::string& command) {
    throw_if_stopped(options_.stop);
    const auto script = enter(options_.cwd, options_.env) + command;
    for (Retries retries(client_.options(), options_.stop);;) {
      const auto started = std::chrono::steady_clock::now();
      const auto outcome = attempt(script);
      if (status_) return output_.result(status_);
      const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
      end_group();
      throw_if_stopped(options_.stop);
      const Error cause = outcome.lost.value_or(no_reply(outcome.status, noise_));
      if (options_.timeout && spent >= *options_.timeout) return output_.result(std::nullopt);
      if (!group_ && (cause.errc() == Errc::not_started || !is_transient(cause))) {
        retries.after(cause);
      } else {
        throw unknown_outcome(command, cause);
      }
    }
  }

 private:
  StreamOutcome attempt(const std::string& script) {
    const auto nonce = random_id();
    MarkedStream out(nonce, std::bind_front(&HeldOutput::write, &output_.out),
                     [&](std::string_view /*name*/) { set_group(out.process()); });
    MarkedStream err(nonce, std::bind_front(&HeldOutput::write, &output_.err));
    std::stop_source end_call;
    const std::jthread watch([&](const std::stop_token& over) { supervise(end_call, over); });
    try {
      auto outcome =
          stream_call(client_, nonce,
                      {.command = Script().run(sh::stream::ss_run_command, {nonce, script}).text(),
                       .timeout = limit() ? std::optional(*limit() + 2 * grace) : std::nullopt,
                       .stop = end_call.get_token()},
                      {.out = [&](std::string_view bytes) { out.write(bytes); },
                       .err = [&](std::string_view bytes) { err.write(bytes); }});
      status_ = out.status();
      noise_ = out.noise() + err.noise();
      return outcome;
    } catch (...) {
      end_group();
      throw;
    }
  }

  /// Keeps arithmetic on time points from overflowing.
  [[nodiscard]] std::optional<Duration> limit() const {
    constexpr Duration decade = std::chrono::hours(24 * 3650);
    return options_.timeout ? std::optional(std::min(*options_.timeout, decade)) : std::nullopt;
  }

  /// Ends the call on a timeout or a stop. It first gives the command a moment to name its process
  /// group, without which nothing could end it.
  void supervise(std::stop_source& end_call, const std::stop_token& over) {
    std::stop_source wake;
    const auto wake_up = [&] { wake.request_stop(); };
    const std::stop_callback on_stop(options_.stop, wake_up);
    const std::stop_callback on_over(over, wake_up);
    std::unique_lock lock(mutex_);
    const auto named = [&] { return group_.has_value(); };
    const auto never = [] { return false; };
    changed_.wait(lock, wake.get_token(), named);
    if (limit()) {
      changed_.wait_for(lock, wake.get_token(), *limit(), never);
    } else {
      changed_.wait(lock, wake.get_token(), never);
    }
    changed_.wait_for(lock, over, grace, named);
    lock.unlock();
    if (!over.stop_requested()) end_call.request_stop();
  }

  void set_group(std::optional<int> process) {
    const std::lock_guard lock(mutex_);
    if (process > 1) group_ = process;
    changed_.notify_all();
  }

  /// Closing a call does not end what it started on another machine, so that takes a second call.
  void end_group() {
    if (!group_) return;
    try {
      client_.ask(Script().run(sh::process::ss_end, {std::to_string(*group_), "10"}), {});
    } catch (const Error& error) {
      throw Error(Errc::outcome_unknown,
                  "a command may still be running in the sandbox: " + error.message(),
                  error.details());
    }
  }

  static constexpr Duration grace{1000};

  TextClient& client_;
  const RunOptions& options_;
  RunOutput output_;
  std::mutex mutex_;  // Guards changes to `group_`, which the supervising thread reads.
  std::condition_variable_any changed_;
  std::optional<int> group_;
  std::optional<int> status_;
  std::string noise_;
};

}  // namespace sandsync::detail
