#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/change_tracker.hpp"
#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/stage/revisions.hpp"

// A stage that sends nothing, for a sandbox that has the workspace already.
namespace sandsync::detail::workspace {

/// Makes the host's files the baseline, as far as the sandbox has their paths.
inline void take_as_staged(Session& session, State& state, const HostSnapshot& snapshot,
                           Report& report) {
  state.marker = {.token = random_id()};
  state.baseline = snapshot.found.entries;
  std::erase_if(state.baseline, [](const Entry& entry) {
    return entry.content.is_special() || !entry.content.exists();
  });
  bool is_at_other_commit = false;
  if (auto history = session.open_history(state, "")) {
    session.sandbox->read_git_status(nullptr, {{&*history}});
    const auto adopted = history->adopted_state();
    if (adopted) state.set_history("", adopted->serialize());
    is_at_other_commit = adopted && adopted->base != history->sent_head().commit;
  }
  SandboxChangeTracker tracker(session, state, report.warnings);
  tracker.survey(snapshot.scope, {.take_over = true});
  const auto missing = state.missing();
  state.forget(missing);
  if (!missing.paths().empty()) {
    report.warnings.push_back("the sandbox lacks " + name_some(missing.paths()) +
                              ", which the next stage sends");
  }
  const auto is_on_host = [&](const Entry& entry) {
    return content_at(state.baseline, entry.path).exists();
  };
  tracker.identify(is_on_host);
  std::vector<std::string> differing;
  std::vector<std::string> extra;
  for (const auto& entry : state.pending)
    (is_on_host(entry) ? differing : extra).push_back(entry.path);
  if (is_at_other_commit && !extra.empty()) {
    report.warnings.push_back(
        "only the sandbox has " + name_some(extra) +
        "; a restore adds that, even if a commit of the host's has removed it");
  }
  if (differing.empty()) return;
  // A clone that the host has moved on from would take the host's later commits back.
  if (is_at_other_commit) state.forget(PathSet(differing));
  report.warnings.push_back("the sandbox differs from the host in " + name_some(differing) +
                            (is_at_other_commit ? ", and started from another of the host's "
                                                  "commits; a restore reports that as a conflict"
                                                : "; a restore takes that for the sandbox's work"));
}

inline void adopt(Session& session, const StageOptions& options, Report& report) {
  auto saved = session.saved.load();
  const bool is_known = saved.has_value();
  auto state = std::move(saved).value_or(State{});
  const auto lock = session.lock_host(DirLock::Kind::shared);
  const auto from_file = read_exclude_file(session.host);
  const auto selection = stage_selection(state.selection_with({}), from_file, options);
  require_paths(session.host, selection, options);
  auto snapshot = scan_host(session, state, selection);
  host_changes(snapshot, state.baseline, false);
  if (!is_known) take_as_staged(session, state, snapshot, report);

  StageRevisions revisions(session, state, snapshot, report);
  revisions.is_start = !is_known;
  revisions.record(snapshot.found.entries);
  if (const auto* repository = top_repository(session)) {
    const auto head = repository->head();
    report.git = {.head = head.commit, .branch = head.branch()};
  }
  state.selection = selection;
  state.excludes_from_file = from_file.size();
  if (!is_known) {
    state.rules = snapshot.scope.rules;
    state.spared = snapshot.scope.spared;
  }
  session.saved.save(state);
  append(report.skipped, snapshot.found.skipped);
  append(report.skipped, snapshot.found.unreadable);
}

}  // namespace sandsync::detail::workspace
