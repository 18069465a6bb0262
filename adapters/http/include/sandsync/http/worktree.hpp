#pragma once

#include <stop_token>
#include <string>

#include "sandsync/http/server.hpp"

namespace SANDSYNC_NAMESPACE {

struct ServerWorktreeOptions {
  bool create = true;         ///< When false, a missing worktree is `not_found`.
  std::string base_branch{};  ///< For a new worktree; by default the server's choice.
  std::stop_token stop{};
};

/// One task's worktree on a sandbox server, as a provider for `make_transport`. The task `main` is
/// the server's repository itself. Stage into it with `attach`, which keeps its `.git` file.
class ServerWorktree {
 public:
  /// Finds the worktree, or creates it.
  SANDSYNC_DECL ServerWorktree(SandboxServer server, std::string task,
                               const ServerWorktreeOptions& options = {});

  /// Its absolute directory in the sandbox.
  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] SANDSYNC_DECL static RunnerLimits limits();

  /// Throws `sandbox_lost` once the worktree has been deleted.
  SANDSYNC_DECL ExecResult exec(const ExecRequest& request) const;

 private:
  SandboxServer server_;
  std::string task_;
  std::string path_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/server_worktree.ipp"
#endif
