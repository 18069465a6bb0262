#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/revisions/store.hpp"
#include "sandsync/detail/tree/live_scan.hpp"
#include "sandsync/detail/workspace/state/held_rules.hpp"
#include "sandsync/detail/workspace/state/state_dir.hpp"
#include "sandsync/detail/workspace/watch/host_git.hpp"

namespace sandsync::detail::workspace {

/// What the rounds of a watch pass on to one another, so that each costs about what has changed.
struct WatchMemory {
  LiveScan host;
  HostGit git{};
  PreloadedState preloaded{};
  std::unique_ptr<revisions::RevisionStore> revisions{};
  std::vector<std::string> repositories{""};  ///< The directories of those that travel.

  /// Set after the first stage. From then on nobody chooses the moment of one, so rules only
  /// tighten.
  std::optional<HeldRules> earlier_rules{};
  bool sends_around_conflicts = false;  ///< A stage leaves their paths alone, and sends the rest.

  std::optional<Scope> surveyed{};  ///< Set by each listing of the sandbox.
};

}  // namespace sandsync::detail::workspace
