#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "connect.hpp"
#include "connection_words.hpp"
#include "files.hpp"
#include "sandsync/workspace/workspace.hpp"

// From the command line to a workspace and its options.
namespace sandsync::cli {

inline OnConflict conflict_policy(const Arguments& arguments) {
  if (arguments.on_conflict == "host") return OnConflict::host;
  if (arguments.on_conflict == "markers") return OnConflict::markers;
  return arguments.on_conflict == "sandbox" ? OnConflict::sandbox : OnConflict::keep_both;
}

inline Workspace open_workspace(const Session& session, const Sandbox& sandbox,
                                ProgressHandler on_progress) {
  const auto& arguments = session.arguments;
  const auto connection = connect(session, sandbox);
  WorkspaceOptions options{.host_dir = arguments.path,
                           .sandbox_dir = connection.path,
                           .sandbox_id = sandbox.id,
                           .state_dir = arguments.state_dir,
                           .limits = arguments.limits,
                           .on_progress = std::move(on_progress),
                           .revisions = arguments.revisions};
  if (arguments.verb == Verb::stage ||
      (is_any(arguments.verb, {Verb::run, Verb::watch}) && !arguments.is_recalled))
    options.connection = connection_words(arguments, sandbox);
  if (arguments.verb == Verb::stage && options.connection == Words() && !is_fleet(arguments) &&
      ::isatty(STDERR_FILENO) == 1) {
    session.console.note(
        "later commands need DIR and TARGET again, because the way to this sandbox seems to hold a "
        "secret, or names a file in the workspace");
  }
  if (!arguments.runtime_dir.empty()) options.runtime_dir = arguments.runtime_dir;
  if (arguments.lock_timeout) options.lock_timeout = *arguments.lock_timeout;
  return {connection.transport, std::move(options)};
}

inline Workspace open_workspace(const Session& session, const Sandbox& sandbox) {
  return open_workspace(session, sandbox, [&console = session.console](const ProgressEvent& event) {
    console.progress(event);
  });
}

/// A sandbox server's worktree is never empty, so it is attached to unless it is to be replaced.
inline StageOptions stage_options(const Session& session, std::span<const Sandbox> sandboxes) {
  const auto& stage = session.arguments.stage;
  const bool worktrees = std::ranges::all_of(
      sandboxes, [](const Sandbox& sandbox) { return sandbox.target.scheme == Scheme::http; });
  StageOptions options{.exclude = exclude_patterns(stage, session.stop()),
                       .include = stage.include,
                       .send_only = stage.send_only,
                       .paths = stage.paths,
                       .preserve = stage.preserve,
                       .forget_lists = stage.forget_lists,
                       .replace = session.arguments.replace,
                       .attach = stage.attach || (worktrees && !session.arguments.replace),
                       .assets_only = stage.assets_only,
                       .on_conflict = conflict_policy(session.arguments),
                       .git_depth = stage.git_depth,
                       .stop = session.stop(),
                       .from = stage.from,
                       .dry_run = stage.dry_run};
  for (const auto& [key, dir] : stage.assets) options.assets.push_back({.key = key, .dir = dir});
  for (const auto& [id, dir] : stage.projects) options.projects.push_back({.id = id, .dir = dir});
  return options;
}

inline RestoreOptions restore_options(const Session& session) {
  const auto& restore = session.arguments.restore;
  return {.only = restore.only,
          .on_conflict = conflict_policy(session.arguments),
          .adopt = restore.adopt,
          .to_dir = restore.to_dir,
          .to_ref = restore.to_ref,
          .stop = session.stop(),
          .accept = restore.accept,
          .max_delete = restore.max_delete};
}

inline DiffOptions diff_options(const Session& session) {
  const auto& restore = session.arguments.restore;
  return {.only = restore.only,
          .patch = restore.patch,
          .adopt = restore.adopt,
          .stop = session.stop(),
          .since = restore.revision};
}

inline RewindOptions rewind_options(const Session& session) {
  const auto& restore = session.arguments.restore;
  return {.to = restore.revision,
          .only = restore.only,
          .to_dir = restore.to_dir,
          .accept = restore.accept,
          .stop = session.stop()};
}

inline ResolveOptions resolve_options(const Session& session) {
  const auto& restore = session.arguments.restore;
  return {.take = restore.take == "host" ? Side::host : Side::sandbox,
          .only = restore.only,
          .stop = session.stop()};
}

}  // namespace sandsync::cli
