#pragma once

#include "sandsync/detail/inbound/policy.hpp"
#include "sandsync/detail/tree/apply.hpp"

// Writing what was admitted where there is no baseline to reconcile it with.
namespace sandsync::detail {

/// Moves the actions that were not carried out from a report's changes to its conflicts and skips.
inline void note_leftovers(Report& report, const Leftovers& leftovers) {
  append(report.conflicts, leftovers.raced);
  for (const auto& refusal : leftovers.refused) {
    report.skipped.push_back(make_skip(refusal.path, refusal.code, "the host: " + refusal.reason));
  }
  const PathSet left(leftovers.paths());
  for (auto* list : {&report.added, &report.modified, &report.deleted}) {
    std::erase_if(*list, [&](const Change& change) { return left.contains(change.path); });
  }
}

/// Writes entries into a tree that keeps no baseline, over whatever is there, and adds what it did
/// to `report`. A directory that has something in it is replaced by a file only if its contents are
/// among the deletions; otherwise the file goes beside it, as a conflict. Missing parents are made.
inline void land(const Admitted& admitted, Report& report) {
  Journal journal;
  TreeView view(admitted.root());
  for (const auto& entry : admitted.entries()) {
    if (!entry.content.exists() && admitted.withheld().reaches_into(entry.path)) continue;
    const auto before = view.look(entry.path);
    if (before.content.is_special()) {
      report.skipped.push_back(make_skip(entry.path, SkipCode::unwritable));
    } else if (!same_work(before.content, entry.content)) {
      journal.actions.push_back(make_action(before, entry, admitted.spool()));
      report_change(report, entry.path, before.content, entry.content);
    }
  }
  note_leftovers(report, Applier(journal, admitted.spool().file(), admitted.root(), nullptr).run());
}

/// As `land`, but a path that the filesystem will not take is an error.
inline void land_whole(const Admitted& admitted, Report& report) {
  land(admitted, report);
  ProblemList problems;
  for (const auto& skip : report.skipped) {
    if (skip.code != SkipCode::unwritable) continue;
    problems.add_path(Errc::io_error, admitted.root().path(skip.path),
                      "was refused: " + skip.reason);
  }
  problems.throw_if_any("not everything could be written", report);
}

}  // namespace sandsync::detail
