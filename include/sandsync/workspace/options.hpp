#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/protocol/limits.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/workspace/assets.hpp"
#include "sandsync/workspace/progress.hpp"

namespace sandsync {

/// Who keeps a path that both sides changed. The losing version is always saved.
enum class OnConflict : std::uint8_t {
  keep_both,  ///< A restore saves the sandbox's version beside the host's; a stage changes nothing.
  host,
  sandbox,
};

struct WorkspaceOptions {
  std::string host_dir{};
  std::string sandbox_dir{};  ///< Absolute.
  std::string sandbox_id{};   ///< Tells this sandbox's saved state from that of others.
  /// Where baselines and journals live, never inside `host_dir`. By default, `sandsync` under
  /// `$XDG_STATE_HOME` or `~/.local/state`.
  std::string state_dir{};
  std::string runtime_dir = ".sandsync";  ///< sandsync's own directory at the sandbox's top.
  std::string adapter_key = "default";    ///< Names this adapter's root in the runtime directory.
  Limits limits{};
  ProgressHandler on_progress{};
  /// How long to wait for another command on the same workspace, before failing with `busy`.
  Duration lock_timeout = std::chrono::minutes(10);
};

/// `paths` is literal, and the other four lists are in gitignore syntax. All five are remembered,
/// for restores and for each later stage that leaves that list empty.
struct StageOptions {
  std::vector<std::string> exclude{};    ///< Neither travels nor gets deleted.
  std::vector<std::string> include{};    ///< Travels although git or a default ignores it.
  std::vector<std::string> send_only{};  ///< As `include`, and never comes back.
  std::vector<std::string> paths{};      ///< When there are any, these subtrees alone travel.
  std::vector<std::string> preserve{};   ///< Stays on the host when the sandbox deletes it.
  bool forget_lists = false;             ///< Drops what earlier stages gave for those lists.
  std::vector<Asset> assets{};
  std::vector<Project> projects{};
  /// Makes the sandbox match the host even where that discards something there, sparing ignored
  /// and excluded paths.
  bool replace = false;
  /// Stages into a prepared image: its repository and extra files stay, and only what differs goes.
  bool attach = false;
  bool assets_only = false;  ///< Sends assets and projects, and leaves the workspace alone.
  OnConflict on_conflict = OnConflict::keep_both;
  unsigned git_depth = 1;  ///< How many commits of history a first stage sends; 0 for all.
  std::stop_token stop{};
};

struct RestoreOptions {
  /// When there are any, only these paths come back. `*` stays in a component, `**` recurses, and
  /// a directory stands for its contents. The rest stays in the sandbox for a later restore.
  std::vector<std::string> only{};
  OnConflict on_conflict = OnConflict::keep_both;
  bool adopt = false;    ///< Accepts a sandbox that has lost its marker, comparing by content.
  std::string to_dir{};  ///< Puts the sandbox's tree in this empty directory instead.
  std::string to_ref{};  ///< Commits the sandbox's tree to this git ref instead.
  std::vector<Asset> assets{};  ///< Assets whose restore hooks were staged by another process.
  std::stop_token stop{};
};

struct DiffOptions {
  std::vector<std::string> only{};
  bool patch = false;  ///< Fills `Report::patch` with a diff that `git apply` accepts.
  bool adopt = false;
  std::stop_token stop{};
};

}  // namespace sandsync
