#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/transport/copy_options.hpp"

// What the members of `Sandbox` and the tree copies take and give. Paths in results are relative to
// the root.
namespace sandsync {

struct SandboxOptions {
  std::string root{};                ///< An absolute directory in the sandbox.
  std::string alias = "/workspace";  ///< Another name for the root; empty for none.
  Duration command_timeout = std::chrono::minutes(10);  ///< For a `run` that sets none.
  /// The largest file, listing or diff that is held in memory; more is `limit_exceeded`.
  std::size_t max_reply_bytes = std::size_t{64} << 20U;
  Limits limits{};                        ///< On a tree that is copied out.
  std::string runtime_dir = ".sandsync";  ///< As in `WorkspaceOptions`.
  std::stop_token stop{};                 ///< Ends every call that is not given its own.
};

struct WriteOptions {
  std::optional<Mode> mode{};  ///< By default that of the file it replaces, or from the umask.
};

struct EditOptions {
  bool all = false;  ///< Replaces every occurrence, instead of requiring exactly one.
};

struct RemoveOptions {
  bool recursive = false;  ///< Needed for a directory that is not empty.
};

struct SearchOptions {
  std::string path{};      ///< A directory or one file; by default the root.
  std::string name = "*";  ///< A glob for the last component of a file's path.
  bool literal = false;    ///< The pattern is plain text.
  bool ignore_case = false;
  std::uint32_t max_matches = 1000;
};

struct SearchMatch {
  std::string path{};
  std::uint64_t line = 0;  ///< Counts from 1.
  std::string text{};      ///< The line's first 2,000 bytes.
};

struct SearchResult {
  std::vector<SearchMatch> matches{};  ///< By path, and then by line.
  bool truncated = false;              ///< There are more than `max_matches`.
  std::string errors{};                ///< What the sandbox said of paths that it could not read.
};

/// One line of `git status --porcelain`.
struct GitStatusEntry {
  std::string path{};
  char index = ' ';  ///< Git's letters, such as `M`, `A`, `D` and `?`.
  char worktree = ' ';
};

/// Relative paths, and the bytes of the files there.
using FileMap = std::map<std::string, std::string>;

struct TreeCopyOptions {
  std::vector<std::string> exclude{};  ///< gitignore syntax, relative to the source.
  std::vector<std::string> include{};  ///< The same; travels although excluded, at any depth.
  FileMap files{};                     ///< Written over the copy, whatever the patterns say.
  /// `USER` or `USER:GROUP`, who gets the target and everything under it.
  std::string owner{};
  /// Deletes what the source lacks, but for excluded paths, `.git` and the runtime directory.
  bool replace = false;
};

}  // namespace sandsync
