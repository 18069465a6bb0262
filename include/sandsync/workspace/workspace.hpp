#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/transport/transport.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync::detail::workspace {
class WorkspaceImpl;
}

namespace SANDSYNC_NAMESPACE {

class Workspace;

struct FleetResult {
  Report report{};
  std::optional<Error> error{};
};

/// Stages many workspaces, `concurrency` at a time. Those with one host directory share one scan,
/// and their first stages one archive. Each fails alone; the results are in the same order.
SANDSYNC_DECL std::vector<FleetResult> stage_all(std::span<Workspace> workspaces,
                                                 const StageOptions& options = {},
                                                 unsigned concurrency = 8);

/// A host directory and its copy in one sandbox. All that it knows is in the state directory, so
/// another process may carry on where this one stopped. Members may be called from several threads:
/// all but `run` take turns. Each throws `Error`, and loses nothing when it does.
class Workspace {
 public:
  /// Checks the options. It makes no call to the sandbox, and changes nothing.
  SANDSYNC_DECL Workspace(Transport transport, WorkspaceOptions options);
  SANDSYNC_DECL Workspace(Workspace&& other) noexcept;
  SANDSYNC_DECL Workspace& operator=(Workspace&& other) noexcept;
  SANDSYNC_DECL ~Workspace();

  /// Makes the sandbox hold the host's files. A later stage sends only what changed, and leaves the
  /// sandbox's unrestored work in place. A lost sandbox is rebuilt.
  SANDSYNC_DECL Report stage(const StageOptions& options = {});

  /// Brings the sandbox's changes back. It can be repeated, also while a command runs.
  SANDSYNC_DECL Report restore(const RestoreOptions& options = {});

  /// Throws what `restore` would for options that cannot work, with no call to the sandbox. Call it
  /// before a long command whose work is then to be restored.
  SANDSYNC_DECL void check(const RestoreOptions& options) const;

  /// What `restore` would do.
  SANDSYNC_DECL Report diff(const DiffOptions& options = {});

  /// Takes the last restore back, with no call to the sandbox. Throws `conflict`, and changes
  /// nothing, if that would overwrite a later edit.
  SANDSYNC_DECL Report undo(const std::stop_token& stop = {});

  /// Records the sandbox as a revision, withheld paths included. The host's files and branch stay
  /// as they are; its repository gets the sandbox's commits. It lists the unrestored changes.
  SANDSYNC_DECL Report save(const CallOptions& options = {});

  /// Fills `Report::revisions` with those of every sandbox of the host directory. It makes no call.
  SANDSYNC_DECL Report log(const CallOptions& options = {}) const;

  /// Makes the host directory hold a revision, with no call to the sandbox. What it held before is
  /// `Report::displaced`. Throws `not_found` for a revision that is not kept, and `state_error` if
  /// a piece that is needed is damaged; nothing is changed then.
  SANDSYNC_DECL Report rewind(const RewindOptions& options);

  /// Lists the sandbox's unrestored changes, `host_changes`, the open conflicts and `left_behind`.
  SANDSYNC_DECL Report status(const CallOptions& options = {});

  /// Closes open conflicts, with no call to the sandbox, and lists them as settled.
  SANDSYNC_DECL Report resolve(const ResolveOptions& options);

  /// Stages, and then keeps both sides in step until `options.stop`. Other commands may run between
  /// its rounds. Returns the report of its last restore, with every conflict that is still open.
  /// Throws if its first stage or that restore fails, and for a fault that cannot pass by itself.
  SANDSYNC_DECL Report watch(const WatchOptions& options);

  /// Removes sandsync's own files from the sandbox, assets and projects included. Throws
  /// `conflict`, and changes nothing, while `status` finds work left behind.
  SANDSYNC_DECL Report clean(const CallOptions& options = {});

  /// Runs a command in the sandbox's directory, which a relative `cwd` starts from.
  SANDSYNC_DECL RunResult run(const std::string& command, RunOptions options = {}) const;

  [[nodiscard]] SANDSYNC_DECL const Transport& transport() const;

  /// The options, with every path absolute.
  [[nodiscard]] SANDSYNC_DECL const WorkspaceOptions& options() const;

  /// The sandbox directory that holds this adapter's assets and projects.
  [[nodiscard]] SANDSYNC_DECL std::string runtime_root() const;

 private:
  friend std::vector<FleetResult> stage_all(std::span<Workspace> workspaces,
                                            const StageOptions& options, unsigned concurrency);

  std::unique_ptr<detail::workspace::WorkspaceImpl> impl_;
};

/// The projects that a stage delivered, as a JSON object of id to sandbox directory, for the
/// agent's environment.
SANDSYNC_DECL std::string projects_json(const Report& report);

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/workspace.ipp"
#endif
