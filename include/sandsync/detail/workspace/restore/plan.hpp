#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/inbound/policy.hpp"
#include "sandsync/detail/tree/reconcile.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync::detail::workspace {

/// Where the losers of a restore's conflicts go.
struct LoserPlaces {
  std::string tag{};        ///< Names the copies beside the host's files.
  std::string replaced{};   ///< Holds the host's versions.
  std::string discarded{};  ///< Holds the sandbox's versions.
};

/// What a restore does to the host's files.
struct RestorePlan {
  struct Write {
    Entry before;
    Entry after;
  };

  std::vector<Write> writes{};  ///< In tree order.
  std::vector<Conflict> conflicts{};
  Manifest discarded{};        ///< The sandbox's versions that go to the state directory.
  bool replaces_work = false;  ///< Whether some of the host's work loses.
};

/// Decides, and touches nothing. `versions` compares the admitted changes with the host.
inline RestorePlan plan_restore(const Admitted& changes, std::span<const Versions> versions,
                                OnConflict policy, const LoserPlaces& places) {
  const auto arriving = [&](const std::string& path, const Content& content) {
    const Entry* change = find_entry(changes.entries(), path);
    return Entry{path, content, change != nullptr ? change->mtime : 0};
  };
  const auto outcome =
      reconcile(versions, policy == OnConflict::sandbox ? Winner::sender : Winner::receiver);
  RestorePlan plan;
  for (const auto& [index, content] : outcome.writes) {
    const auto& v = versions[index];
    plan.writes.push_back({{v.path, v.to, v.mtime, v.stamp}, arriving(v.path, content)});
  }
  for (const auto& clash : outcome.clashes) {
    const auto& root = versions[clash.index];
    auto& conflict = plan.conflicts.emplace_back(make_conflict(root.path, clash.code));
    conflict.settled = policy == OnConflict::host || clash.winner == Winner::sender;
    if (clash.winner == Winner::sender && root.to.exists() &&
        !(root.to.is_directory() && root.from.is_directory())) {
      conflict.kept_at = join_path(places.replaced, root.path);
      plan.replaces_work = true;
    } else if (!clash.losers.empty()) {
      conflict.kept_at =
          policy == OnConflict::host
              ? join_path(places.discarded, root.path)
              : join_path(parent_path(root.path), conflict_name(base_name(root.path), places.tag));
    }
    for (const auto index : clash.losers) {
      auto loser = arriving(versions[index].path, versions[index].from);
      if (policy == OnConflict::host) {
        plan.discarded.push_back(std::move(loser));
        continue;
      }
      loser.path = join_path(conflict.kept_at, relative_to(loser.path, root.path));
      plan.writes.push_back({{}, std::move(loser)});
    }
  }
  std::ranges::sort(plan.writes, path_less,
                    [](const auto& write) -> std::string_view { return write.after.path; });
  return plan;
}

}  // namespace sandsync::detail::workspace
