#include <unistd.h>

#include <algorithm>
#include <atomic>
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
#include "commands.hpp"
#include "hang_watch.hpp"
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
    const auto started = std::chrono::steady_clock::now();
    staged_ = in_commands_words(arguments_, sandbox_, [&] {
      auto options = stage_options(session_, {&sandbox_, 1});
      options.then_run = true;
      return workspace_.stage(options);
    });
    summarise(session_, Verb::stage, staged_);
    if (is_unsettled(arguments_, staged_)) {
      throw Error(Errc::conflict, "the command was not run, because the stage met conflicts",
                  {.report = staged_});
    }
    throw_if_stopped(session_.stop());
    const std::stop_callback on_second(session_.interrupts.second(),
                                       [this] { give_up_.request_stop(); });
    std::optional<HangWatch> watch;
    if (sandbox_.target.scheme != Scheme::local)
      watch.emplace(workspace_.transport(), session_.stop(), patience_since(started), give_up_);
    execute();
    restore();
    return finish();
  }

 private:
  /// How long the provider may be silent, going by how long the stage's calls took.
  [[nodiscard]] Duration patience_since(std::chrono::steady_clock::time_point started) const {
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
    const auto calls =
        static_cast<Duration::rep>(std::max<std::uint64_t>(staged_.traffic.calls, 1));
    return std::min(Duration(2000) + 2 * spent / calls, Duration(10'000));
  }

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
      const auto error = current_error();
      if (!end_command_.stop_requested()) {
        fail(error);
      } else if (error.errc() != Errc::cancelled) {
        session_.console.say(error.what());
      }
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
    options.stop = give_up_.get_token();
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
      if (give_up_.stop_requested() && !session_.interrupts.second().stop_requested())
        session_.console.say("the sandbox does not answer");
      fail(error);
      if (error.errc() != Errc::sandbox_lost) {
        session_.console.say("the sandbox's work was not restored; 'sandsync restore' tries again");
      }
    }
  }

  void fail(const Error& error) {
    show_failure(session_, error);
    error_.emplace(error);
  }

  [[nodiscard]] int finish() const {
    auto report = restored_.report();
    report.traffic = workspace_.transport().traffic();
    if (!report.revision) report.revision = staged_.revision;
    if (result_)
      report.warnings.insert(report.warnings.begin(), result_->warnings.begin(),
                             result_->warnings.end());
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
  std::stop_source give_up_;  // On restoring.
  std::atomic<int> output_error_{0};
  std::optional<RunResult> result_;
  std::optional<Error> error_;
};

}  // namespace

int run_command(const Session& session) { return Run(session).perform(); }

}  // namespace sandsync::cli
