#pragma once

#include <optional>
#include <string>
#include <utility>

#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/stage/notices.hpp"

// What a stage would send, as far as the host alone can tell.
namespace sandsync::detail::workspace {

/// It needs no session, which would make a folder in the state directory.
inline Report dry_run(const WorkspaceOptions& options, const StageOptions& given) {
  if (given.from) throw Error(Errc::invalid_argument, "a dry run cannot be from a revision");
  Report report;
  if (!given.assets.empty() || !given.projects.empty())
    report.warnings.emplace_back("assets and projects would be sent too, and are not listed");
  if (given.assets_only) return report;

  const auto open = [](const std::string& path) {
    const bool exists = status_through_links(path).kind == EntryKind::directory;
    return exists ? std::optional(Dir::open(path)) : std::nullopt;
  };
  const auto folder = open(state_folder(options));
  const auto shared = open(shared_folder(options.state_dir, options.host_dir));
  auto state = (folder ? load_state(*folder) : std::nullopt).value_or(State{});
  const auto host = Dir::open(options.host_dir);
  const auto selection = stage_selection(state.selection_with({}), read_exclude_file(host), given);
  require_paths(host, selection, given);
  const auto repository = git::Repository::find(options.host_dir, given.stop);
  auto snapshot = HostSnapshot::take(
      host, selection,
      host_filter(options, repository, shared ? HeldRules::read(*shared) : HeldRules{}, state,
                  selection, given.stop),
      given.stop);

  const auto edits = state.baseline.empty() ? HostEdits{.entries = snapshot.found.entries}
                                            : host_changes(snapshot, state.baseline, false);
  for (const auto& entry : edits.entries)
    report_change(report, entry.path, content_at(state.baseline, entry.path), entry.content);
  for (const auto& path : edits.unreadable)
    report.skipped.push_back(make_skip(path, SkipCode::unreadable));
  append(report.skipped, snapshot.found.skipped);
  append(report.skipped, snapshot.found.unreadable);
  if (repository && repository->is_top()) {
    const auto head = repository->head();
    report.git = {.head = head.commit, .branch = head.branch()};
  }
  const auto before = saved_scope(state, options.runtime_dir);
  warn_of_sent(snapshot, edits.entries, true, report);
  warn_of_released(before, snapshot.scope, true, report);
  warn_of_stranded(state, before, snapshot.scope, report);
  return report;
}

}  // namespace sandsync::detail::workspace
