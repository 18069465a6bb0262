#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/restore/compare.hpp"
#include "sandsync/detail/workspace/restore/plan.hpp"
#include "sandsync/detail/workspace/restore/transaction.hpp"

namespace sandsync::detail::workspace {

/// Before rules or an index from the sandbox reach the host, notes what they would let out.
inline void hold_earlier_rules(Session& session, const State& state, SandboxWork& work,
                               const Admitted& admitted) {
  auto& policy = *work.policy;
  bool loosens = admitted.loosens_rules();
  // A commit's ignore file can be checked out, whatever the working file says.
  if (work.history) {
    for (const auto& [path, text] : work.history->ignore_files())
      loosens = loosens || !text || policy.would_release(path, *text);
  }
  const auto shared = session.saved.shared();
  auto held = HeldRules::read(shared);
  const auto sealed = held.paths.size();
  const PathFilter earlier({.held_rules = held.rules});
  for (const auto& path : work.newly_tracked) {
    const bool arrives = find_entry(admitted.entries(), path) != nullptr;
    if (find_entry(state.baseline, path) != nullptr || (arrives && !Walker(session.host).has(path)))
      continue;
    if (policy.host_ignores(path) || !earlier.check(path, false).travels())
      held.paths.push_back(path);
  }
  if (loosens) held.hold(scan_host(session, state, {}).scope.rules);
  if (loosens || held.paths.size() != sealed) held.write(shared);
}

/// Makes `changes` the baseline, and keeps what later commands compare them with.
inline void advance_state(Session& session, State& state, const Scope& scope, Manifest changes) {
  state.rules = rules_after(state, changes);
  if (!state.rules.outer.empty()) state.spared = PathSet(scope.spared).paths();
  std::vector<const Entry*> fresh;
  for (auto& entry : changes) {
    entry.stamp = 0;
    fresh.push_back(&entry);
    if (session.sandbox->reads_are_cheap() || !has_blocks(entry.content) ||
        state.blocks.contains(entry.content.digest))
      continue;
    BlockHasher hasher;
    session.spool().read(entry.content, [&](std::string_view bytes) { hasher.update(bytes); });
    state.blocks[entry.content.digest] = hasher.finish();
  }
  state.advance(changes);
  if (!session.repository()) return;
  MergeBases(session.saved.folder()).update(state.baseline, fresh, [&](const Entry& entry) {
    return session.spool().read(entry.content);
  });
}

/// The plan's writes, with all their bytes in the spool.
inline std::vector<Action> actions_for(Session& session, const RestorePlan& plan) {
  std::vector<Action> actions;
  Walker walker(session.host);
  for (const auto& [before, after] : plan.writes) {
    auto& spool = session.spool();
    // When only the mode comes from the sandbox, the bytes are the host's.
    if (after.content.has_bytes() && !spool.has(after.content)) {
      spool.add(walker, before.path, before.content.kind);
      if (!spool.has(after.content))
        fail(Errc::busy, session.host.path(before.path), "is being written; restore again");
    }
    actions.push_back(make_action(before, after, spool));
  }
  return actions;
}

/// After a restore that found nothing to bring back, says so if the host has edits of its own.
inline void warn_of_host_edits(Session& session, State& state, Report& report) {
  if (!session.repository()) return;
  auto snapshot = scan_host(session, state, state.selection);
  const auto edits = host_changes(snapshot, state.baseline, false).entries;
  if (edits.empty()) return;
  report.warnings.push_back("the sandbox has no changes; the host keeps its own, such as to " +
                            in_quotes(edits.front().path));
}

/// The last step of a restore: carries out `journal`, which holds the plan's actions, moves git's
/// refs, and saves the next state. The host directory must be locked.
inline void commit_restore(Session& session, State& state, SandboxWork& work,
                           const Admitted& admitted, const HostComparison& host, RestorePlan plan,
                           Journal journal, Report& report) {
  throw_if_stopped(session.stop);
  if (!plan.discarded.empty()) session.keep_losers(std::move(plan.discarded));
  if (work.adopted && !plan.writes.empty()) {
    plan.replaces_work = true;
    report.warnings.push_back("what the adoption replaces or deletes is saved in " +
                              in_quotes(session.run().path(StateDir::replaced_name)));
  }
  if (plan.replaces_work) static_cast<void>(session.run().make(StateDir::discarded_name, 0700));

  const auto* refs = host.outcome ? &host.outcome->plan : nullptr;
  const bool moves_refs = refs != nullptr && (refs->before != refs->after || !refs->index.empty() ||
                                              !refs->kept.empty());
  auto changes = host.diverged() ? Manifest() : admitted.entries();
  const bool is_news = !changes.empty() || work.has_new_listing ||
                       (host.outcome && host.outcome->state != state.history);
  if (moves_refs) work.history->keep_objects();
  if (!moves_refs && changes.empty() && report.conflicts.empty())
    warn_of_host_edits(session, state, report);
  hold_earlier_rules(session, state, work, admitted);
  if (host.outcome) state.history = host.outcome->state;
  advance_state(session, state, work.scope, std::move(changes));

  journal.attachment = JournalMetadata{.refs = moves_refs ? refs->serialize() : "",
                                       .conflicts = std::move(plan.conflicts)}
                           .serialize();
  const RestoreTransaction transaction(session.saved, session.host, session.run(),
                                       std::move(journal));
  transaction.describe(report);
  if (!plan.writes.empty() || moves_refs) {
    transaction.commit(session.spool(), &state);
    transaction.finish(report, false);
  } else if (is_news) {
    session.saved.save(state);
    session.saved.folder().remove_file(PendingUpload::file_name);
  }
}

}  // namespace sandsync::detail::workspace
