#pragma once

#include <string>
#include <utility>

#include "sandsync/detail/workspace/restore/restore.hpp"

namespace sandsync::detail::workspace {

/// Adds the conflicts that earlier restores left open, and that the report lacks.
inline void add_open_conflicts(const WorkspaceOptions& options, Report& report) {
  const auto shared = Dir::open(shared_folder(options.state_dir, options.host_dir));
  const auto listed = paths_of(report.conflicts);
  const std::string key(base_name(state_folder(options)));
  for (const auto& open : OpenConflicts::read(shared, Dir::open(options.host_dir)).of(key, {})) {
    if (!listed.contains(open.conflict.path)) report.conflicts.push_back(open.conflict);
  }
}

/// What each side has changed since they were last synced. It changes nothing.
inline void status(Session& session, Report& report) {
  auto state = session.saved.load();
  if (!state) fail_not_staged(session.options);
  // Before the sandbox is asked, whose claims must not widen the scan.
  auto snapshot = scan_host(session, *state, state->selection);
  auto work = observe_sandbox(session, *state, {.purpose = Purpose::preview}, report);
  auto warnings = report.warnings;
  const auto next = prepare_restore(session, *state, work, OnConflict::keep_both, false, report);
  report.warnings = std::move(warnings);  // The others tell of what a restore would do.
  report_changes(next.admitted.entries(), *state, report);

  Report host;
  report_changes(host_changes(snapshot, state->baseline, false).entries, *state, host);
  report.host_changes = {std::move(host.added), std::move(host.modified), std::move(host.deleted)};
  for (const auto& open : next.host.open.of(session.sandbox_key(), snapshot.found.skipped))
    report.conflicts.push_back(open.conflict);

  std::string top;
  for (const auto& entry : next.admitted.entries()) {
    if (!top.empty() && is_below(entry.path, top)) continue;
    report.left_behind.push_back(make_skip(top = entry.path, SkipCode::not_restored));
  }
  work.histories.report_unrestored(report);
  if (const auto* own = work.histories.top())
    report.git = {own->state().base, own->head().commit, own->head().branch()};
}

}  // namespace sandsync::detail::workspace
