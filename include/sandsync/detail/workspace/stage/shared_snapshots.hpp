#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "sandsync/detail/tree/host_snapshot.hpp"

namespace sandsync::detail::workspace {

/// One scan, and at most one archive, for all workspaces that send the same thing.
class SharedSnapshots {
 public:
  HostSnapshot get(const WorkspaceOptions& options, const Selection& selection,
                   const std::function<HostSnapshot()>& scan_own) {
    const std::lock_guard lock(mutex_);
    for (const auto& snapshot : made_) {
      if (snapshot.host().path() == options.host_dir && snapshot.scope.selection == selection &&
          snapshot.scope.runtime_dir == options.runtime_dir) {
        return snapshot;
      }
    }
    auto snapshot = scan_own();
    snapshot.share(options.state_dir);
    return made_.emplace_back(std::move(snapshot));
  }

 private:
  std::mutex mutex_;
  std::deque<HostSnapshot> made_;
};

}  // namespace sandsync::detail::workspace
