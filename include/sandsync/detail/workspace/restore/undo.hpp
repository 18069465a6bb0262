#pragma once

#include <optional>
#include <utility>

#include "sandsync/detail/tree/database.hpp"
#include "sandsync/detail/workspace/restore/transaction.hpp"
#include "sandsync/detail/workspace/revisions/host_change.hpp"

namespace sandsync::detail::workspace {

/// The actions that take a finished journal back. What stands in the way goes to `problems`.
inline Journal invert(const Journal& done, const Dir& run, Session& session,
                      ProblemList& problems) {
  const PathSet left(read_note(run, RestoreTransaction::left_name));
  const auto replaced = run.make(StateDir::replaced_name, 0700);
  Walker shelf(replaced);
  TreeView view(session.host);
  Journal journal;
  for (const auto& action : done.actions) {
    const auto now = view.look(action.path);
    if (left.contains(action.path) || same(now.content, action.before)) continue;
    if (!same_work(now.content, action.after)) {
      problems.add_path(Errc::conflict, action.path, "has changed since");
      continue;
    }
    Entry earlier{.path = action.path, .content = action.before};
    if (action.before.has_bytes()) {
      earlier = session.spool().add(shelf, action.path, action.before.kind);
      earlier.content.mode = action.before.mode;
      if (!earlier.content.exists()) {
        fail(Errc::state_error, replaced.path(action.path), "is missing, so it cannot be put back");
      }
    }
    journal.actions.push_back(make_action(now, earlier, session.spool()));
  }
  // The restore did not touch these logs, so what they hold is later work.
  const auto touched = paths_of(done.actions);
  for (const auto& action : journal.actions) {
    const auto& now = action.before;
    if (now.size == 0 || !may_be_database(now)) continue;
    for (const auto suffix : log_suffixes) {
      const auto log = action.path + std::string(suffix);
      if (suffix != "-shm" && !touched.contains(log) && view.status(log).size != 0)
        problems.add_path(Errc::conflict, log, "has changed since");
    }
  }
  return journal;
}

inline Recorded record_undo(Session& session, const Journal& journal, const std::string& refs) {
  if (session.options.revisions.off) return {};
  auto state = session.saved.load_or_empty();
  auto snapshot = scan_host(session, state, state.selection);
  HostChange change{.kind = RevisionKind::undo,
                    .selection = state.selection,
                    .tree = host_tree(session, state, snapshot),
                    .before = host_head(session),
                    .baseline = &state.baseline};
  change.after = change.before;
  for (const auto& plan : git::parse_plans(refs)) {
    if (plan.directory.empty() && plan.before != plan.after) change.after = plan.before;
  }
  return record_host_change(session, std::move(change), journal);
}

/// The baseline stays, so what is put back counts as the host's change.
inline void undo(Session& session, Report& report) {
  const auto lock = session.lock_host(DirLock::Kind::exclusive);
  const auto runs = session.saved.runs_with(StateDir::finished_name);
  const auto refuse = [&] {
    fail(Errc::not_found, session.options.host_dir, "has no restore to undo");
  };
  if (runs.empty()) refuse();
  const auto path = runs.front().path(StateDir::finished_name);
  const auto done = Journal::parse(runs.front().read(StateDir::finished_name).value_or(""), path);
  const auto metadata = JournalMetadata::parse(done.attachment, path);
  if (metadata.is_undo()) refuse();
  ProblemList problems;
  auto journal = invert(done, runs.front(), session, problems);
  git::for_each_plan(metadata.refs, session.options.host_dir,
                     [&](const git::RefPlan& plan, const git::Repository& repository) {
                       if (plan.can_undo(repository)) return;
                       problems.add(Errc::conflict, plan.directory.empty() ? "." : plan.directory,
                                    git::about(plan.directory, "git's HEAD has moved since"));
                     });
  problems.throw_if_any("the restore was not undone, because that would overwrite later work");
  require_room(session.host, journal);
  journal.attachment = JournalMetadata{.verb = JournalMetadata::Verb::undo,
                                       .refs = metadata.refs,
                                       .recorded = record_undo(session, journal, metadata.refs)}
                           .serialize();
  // The sandbox's work is about to leave the workspace, so this run is kept as losers are.
  static_cast<void>(session.run().make(StateDir::discarded_name, 0700));
  const RestoreTransaction transaction(session.saved, session.host, session.run(),
                                       std::move(journal));
  transaction.describe(report);
  transaction.commit(session.spool(), nullptr);
  transaction.finish(report, false);
}

}  // namespace sandsync::detail::workspace
