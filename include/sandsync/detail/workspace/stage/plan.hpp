#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/tree/database.hpp"
#include "sandsync/detail/tree/reconcile.hpp"

// From the host's changes and the saved state to the updates of a later stage. All of it is pure.
namespace sandsync::detail::workspace {

/// Adds what the sandbox is believed to hold under a directory. What does not travel is special.
inline void list_believed(const std::string& directory, const State& state,
                          const PathFilter& filter, Manifest& found) {
  for (const Manifest* known : {&state.baseline, &state.pending}) {
    for (const auto& entry : entries_below(*known, directory)) {
      auto content = state.believed(entry.path);
      if (!content.exists()) continue;
      if (!filter.check(entry.path, content.is_directory()).travels()) {
        content = make_content(EntryKind::special);
      }
      found.push_back({entry.path, content});
    }
  }
}

/// Each change beside its baseline and what the sandbox is believed to hold.
inline std::vector<Versions> compare_with_sandbox(const Manifest& changes, const State& state,
                                                  const Scope& scope) {
  const PathFilter filter(scope.filter());
  const Patterns send_only(scope.selection.send_only);
  const Patterns preserve(scope.selection.preserve);
  auto versions = versions_of(changes, state.baseline);
  const auto look = [&](Versions& v) {
    v.to = state.believed(v.path);
    v.untouched = v.to.has_bytes() && find_entry(state.pending, v.path) == nullptr;
    // No restore would take these, so none could settle the conflict.
    v.yields = v.to.mark == Mark::foreign || send_only.covers(v.path, v.from.is_directory()) ||
               (!v.to.exists() && preserve.covers(v.path, v.from.is_directory()));
  };
  Manifest bystanders;
  const Versions* leaving = nullptr;
  for (auto& v : versions) {
    look(v);
    if (leaving != nullptr && is_below(v.path, leaving->path)) continue;
    leaving = v.to.is_directory() && !v.from.is_directory() ? &v : nullptr;
    if (leaving == nullptr) continue;
    list_believed(v.path, state, filter, bystanders);
  }
  sort_manifest(bystanders);
  add_bystanders(versions, std::move(bystanders));
  join_databases(versions, [&](const std::string& path) {
    Versions v{.path = path};
    if (!filter.check(path, false).travels()) {
      if (!log_suffix(path).empty() && state.believed(path).exists())
        v.to = make_content(EntryKind::special);
      return v;
    }
    v.base = v.from = content_at(state.baseline, path);
    look(v);
    return v;
  });
  return versions;
}

/// What a later stage sends, and what it meets. Making it touches neither side.
struct StagePlan {
  Manifest changes{};  ///< The host's.
  std::vector<Versions> versions{};
  std::vector<Reconciliation::Clash> clashes{};
  std::vector<FileUpdate> updates{};  ///< In tree order.

  [[nodiscard]] std::uint64_t payload() const {
    std::uint64_t total = 0;
    for (const auto& update : updates) {
      if (update.patch) total += update.patch->new_bytes();
      if (update.needs_bytes() && !update.is_built_there()) total += update.after.size;
    }
    return total;
  }

  /// The paths of the clashes that one side wins.
  [[nodiscard]] PathSet won_by(Winner winner) const {
    std::vector<std::string> paths;
    for (const auto& clash : clashes) {
      if (clash.winner != winner) continue;
      paths.push_back(versions[clash.index].path);
      for (const auto log : clash.logs) paths.push_back(versions[log].path);
    }
    return PathSet(std::move(paths));
  }

  /// Whether the plan rests on more than the check of its targets can prove.
  [[nodiscard]] bool needs_survey() const {
    const auto is_uncertain = [](const Versions& v) {
      return !same(v.to, v.base) || v.in_database ||
             (v.to.is_directory() && !v.from.is_directory());
    };
    return std::ranges::any_of(versions, is_uncertain);
  }

  /// Advances the state over what was delivered, and what the sandbox turned out to have already.
  void advance(const std::vector<FileUpdate>& sent, State& state) const {
    const auto held_back = won_by(Winner::receiver);
    Manifest advanced;
    Manifest believed;
    auto update = sent.begin();
    for (const auto& v : versions) {
      const Entry* change = find_entry(changes, v.path);
      if (update != sent.end() && update->entry.path == v.path) {
        if (update->delivered) {
          advanced.push_back(update->entry);
          believed.push_back({v.path, update->after, update->entry.mtime});
        }
        ++update;
      } else if (change != nullptr && !held_back.covers(v.path) &&
                 (v.from.exists() || !v.to.exists())) {
        advanced.push_back(*change);
        if (find_entry(state.pending, v.path) == nullptr) believed.push_back({v.path, v.to});
      }
    }
    overlay(state.pending, std::move(believed));
    state.advance(std::move(advanced));
  }
};

/// A directory that has to be made again gets the time `now`.
inline StagePlan plan_stage(Manifest changes, const State& state, const Scope& scope, Winner winner,
                            std::int64_t now) {
  StagePlan plan{.changes = std::move(changes)};
  plan.versions = compare_with_sandbox(plan.changes, state, scope);
  auto outcome = reconcile(plan.versions, winner);
  plan.clashes = std::move(outcome.clashes);
  for (const auto& [index, content] : outcome.writes) {
    const auto& v = plan.versions[index];
    const Entry* change = find_entry(plan.changes, v.path);
    plan.updates.push_back({.entry = change != nullptr ? *change : Entry{v.path, content, now},
                            .before = v.to,
                            .after = content});
    if (v.to.is_file() && content.is_file())
      plan.updates.back().after.mode = state.modes.for_sandbox(v.path, content.mode);
  }
  return plan;
}

}  // namespace sandsync::detail::workspace
