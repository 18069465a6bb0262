#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/view.hpp"

// What can be told of a repository without starting git. scripts/watch.sh does the same.
namespace sandsync::detail::git {

/// Whether a git command is changing a repository or its files, or has stopped midway.
inline bool is_in_use(const Dir& git_dir) {
  constexpr std::array<std::string_view, 7> signs{"index.lock",   "HEAD.lock",  "rebase-merge",
                                                  "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD",
                                                  "REVERT_HEAD"};
  return std::ranges::any_of(signs, [&](std::string_view name) { return git_dir.has(name); });
}

/// A ref is written by renaming, so the directories alone tell of that.
inline void add_ref_stamps(const Dir& directory, unsigned depth, std::string& stamps) {
  constexpr unsigned deepest = 16;
  stamps += std::to_string(stamp_of(status_of(directory.fd(), directory.path()))) + ' ';
  directory.for_each_name([&](std::string_view name, unsigned char type) {
    const auto inner = type == DT_REG || depth == deepest ? std::nullopt : directory.find(name);
    if (inner) add_ref_stamps(*inner, depth + 1, stamps);
  });
}

/// Changes whenever HEAD, the index, a branch or a tag does.
inline std::string stamps_of(const Dir& git_dir) {
  std::string stamps;
  for (const auto* name : {"HEAD", "index", "packed-refs"})
    stamps += std::to_string(stamp_of(git_dir.status(name))) + ' ';
  for (const auto* path : {"refs/heads", "refs/tags", "refs/remotes", "reftable"}) {
    if (const auto refs = git_dir.find(path)) add_ref_stamps(*refs, 0, stamps);
  }
  return stamps;
}

}  // namespace sandsync::detail::git
