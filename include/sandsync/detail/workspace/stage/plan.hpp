#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/tree/reconcile.hpp"

// From the host's tree and the saved state to the updates of a later stage, and back to the state.
namespace sandsync::detail::workspace {

inline PathSet paths_of(const std::vector<Skipped>& skipped) {
  std::vector<std::string> paths;
  paths.reserve(skipped.size());
  for (const auto& skip : skipped) paths.push_back(skip.path);
  return PathSet(std::move(paths));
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

/// Each change beside its baseline and what the sandbox is believed to hold.
inline std::vector<Versions> compare_with_sandbox(const Manifest& changes, const State& state,
                                                  const Scope& scope) {
  const PathFilter filter(scope.filter());
  const Patterns send_only(scope.selection.send_only);
  const Patterns preserve(scope.selection.preserve);
  auto versions = versions_of(changes, state.baseline);
  Manifest bystanders;
  const Versions* leaving = nullptr;
  for (auto& v : versions) {
    v.to = state.believed(v.path);
    v.untouched = v.to.has_bytes() && find_entry(state.pending, v.path) == nullptr;
    // No restore would take these, so none could settle the conflict.
    v.yields = v.to.mark == Mark::foreign || send_only.covers(v.path, v.from.is_directory()) ||
               (!v.to.exists() && preserve.covers(v.path, v.from.is_directory()));
    if (leaving != nullptr && is_below(v.path, leaving->path)) continue;
    leaving = v.to.is_directory() && !v.from.is_directory() ? &v : nullptr;
    if (leaving == nullptr) continue;
    for (const Manifest* known : {&state.baseline, &state.pending}) {
      for (const auto& entry : entries_below(*known, v.path)) {
        auto content = state.believed(entry.path);
        if (!content.exists()) continue;
        if (!filter.check(entry.path, content.is_directory()).travels()) {
          content = make_content(EntryKind::special);
        }
        bystanders.push_back({entry.path, content});
      }
    }
  }
  sort_manifest(bystanders);
  add_bystanders(versions, std::move(bystanders));
  return versions;
}

/// Finds the updates that can be built from what the sandbox already has.
inline void find_shortcuts(std::vector<FileUpdate>& updates, const State& state,
                           const HostSnapshot& snapshot, bool can_patch) {
  constexpr std::uint64_t smallest_copy = 256;
  std::map<Digest, const Entry*> sources;
  for (const auto& update : updates) {
    if (update.needs_bytes() && update.after.is_file() && update.after.size >= smallest_copy) {
      sources.emplace(update.after.digest, nullptr);
    }
  }
  for (const auto& known : state.baseline) {
    const auto source = sources.find(known.content.digest);
    if (source != sources.end() && known.content.is_file() && (known.content.mode & 0400U) != 0 &&
        find_entry(state.pending, known.path) == nullptr) {
      source->second = &known;
    }
  }
  for (auto& update : updates) {
    const auto source = sources.find(update.after.digest);
    if (!update.needs_bytes() || !update.after.is_file() || source == sources.end()) continue;
    update.copy_of = source->second;
    const auto before = state.blocks.find(update.before.digest);
    const auto now = snapshot.blocks.find(update.after.digest);
    if (update.copy_of != nullptr || !can_patch || before == state.blocks.end() ||
        now == snapshot.blocks.end()) {
      continue;
    }
    auto changed = changed_blocks(before->second, now->second);
    if (worth_patching(changed.size(), now->second.size())) update.blocks = std::move(changed);
  }
}

class StagePlan {
 public:
  StagePlan(Manifest changes, const State& state, const Scope& scope, Winner winner)
      : changes_(std::move(changes)),
        versions(compare_with_sandbox(changes_, state, scope)),
        outcome(reconcile(versions, winner)) {}

  [[nodiscard]] std::vector<FileUpdate> updates() const {
    std::vector<FileUpdate> all;
    for (const auto& [index, content] : outcome.writes) {
      const auto& v = versions[index];
      const Entry* change = find_entry(changes_, v.path);
      all.push_back(
          {.entry = change != nullptr ? *change : Entry{v.path, content, now_nanoseconds()},
           .before = v.to,
           .after = content});
    }
    return all;
  }

  /// Whether the plan rests on more than the check of its targets can prove.
  [[nodiscard]] bool needs_survey() const {
    const auto is_uncertain = [](const Versions& v) {
      return !same(v.to, v.base) || (v.to.is_directory() && !v.from.is_directory());
    };
    return std::any_of(versions.begin(), versions.end(), is_uncertain);
  }

  /// Advances the state over what was delivered, and what the sandbox turned out to have already.
  void commit(const std::vector<FileUpdate>& sent, State& state) const {
    std::vector<std::string> lost;
    for (const auto& clash : outcome.clashes) {
      if (clash.winner == Winner::receiver) lost.push_back(versions[clash.index].path);
    }
    const PathSet held_back(std::move(lost));
    Manifest advanced;
    Manifest believed;
    auto update = sent.begin();
    for (const auto& v : versions) {
      const Entry* change = find_entry(changes_, v.path);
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

 private:
  Manifest changes_;

 public:
  const std::vector<Versions> versions;
  const Reconciliation outcome;
};

}  // namespace sandsync::detail::workspace
