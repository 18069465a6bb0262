#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "sandboxes.hpp"
#include "sandsync/http.hpp"
#include "sandsync/workspace/saved.hpp"
#include "session.hpp"

namespace sandsync::cli {

/// A `ServerWorktree` that makes no request until it is needed. Only a command that sends
/// something creates it.
class DeferredWorktree {
 public:
  DeferredWorktree(const Session& session, const Target& target)
      : session_(session), server_({.base_url = target.server}), task_(target.task) {}

  const ServerWorktree& open() {
    const std::lock_guard lock(mutex_);
    if (worktree_) return *worktree_;
    const auto verb = session_.arguments.verb;
    const bool reads = is_any(verb, {Verb::restore, Verb::diff, Verb::pull, Verb::clean}) ||
                       (verb == Verb::doctor && !session_.arguments.check);
    try {
      return worktree_.emplace(server_, task_,
                               ServerWorktreeOptions{.create = !reads, .stop = session_.stop()});
    } catch (const Error& error) {
      if (error.errc() != Errc::not_found || !reads) throw;
      fail(Errc::sandbox_lost, task_, "has no worktree on the server");
    }
  }

  [[nodiscard]] static RunnerLimits limits() { return ServerWorktree::limits(); }
  ExecResult exec(const ExecRequest& request) { return open().exec(request); }

 private:
  Session session_;
  SandboxServer server_;
  std::string task_;
  std::mutex mutex_;
  std::optional<ServerWorktree> worktree_;
};

/// Only the server knows where a worktree is. An undo or a rewind, and the end of an interrupted
/// restore, must work without the server, so they take the place that the last stage found.
inline std::string worktree_dir(const Arguments& arguments, const Sandbox& sandbox,
                                DeferredWorktree& worktree) {
  if (is_offline(arguments.verb) || arguments.stage.dry_run ||
      (arguments.verb == Verb::restore && !is_fleet(arguments))) {
    const auto host = resolve_path(arguments.path);
    std::optional<SavedState> last;
    for (const auto& state : list_saved_state(arguments.state_dir)) {
      if (state.host_dir != host || state.sandbox_id != sandbox.id) continue;
      if (!last || last->last_used < state.last_used) last = state;
    }
    if (last) return last->sandbox_dir;
  }
  const auto top = arguments.stage.dry_run ? "/" + sandbox.target.task : worktree.open().path();
  return top + (sandbox.target.path == "/" ? "" : sandbox.target.path);
}

}  // namespace sandsync::cli
