#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "sandsync/detail/channel/running_command.hpp"
#include "sandsync/detail/channel/stream/input_blocks.hpp"
#include "sandsync/detail/channel/stream/stream_call.hpp"

namespace sandsync::detail {

/// A user's command in one streaming call.
class StreamRun {
 public:
  StreamRun(TextClient& client, const RunOptions& options)
      : client_(client), options_(options), lane_(client.turns()) {
    if (options.input) input_.emplace(options.input);
  }

  RunResult run(const std::string& setup, const std::string& command) {
    throw_if_stopped(options_.stop);
    for (Retries retries(client_.options(), options_.stop);;) {
      const auto nonce = random_id();
      RunningCommand running(nonce, options_);
      const auto started = std::chrono::steady_clock::now();
      const auto outcome = attempt(nonce, running, setup + command);
      if (running.has_status()) return running.take_result();
      const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
      if (running.was_refused())
        throw unknown_outcome(command, {Errc::outcome_unknown, "the provider sent it twice"});
      const Error cause = outcome.lost.value_or(no_reply(outcome.status, running.noise()));
      const bool never_began =
          !running.has_begun() && (cause.errc() == Errc::not_started || !is_transient(cause));
      if (!never_began || cause.errc() == Errc::cancelled) end(running);
      throw_if_stopped(options_.stop);
      if (options_.timeout && spent >= *options_.timeout) return running.take_result();
      if (!never_began) throw unknown_outcome(command, cause);
      retries.after(cause);
    }
  }

 private:
  StreamOutcome attempt(const std::string& nonce, RunningCommand& running,
                        const std::string& command) {
    Script script;
    running.add_to(lane_.take_turn(script, nonce), command, sh::stream::ss_read_blocks);
    // A provider's timeout would also count the time that the user's sinks take.
    const auto limit = options_.on_out || options_.on_err ? std::nullopt : running.limit();
    std::stop_source end_call;
    std::stop_source all_output;
    const auto note_end = [&] {
      if (input_ && running.has_all_output()) all_output.request_stop();
    };
    std::stop_source has_status;
    const std::jthread watch([&](const std::stop_token& over) {
      supervise(running, end_call, all_output.get_token(), over);
    });
    try {
      return stream_call(
          client_, nonce,
          {.command = script.text(),
           .timeout = limit ? std::optional(*limit + 2 * RunningCommand::grace) : std::nullopt,
           .stop = end_call.get_token()},
          {.input = input_ ? input_->for_try(running, end_call.get_token(), has_status.get_token())
                           : Source(),
           .out =
               [&](std::string_view bytes) {
                 running.write_out(bytes);
                 if (running.has_status()) has_status.request_stop();
                 note_end();
               },
           .err =
               [&](std::string_view bytes) {
                 running.write_err(bytes);
                 note_end();
               }},
          [&] { running.note_sent(); });
    } catch (...) {
      end(running);
      throw;
    }
  }

  /// Ends the call on a stop, or when the command outlasts its time. With input, also a moment
  /// after `all_output`: something left in the background may hold the input and not read it.
  void supervise(const RunningCommand& running, std::stop_source& end_call,
                 const std::stop_token& all_output, const std::stop_token& over) const {
    std::stop_source wake;
    const StopRelay on_stop(options_.stop, wake);
    const StopRelay on_over(over, wake);
    const StopRelay on_all_output(all_output, wake);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!wake.stop_requested() && running.time_left() > Duration::zero()) {
      const auto wait = std::clamp(running.time_left(), Duration(50), Duration(1000));
      never.wait_for(lock, wake.get_token(), wait, [] { return false; });
    }
    if (all_output.stop_requested())
      never.wait_for(lock, over, Duration(1000), [] { return false; });
    // A call that is cut before the command has named its group may leave it out of reach.
    for (int waits = 0; waits < 50 && !running.has_begun(); ++waits)
      never.wait_for(lock, over, Duration(10), [] { return false; });
    if (!over.stop_requested()) end_call.request_stop();
  }

  /// Closing a call does not end what it started on another machine, so that takes a second call.
  /// As a later turn, it also keeps a first one that is still on its way from starting.
  void end(const RunningCommand& running) {
    const auto group = running.group();
    Script script;
    if (group) script.run(sh::process::ss_end, {std::to_string(*group), "10"});
    try {
      client_.ask(lane_.take_turn(script, random_id()), client_.grace_after(options_.stop).token());
    } catch (const Error& error) {
      if (!group) return;  // The caller says that the outcome is unknown.
      throw still_running(error);
    }
  }

  TextClient& client_;
  const RunOptions& options_;
  Lane lane_;
  std::optional<InputBlocks> input_;
};

}  // namespace sandsync::detail
