#pragma once

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/restore/compare.hpp"
#include "sandsync/detail/workspace/restore/plan.hpp"
#include "sandsync/detail/workspace/restore/transaction.hpp"
#include "sandsync/detail/workspace/revisions/host_change.hpp"

namespace sandsync::detail::workspace {

/// Before rules or an index from the sandbox reach the host, notes what they would let out.
inline void hold_earlier_rules(Session& session, const State& state, SandboxWork& work,
                               const Admitted& admitted) {
  auto& policy = *work.policy;
  bool loosens = admitted.loosens_rules();
  // A commit's ignore file can be checked out, whatever the working file says.
  for (const auto& [history, objects] : work.histories.all) {
    for (const auto& [path, text] : history.ignore_files())
      loosens =
          loosens || !text || policy.would_release(join_path(history.directory(), path), *text);
  }
  const auto shared = session.saved.shared();
  auto held = HeldRules::read(shared);
  const auto sealed = held.paths.size();
  const PathFilter earlier({.held_rules = held.rules});
  for (const auto& path : work.histories.newly_tracked()) {
    const bool arrives = find_entry(admitted.entries(), path) != nullptr;
    if (find_entry(state.baseline, path) != nullptr || (arrives && !Walker(session.host).has(path)))
      continue;
    if (policy.host_ignores(path) || !earlier.check(path, false).travels())
      held.paths.push_back(path);
  }
  if (loosens) held.hold(host_rules(session, state));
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
  if (!session.repository() || !session.options.revisions.off) return;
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

inline void report_changes(const Manifest& changes, const State& state, Report& report) {
  for (const auto& entry : changes)
    report_change(report, entry.path, content_at(state.baseline, entry.path), entry.content);
}

/// After a restore that found nothing to bring back, says so if the host has edits of its own.
inline void warn_of_host_edits(Session& session, State& state, Report& report) {
  if (session.watch != nullptr || !session.repository()) return;
  auto snapshot = scan_host(session, state, state.selection);
  const auto edits = host_changes(snapshot, state.baseline, false).entries;
  if (edits.empty()) return;
  report.warnings.push_back("the sandbox has no changes; the host keeps its own, such as to " +
                            in_quotes(edits.front().path));
}

/// Records the sandbox for a restore whose work does not simply become the host's files.
inline RevisionNumber record_unrestored(Session& session, const State& state,
                                        const SandboxPosition& position, const Manifest& changes,
                                        std::vector<std::string>& warnings) {
  Recorder recorder(session, warnings);
  recorder.blocks = {&state.blocks};
  return record_sandbox(recorder, position.header(RevisionKind::save, state.selection),
                        state.baseline, changes);
}

/// The revisions of a restore. `state.history` is the next one already.
inline Recorded record_restore(Session& session, State& state, const SandboxWork& work,
                               const Admitted& admitted, const HostComparison& host,
                               const RestorePlan& plan, const Journal& journal) {
  Recorded recorded;
  auto position = SandboxPosition::known(state.history);
  if (const auto* top = work.histories.top()) position.head = top->head();
  std::vector<std::string> merged;
  for (const auto& v : host.versions) {
    if (v.merged) merged.push_back(v.path);
  }
  if (host.is_stopped) {
    recorded.revision =
        record_unrestored(session, state, position, admitted.entries(), recorded.warnings);
    return recorded;
  }
  const auto* refs = host.top_plan();
  if (!plan.conflicts.empty() || !merged.empty() || host.is_adjusted) {
    // Some of the sandbox's versions will not be the host's files.
    auto tree = state.baseline;
    revisions::apply_changes(tree, admitted.entries());
    auto header = position.header(RevisionKind::save, state.selection);
    header.holds_work = !plan.discarded.empty();
    Recorder recorder(session, recorded.warnings);
    recorder.keep_all(admitted.entries(), Origin::sandbox);
    recorded.revision = recorder.record(std::move(header), tree);
  }
  if (journal.actions.empty() && (refs == nullptr || refs->before == refs->after)) return recorded;
  auto snapshot = scan_host(session, state, state.selection);
  for (const auto& action : journal.actions) {
    const Entry read{.content = action.before, .stamp = action.stamp};
    if (Entry* entry = find_entry(snapshot.found.entries, action.path)) reuse_digest(*entry, &read);
  }
  HostChange change{.selection = state.selection,
                    .tree = host_tree(session, state, snapshot),
                    .before = refs != nullptr ? refs->before : host_head(session),
                    .baseline = &state.baseline,
                    .from_sandbox = &admitted.entries(),
                    .merged = PathSet(std::move(merged))};
  change.after = refs != nullptr ? refs->after : change.before;
  auto result = record_host_change(session, std::move(change), journal, state.blocks);
  append(recorded.warnings, result.warnings);
  return {result.revision ? result.revision : recorded.revision, result.displaced,
          std::move(recorded.warnings)};
}

/// A conflict that is met again takes the place of its earlier record, and one whose path the
/// sandbox has since changed cleanly is outdated.
inline void note_conflicts(Session& session, OpenConflicts open, const RestorePlan& plan) {
  if (open.all.empty() && plan.opened.empty()) return;
  std::map<std::string_view, std::string_view> kept_at;
  for (const auto& conflict : plan.conflicts) kept_at[conflict.path] = conflict.kept_at;
  const auto key = session.sandbox_key();
  std::erase_if(open.all, [&](const OpenConflict& old) {
    const auto again = kept_at.find(old.conflict.path);
    return old.sandbox_key == key && again != kept_at.end() &&
           (old.conflict.kept_at == again->second || old.written.empty());
  });
  std::vector<std::string> paths;
  paths.reserve(plan.writes.size());
  for (const auto& write : plan.writes) paths.push_back(write.after.path);
  const PathSet written(std::move(paths));
  for (auto& old : open.all) {
    if (old.sandbox_key != key || old.marked || old.outdated ||
        !written.reaches_into(old.conflict.path)) {
      continue;
    }
    old.outdated = true;
    old.conflict.reason += "; a later version has come from the sandbox since";
  }
  for (const auto& opened : plan.opened) open.all.emplace_back(opened).sandbox_key = key;
  open.write(session.saved.shared());
}

/// New content is written twice: to its revision, and to the workspace.
inline void require_room_for_restore(Session& session, const Journal& journal) {
  RoomNeeded room;
  room.add(session.host, journal);
  if (!session.options.revisions.off && !journal.actions.empty()) {
    auto left = session.retention().value_or(revisions::Retention{}).bytes;
    auto& store = session.revisions();
    const revisions::RevisionStore::Lock lock(store);
    const auto is_stored = [&](const Content& content) {
      return store.content.find(content.digest) != nullptr;
    };
    std::set<Digest> counted;
    for (const auto& action : journal.actions) {
      const auto& content = action.after;
      if (!content.is_file() || is_stored(content) || !counted.insert(content.digest).second)
        continue;
      // Of a large file only new blocks are stored, and what it has grown by is surely new.
      const auto old = has_blocks(content) && is_stored(action.before) ? action.before.size : 0;
      const auto size = content.size - std::min(old, content.size);
      if (size > left) continue;
      left -= size;
      room.add(store.folder, action.path, size);
    }
  }
  room.require(room_advice_for_download);
}

/// The last step of a restore: carries out `journal`, which holds the plan's actions, moves git's
/// refs, and saves the next state. The host directory must be locked.
inline void commit_restore(Session& session, State& state, SandboxWork& work,
                           const Admitted& admitted, const HostComparison& host, RestorePlan plan,
                           Journal journal, Report& report) {
  throw_if_stopped(session.stop);
  require_room_for_restore(session, journal);
  if (!plan.discarded.empty()) session.keep_losers(plan.discarded);
  if (work.adopted && !plan.writes.empty()) {
    plan.replaces_work = true;
    report.warnings.push_back("what the adoption replaces or deletes is saved in " +
                              in_quotes(session.run().path(StateDir::replaced_name)));
  }
  if (plan.replaces_work) static_cast<void>(session.run().make(StateDir::discarded_name, 0700));

  auto changes = host.is_stopped ? Manifest() : admitted.entries();
  bool is_news = !changes.empty() || work.has_new_listing;
  std::vector<git::RefPlan> refs;
  for (std::size_t n = 0; n < host.outcomes.size(); ++n) {
    const auto& outcome = host.outcomes[n];
    is_news = is_news || outcome.state != state.history_at(outcome.plan.directory);
    state.set_history(outcome.plan.directory, outcome.state);
    if (outcome.plan.is_empty()) continue;
    work.histories.all[n].keep_objects(session);
    refs.push_back(outcome.plan);
  }
  const bool moves_refs = !refs.empty();
  if (!moves_refs && changes.empty() && report.conflicts.empty() && !host.is_stopped)
    warn_of_host_edits(session, state, report);
  hold_earlier_rules(session, state, work, admitted);
  HostAttributes(session.saved.shared(), session.host).hold_against(journal);
  auto recorded = session.options.revisions.off
                      ? Recorded{}
                      : record_restore(session, state, work, admitted, host, plan, journal);
  note_conflicts(session, host.open, plan);
  advance_state(session, state, work.scope, std::move(changes));

  journal.attachment = JournalMetadata{.refs = git::serialize_plans(refs),
                                       .conflicts = std::move(plan.conflicts),
                                       .recorded = std::move(recorded)}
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
