#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sandsync/protocol/report.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync {

/// Permission bits, such as 0600.
using Mode = std::uint16_t;

enum class Kind : std::uint8_t { file, directory };
enum class Access : std::uint8_t { read_only, read_write };

/// One file or tree to copy. Both paths are absolute.
struct FileMapping {
  std::string source_path{};
  std::string target_path{};
  Kind kind = Kind::file;
  std::optional<Mode> mode{};          ///< In force before the target appears under its name.
  std::vector<std::string> exclude{};  ///< gitignore syntax, relative to the source.
  bool follow_symlinks = false;
  Access access = Access::read_only;  ///< An intent for the provider; it never widens confinement.
  /// What `read_write` refers to; by default the target's parent.
  std::optional<std::string> writable_path{};
  bool merge = false;  ///< A directory is added to its target, instead of replacing it.
};

/// Runs verbatim and at most once, after all of its operation's files are in place.
struct PostUploadCommand {
  std::string command{};
  std::optional<std::string> cwd{};
  std::optional<Duration> timeout{};
};

struct SandboxSyncOperation {
  std::string id{};
  std::vector<FileMapping> files{};
  std::vector<PostUploadCommand> post_upload{};
};

struct OperationResult {
  std::string id{};
  std::uint64_t files_transferred = 0;
  std::uint64_t bytes_transferred = 0;
  std::vector<Skipped> skipped{};
};

struct SyncResult {
  std::vector<OperationResult> operations{};
};

/// The directories that a provider must mount writable: sorted, without repeats.
inline std::vector<std::string> writable_set(std::span<const SandboxSyncOperation> operations);

}  // namespace sandsync

#include "sandsync/impl/operation.ipp"
