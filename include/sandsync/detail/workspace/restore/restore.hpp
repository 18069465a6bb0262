#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/assets/assets.hpp"
#include "sandsync/detail/workspace/restore/commit.hpp"
#include "sandsync/detail/workspace/restore/patch.hpp"
#include "sandsync/detail/workspace/restore/to_ref.hpp"
#include "sandsync/detail/workspace/stage/notices.hpp"

// A restore observes the sandbox, admits its work, observes the host, plans, and commits.
namespace sandsync::detail::workspace {

[[noreturn]] inline void fail_not_staged(const WorkspaceOptions& options) {
  const auto ids = other_ids(options, [](const Dir& /*folder*/) { return true; });
  fail(Errc::not_staged, options.host_dir,
       "was not staged to this sandbox; if it was, give the same state directory and id" +
           (ids.empty() ? ""
                        : ". For WorkspaceOptions::sandbox_id, these are known at that path: " +
                              name_some(ids)));
}

/// Refuses what can be known to fail without asking the sandbox.
inline void check_restore(const RestoreOptions& options, const std::string& host_dir) {
  if (!options.to_dir.empty() && !options.to_ref.empty()) {
    throw Error(Errc::invalid_argument, "a restore goes to a directory or to a ref, not to both");
  }
  for (const auto* globs : {&options.only, &options.accept}) {
    for (const auto& glob : *globs) static_cast<void>(PathGlob(glob));
  }
  if (!options.to_dir.empty() && status_through_links(options.to_dir).kind != EntryKind::absent &&
      !std::ranges::all_of(Dir::open(options.to_dir).names(),
                           [](const std::string& name) { return name == lost_and_found; })) {
    fail(Errc::not_empty, options.to_dir, "is not empty");
  }
  if (!options.to_ref.empty() && !git::Repository::find(host_dir)) fail_no_history(host_dir);
}

/// Patterns that the exclude file has gained since the last stage hold at once. If it has lost any,
/// it waits for the next stage, which warns of what that releases.
inline void follow_exclude_file(Session& session, State& state, Report& report) {
  std::vector<std::string> patterns;
  try {
    patterns = read_exclude_file(session.host);
  } catch (const Error& error) {
    return report.warnings.push_back(error.message());
  }
  const auto known = state.file_patterns();
  if (patterns == known || releases_excluded(known, patterns)) return;
  const auto before = saved_scope(state, session.options.runtime_dir);
  state.selection = state.selection_with(patterns);
  state.excludes_from_file = patterns.size();
  warn_of_stranded(state, before, saved_scope(state, session.options.runtime_dir), report);
}

inline SandboxWork observe_sandbox(Session& session, State& state, const ObserveOptions& how,
                                   Report& report) {
  if (state.marker.token.empty()) state.rules = host_rules(session, state);
  follow_exclude_file(session, state, report);
  return SandboxObserver(session, state, how, report).run();
}

/// A restore up to the point where it would change the host.
struct PlannedRestore {
  Admitted admitted;
  HostComparison host{};
  RestorePlan plan{};
  Journal journal{};
};

inline PlannedRestore prepare_restore(Session& session, State& state, SandboxWork& work,
                                      OnConflict policy, bool for_real, Report& report) {
  PlannedRestore next{
      work.policy->admit(std::move(work.changes), state.baseline, session.spool(), report.skipped)};
  next.host = observe_host(session, state, work, next.admitted, policy, for_real);
  if (next.host.lacks_git)
    report.warnings.emplace_back(
        "conflict markers need git on this machine, so both versions are kept");
  for (const auto& outcome : next.host.outcomes) report_outcome(outcome, report);
  if (for_real) append(report.left_behind, next.host.waiting);
  const auto& run = session.run();
  next.plan = plan_restore(
      next.admitted, next.host.versions, policy,
      {next.journal.id, run.path(StateDir::replaced_name), run.path(StateDir::discarded_name),
       session.options.revisions.off ? nullptr : &next.host.earlier, now_nanoseconds()});
  next.journal.actions = actions_for(session, next.plan);
  return next;
}

/// Writes the sandbox's whole tree. What it did not change comes from the host, if still there.
inline void restore_to_directory(Session& session, State& state, SandboxWork& work,
                                 const RestoreOptions& options, Report& report) {
  const auto& path = options.to_dir;
  const auto target = Dir::create(resolve_path(path));
  auto tree = state.baseline;
  Report written;
  work.policy->keep_requested(tree, {}, written.skipped);
  written.skipped.clear();
  overlay(tree, work.changes);
  std::erase_if(tree, [](const Entry& entry) { return !entry.content.exists(); });
  ContentReader reader(session, state, ContentReader::Need::all_bytes);
  reader.read(tree);
  reader.withhold_unread(tree, written.skipped);
  InboundPolicy policy(target, {.stop = session.stop,
                                .named_as = path,
                                .accept = {options.accept.begin(), options.accept.end()}});
  land(policy.admit(std::move(tree), {}, session.spool(), written.skipped), written);
  append(report.skipped, written.skipped);
  const auto left = paths_of(written.skipped);
  std::erase_if(work.changes, [&](const Entry& entry) { return left.covers(entry.path); });
  report_changes(work.changes, state, report);
  work.histories.report_unrestored(report);
  if (session.options.revisions.off) return;
  report.revision = record_unrestored(session, state, SandboxPosition::known(state.history),
                                      work.changes, report.warnings);
}

inline void check_deletions(const Journal& journal, std::optional<std::uint64_t> most,
                            Report& report) {
  if (!most) return;
  std::vector<std::string> paths;
  for (const auto& action : journal.actions) {
    if (action.before.has_bytes() && !action.after.has_bytes()) paths.push_back(action.path);
  }
  if (paths.size() <= *most) return;
  report.git.reset();
  throw Error(Errc::limit_exceeded,
              "nothing was restored, because that would delete " + std::to_string(paths.size()) +
                  " of the host's files, and RestoreOptions::max_delete is " +
                  std::to_string(*most) + ": " + name_some(paths) +
                  ". Look at a diff, and raise that limit if they may go",
              {.path = paths.front()});
}

inline void restore(Session& session, const RestoreOptions& options,
                    const std::vector<Asset>& assets, Report& report) {
  check_restore(options, session.options.host_dir);
  const auto extras = read_note_text(session.saved.folder(), ExtrasLedger::file_name);
  auto state = session.saved.load();
  if (!state && options.adopt) state.emplace();
  const bool elsewhere = !options.to_dir.empty() || !options.to_ref.empty();
  if (!state && (extras.empty() || elsewhere)) fail_not_staged(session.options);
  if (state) {
    if (!elsewhere) state->modes.host = find_kept_modes(session.host);
    const auto adoption = elsewhere ? Adoption::visit : Adoption::keep;
    auto work = observe_sandbox(
        session, *state,
        {options.only, options.accept, options.adopt ? adoption : Adoption::refuse}, report);
    if (!options.to_dir.empty())
      return restore_to_directory(session, *state, work, options, report);
    if (!options.to_ref.empty())
      return restore_to_ref(session, *state, work, options.to_ref, report);
    if (session.watch != nullptr) session.watch->git.yield_to_git();
    const auto lock = session.lock_host(DirLock::Kind::exclusive);
    auto [admitted, host, plan, journal] =
        prepare_restore(session, *state, work, options.on_conflict, true, report);
    check_deletions(journal, options.max_delete, report);
    commit_restore(session, *state, work, admitted, host, std::move(plan), std::move(journal),
                   report);
  }
  if (!extras.empty()) restore_extras(session.extras_context(), assets, extras, report);
}

/// The changes that apply cleanly, for `git apply`.
inline void add_patch(Session& session, const Journal& journal, Report& report) {
  PatchWriter patch(report);
  Walker walker(session.host);
  for (const auto& action : journal.actions) {
    if (action.path.find(conflict_marker) != std::string::npos) continue;
    const auto ours = [&] {
      std::string text;
      read_entry(walker, action.path, action.before.kind,
                 [&](std::string_view bytes) { text += bytes; });
      return text;
    };
    patch.add(action.path, action.before, ours, action.after,
              [&] { return session.spool().read(action.after); });
  }
  patch.finish();
}

/// Where the commits stop a restore, a diff shows the sandbox's work against what was last synced.
inline void show_own_work(Session& session, const State& state, const Admitted& admitted,
                          const DiffOptions& options, Report& report) {
  report.warnings.emplace_back(
      "a restore would therefore change nothing; this is the sandbox's work since the last sync");
  report_changes(admitted.entries(), state, report);
  if (!options.patch) return;
  PatchWriter patch(report);
  for (const auto& entry : admitted.entries()) {
    const auto before = content_at(state.baseline, entry.path);
    const auto old = before.has_bytes() ? earlier_text(session, entry.path, before) : "";
    if (!old) {
      report.warnings.push_back("the patch leaves out " + in_quotes(entry.path) +
                                ": its earlier version is too large, or is no longer kept");
      continue;
    }
    patch.add(
        entry.path, before, [&] { return *old; }, entry.content,
        [&] { return session.spool().read(entry.content); });
  }
  auto conflicts = std::exchange(report.conflicts, {});  // The patch does hold those paths.
  patch.finish();
  report.conflicts = std::move(conflicts);
}

inline void diff(Session& session, const DiffOptions& options, Report& report) {
  auto state = session.saved.load();
  if (!state && !options.adopt) fail_not_staged(session.options);
  if (!state) state.emplace();
  auto work = observe_sandbox(session, *state,
                              {.only = options.only,
                               .adopt = options.adopt ? Adoption::visit : Adoption::refuse,
                               .purpose = Purpose::preview},
                              report);
  auto next = prepare_restore(session, *state, work, OnConflict::keep_both, false, report);
  if (next.host.is_stopped) return show_own_work(session, *state, next.admitted, options, report);
  report_actions(next.journal, report);
  for (auto& conflict : next.plan.conflicts) conflict.kept_at.clear();
  append(report.conflicts, next.plan.conflicts);
  if (options.patch) add_patch(session, next.journal, report);
}

}  // namespace sandsync::detail::workspace
