#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandsync/detail/inbound/screen.hpp"
#include "sandsync/detail/tree/apply.hpp"
#include "sandsync/detail/tree/reconcile.hpp"

// From incoming changes to a journal: the part that a restore and a plain download share.
namespace sandsync::detail {

/// Whether a host path that no change names must stay, whoever wins a conflict.
using Shelter = std::function<bool(const std::string& path, bool is_directory)>;

inline void list_bystanders(TreeView& view, const std::string& directory, const Manifest& changes,
                            const Shelter& shelter, Manifest& found) {
  for (auto& path : view.children(directory)) {
    if (find_entry(changes, path) != nullptr) continue;
    const auto is_directory = [&] { return view.status(path).kind == EntryKind::directory; };
    if (!shelter || base_name(path) == "." || shelter(path, is_directory())) {
      found.push_back({.path = std::move(path), .content = make_content(EntryKind::special)});
      continue;
    }
    found.push_back(view.look(path));
    if (found.back().content.is_directory()) list_bystanders(view, path, changes, shelter, found);
  }
}

/// Each change beside its baseline and what the host has now, ready for `reconcile`. Without a
/// `shelter`, every host path that no change names stays, and is not read.
inline std::vector<Versions> compare_with_host(const Manifest& changes, const Manifest& baseline,
                                               const Dir& root, const Shelter& shelter = {}) {
  auto versions = versions_of(changes, baseline);
  TreeView view(root);
  Manifest bystanders;
  const Versions* leaving = nullptr;  // The topmost directory that is to go.
  for (auto& v : versions) {
    const auto seen = view.look(v.path, find_entry(baseline, v.path));
    v.to = seen.content;
    v.stamp = seen.stamp;
    if (leaving != nullptr && !is_below(v.path, leaving->path)) leaving = nullptr;
    if (!v.to.is_directory()) continue;
    if (leaving == nullptr && !v.from.is_directory()) leaving = &v;
    if (leaving == nullptr) continue;
    list_bystanders(view, v.path, changes, leaving->from.exists() ? shelter : nullptr, bystanders);
  }
  sort_manifest(bystanders);
  add_bystanders(versions, std::move(bystanders));
  return versions;
}

inline void sort_actions(std::vector<Action>& actions) {
  std::sort(actions.begin(), actions.end(),
            [](const Action& a, const Action& b) { return path_less(a.path, b.path); });
}

/// Moves the actions that were not carried out from a report's changes to its conflicts and skips.
inline void note_leftovers(Report& report, const Leftovers& leftovers) {
  std::vector<std::string> paths;
  for (const auto& conflict : leftovers.raced) {
    paths.push_back(conflict.path);
    report.conflicts.push_back(conflict);
  }
  for (const auto& refusal : leftovers.refused) {
    paths.push_back(refusal.path);
    report.skipped.push_back({.path = refusal.path, .reason = "the host: " + refusal.reason});
  }
  const PathSet left(std::move(paths));
  for (auto* list : {&report.added, &report.modified, &report.deleted}) {
    std::erase_if(*list, [&](const Change& change) { return left.contains(change.path); });
  }
}

/// Writes screened entries into a tree that keeps no baseline, over whatever is there, and adds
/// what it did to `report`. Absent entries are deletions. A directory that has something in it is
/// replaced by a file only if its contents are among the deletions; otherwise the file goes beside
/// it, as a conflict. Missing parents are made.
inline void land(const Manifest& entries, Spool& spool, const Dir& root, Report& report) {
  Journal journal;
  TreeView view(root);
  for (const auto& entry : entries) {
    const auto before = view.look(entry.path);
    if (before.content.is_special()) {
      report.skipped.push_back({.path = entry.path, .reason = "its place cannot be written"});
    } else if (!same_work(before.content, entry.content)) {
      journal.actions.push_back(make_action(before, entry, spool));
      report_change(report, entry.path, before.content, entry.content);
    }
  }
  note_leftovers(report, Applier(journal, spool.file(), root, nullptr).run());
}

}  // namespace sandsync::detail
