#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sandsync/workspace/workspace.hpp"

namespace sandsync {

struct FleetResult {
  Report report{};
  std::optional<Error> error{};
};

namespace detail::workspace {

/// One scan, and at most one archive, for all workspaces that send the same thing.
class SharedCargo {
 public:
  Cargo get(const WorkspaceOptions& options, const Selection& selection,
            const std::function<Cargo()>& scan_own) {
    const std::lock_guard lock(mutex_);
    for (const auto& cargo : made_) {
      if (cargo.host().path() == options.host_dir && cargo.scope.selection == selection &&
          cargo.scope.runtime_dir == options.runtime_dir) {
        return cargo;
      }
    }
    auto cargo = scan_own();
    cargo.share(options.state_dir);
    return made_.emplace_back(std::move(cargo));
  }

 private:
  std::mutex mutex_;
  std::deque<Cargo> made_;
};

}  // namespace detail::workspace

/// Stages many workspaces, `concurrency` at a time. Those with one host directory share one scan,
/// and their first stages one archive. Each fails alone; the results are in the same order.
inline std::vector<FleetResult> stage_all(std::span<Workspace> workspaces,
                                          const StageOptions& options = {},
                                          unsigned concurrency = 8) {
  if (concurrency == 0) throw Error(Errc::invalid_argument, "the concurrency must be at least 1");
  std::vector<FleetResult> results(workspaces.size());
  detail::workspace::SharedCargo shared;
  const auto stage_one = [&](std::size_t index) {
    auto& commands = detail::workspace::commands_of(workspaces[index]);
    const auto source = [&](const auto& selection, const auto& scan_own) {
      return workspaces.size() == 1 ? scan_own()
                                    : shared.get(commands.options, selection, scan_own);
    };
    try {
      results[index].report = commands.stage(options, source);
    } catch (const Error& error) {
      results[index] = {.report = error.details().report, .error = error};
    }
  };
  detail::parallel_for(workspaces.size(), stage_one, concurrency);
  return results;
}

}  // namespace sandsync
