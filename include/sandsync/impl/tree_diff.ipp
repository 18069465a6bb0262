#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/repository.hpp"
#include "sandsync/detail/toolkit/path_script.hpp"
#include "sandsync/detail/toolkit/tree_copy.hpp"
#include "sandsync/detail/tree/scan.hpp"
#include "sandsync/detail/tree/unified_diff.hpp"
#include "sandsync/detail/tree/view.hpp"
#include "sandsync/toolkit/diff.hpp"

namespace sandsync::detail {

/// Patterns under which the entries of `tree` that `filter` passes travel, and no others. They
/// start from `likely_excludes`, so that few literal lines are needed. Adds those entries to
/// `paths`.
inline TreeCopyOptions patterns_for(const std::vector<FileInfo>& tree, const PathFilter& filter,
                                    const std::vector<std::string>& likely_excludes,
                                    std::vector<std::string>& paths) {
  TreeCopyOptions options{.exclude = likely_excludes};
  const Patterns likely(likely_excludes);
  for (const auto& file : tree) {
    const bool is_directory = file.kind == EntryKind::directory;
    const bool excluded = likely.covers(file.path, is_directory);
    const auto parent = parent_path(file.path);
    if (filter.check(file.path, is_directory).travels()) {
      paths.push_back(file.path);
      if (excluded && !is_directory) options.include.push_back("/" + literal_glob(file.path));
    } else if (!excluded && (parent.empty() || filter.check(parent, true).travels())) {
      options.exclude.push_back("/" + literal_glob(file.path));
    }
  }
  return options;
}

/// Adds how one path differs between two host directories.
inline void add_difference(TreeDiff& diff, const std::string& path, TreeView& before,
                           TreeView& after, std::size_t max_bytes) {
  const auto side = [&](TreeView& view, const Content& content) {
    PatchSide read{.kind = content.kind, .mode = content.mode};
    if (!content.has_bytes()) return read;
    read_entry(view.walker(), path, content.kind, [&](auto bytes) { read.content += bytes; });
    return read;
  };
  const auto old = before.look(path).content;
  const auto now = after.look(path).content;
  if (same(old, now)) return;
  if (old.is_special() || now.is_special()) {
    // No special file is downloaded, and `look` also calls special what may not be read.
    const bool is_special = before.status(path).kind == EntryKind::special;
    diff.skipped.push_back(
        make_skip(path, is_special ? SkipCode::special_file : SkipCode::unreadable));
  } else if (std::max(old.size, now.size) > max_bytes) {
    diff.skipped.push_back(make_skip(
        path, SkipCode::too_large, "differs, and is larger than SandboxOptions::max_reply_bytes"));
  } else {
    diff.patch += file_patch(path, side(before, old), side(after, now));
  }
  if (diff.patch.size() > max_bytes) {
    fail(Errc::limit_exceeded, path, "takes the diff past SandboxOptions::max_reply_bytes");
  }
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL TreeDiff diff_against(const Sandbox<>& sandbox, const std::string& path,
                                    const std::string& reference_dir,
                                    const TreeDiffOptions& options) {
  using namespace detail;
  const auto& own = sandbox.options();
  const Dir reference = Dir::open(reference_dir);
  PathFilter filter(git::ignore_filter(
      reference_dir,
      {.exclude = options.exclude, .include = options.include, .runtime_dir = own.runtime_dir},
      own.stop));
  const auto scanned = scan(reference, filter, own.stop);

  auto paths = paths_of(scanned.entries).paths();
  const auto top_rules = reference.read(ignore_file_name, largest_host_ignore_file).value_or("");
  const auto patterns = patterns_for(list_working_files(sandbox.transport(), own, path, 0), filter,
                                     pattern_lines(top_rules), paths);
  const PathSet compared(std::move(paths));
  const TempDir spool;
  TreeDiff diff{.skipped = pull_tree(sandbox, sandbox.resolve(path), spool / "tree", patterns)};
  std::erase_if(diff.skipped, [&](const Skipped& skip) { return !compared.contains(skip.path); });
  append(diff.skipped, scanned.unreadable);

  const auto left_out = paths_of(diff.skipped);
  const Dir copy = Dir::open(spool / "tree");
  TreeView before(reference);
  TreeView after(copy);
  for (const auto& one : compared.paths()) {
    throw_if_stopped(own.stop);
    if (!left_out.covers(one)) add_difference(diff, one, before, after, own.max_reply_bytes);
  }
  return diff;
}

}  // namespace SANDSYNC_NAMESPACE
