#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandsync/detail/ignore/pattern.hpp"
#include "sandsync/toolkit/replies.hpp"

namespace sandsync::detail {

/// Gitignore lines under which exactly the `wanted` entries of `tree` travel, with the directories
/// above them. They are `guess`, and then a literal line for each path that it gets wrong. This is
/// how rules that gitignore cannot state reach a transport.
inline std::vector<std::string> exact_excludes(const std::vector<FileInfo>& tree,
                                               std::vector<std::string> guess,
                                               const std::function<bool(const FileInfo&)>& wanted) {
  std::vector<std::string> paths;
  for (const auto& file : tree) {
    if (wanted(file)) paths.push_back(file.path);
  }
  const PathSet kept(std::move(paths));
  const Patterns guessed(guess);
  for (const auto& file : tree) {
    const auto parent = parent_path(file.path);
    if (!parent.empty() && !kept.reaches_into(parent)) continue;
    const bool travels = kept.reaches_into(file.path);
    const bool held = guessed.match(file.path, file.kind == EntryKind::directory) == Match::matched;
    if (travels == held) guess.push_back((travels ? "!/" : "/") + literal_glob(file.path));
  }
  return guess;
}

}  // namespace sandsync::detail
