#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/channel/run_output.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/detail/scripts/command.sh.hpp"
#include "sandsync/detail/scripts/input.sh.hpp"

namespace sandsync::detail {

/// One try at a user's command, as scripts/command.sh runs it on any channel: the script, and what
/// its output says. Only `has_begun` and `time_left` may be called from another thread.
class RunningCommand {
 public:
  /// The sandbox keeps the time limit. The host steps in only when that is this much overdue.
  static constexpr Duration grace{2000};

  RunningCommand(const std::string& nonce, const RunOptions& options)
      : options_(&options),
        held_out_(options.on_out, options.max_output_bytes),
        held_err_(options.on_err, options.max_output_bytes),
        out_(nonce, std::bind_front(&RunningCommand::deliver, this, &held_out_),
             std::bind_front(&RunningCommand::after_mark, this)),
        err_(nonce, std::bind_front(&RunningCommand::deliver, this, &held_err_),
             [this](std::string_view name) {
               if (name == "gap") has_gap_ = true;
             }) {}

  [[nodiscard]] std::optional<Duration> limit() const { return time_limit(*options_); }

  /// Adds the command to a script that has taken a turn with the same nonce. `feeder` prints its
  /// input, if it has any.
  Script& add_to(Script& script, const std::string& command, const ShellFunction& feeder) const {
    Script::Words words{enter(options_->cwd, options_->env) + command};
    if (const auto time = limit()) {
      const auto fraction = std::to_string(1000 + time->count() % 1000).substr(1);
      words.push_back(std::to_string(time->count() / 1000) +
                      (fraction == "000" ? "" : "." + fraction));
    }
    if (!options_->input)
      return script.add("exec </dev/null\n").run(sh::command::ss_run_command, std::move(words));
    words.insert(words.begin(), {as_program(sh::input::ss_hold_input), std::string(feeder.name)});
    return script.define(feeder).run(sh::input::ss_run_fed_command, std::move(words));
  }

  /// From now on time runs out, although the command may never be seen to begin.
  void note_sent() {
    const std::lock_guard lock(mutex_);
    sent_at_ = Clock::now();
  }

  void write_out(std::string_view bytes) { out_.write(bytes); }
  void write_err(std::string_view bytes) { err_.write(bytes); }

  [[nodiscard]] bool has_begun() const {
    const std::lock_guard lock(mutex_);
    return counted_from_.has_value();
  }
  [[nodiscard]] bool has_status() const { return out_.status().has_value(); }
  [[nodiscard]] bool has_all_output() const { return out_.status() && err_.status(); }
  /// Whether its turn was refused, because another copy of the call had come first.
  [[nodiscard]] bool was_refused() const { return refused_; }
  /// Whether an exception on its way came from one of the user's sinks.
  [[nodiscard]] bool is_delivering() const { return delivering_since_.has_value(); }
  [[nodiscard]] std::string noise() const { return out_.noise() + err_.noise(); }

  [[nodiscard]] std::optional<int> group() const {
    return out_.process() > 1 ? out_.process() : std::nullopt;
  }

  /// Until the host should step in. Time spent in the user's sinks does not count.
  [[nodiscard]] Duration time_left() const {
    const auto time = limit();
    if (!time) return Duration::max();
    const std::lock_guard lock(mutex_);
    const auto now = delivering_since_.value_or(Clock::now());
    const auto start = counted_from_.value_or(sent_at_.value_or(now) + grace);
    return *time + grace - std::chrono::floor<Duration>(now - start);
  }

  /// Without a status, the command counts as timed out.
  RunResult take_result() {
    const bool timed_out = timed_out_ || !has_status();
    RunResult made{.status = timed_out ? 124 : out_.status().value_or(0), .timed_out = timed_out};
    made.out = held_out_.take(made.dropped_bytes);
    made.err = held_err_.take(made.dropped_bytes);
    if (has_gap_) {
      made.warnings.emplace_back(
          "some of the command's output was lost, because the sandbox's disk was full");
    }
    return made;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void after_mark(std::string_view name) {
    timed_out_ = timed_out_ || name == "timeout";
    refused_ = refused_ || name == "late";
    if (name == "gap") has_gap_ = true;
    const std::lock_guard lock(mutex_);
    if (name == "begin" && !counted_from_) counted_from_ = Clock::now();
  }

  void deliver(HeldOutput* stream, std::string_view bytes) {
    std::unique_lock lock(mutex_);
    const auto since = delivering_since_.emplace(Clock::now());
    lock.unlock();
    stream->write(bytes);
    lock.lock();
    if (counted_from_) *counted_from_ += Clock::now() - since;
    delivering_since_.reset();
  }

  const RunOptions* options_;
  HeldOutput held_out_;
  HeldOutput held_err_;
  MarkedStream out_;
  MarkedStream err_;
  bool timed_out_ = false;
  bool refused_ = false;
  bool has_gap_ = false;
  mutable std::mutex mutex_;  // Guards the three times.
  std::optional<Clock::time_point> sent_at_;
  std::optional<Clock::time_point> counted_from_;
  std::optional<Clock::time_point> delivering_since_;
};

}  // namespace sandsync::detail
