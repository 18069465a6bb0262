#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "advice.hpp"
#include "command_output.hpp"
#include "hang_watch.hpp"
#include "net_changes.hpp"
#include "present.hpp"
#include "sandsync/protocol/shell.hpp"
#include "terminal.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {

/// What one run starts from.
struct RunSetup {
  Report staged{};
  Duration stage_time{};
  RestoreOptions restore{};
  std::optional<StageOptions> watch{};  ///< For --watch.
  Input input{};
  std::string label{};  ///< In a fleet, it starts each line of output.
};

/// The command in one staged sandbox. Once it may have started, a restore follows whatever happens.
class Run {
 public:
  Run(const Session& session, const Sandbox& sandbox, Workspace& workspace, RunSetup setup)
      : session_(session),
        arguments_(session.arguments),
        sandbox_(sandbox),
        workspace_(workspace),
        setup_(std::move(setup)) {
    setup_.restore.stop = give_up_.get_token();
  }

  /// Throws only while the command has not been started.
  void perform() {
    if (is_unsettled(arguments_, setup_.staged)) {
      throw Error(Errc::conflict, "the command was not run, because the stage met conflicts",
                  {.report = setup_.staged});
    }
    throw_if_stopped(session_.stop());
    const std::stop_callback on_second(session_.interrupts.second(),
                                       [this] { give_up_.request_stop(); });
    std::optional<HangWatch> hang_watch;
    if (sandbox_.target.scheme != Scheme::local)
      hang_watch.emplace(workspace_.transport(), session_.stop(), patience(), give_up_);
    session_.console.pause_progress();
    {
      const std::jthread meanwhile([this](const std::stop_token& over) {
        if (setup_.watch) watch(*setup_.watch, over);
        if (arguments_.run.checkpoint) checkpoint(*arguments_.run.checkpoint, over);
      });
      execute();
    }
    session_.console.resume_progress();
    if (!watched_to_the_end_) restore();
  }

  [[nodiscard]] Report restored() const { return restored_.report(); }
  [[nodiscard]] const std::optional<RunResult>& result() const { return result_; }
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  [[nodiscard]] bool was_restored() const { return !restore_failed_; }

  [[nodiscard]] int status() const {
    if (error_) return exit_status::sync_failed;
    if (!result_) {
      const int signal = session_.interrupts.signal();
      return exit_status::after_signal + (signal != 0 ? signal : SIGPIPE);
    }
    const bool conflicted = result_->status == 0 && is_unsettled(arguments_, restored());
    return conflicted ? exit_status::conflicts : result_->status;
  }

  void write(json::Writer& json) const {
    const auto& staged = setup_.staged;
    auto report = restored();
    report.traffic = workspace_.transport().traffic();
    if (!report.revision) report.revision = staged.revision;
    if (result_)
      report.warnings.insert(report.warnings.begin(), result_->warnings.begin(),
                             result_->warnings.end());
    report.assets = staged.assets;
    report.projects = staged.projects;
    report.failed_projects = staged.failed_projects;
    if (error_) {
      auto details = error_->details();
      details.report = report;
      json.fields(Error(error_->errc(), error_->message(), std::move(details)));
    } else {
      json.fields(report);
    }
    json.key("command").begin_object().key("status");
    (result_ ? json.value(result_->status) : json.null())
        .field("timed_out", result_ && result_->timed_out)
        .field("interrupted", !result_ && end_command_.stop_requested())
        .end();
    json.key("stage").begin_object().fields(staged).end();
  }

 private:
  /// How long the provider may be silent, going by how long the stage's calls took.
  [[nodiscard]] Duration patience() const {
    const auto calls =
        static_cast<Duration::rep>(std::max<std::uint64_t>(setup_.staged.traffic.calls, 1));
    return std::min(Duration(2000) + 2 * setup_.stage_time / calls, HangWatch::longest_patience);
  }

  void say(const std::string& text) const { session_.console.say(setup_.label + text); }

  [[nodiscard]] std::string command_line() const {
    std::string line;
    for (const auto& word : arguments_.run.command) line += shell_quote(word) + " ";
    return line;
  }

  [[nodiscard]] Environment environment() const {
    Environment env;
    if (!arguments_.stage.projects.empty()) {
      env.emplace_back("SANDSYNC_PROJECTS", projects_json(setup_.staged));
    }
    env.insert(env.end(), arguments_.run.env.begin(), arguments_.run.env.end());
    return env;
  }

  RunResult run(CommandOutput& out, CommandOutput& err) {
    const auto& run = arguments_.run;
    RunOptions options{
        .cwd = run.cwd,
        .env = environment(),
        .timeout = run.command_timeout ? run.command_timeout : arguments_.channel.timeout,
        .on_out = [&](std::string_view bytes) { out.write(bytes); },
        .on_err = [&](std::string_view bytes) { err.write(bytes); },
        .stop = end_command_.get_token(),
        .input = setup_.input};
    if (!run.tty) return workspace_.run(command_line(), options);
    LentTerminal terminal(session_.console, out.fd(), session_.stop());
    options.terminal = this_terminal();
    options.on_out = [&](std::string_view bytes) {
      terminal.notice(bytes);
      out.write(bytes);
    };
    return workspace_.run(command_line(), options);
  }

  void execute() {
    const std::stop_callback on_signal(session_.stop(), [this] { end_command_.request_stop(); });
    CommandOutput out(session_.console, arguments_.output.json ? STDERR_FILENO : STDOUT_FILENO,
                      setup_.label, end_command_);
    CommandOutput err(session_.console, STDERR_FILENO, setup_.label, end_command_);
    try {
      result_ = run(out, err);
    } catch (const std::exception&) {
      const auto error = current_error();
      if (!end_command_.stop_requested()) {
        fail(error);
      } else if (error.errc() != Errc::cancelled) {
        say(error.what());
      }
    }
    for (const int error : {out.finish(), err.finish()}) {
      if (error != 0 && error != EPIPE) fail(io_error("write", "the command's output", error));
    }
    explain_ending();
  }

  void explain_ending() const {
    const auto& words = arguments_.run.command;
    constexpr int not_found = 127;
    if (session_.interrupts.signal() != 0) {
      session_.console.note(setup_.label +
                            "interrupted; restoring (interrupt again to leave that for later)");
    } else if (result_ && result_->timed_out) {
      say("the command ran out of time");
    } else if (result_ && result_->status == not_found && words[0].find(' ') != std::string::npos) {
      say("the command's words are not split again; for a script, use: sh -c " +
          shell_quote(words[0]));
    }
  }

  [[nodiscard]] Report restore_once() {
    return in_commands_words(arguments_, sandbox_,
                             [&] { return workspace_.restore(setup_.restore); });
  }

  void note_round(const WatchRound& round) {
    if (round.error)
      return say(with_flag_names(*round.error).what() + std::string("; trying again"));
    const auto report = for_command(round.report, arguments_, sandbox_);
    for (const auto& conflict : report.conflicts) say("conflict: " + describe(conflict));
    for (const auto& warning : report.warnings) say("warning: " + warning);
    round.from == Side::sandbox ? restored_.add(report) : restored_.add_warnings(report.warnings);
  }

  void watch(StageOptions stage, const std::stop_token& over) {
    stage.replace = stage.forget_lists = false;  // The first stage has done that.
    stage.from.reset();
    try {
      auto last =
          workspace_.watch({.stage = std::move(stage),
                            .restore = setup_.restore,
                            .on_round = [this](const WatchRound& round) { note_round(round); },
                            .stop = over,
                            .give_up = give_up_.get_token()});
      restored_.forget_open_conflicts();
      restored_.add(for_command(std::move(last), arguments_, sandbox_));
      watched_to_the_end_ = true;
    } catch (const std::exception&) {
      if (!over.stop_requested())
        say(std::string("watching has stopped: ") + current_error().what());
    }
  }

  void checkpoint(Duration interval, const std::stop_token& over) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    const auto is_over = [&] { return over.stop_requested(); };
    while (!never.wait_for(lock, over, interval, is_over)) {
      try {
        restored_.add(restore_once());
      } catch (const std::exception&) {
        say(std::string("a checkpoint failed: ") + current_error().what());
      }
    }
  }

  void restore() {
    try {
      restored_.add(restore_once());
    } catch (const std::exception&) {
      const auto error = current_error();
      restore_failed_ = true;
      restored_.add(error.details().report);
      if (give_up_.stop_requested() && !session_.interrupts.second().stop_requested())
        say("the sandbox does not answer");
      fail(error);
      if (error.errc() != Errc::sandbox_lost) {
        const auto& how = setup_.restore;
        const bool is_narrowed =
            how.max_delete || !how.only.empty() || !how.to_dir.empty() || !how.to_ref.empty();
        say(is_narrowed ? "the sandbox's work was not restored; 'sandsync diff' shows it, and a "
                          "restore needs the same options again"
                        : "the sandbox's work was not restored; 'sandsync restore' tries again");
      }
    }
  }

  void fail(const Error& error) {
    show_failure(session_, error, setup_.label);
    error_.emplace(error);
  }

  const Session& session_;
  const Arguments& arguments_;
  const Sandbox& sandbox_;
  Workspace& workspace_;
  RunSetup setup_;
  NetChanges restored_;
  std::stop_source end_command_;
  std::stop_source give_up_;  // On restoring.
  bool watched_to_the_end_ = false;
  bool restore_failed_ = false;
  std::optional<RunResult> result_;
  std::optional<Error> error_;
};

}  // namespace sandsync::cli
