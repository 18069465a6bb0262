#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/protocol/limits.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync {

/// For `push` and `pull`.
struct CopyOptions {
  bool replace = false;                ///< Deletes what the source lacks, instead of merging.
  std::vector<std::string> exclude{};  ///< gitignore syntax; neither travels nor gets deleted.
  /// Relative paths that `replace` leaves alone when the source lacks them.
  std::vector<std::string> preserve{};
  bool follow_symlinks = false;
  Limits limits{};  ///< On what the sandbox returns.
  /// Told of the bytes so far, one call at a time and from any thread. For a pull, `total` is 0.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress{};
  std::stop_token stop{};
  /// The sandbox directory that no link may lead the sandbox path out of; by default its parent.
  std::string sandbox_root{};
  /// gitignore syntax; travels although excluded, at any depth. It is still never deleted.
  std::vector<std::string> keep{};
};

/// For `list_directory`.
struct ListOptions {
  std::vector<std::string> exclude{};  ///< gitignore syntax.
  std::size_t max_depth = 0;           ///< 1 for the directory's own entries; 0 for all.
  std::string sandbox_root{};          ///< As in `CopyOptions`.
  Limits limits{};
  std::stop_token stop{};
};

struct FileInfo {
  std::string path{};
  EntryKind kind = EntryKind::file;
  std::uint64_t size = 0;  ///< Zero for a directory.
  Mode mode = 0;
};

}  // namespace sandsync
