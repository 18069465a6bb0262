#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "sandsync/detail/os/lock.hpp"
#include "sandsync/detail/store/archives.hpp"
#include "sandsync/detail/store/selection.hpp"
#include "sandsync/store/staging.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Report put_dir(const StoreLocation& location, const std::string& directory,
                             const PutDirOptions& options) {
  using namespace detail;
  const auto key = archive_key(location, inbox, options.name);
  const auto root = Dir::open(directory);
  std::vector<std::string> subtrees;
  for (const auto& text : options.paths) {
    const auto& path = subtrees.emplace_back(inner_path(text));
    if (!path.empty() && Walker(root).status(path).kind == EntryKind::absent) {
      fail(Errc::not_found, root.path(path), "does not exist, or lies behind a link");
    }
  }
  std::vector<std::string> protect;
  for (const auto& text : options.protect) {
    const auto path = inner_path(text);
    if (subtrees.empty()) protect.push_back(path);
    for (const auto& subtree : subtrees) {
      if (is_within(path, subtree)) protect.push_back(path);
      if (!path.empty() && is_below(subtree, path)) protect.push_back(subtree);
    }
  }
  auto found = scan_plainly(root, options.exclude, std::move(subtrees), options.stop);
  add_protected(found, root, options.exclude, PathSet(std::move(protect)), options.stop);
  return put_archive(location.store, key, root, std::move(found), options.stop);
}

SANDSYNC_DECL Report stage_inputs(const StoreLocation& location, const std::string& directory,
                                  const StageInputsOptions& options) {
  using namespace detail;
  BoxContents contents(location, inbox, options.limits, options.stop);
  auto& entries = contents.entries();
  withhold(entries, contents.skipped(), [&](const Entry& entry) -> std::string {
    for (auto up = parent_path(entry.path); !up.empty(); up = parent_path(up)) {
      const Entry* above = find_entry(entries, up);
      if (above != nullptr && !above->content.is_directory()) return "its parent is no directory";
    }
    return std::string(entry.content.is_special() ? special_reason : "");
  });
  return std::move(contents).land_in(Dir::create(directory));
}

SANDSYNC_DECL Report collect_outputs(const StoreLocation& location, const std::string& directory,
                                     const CollectOutputsOptions& options) {
  using namespace detail;
  const auto key = archive_key(location, outbox, options.name);
  const std::vector<PathGlob> globs(options.paths.begin(), options.paths.end());
  std::vector<std::string> subtrees(globs.size());
  std::transform(globs.begin(), globs.end(), subtrees.begin(), std::mem_fn(&PathGlob::root));
  const auto root = Dir::open(directory);
  auto found = scan_plainly(root, options.exclude, std::move(subtrees), options.stop);
  keep_covered(found.entries, globs);
  std::erase_if(found.skipped, [&](const Skipped& one) { return !any_covers(globs, one.path); });
  std::vector<Problem> problems;
  for (std::size_t index = 0; index < globs.size(); ++index) {
    const auto covered = [&](const Entry& entry) { return globs[index].covers(entry.path); };
    if (globs[index].covers("") ||
        std::any_of(found.entries.begin(), found.entries.end(), covered)) {
      continue;
    }
    problems.push_back(
        {options.paths[index], in_quotes(options.paths[index]) + " matches nothing"});
  }
  if (!problems.empty()) {
    throw Error(Errc::not_found, "outputs are missing from " + in_quotes(directory),
                {.path = directory, .problems = std::move(problems)});
  }
  return put_archive(location.store, key, root, std::move(found), options.stop);
}

SANDSYNC_DECL Report fetch_outputs(const StoreLocation& location, const std::string& directory,
                                   const FetchOutputsOptions& options) {
  using namespace detail;
  const std::vector<PathGlob> globs(options.allowed_paths.begin(), options.allowed_paths.end());
  BoxContents contents(location, outbox, options.limits, options.stop);
  for (auto& path : keep_covered(contents.entries(), globs)) {
    contents.skipped().push_back({.path = std::move(path), .reason = "not an allowed path"});
  }
  const auto root = Dir::create(directory);
  const DirLock lock(root, DirLock::Kind::exclusive, std::chrono::minutes(1), options.stop);
  contents.screen_for(root, options.stop);
  return std::move(contents).land_in(root);
}

}  // namespace SANDSYNC_NAMESPACE
