#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/session.hpp"
#include "sandsync/detail/workspace/state/held_rules.hpp"

namespace sandsync::detail::workspace {

/// Scans the host, under the ignore rules of each repository that it is part of or holds.
inline HostSnapshot scan_host(Session& session, const State& state, Selection selection) {
  auto spec = git::with_git_rules(filter_spec(selection, session.options.runtime_dir),
                                  session.options.host_dir, session.repository(), session.stop);
  auto held = HeldRules::read(session.saved.shared());
  spec.held_rules = std::move(held.rules);
  spec.tracked = [&state, by_git = spec.tracked,
                  sealed = PathSet(std::move(held.paths))](const std::string& top) {
    auto paths = by_git(top);
    if (top.empty()) append(paths, state.tracked);
    std::erase_if(paths, [&](const std::string& path) { return sealed.contains(path); });
    return paths;
  };
  return {session.host, std::move(selection), std::move(spec), session.stop};
}

struct HostChanges {
  Manifest entries{};  ///< Hashed; absent for a deletion.
  std::vector<std::string> unreadable{};
  bool restamped = false;  ///< The baseline's stat cache is worth saving.
};

/// How the host differs from the baseline. What the scan left out is no deletion.
inline HostChanges host_changes(HostSnapshot& snapshot, Manifest& baseline, bool in_blocks) {
  std::vector<Entry*> unread;
  merge_manifests(snapshot.found.entries, baseline, [&](Entry* entry, const Entry* known) {
    if (entry == nullptr) return;
    reuse_digest(*entry, known);
    if (entry->content.needs_hash()) unread.push_back(entry);
  });
  snapshot.hash(std::move(unread), in_blocks);
  const PathFilter chosen(filter_spec(snapshot.scope.selection, snapshot.scope.runtime_dir));
  TreeView view(snapshot.host());
  const auto is_deleted = [&](const Entry& known) {
    Entry now;
    read_or_mark(now, [&] { now.content.kind = view.status(known.path).kind; });
    return !now.content.exists() &&
           chosen.check(known.path, known.content.is_directory()).travels();
  };
  HostChanges changes;
  merge_manifests(snapshot.found.entries, baseline, [&](const Entry* entry, Entry* known) {
    if (entry == nullptr || !entry->content.exists()) {
      if (known != nullptr && is_deleted(*known)) changes.entries.push_back({.path = known->path});
    } else if (entry->content.is_special()) {
      changes.unreadable.push_back(entry->path);
    } else if (known == nullptr || !same(entry->content, known->content)) {
      changes.entries.push_back(*entry);
    } else if (entry->content.has_bytes() && known->stamp != entry->stamp) {
      known->stamp = entry->stamp;
      changes.restamped = true;
    }
  });
  return changes;
}

}  // namespace sandsync::detail::workspace
