#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "sandsync/detail/channel/run_output.hpp"
#include "sandsync/detail/channel/text_client.hpp"
#include "sandsync/detail/os/stop.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"

namespace sandsync::detail {

/// A user's command with a terminal, in one call that is never repeated. Its output has no marks,
/// since looking for those would hold back what was typed.
class TerminalRun {
 public:
  TerminalRun(TextClient& client, const RunOptions& options, const Terminal& terminal)
      : client_(client),
        options_(options),
        terminal_(terminal),
        held_(options.on_out, options.max_output_bytes) {}

  RunResult run(const std::string& setup, const std::string& command) {
    throw_if_stopped(options_.stop);
    if (!client_.has_terminal()) {
      throw Error(Errc::invalid_argument,
                  "this connection to the sandbox cannot give a command a terminal");
    }
    const auto script = in_ascii(prologue() + setup + enter(options_.cwd, options_.env) + command);
    RunResult result;
    try {
      result.status = call(script);
    } catch (const Error& error) {
      after_failure(command, error);
      result = {.status = 124, .timed_out = true};
    }
    result.out = held_.take(result.dropped_bytes);
    return result;
  }

 private:
  /// The keys that interrupt reach the shell too. It ends only if they ended what it waited for.
  [[nodiscard]] std::string prologue() const {
    return "trap '[ $? != 130 ] || exit 130' INT\ntrap '[ $? != 131 ] || exit 131' QUIT\n" +
           enter({}, {{"TERM", terminal_.type}, {"SANDSYNC_TERMINAL", tag_}});
  }

  int call(const std::string& script) {
    TerminalStreams streams{.terminal = {.type = terminal_.type}};
    if (terminal_.size) streams.terminal.size = [&] { return watched(terminal_.size); };
    if (options_.input) {
      streams.input = [&](std::span<char> buffer, const std::stop_token& stop) {
        const auto count = watched([&] { return options_.input(buffer, stop); });
        client_.count(count, 0);
        return count;
      };
    }
    streams.out = [&](std::string_view bytes) {
      client_.count(0, bytes.size());
      watched([&] { held_.write(bytes); });
    };
    const StopRelay on_stop(options_.stop, end_call_);
    std::jthread timer;
    return client_.exec_terminal({.command = script, .stop = end_call_.get_token()}, streams, [&] {
      was_sent_ = true;
      const auto time = time_limit(options_);
      if (!time) return;
      timer = std::jthread([this, time](const std::stop_token& over) {
        if (sleep_unless_stopped(*time, over)) end_call_.request_stop();
      });
    });
  }

  /// Notes an exception from one of the user's functions, to be passed on as it is.
  template <class Action>
  auto watched(const Action& action) -> decltype(action()) {
    try {
      return action();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!users_error_) users_error_ = std::current_exception();
      throw;
    }
  }

  /// Returns only after a timeout.
  void after_failure(const std::string& command, const Error& error) {
    const bool is_our_doing = users_error_ || end_call_.stop_requested();
    if (!is_our_doing && (error.errc() == Errc::not_started || !is_transient(error))) throw error;
    const auto failure = was_sent_ ? end_processes() : std::nullopt;
    if (!is_our_doing) throw unknown_outcome(command, error);
    if (failure) throw still_running(*failure);
    throw_if_stopped(options_.stop);
    if (users_error_ && !end_call_.stop_requested()) std::rethrow_exception(users_error_);
  }

  /// Closing the call may leave them running, or only hang up on them.
  std::optional<Error> end_processes() {
    try {
      client_.ask(Script().run(sh::process::ss_end_tagged, {tag_pattern(tag_)}),
                  client_.grace_after(options_.stop).token());
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  }

  TextClient& client_;
  const RunOptions& options_;
  const Terminal& terminal_;
  HeldOutput held_;
  std::string tag_ = random_id();
  std::stop_source end_call_;
  bool was_sent_ = false;
  std::mutex mutex_;
  std::exception_ptr users_error_;
};

}  // namespace sandsync::detail
