#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "sandsync/detail/os/lock.hpp"
#include "sandsync/detail/store/archives.hpp"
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
  auto listed = options.protect;
  for (auto& path : listed) path = inner_path(path);
  const PathSet protect(std::move(listed));
  FilterSpec spec{.exclude = options.exclude, .keep_contents = false};
  const auto& paths = protect.paths();
  for (std::size_t n = 0; n < paths.size(); ++n) {
    const auto& path = paths[n];
    // A directory that is listed along with some of its contents stands for those alone.
    if (path.empty() || (n + 1 < paths.size() && is_below(paths[n + 1], path))) continue;
    spec.keep.push_back("/" + literal_glob(path));
    for (const auto& subtree : subtrees) {
      if (is_below(subtree, path)) spec.keep.push_back("/" + literal_glob(subtree));
    }
  }
  auto found = scan_subtrees(root, std::move(spec), std::move(subtrees), options.stop);
  return put_archive(location.store, key, root, std::move(found), options.stop);
}

SANDSYNC_DECL Report stage_inputs(const StoreLocation& location, const std::string& directory,
                                  const StageInputsOptions& options) {
  using namespace detail;
  BoxContents contents(location, inbox, options.limits, options.stop);
  return std::move(contents).land_in(Dir::create(directory), {.destination = Destination::storage});
}

SANDSYNC_DECL Report collect_outputs(const StoreLocation& location, const std::string& directory,
                                     const CollectOutputsOptions& options) {
  using namespace detail;
  const auto key = archive_key(location, outbox, options.name);
  const std::vector<PathGlob> globs(options.paths.begin(), options.paths.end());
  std::vector<std::string> subtrees(globs.size());
  std::transform(globs.begin(), globs.end(), subtrees.begin(), std::mem_fn(&PathGlob::root));
  const auto root = Dir::open(directory);
  auto found = scan_subtrees(root, {.exclude = options.exclude}, std::move(subtrees), options.stop);
  std::erase_if(found.entries, [&](const Entry& one) { return !any_covers(globs, one.path); });
  std::erase_if(found.skipped, [&](const Skipped& one) { return !any_covers(globs, one.path); });
  std::vector<Problem> problems;
  for (std::size_t index = 0; index < globs.size(); ++index) {
    const auto covered = [&](const Entry& entry) { return globs[index].covers(entry.path); };
    if (globs[index].covers("") || std::ranges::any_of(found.entries, covered)) continue;
    const auto& text = options.paths[index];
    problems.push_back({text, in_quotes(text) + " matches nothing"});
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
  const auto root = Dir::create(directory);
  std::vector<std::string> warnings;
  const DirLock lock(root, DirLock::Kind::exclusive, std::chrono::minutes(1), options.stop,
                     &warnings);
  auto report = std::move(contents).land_in(
      root, {.only = globs, .stop = options.stop, .named_as = directory});
  append(report.warnings, warnings);
  return report;
}

}  // namespace SANDSYNC_NAMESPACE
