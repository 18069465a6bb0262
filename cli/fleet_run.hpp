#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "command_input.hpp"
#include "fleet.hpp"
#include "run.hpp"

namespace sandsync::cli {

/// `sandsync run` in several sandboxes.
class FleetRun {
 public:
  FleetRun(const Session& session, std::vector<Sandbox> sandboxes)
      : session_(session),
        arguments_(session.arguments),
        fleet_(session, std::move(sandboxes)),
        runs_(fleet_.size()) {}

  int perform() {
    fleet_.check_restores();
    if (arguments_.run.input) input_ = read_input("-", session_.stop());
    const auto started = std::chrono::steady_clock::now();
    fleet_.stage();
    stage_time_ = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
    session_.console.pause_progress();
    for (std::size_t at = 0; at < fleet_.size(); ++at) tell_stage(at);
    fleet_.for_each(arguments_.jobs.value_or(fleet_.size()),
                    [this](Workspace& workspace, std::size_t at) { return run(workspace, at); });
    for (std::size_t at = 0; at < fleet_.size(); ++at) tell_restore(at);
    status() == 0 ? session_.tell(table()) : session_.alert(table());
    session_.publish([&](json::Writer& json) {
      fleet_.write(json, [&](std::size_t at) {
        runs_[at] ? runs_[at]->write(json) : fleet_.write_result(json, at);
      });
    });
    if (const auto error = fleet_.overall_error()) session_.console.say(error->what());
    return status();
  }

 private:
  using Cells = std::array<std::string, 4>;

  [[nodiscard]] std::string label(std::size_t at) const {
    auto name = printable(fleet_.sandbox(at).name);
    for (std::size_t other = 0; other < fleet_.size(); ++other)
      name.resize(std::max(name.size(), fleet_.sandbox(other).name.size()), ' ');
    return name + " | ";
  }

  Report run(Workspace& workspace, std::size_t at) {
    auto run =
        std::make_unique<Run>(session_, fleet_.sandbox(at), workspace,
                              RunSetup{.staged = fleet_.result(at).report,
                                       .stage_time = stage_time_,
                                       .restore = fleet_.restore_options_of(at),
                                       .input = arguments_.run.input ? input_of(input_) : Input(),
                                       .label = label(at)});
    run->perform();
    runs_[at] = std::move(run);
    if (const auto& error = runs_[at]->error()) throw Error(*error);
    return runs_[at]->restored();
  }

  static bool needs_attention(const Report& report) {
    return !attention_rows(report, 1).empty() || !unusual_skip_rows(report, 1).empty();
  }

  void tell_stage(std::size_t at) const {
    const auto& [report, error] = fleet_.result(at);
    if (error || needs_attention(report) || arguments_.output.verbose) fleet_.tell(Verb::stage, at);
  }

  void tell_restore(std::size_t at) const {
    const auto& [report, error] = fleet_.result(at);
    if (!error && (needs_attention(report) || arguments_.output.verbose))
      fleet_.tell(Verb::restore, at);
  }

  [[nodiscard]] Cells cells(std::size_t at) const {
    const auto name = printable(fleet_.sandbox(at).name);
    const auto& error = fleet_.result(at).error;
    const auto failure = error ? std::string(to_string(error->errc())) : "";
    if (!runs_[at]) return {name, "-", "-", "not run: " + failure};
    const auto& result = runs_[at]->result();
    const auto status = result ? std::to_string(result->status) : "-";
    if (!runs_[at]->was_restored()) return {name, status, "-", "not restored: " + failure};
    const auto options = fleet_.restore_options_of(at);
    return {name, status, tally(runs_[at]->restored()), printable(options.to_ref + options.to_dir)};
  }

  [[nodiscard]] std::string table() const {
    std::vector<Cells> lines{Cells{"ID", "STATUS", "CHANGES", "RESULT"}};
    for (std::size_t at = 0; at < fleet_.size(); ++at) lines.push_back(cells(at));
    for (std::size_t column = 0; column < 3; ++column) {
      std::size_t width = 0;
      for (const auto& line : lines) width = std::max(width, line.at(column).size());
      for (auto& line : lines) line.at(column).resize(width + 2, ' ');
    }
    std::string text;
    for (const auto& line : lines) text += line[0] + line[1] + line[2] + line[3] + "\n";
    return text;
  }

  /// A sandbox that an interrupt kept from starting has not failed.
  [[nodiscard]] int status() const {
    int first = 0;
    for (std::size_t at = 0; at < fleet_.size(); ++at) {
      const auto& error = fleet_.result(at).error;
      if (error && (runs_[at] || error->errc() != Errc::cancelled)) return exit_status::sync_failed;
      if (first == 0) first = error ? session_.status_of(*error) : runs_[at]->status();
    }
    return first;
  }

  const Session& session_;
  const Arguments& arguments_;
  Fleet fleet_;
  std::string input_;
  Duration stage_time_{};
  std::vector<std::unique_ptr<Run>> runs_;  ///< Null where the command was not started.
};

}  // namespace sandsync::cli
