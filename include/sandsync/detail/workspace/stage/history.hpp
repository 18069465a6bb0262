#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/session.hpp"
#include "sandsync/detail/workspace/state/merge_bases.hpp"

// What a stage does with git. For a plain directory, that is nothing.
namespace sandsync::detail::workspace {

/// History would carry a tracked file that the user keeps home; this gives the first.
inline std::optional<std::string> excluded_tracked_file(const git::Repository& repository,
                                                        const Selection& selection) {
  if (selection.exclude.empty() && selection.paths.empty()) return std::nullopt;
  const PathFilter chosen(filter_spec(selection, ""));
  for (const auto& path : repository.tracked()) {
    if (!chosen.check(path, false).travels()) return path;
  }
  return std::nullopt;
}

/// Plans the history of a stage, changing nothing. Gives nothing where no history travels.
inline std::optional<HistoryPush> plan_history(Session& session, State& state,
                                               const Selection& selection,
                                               const git::SendOptions& options, Report& report) {
  const auto& repository = session.repository();
  if (!repository || !repository->is_top()) return std::nullopt;
  if (const auto path = excluded_tracked_file(*repository, selection)) {
    report.warnings.push_back("no git history was sent, because it would carry " +
                              in_quotes(*path) + ", which is tracked and excluded");
    return std::nullopt;
  }
  session.progress.open(Phase::git_sync, "Syncing git history to sandbox");
  auto history = session.open_history(state);
  if (history.needs_status(options))
    session.sandbox->read_git_status(state.history.empty() ? nullptr : &state.marker, history,
                                     false);
  auto plan = history.plan_push(options);
  return HistoryPush{std::move(history), std::move(plan)};
}

inline void report_history(const git::PushPlan& plan, Report& report) {
  report.git = plan.report;
  if (!plan.remark.empty()) report.warnings.push_back(plan.remark);
  for (const auto& ref : plan.report.refs_kept) {
    if (plan.adopts) {
      report.warnings.push_back("the sandbox's own commits are kept there, at " + ref);
    } else {
      report.conflicts.emplace_back(make_conflict(".", ConflictCode::diverged, ref)).settled = true;
    }
  }
}

/// Keeps the texts that a stage reports as sent. After a `first` one, not those that git holds.
/// Revisions hold them all, unless they are off.
inline void keep_merge_bases(Session& session, const State& state, const Report& report,
                             bool first) {
  if (!session.repository() || !session.options.revisions.off) return;
  std::vector<const Entry*> fresh;
  const auto held = first ? git::held_files(*session.repository()) : PathSet();
  for (const auto* changes : {&report.added, &report.modified}) {
    for (const auto& change : *changes) {
      const Entry* entry =
          held.contains(change.path) ? nullptr : find_entry(state.baseline, change.path);
      if (entry != nullptr) fresh.push_back(entry);
    }
  }
  Walker walker(session.host);
  MergeBases(session.saved.folder()).update(state.baseline, fresh, [&](const Entry& entry) {
    return read_small_file(walker, entry.path, MergeBases::largest);
  });
}

}  // namespace sandsync::detail::workspace
