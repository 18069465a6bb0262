#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/database.hpp"
#include "sandsync/detail/tree/reconcile.hpp"
#include "sandsync/detail/workspace/conflicts/merge.hpp"
#include "sandsync/detail/workspace/restore/observe.hpp"
#include "sandsync/detail/workspace/restore/renames.hpp"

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
  join_databases(versions, [&](const std::string& path) {
    const auto base = content_at(baseline, path);
    const auto seen = view.look(path, find_entry(baseline, path));
    Versions v{.path = path,
               .base = base,
               .from = base,
               .to = seen.content,
               .stamp = seen.stamp,
               .mtime = seen.mtime};
    if (v.to.size != 0 && v.receiver_changed() && policy.protects(path, false))
      v.to = make_content(EntryKind::special);
    return v;
  });
  for (auto& v : versions) {
    // The program would go on writing a log for the old file.
    if (v.in_database == 0U && is_in_use(view.walker(), v.path))
      v.to = make_content(EntryKind::special);
  }
  return versions;
}

/// A database in a conflict is needed whole, also the files of it that the sandbox did not change.
inline void fetch_whole_databases(Session& session, State& state, std::vector<Versions>& versions) {
  if (std::ranges::none_of(versions, [](const Versions& v) { return v.in_database.has_value(); }))
    return;
  for (const auto& clash : reconcile(versions, Winner::receiver).clashes) {
    if (clash.logs.empty()) continue;
    for (const auto index : database_files(versions, clash.index)) {
      auto& v = versions[index];
      Manifest file{{v.path, v.from}};
      ContentReader reader(session, state, ContentReader::Need::all_bytes);
      reader.read(file);
      if (!reader.is_settled(file[0]) ||
          (v.from.exists() && !same_bytes(file[0].content, v.from))) {
        fail(Errc::busy, join_path(session.options.sandbox_dir, v.path),
             "is being written; restore again");
      }
    }
  }
}

/// The sandbox's work beside the host as it is now.
struct HostComparison {
  std::vector<git::Outcome> outcomes{};  ///< What the commits mean, for each repository in turn.
  std::vector<Versions> versions{};      ///< Of the files that are to be reconciled.
  OpenConflicts open{};
  EarlierConflicts earlier{};
  bool is_stopped =
      false;  ///< By the commits. Then no file may change, and the work stays pending.
  std::vector<Skipped> waiting{};  ///< The repositories that are in mid-operation there.
  bool is_adjusted = false;  ///< Some of the sandbox's files do not land as they are, or where.
  bool lacks_git = false;    ///< For conflict markers.

  /// For the repository at the workspace's top; null if there is none.
  [[nodiscard]] const git::RefPlan* top_plan() const {
    return !outcomes.empty() && outcomes.front().plan.directory.empty() ? &outcomes.front().plan
                                                                        : nullptr;
  }
};

/// Decides for each repository. If one stops the restore, all wait, since a commit in one may name
/// a commit in another.
inline std::vector<git::Decision> judge_histories(Session& session, const State& state,
                                                  SandboxWork& work, const Admitted& admitted,
                                                  bool for_real, HostComparison& found) {
  std::vector<git::Decision> decisions;
  std::vector<git::WorkingFiles> files;
  for (const auto& [history, objects] : work.histories.all) {
    const auto& directory = history.directory();
    files.push_back(working_files(session, state, admitted.entries(), directory));
    const auto& decision = decisions.emplace_back(
        history.decide(!files.back().files.empty(),
                       commit_check(*work.policy, admitted, state, directory), for_real));
    if (decision.action == git::HeadAction::waiting) {
      found.waiting.push_back(
          make_skip(directory.empty() ? "." : directory, SkipCode::not_restored, decision.reason));
    }
  }
  found.is_stopped = std::ranges::any_of(decisions, &git::Decision::stops);
  for (std::size_t n = 0; n < decisions.size(); ++n) {
    const auto& history = work.histories.all[n].history;
    if (found.is_stopped && !decisions[n].stops()) {
      decisions[n] = {.action = git::HeadAction::waiting,
                      .head = history.store().repository().head(),
                      .settled = false};
    }
    found.outcomes.push_back(history.conclude(decisions[n], files[n], for_real));
  }
  return decisions;
}

/// The second step of a restore. It changes nothing on the host. Without `for_real` it is only
/// asked what would happen.
inline HostComparison observe_host(Session& session, State& state, SandboxWork& work,
                                   const Admitted& admitted, OnConflict policy, bool for_real) {
  HostComparison found{.open = OpenConflicts::read(session.saved.shared(), session.host)};
  const auto decisions = judge_histories(session, state, work, admitted, for_real, found);
  if (found.is_stopped) return found;
  MergeInputs inputs(state.baseline, admitted.entries());
  for (std::size_t n = 0; n < decisions.size(); ++n) {
    allow_for_common_commits(session, state, work.histories.all[n].history, decisions[n].common,
                             found.outcomes[n].plan, *work.policy, inputs);
  }
  if (!state.rules.outer.empty()) RenameFollower(session, state, *work.policy, inputs).run();
  found.is_adjusted = inputs.is_adjusted;
  found.versions = compare_with_host(inputs.changes, inputs.baseline(), session.host, *work.policy);
  for (auto& versions : found.versions) {
    if (inputs.merged.contains(versions.path)) versions.merged = versions.from;
  }
  found.earlier = {found.open, session.sandbox_key(), session.host, inputs.changes};
  TextMerger merger(session, state.rules, found.earlier, policy);
  for (auto& versions : found.versions) {
    if (!versions.in_database) merger.merge(versions);
  }
  fetch_whole_databases(session, state, found.versions);
  found.lacks_git = merger.lacks_git;
  return found;
}

}  // namespace sandsync::detail::workspace
