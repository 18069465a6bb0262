#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/reconcile.hpp"
#include "sandsync/detail/workspace/conflicts/merge.hpp"
#include "sandsync/detail/workspace/restore/observe.hpp"

namespace sandsync::detail::workspace {

/// Adds what the host has under `directory` that no change names. Without a policy, all of it must
/// stay and is not read; with one, only what that protects.
inline void list_bystanders(TreeView& view, const std::string& directory, const Manifest& changes,
                            InboundPolicy* policy, Manifest& found) {
  for (auto& path : view.children(directory)) {
    if (find_entry(changes, path) != nullptr) continue;
    if (policy == nullptr || base_name(path) == "." ||
        policy->protects(path, view.status(path).kind == EntryKind::directory)) {
      found.push_back({.path = std::move(path), .content = make_content(EntryKind::special)});
      continue;
    }
    found.push_back(view.look(path));
    if (found.back().content.is_directory()) list_bystanders(view, path, changes, policy, found);
  }
}

/// Each change beside its baseline and what the host has now, ready for `reconcile`.
inline std::vector<Versions> compare_with_host(const Manifest& changes, const Manifest& baseline,
                                               const Dir& root, InboundPolicy& policy) {
  auto versions = versions_of(changes, baseline);
  TreeView view(root);
  Manifest bystanders;
  const Versions* leaving = nullptr;  // The topmost directory that is to go.
  for (auto& v : versions) {
    const auto seen = view.look(v.path, find_entry(baseline, v.path));
    v.to = seen.content;
    v.stamp = seen.stamp;
    v.mtime = seen.mtime;
    if (leaving != nullptr && !is_below(v.path, leaving->path)) leaving = nullptr;
    if (!v.to.is_directory()) continue;
    if (leaving == nullptr && !v.from.is_directory()) leaving = &v;
    if (leaving != nullptr)
      list_bystanders(view, v.path, changes, leaving->from.exists() ? &policy : nullptr,
                      bystanders);
  }
  sort_manifest(bystanders);
  add_bystanders(versions, std::move(bystanders));
  return versions;
}

/// The admitted files, for a commit.
inline std::vector<git::CommitFile> commit_files(const Admitted& admitted, const State& state) {
  std::vector<git::CommitFile> files;
  for (const auto& entry : admitted.entries()) {
    if (!entry.content.has_bytes() && !content_at(state.baseline, entry.path).has_bytes()) continue;
    files.push_back({entry.path, entry.content,
                     [&spool = admitted.spool(), content = entry.content](const Sink& sink) {
                       spool.read(content, sink);
                     }});
  }
  return files;
}

/// It refers to its arguments.
inline git::FetchedHistory::Check commit_check(InboundPolicy& policy, const Admitted& admitted,
                                               const State& state) {
  return [&](const git::Changes& changes) {
    return policy.refused_in_commits(changes, state.baseline, admitted);
  };
}

/// The sandbox's work beside the host as it is now.
struct HostComparison {
  std::optional<git::Outcome> outcome{};  ///< What the commits mean for the host.
  std::vector<Versions> versions{};       ///< Of the files that are to be reconciled.
  OpenConflicts open{};
  EarlierConflicts earlier{};
  bool lacks_git = false;  ///< For conflict markers.

  /// Then no file may change, and the work stays pending.
  [[nodiscard]] bool diverged() const {
    return outcome && outcome->action == git::HeadAction::diverged;
  }
};

/// The second step of a restore. It changes nothing on the host.
inline HostComparison observe_host(Session& session, const State& state, SandboxWork& work,
                                   const Admitted& admitted, OnConflict policy) {
  HostComparison found{.open = OpenConflicts::read(session.saved.shared(), session.host)};
  if (work.history)
    found.outcome = work.history->judge(commit_files(admitted, state),
                                        commit_check(*work.policy, admitted, state));
  if (found.diverged()) return found;
  auto changes = admitted.entries();
  // The user has merged these by hand already.
  std::erase_if(changes, [&](const Entry& entry) {
    return found.outcome && found.outcome->taken.contains(entry.path);
  });
  found.versions = compare_with_host(changes, state.baseline, session.host, *work.policy);
  found.earlier = {found.open, session.sandbox_key(), session.host, changes};
  TextMerger merger(session, found.earlier, policy);
  for (auto& versions : found.versions) merger.merge(versions);
  found.lacks_git = merger.lacks_git;
  return found;
}

}  // namespace sandsync::detail::workspace
