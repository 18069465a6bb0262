#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/report.hpp"

namespace sandsync {

/// A small file that is placed in the runtime root before its asset's command runs.
struct AssetHelper {
  std::string name{};  ///< A simple basename.
  std::string content{};
  Mode mode = 0600;
};

/// The absolute sandbox paths that a provision command is built from. Quote them with
/// `shell_quote`.
struct AssetPaths {
  std::string archive{};  ///< A plain tar of the asset that only its owner can read; removed after.
  std::string dir{};      ///< `<runtime root>/<key>`, which exists and keeps what it held.
  std::string runtime_root{};
};

/// What a restore hook is given, for as long as it runs.
struct AssetRestore {
  std::string dir{};  ///< The asset's directory in the sandbox.
  std::string runtime_root{};
  /// The bytes of a regular sandbox file, or nothing if there is none. The path is relative to
  /// `dir`, or absolute. The bytes are untrusted; more than 64 MiB is `limit_exceeded`.
  std::function<std::optional<std::string>(const std::string& path)> read_file{};
};

/// A host directory that lands in `<runtime root>/<key>`, for the agent to use and change: skills,
/// configuration, credentials. Restore leaves it alone, unless it has a hook.
struct Asset {
  std::string key{};  ///< A simple basename.
  std::string dir{};
  std::vector<std::string> exclude{};  ///< gitignore syntax; applied before links are followed.
  bool follow_symlinks = false;
  std::vector<AssetHelper> helpers{};
  /// Builds the command that installs the archive, in place of plain extraction.
  std::function<std::string(const AssetPaths&)> provision{};
  /// Called by each restore. It cannot be saved, so after a restart it must be supplied again.
  std::function<void(const AssetRestore&)> restore{};
};

/// A host directory that lands in `<runtime root>/project-<id>`, for reading. It honours its own
/// ignore files and is never restored.
struct Project {
  std::string id{};  ///< A simple basename.
  std::string dir{};
  std::vector<std::string> exclude{};  ///< gitignore syntax; beside what those files say.
};

}  // namespace sandsync
