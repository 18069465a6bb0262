#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/host_spool.hpp"
#include "sandsync/detail/channel/steps.hpp"
#include "sandsync/detail/channel/transit_check.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/operation.sh.hpp"

namespace sandsync::detail {

/// An exchange as an operation.
struct PlannedExchange {
  SandboxSyncOperation operation{};
  std::string directory{};    ///< Private, in the sandbox; it holds `reply`.
  std::vector<Step> steps{};  ///< Those that became commands.
  bool has_reply = false;
  bool has_owner = false;  ///< Without one, no later exchange clears the directory away.
};

/// A command that removes the exchange's directory.
inline std::string removal_of(const PlannedExchange& plan) {
  return command_line({"rm", "-rf", plan.directory});
}

/// Turns exchanges into operations, with their uploads in files on the host that it owns.
class OperationPlanner {
 public:
  OperationPlanner(const Tools& tools, const Codecs& codecs, std::size_t max_command,
                   std::stop_token stop)
      : check_(tools), codecs_(codecs), max_command_(max_command), stop_(std::move(stop)) {}

  /// Each exchange has a lane.
  std::vector<PlannedExchange> plan(std::span<const Exchange> exchanges, std::deque<Lane>& lanes) {
    std::vector<PlannedExchange> plans(exchanges.size());
    for (auto& plan : plans) batch_ += (plan.operation.id = random_id()) + " ";
    for (std::size_t at = 0; at < plans.size(); ++at) fill(plans[at], exchanges[at], lanes[at]);
    return plans;
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  void fill(PlannedExchange& plan, const Exchange& exchange, Lane& lane) {
    plan.directory = join_path(exchange.scratch.empty() ? "/tmp" : exchange.scratch,
                               "sandsync-reply-" + exchange.owner + "-" + plan.operation.id);
    plan.has_owner = !exchange.owner.empty();
    std::vector<Script> scripts;
    for (const auto& step : exchange.steps) {
      if (step.script.empty() && step.upload) {
        add_file(plan, *step.upload, Codec::none);
        continue;
      }
      auto& script = scripts.emplace_back();
      const auto& refuse = sh::operation::ss_refuse_operation;
      if (scripts.size() == 1) {
        lane.take_turn(script, plan.operation.id, refuse, {plan.directory})
            .run(sh::operation::ss_begin_operation, {plan.directory, exchange.owner, batch_});
      } else {
        lane.take_further_turn(script, plan.operation.id, refuse, {plan.directory});
      }
      add_step(script, plan, step, exchange.owner);
      plan.steps.push_back(step);
      plan.has_reply = plan.has_reply || step.open_reply;
    }
    if (!scripts.empty() && !plan.has_reply) scripts.back().add(removal_of(plan));
    for (const auto& script : scripts) add_command(plan, script.text());
    auto& commands = plan.operation.post_upload;
    commands.insert(commands.end(), exchange.commands.begin(), exchange.commands.end());
  }

  void add_step(Script& script, PlannedExchange& plan, const Step& step, std::string_view owner) {
    std::string uploaded;
    auto body = Script().run(sh::step::ss_begin_steps, {plan.operation.id});
    add_steps(body, {&step, 1}, owner, codecs_, [&](std::size_t /*step*/) {
      const auto& file = add_file(plan, *step.upload, codecs_.upload);
      const auto digest = check_.of([&](const Sink& sink) { read_spool(file.source_path, sink); });
      uploaded = file.target_path;
      return Script().run(sh::operation::ss_upload_from_file,
                          with_words_of(codecs_.decompress, {uploaded, check_.program(), digest}));
    });
    script.define("ss_steps", body.text())
        .run(sh::operation::ss_operation_step, {plan.directory, "ss_steps", uploaded});
  }

  /// A script too long for a command travels as a file.
  void add_command(PlannedExchange& plan, const std::string& script) {
    auto command = as_command(script, max_command_);
    if (command.size() > max_command_) {
      const auto produce = [&](const Sink& out) { out(script); };
      const auto& file = add_file(plan, {.produce = produce}, Codec::none);
      command = as_command(Script().run(sh::operation::ss_run_file, {file.target_path}).text(),
                           max_command_);
    }
    plan.operation.post_upload.push_back({.command = std::move(command)});
  }

  const FileMapping& add_file(PlannedExchange& plan, const Upload& upload, Codec codec) {
    const auto name = std::to_string(files_++);
    bytes_ += write_spool(folder_ / name,
                          [&](const Sink& out) { produce_compressed(upload, codec, out, stop_); });
    return plan.operation.files.emplace_back(FileMapping{
        .source_path = folder_ / name,
        .target_path = upload.path.empty() ? join_path(plan.directory, name) : upload.path,
        .mode = upload.mode,
        .access = upload.access,
        .writable_path = upload.writable_path});
  }

  TransitCheck check_;
  Codecs codecs_;
  std::size_t max_command_;
  std::stop_token stop_;
  TempDir folder_;
  std::string batch_;  // The ids of this call, whose replies must all survive it.
  std::size_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace sandsync::detail
