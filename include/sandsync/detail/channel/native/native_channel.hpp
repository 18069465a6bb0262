#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/base64/base64_channel.hpp"
#include "sandsync/detail/channel/native/operation_plan.hpp"
#include "sandsync/protocol/provider.hpp"

namespace sandsync::detail {

/// Hands exchanges to a provider as operations, all in one call. Only the probe and users'
/// commands go through `exec`.
class OperationChannel final : public Base64Channel {
 public:
  using Operations = std::vector<SandboxSyncOperation>;
  using Call = OperationCalls::Call;

  OperationChannel(AnyRunner runner, TransportOptions options, Call in, Call out)
      : Base64Channel(std::move(runner), std::move(options)),
        in_(std::move(in)),
        out_(std::move(out)) {}

  void exchange(std::span<const Exchange> exchanges, std::stop_token stop) override {
    std::for_each(exchanges.begin(), exchanges.end(), check_exchange);
    if (exchanges.empty()) return;
    try {
      carry_out(exchanges, stop);
    } catch (const Error& error) {
      if (error.errc() == Errc::cancelled) throw;
      // A provider's own transfers need room in the workspace, and a job does not.
      const bool is_steps_own = error.errc() == Errc::sandbox_failed && !may_lack_room(error);
      if (!is_steps_own && !has_commands(exchanges) &&
          !find_room(exchanges[0].scratch, stop).empty()) {
        return Base64Channel::exchange(exchanges, stop);
      }
      // The step may have failed for want of a program that saved state said is there.
      const auto before = client().facts();
      if (error.errc() != Errc::sandbox_failed || !before.recalled || client().limits().tools)
        throw;
      client().probe({}, stop);
      if (tools(stop).names == before.tools->names || has_commands(exchanges)) throw;
      carry_out(exchanges, stop);
    }
  }

  /// Makes a call of the caller's to the same provider, once, within the limit on overlapping
  /// calls.
  void pass_through(const std::function<void()>& action, const std::stop_token& stop) {
    client().call(stop, action);
  }

 private:
  /// A reply larger than this is worth a call to remove; others wait for their owner's next one.
  static constexpr std::uint64_t largest_left_behind = 64 * 1024;

  static bool has_commands(std::span<const Exchange> exchanges) {
    return std::ranges::any_of(exchanges, [](const auto& one) { return !one.commands.empty(); });
  }

  void describe(const Tools& /*tools*/, Diagnosis& diagnosis) override {
    diagnosis.facts.emplace_back("transport", "native");
  }

  void carry_out(std::span<const Exchange> exchanges, const std::stop_token& stop) {
    std::deque<Lane> lanes;
    for (const auto& exchange : exchanges) lanes.emplace_back(client().turns(), exchange);
    for (Retries retries(client().options(), stop);;) {
      try {
        if (attempt(exchanges, lanes, retries, stop)) break;
      } catch (const Overtaken& refusal) {
        for (auto& lane : lanes) lane.note(refusal);
        if (!has_commands(exchanges)) continue;
        throw Error(Errc::outcome_unknown,
                    "an operation arrived late or twice, so its commands may or may not have run");
      }
    }
    for (auto& lane : lanes) close(lane, stop);
  }

  /// False after a failure that is worth another attempt, which needs turns of its own.
  bool attempt(std::span<const Exchange> exchanges, std::deque<Lane>& lanes, Retries& retries,
               const std::stop_token& stop) {
    const auto found = tools(stop);
    const auto codecs = choose_codecs(found, client().options().compression);
    OperationPlanner planner(found, codecs, client().sizes().command, stop);
    const auto plans = planner.plan(exchanges, lanes);
    Operations operations;
    for (const auto& plan : plans) operations.push_back(plan.operation);
    try {
      client().count(planner.bytes(), 0);
      call(in_, operations, stop);
    } catch (const Error& error) {
      if (error.errc() != Errc::not_started) {
        find_failed_step(plans, codecs.reply, stop);
        if (has_commands(exchanges)) throw;
      }
      retries.after(error);
      return false;
    }
    read_replies(plans, codecs.reply, stop);
    return true;
  }

  void call(const Call& direction, const Operations& operations, const std::stop_token& stop) {
    for (const auto& operation : operations) {
      for (const auto& command : operation.post_upload) client().count(command.command.size(), 0);
    }
    client().call(stop, [&] { direction(operations, stop); });
  }

  static SandboxSyncOperation download_of(const PlannedExchange& plan, const TempDir& folder) {
    return {.id = random_id(),
            .files = {{.source_path = plan.directory + "/reply",
                       .target_path = folder / plan.operation.id,
                       .mode = 0600}}};
  }

  /// Returns the reply's size.
  std::uint64_t read_reply(const PlannedExchange& plan, const TempDir& folder, StepReader& reader) {
    const auto size =
        read_spool(folder / plan.operation.id, [&](auto bytes) { reader.write(bytes); });
    client().count(0, size);
    return size;
  }

  void read_replies(const std::vector<PlannedExchange>& plans, Codec codec,
                    const std::stop_token& stop) {
    const TempDir folder;
    Operations downloads;
    for (const auto& plan : plans) {
      if (plan.has_reply) downloads.push_back(download_of(plan, folder));
    }
    if (downloads.empty()) return;
    client().with_retries(stop, [&](unsigned /*failures*/) { call(out_, downloads, stop); });
    for (const auto& plan : plans) {
      if (!plan.has_reply) continue;
      StepReader reader(plan.operation.id, plan.steps, codec);
      const auto size = read_reply(plan, folder, reader);
      reader.throw_if_failed();
      if (reader.succeeded() != plan.steps.size()) {
        throw Error(Errc::corrupt_data, "the reply that the provider downloaded is cut short");
      }
      if (size > largest_left_behind || !plan.has_owner) remove(plan, stop);
    }
  }

  /// A provider's error need not say which command failed, or how; the steps' own record does.
  void find_failed_step(const std::vector<PlannedExchange>& plans, Codec codec,
                        const std::stop_token& stop) {
    for (const auto& plan : plans) {
      if (plan.steps.empty()) continue;
      const TempDir folder;
      StepReader reader(plan.operation.id, plan.steps, codec);
      try {
        call(out_, {download_of(plan, folder)}, stop);
      } catch (const Error&) {
        continue;  // It never began, or it ended well and removed its record.
      }
      read_reply(plan, folder, reader);
      if (!plan.has_owner) remove(plan, stop);
      reader.throw_if_failed();
    }
  }

  void remove(const PlannedExchange& plan, const std::stop_token& stop) {
    const auto command = for_any_shell(removal_of(plan));
    try {
      call(in_, {{.id = random_id(), .post_upload = {{.command = command}}}}, stop);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the owner's next exchange does it
    }
  }

  Call in_;
  Call out_;
};

inline std::shared_ptr<Channel> make_native_channel(Adapter adapter,
                                                    TransportOptions options = {}) {
  auto& [runner, files, operations] = adapter;
  if (!operations.sync_in) {
    return std::make_shared<Base64Channel>(std::move(runner), std::move(options), std::move(files));
  }
  return std::make_shared<OperationChannel>(std::move(runner), std::move(options),
                                            operations.sync_in, operations.sync_out);
}

}  // namespace sandsync::detail
