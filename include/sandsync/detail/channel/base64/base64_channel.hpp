#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "sandsync/detail/channel/base64/job_run.hpp"
#include "sandsync/detail/channel/probed_channel.hpp"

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
      run_commands(exchange.commands, std::bind_front(&Base64Channel::run_as, this, exchange.owner),
                   stop);
    }
  }

  RunResult run(const std::string& command, const RunOptions& options) override {
    return run_as({}, command, options);
  }

 private:
  /// Runs `action` on a new job and then removes the job, whatever happened.
  void with_job(const Exchange& exchange, const Tools& tools, const std::stop_token& stop,
                const std::function<void(Job&)>& action) {
    // Declared tools are taken as a list of extras: these four are in every base system.
    if (!client().limits().tools) {
      for (const auto* name : {"base64", "head", "tail", "wc"}) require_tool(tools, name);
    }
    Job job(calls_, {.owner = exchange.owner,
                     .scratch = exchange.scratch,
                     .tools = tools,
                     .codecs = choose_codecs(tools, client().options().compression),
                     .unconfirmed_programs = unconfirmed_programs(),
                     .stop = stop});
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

  void carry_out(const Exchange& exchange, const Tools& tools, const std::stop_token& stop) {
    for (Retries retries(client().options(), stop);;) {
      try {
        with_job(exchange, tools, stop, [&](Job& job) { run_steps(job, exchange.steps, files_); });
        return;
      } catch (const JobLost&) {
        retries.after({Errc::outcome_unknown,
                       "a transfer keeps dying in the sandbox; its disk may be full, or the "
                       "provider may end background processes"});
      }
    }
  }

  /// A command may clean the workspace, so its job lives in the temporary directory.
  RunResult run_as(const std::string& owner, const std::string& command,
                   const RunOptions& options) {
    RunResult result;
    with_tools(options.stop, [&](const Tools& tools) {
      with_job({.owner = owner}, tools, options.stop,
               [&](Job& job) { result = CommandJob(job, options).run(command); });
    });
    return result;
  }

  void describe(const Tools& tools, Diagnosis& diagnosis) override {
    const auto sizes = client().sizes();
    const auto bytes = [](std::size_t count) { return std::to_string(count) + " bytes"; };
    const TransitCheck check(tools);
    diagnosis.facts = {{"transport", files_.upload ? "native" : "base64-tar"},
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
    if (client().limits().max_concurrent_calls.value_or(1) <= 1) {
      advice.emplace_back("Let calls overlap if the provider allows it, to hide their latency.");
    }
    advice.emplace_back(
        "Use a stream if the provider has an 8-bit clean one: base64 adds a third.");
  }

  FileCalls files_;
  CallSizer calls_{client()};
};

}  // namespace sandsync::detail
