#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "sandsync/detail/channel/base64/job_run.hpp"
#include "sandsync/detail/channel/base64/reservation.hpp"
#include "sandsync/detail/channel/probed_channel.hpp"
#include "sandsync/detail/scripts/room.sh.hpp"

namespace sandsync::detail {

/// Does everything as jobs in the sandbox, through calls that carry only text. Large data moves in
/// base64 chunks, or through `files` where the provider has such calls.
class Base64Channel : public ProbedChannel {
 public:
  Base64Channel(AnyRunner runner, TransportOptions options, FileCalls files = {})
      : ProbedChannel(std::move(runner), std::move(options), true), files_(std::move(files)) {}

  void exchange(std::span<const Exchange> exchanges, std::stop_token stop) override {
    std::for_each(exchanges.begin(), exchanges.end(), check_exchange);
    for (const auto& exchange : exchanges) {
      if (!exchange.steps.empty()) {
        with_tools(stop, [&](const Tools& tools) { carry_out(exchange, tools, stop); });
      }
      run_commands(exchange.commands,
                   std::bind_front(&Base64Channel::run_as, this, exchange.owner, ""), stop);
    }
  }

  void expect_command(bool is_expected) override { reservation_.request(is_expected); }

 protected:
  /// Whether a failure is not a step's own, but may come from a full disk under the channel's
  /// files.
  static bool may_lack_room(const Error& error) {
    constexpr int compressor_failed = 125;
    constexpr int broken_pipe = 141;
    const int status = error.details().status.value_or(compressor_failed);
    return error.errc() == Errc::sandbox_failed &&
           (status == compressor_failed || status == broken_pipe);
  }

  /// A temporary directory that has room, if `scratch` has little; otherwise "".
  std::string find_room(const std::string& scratch, const std::stop_token& stop) try {
    const auto answer =
        client().attempt(Script().run(sh::room::ss_print_room, {scratch}).text(), {}, stop);
    std::string_view lines = answer;
    const auto path = take_line(lines);
    return std::string(absolute_path_fault(path).empty() ? path : "");
  } catch (const Error& error) {
    if (error.errc() == Errc::cancelled) throw;
    return "";  // The failure that led here is the one to report.
  }

 private:
  RunResult run_without_terminal(const std::string& setup, const std::string& command,
                                 const RunOptions& options) override {
    return run_as({}, setup, command, options);
  }

  /// Declared tools are taken as a list of extras: these four are in every base system.
  void require_tools(const Tools& tools) {
    if (client().limits().tools) return;
    for (const auto* name : {"base64", "head", "tail", "wc"}) require_tool(tools, name);
  }

  JobSpec job_spec(const std::string& owner, const std::string& scratch, Lane& lane,
                   const Tools& tools, const std::stop_token& stop) {
    return {.owner = owner,
            .scratch = scratch,
            .spare = spare_directory(),
            .tools = tools,
            .codecs = choose_codecs(tools, client().options().compression),
            .unconfirmed_programs = unconfirmed_programs(),
            .lane = &lane,
            .stop = stop};
  }

  /// Runs `action` on a new job and then removes the job, whatever happened.
  void with_job(JobSpec spec, const std::function<void(Job&)>& action) {
    require_tools(spec.tools);
    Job job(calls_, std::move(spec));
    try {
      action(job);
    } catch (const Error& error) {
      job.discard(!is_transient(error));
      throw;
    } catch (...) {
      job.discard(true);
      throw;
    }
    job.discard(true);
  }

  /// Makes `scratch` a directory that has room. False if there is none, or it has moved before.
  bool move_scratch(std::string& scratch, bool& looked, const std::stop_token& stop) {
    const auto roomy = std::exchange(looked, true) ? "" : find_room(scratch, stop);
    if (!roomy.empty()) scratch = roomy;
    return !roomy.empty();
  }

  void carry_out(const Exchange& exchange, const Tools& tools, const std::stop_token& stop) {
    Lane lane(client().turns(), exchange);
    auto scratch = exchange.scratch;
    bool looked = false;
    for (Retries retries(client().options(), stop);;) {
      try {
        reservation_.around(exchange.steps, job_spec("", "", lane, tools, stop), [&](auto steps) {
          with_job(job_spec(exchange.owner, scratch, lane, tools, stop),
                   [&](Job& job) { run_steps(job, steps, files_); });
        });
        return close(lane, stop);
      } catch (const Overtaken& refusal) {
        lane.note(refusal);
      } catch (const JobLost&) {
        if (move_scratch(scratch, looked, stop)) continue;
        retries.after({Errc::outcome_unknown,
                       "a transfer keeps dying in the sandbox; its disk may be full, or the "
                       "provider may end background processes"});
      } catch (const Error& error) {
        if (!may_lack_room(error) || !move_scratch(scratch, looked, stop)) throw;
      }
    }
  }

  /// A command may clean the workspace, so its job lives in a temporary directory.
  RunResult run_as(const std::string& owner, const std::string& setup, const std::string& command,
                   const RunOptions& options) {
    Lane lane(client().turns());
    RunResult result;
    std::string scratch;
    bool stored = false;
    const auto run = [&](Job& job) {
      CommandJob running(job, options);
      running.store(setup + command);
      stored = true;
      result = running.run(command);
      if (job.is_reserved()) reservation_.remove_later(job);
    };
    for (bool looked = false;;) {
      try {
        with_tools(options.stop, [&](const Tools& tools) {
          auto spec = job_spec(owner, scratch, lane, tools, options.stop);
          if (owner.empty()) spec.reserved_id = reservation_.take();
          with_job(std::move(spec), run);
        });
        return result;
      } catch (const Error& error) {
        if (stored || !may_lack_room(error) || !move_scratch(scratch, looked, options.stop)) throw;
      }
    }
  }

  void describe(const Tools& tools, Diagnosis& diagnosis) override {
    require_tools(tools);
    const auto sizes = client().sizes();
    const auto bytes = [](std::size_t count) { return std::to_string(count) + " bytes"; };
    const TransitCheck check(tools);
    diagnosis.facts = {{"transport", files_.upload || files_.download ? "native" : "base64-tar"},
                       {"standard input", client().has_stdin().value_or(false) ? "yes" : "no"},
                       {"longest command", bytes(sizes.command)},
                       {"longest input", bytes(sizes.input)},
                       {"longest output", bytes(sizes.output)},
                       {"checksum", check.has_checksum() ? check.program() : "none"}};
    auto& advice = diagnosis.advice;
    if (!check.has_checksum()) {
      advice.emplace_back("Install cksum or md5sum in the sandbox to check transfers.");
    }
    if (!tools.has("setsid")) {
      advice.emplace_back("Install setsid in the sandbox, so that commands outlive a lost call.");
    }
    if (files_.upload) return;
    if (sizes.input == 0) {
      advice.emplace_back(
          "Pass standard input on to commands: uploads would take far fewer calls.");
    }
    if (calls_at_once() <= 1) {
      advice.emplace_back("Let calls overlap if the provider allows it, to hide their latency.");
    }
    advice.emplace_back(
        "Use a stream if the provider has an 8-bit clean one: base64 adds a third.");
  }

  FileCalls files_;
  Reservation reservation_;
  CallSizer calls_{client()};
};

}  // namespace sandsync::detail
