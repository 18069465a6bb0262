#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "advice.hpp"
#include "commands.hpp"
#include "net_changes.hpp"
#include "present.hpp"
#include "sandsync/protocol/shell.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {
namespace {

/// `sandsync run`. Once the command may have started, a restore follows whatever happens.
class Run {
 public:
  explicit Run(const Session& session)
      : session_(session),
        arguments_(session.arguments),
        sandbox_(only_sandbox(arguments_, session.stop())),
        workspace_(open_workspace(session, sandbox_)) {}

  int perform() {
    workspace_.check(restore_options(session_));
    staged_ = in_commands_words(arguments_, sandbox_, [&] {
      return workspace_.stage(stage_options(session_, {&sandbox_, 1}));
    });
    summarise(session_, Verb::stage, staged_);
    if (is_unsettled(arguments_, staged_)) {
      throw Error(Errc::conflict, "the command was not run, because the stage met conflicts",
                  {.report = staged_});
    }
    throw_if_stopped(session_.stop());
    execute();
    restore();
    return finish();
  }

 private:
  [[nodiscard]] std::string command_line() const {
    std::string line;
    for (const auto& word : arguments_.run.command) line += shell_quote(word) + " ";
    return line;
  }

  [[nodiscard]] Environment environment() const {
    Environment env;
    if (!arguments_.stage.projects.empty()) {
      env.emplace_back("SANDSYNC_PROJECTS", projects_json(staged_));
    }
    env.insert(env.end(), arguments_.run.env.begin(), arguments_.run.env.end());
    return env;
  }

  /// Output that nobody reads any more ends the command, as it would in a pipeline.
  Sink forward_to(int fd) {
    return [this, fd](std::string_view bytes) {
      if (const int error = session_.console.write(fd, bytes)) {
        output_error_ = error;
        end_command_.request_stop();
      }
    };
  }

  void execute() {
    const auto& run = arguments_.run;
    const std::stop_callback on_signal(session_.stop(), [this] { end_command_.request_stop(); });
    session_.console.pause_progress();
    std::jthread checkpoints;
    if (run.checkpoint) {
      checkpoints = std::jthread([this](const std::stop_token& over) { checkpoint(over); });
    }
    try {
      result_ = workspace_.run(
          command_line(),
          {.cwd = run.cwd,
           .env = environment(),
           .timeout = run.command_timeout ? run.command_timeout : arguments_.channel.timeout,
           .on_out = forward_to(arguments_.output.json ? STDERR_FILENO : STDOUT_FILENO),
           .on_err = forward_to(STDERR_FILENO),
           .stop = end_command_.get_token()});
    } catch (const std::exception&) {
      if (!end_command_.stop_requested()) fail(current_error());
    }
    if (output_error_ != 0 && output_error_ != EPIPE) {
      fail(io_error("write", "the command's output", output_error_));
    }
    explain_ending();
  }

  void explain_ending() const {
    const auto& words = arguments_.run.command;
    constexpr int not_found = 127;
    if (session_.interrupts.signal() != 0) {
      session_.console.note("interrupted; restoring (interrupt again to leave that for later)");
    } else if (result_ && result_->timed_out) {
      session_.console.say("the command ran out of time");
    } else if (result_ && result_->status == not_found && words[0].find(' ') != std::string::npos) {
      session_.console.say("the command's words are not split again; for a script, use: sh -c " +
                           shell_quote(words[0]));
    }
  }

  [[nodiscard]] Report restore_once() {
    auto options = restore_options(session_);
    options.stop = session_.interrupts.second();
    return in_commands_words(arguments_, sandbox_, [&] { return workspace_.restore(options); });
  }

  void checkpoint(const std::stop_token& over) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    const auto is_over = [&] { return over.stop_requested(); };
    while (!never.wait_for(lock, over, *arguments_.run.checkpoint, is_over)) {
      try {
        restored_.add(restore_once());
      } catch (const std::exception&) {
        session_.console.say(std::string("a checkpoint failed: ") + current_error().what());
      }
    }
  }

  void restore() {
    session_.console.resume_progress();
    try {
      restored_.add(restore_once());
      summarise(session_, Verb::restore, restored_.report());
    } catch (const std::exception&) {
      const auto error = current_error();
      restored_.add(error.details().report);
      fail(error);
      if (error.errc() != Errc::sandbox_lost) {
        session_.console.say("the sandbox's work was not restored; 'sandsync restore' tries again");
      }
    }
  }

  void fail(const Error& error) {
    session_.console.say(error.what());
    error_.emplace(error);
  }

  [[nodiscard]] int finish() const {
    auto report = restored_.report();
    report.traffic = workspace_.transport().traffic();
    if (!report.revision) report.revision = staged_.revision;
    report.assets = staged_.assets;
    report.projects = staged_.projects;
    report.failed_projects = staged_.failed_projects;
    session_.publish([&](json::Writer& json) { write(json, report); });
    if (error_) return exit_status::sync_failed;
    if (!result_) {
      const int signal = session_.interrupts.signal();
      return exit_status::after_signal + (signal != 0 ? signal : SIGPIPE);
    }
    const bool conflicted = result_->status == 0 && is_unsettled(arguments_, report);
    return conflicted ? exit_status::conflicts : result_->status;
  }

  void write(json::Writer& json, const Report& report) const {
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
    json.key("stage").begin_object().fields(staged_).end();
  }

  const Session& session_;
  const Arguments& arguments_;
  Sandbox sandbox_;
  Workspace workspace_;
  Report staged_;
  NetChanges restored_;
  std::stop_source end_command_;
  std::atomic<int> output_error_{0};
  std::optional<RunResult> result_;
  std::optional<Error> error_;
};

}  // namespace

int run_command(const Session& session) { return Run(session).perform(); }

}  // namespace sandsync::cli
