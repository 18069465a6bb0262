#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "sandsync/transport/transport.hpp"
#include "sandsync/workspace/command.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync {

class Workspace;

namespace detail::workspace {
inline Commands& commands_of(Workspace& workspace);
}

/// A host directory and its copy in one sandbox. All that it knows is in the state directory, so
/// another process may carry on where this one stopped. Members may be called from several threads:
/// all but `run` take turns. Each throws `Error`, and loses nothing when it does.
class Workspace {
 public:
  /// Checks the options. It makes no call to the sandbox, and changes nothing.
  Workspace(Transport transport, WorkspaceOptions options)
      : commands_(std::make_unique<detail::workspace::Commands>(std::move(transport),
                                                                std::move(options))) {}

  /// Makes the sandbox hold the host's files. A later stage sends only what changed, and leaves the
  /// sandbox's unrestored work in place. A lost sandbox is rebuilt.
  Report stage(const StageOptions& options = {}) { return commands_->stage(options); }

  /// Brings the sandbox's changes back. It can be repeated, also while a command runs.
  Report restore(const RestoreOptions& options = {}) { return commands_->restore(options); }

  /// What `restore` would do.
  Report diff(const DiffOptions& options = {}) { return commands_->diff(options); }

  /// Takes the last restore back, with no call to the sandbox. Throws `conflict`, and changes
  /// nothing, if that would overwrite a later edit.
  Report undo(const std::stop_token& stop = {}) { return commands_->undo(stop); }

  /// Runs a command in the sandbox's directory, which a relative `cwd` starts from.
  RunResult run(const std::string& command, RunOptions options = {}) const {
    const auto cwd = options.cwd.value_or("");
    options.cwd =
        cwd.starts_with('/') ? cwd : detail::join_path(commands_->options.sandbox_dir, cwd);
    return transport().run(command, options);
  }

  [[nodiscard]] const Transport& transport() const { return commands_->transport; }

  /// The options, with every path absolute.
  [[nodiscard]] const WorkspaceOptions& options() const { return commands_->options; }

  /// The sandbox directory that holds this adapter's assets and projects.
  [[nodiscard]] std::string runtime_root() const {
    return detail::workspace::runtime_root(options());
  }

 private:
  friend detail::workspace::Commands& detail::workspace::commands_of(Workspace& workspace);

  std::unique_ptr<detail::workspace::Commands> commands_;
};

inline detail::workspace::Commands& detail::workspace::commands_of(Workspace& workspace) {
  return *workspace.commands_;
}

}  // namespace sandsync
