#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/index.hpp"

namespace sandsync::detail::git {

/// The host's repository at one moment, with the marks that its index gets in a sandbox.
struct Position {
  Head head{};
  Index index{};
  IndexMarks marks{};
  bool uses_lfs = false;
  std::vector<std::string> filtered{};  ///< The files of the other filters.

  /// `runtime_dir` is "" for a repository that is not at the top of the workspace.
  static Position read(const Repository& repository, const std::string& runtime_dir) {
    Position now{.head = repository.head(), .index = Index::read(repository.git())};
    // A path that is only meant to be added has no content yet, so it counts as untracked.
    const auto staged =
        repository.git()({"diff-index", "--cached", "-z", "--name-only", "--ita-invisible-in-index",
                          "--ignore-submodules=none", repository.tree_of(now.head.commit), "--"});
    for (const auto& path : split(staged, '\0'))
      now.marks[path] = {.staged = true, .entry = entry_at(now.index.entries, path)};
    for (const auto& path : now.index.skipped) now.marks[path].skipped = true;
    for (const auto& path : now.index.assumed) now.marks[path].assumed = true;
    now.shield_files(repository, runtime_dir);
    return now;
  }

  /// As if `head` were checked out, with nothing staged.
  static Position at(const Repository& repository, const std::string& runtime_dir,
                     const Head& head) {
    Position then{.head = head};
    const auto& git = repository.git();
    for (auto& [path, change] :
         diff_trees(git, repository.tree_of(""), repository.tree_of(head.commit)))
      then.index.entries.emplace(path, std::move(change.after));
    for (const auto& path : Index::read(git).skipped) {
      if (then.index.entries.contains(path)) then.marks[path].skipped = true;
    }
    then.shield_files(repository, runtime_dir);
    return then;
  }

 private:
  /// Has the sandbox's git leave alone the files that never travel, which it would commit as
  /// deleted, and those whose filter it lacks, which it would commit raw or replace with their
  /// stored form.
  void shield_files(const Repository& repository, const std::string& runtime_dir) {
    const auto& config = repository.config();
    bool has_attributes =
        !repository.held_attributes.empty() ||
        path_exists(repository.common_dir() + "/info/attributes") ||
        path_exists(join_path(repository.top(), attributes_name)) ||
        path_exists(config.user_file("core.attributesfile", "attributes", repository.top()));
    for (const auto& [path, entry] : index.entries) {
      has_attributes = has_attributes || base_name(path) == attributes_name;
      bool stays = !runtime_dir.empty() && is_within(path, runtime_dir);
      for (std::string_view rest = path; !stays && !rest.empty();)
        stays = reserved_name(take_until(rest, '/')).has_value();
      if (stays) marks[path].skipped = true;
    }
    if (!has_attributes) return;
    std::vector<std::string> paths;
    for (const auto& [path, entry] : index.entries) {
      if (is_regular(entry)) paths.push_back(path);
    }
    for (const auto& [path, filter] : filters_of(repository, paths)) {
      if (filter == "lfs") continue;
      marks[path].skipped = true;
      filtered.push_back(path);
    }
    uses_lfs = holds(config.names_in("filter"), "lfs");
  }
};

}  // namespace sandsync::detail::git
