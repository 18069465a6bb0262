#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/repository.hpp"
#include "sandsync/detail/tree/unified_diff.hpp"
#include "sandsync/toolkit/copy.hpp"

namespace sandsync {

struct TreeDiffOptions {
  std::vector<std::string> exclude{};  ///< gitignore syntax; left out on both sides.
  std::vector<std::string> include{};  ///< Compared although git ignores it.
};

struct TreeDiff {
  std::string patch{};             ///< For `git apply` in the reference directory.
  std::vector<Skipped> skipped{};  ///< Not ignored, and yet not compared.
};

namespace detail {

/// Compares two host directories a file at a time.
class TreeComparison {
 public:
  TreeComparison(const Dir& before, const Dir& after, const SandboxOptions& options)
      : before_(before), after_(after), options_(&options) {}

  TreeDiff run(const PathSet& paths, std::vector<Skipped> skipped) && {
    std::vector<std::string> unknown;
    unknown.reserve(skipped.size());
    for (const auto& skip : skipped) unknown.push_back(skip.path);
    diff_.skipped = std::move(skipped);
    const PathSet left_out(std::move(unknown));
    for (const auto& path : paths.paths()) {
      if (!left_out.covers(path)) compare(path);
    }
    return std::move(diff_);
  }

 private:
  void compare(const std::string& path) {
    throw_if_stopped(options_->stop);
    const auto before = before_.look(path).content;
    const auto after = after_.look(path).content;
    if (same(before, after)) return;
    if (before.is_special() || after.is_special()) {
      diff_.skipped.push_back(make_skip(path, SkipCode::unreadable));
    } else if (std::max(before.size, after.size) > options_->max_reply_bytes) {
      diff_.skipped.push_back({path, "differs, and is larger than max_reply_bytes"});
    } else {
      diff_.patch += file_patch(path, side(before_, path, before), side(after_, path, after));
    }
    if (diff_.patch.size() > options_->max_reply_bytes) {
      fail(Errc::limit_exceeded, path, "takes the diff past max_reply_bytes");
    }
  }

  static PatchSide side(TreeView& view, const std::string& path, const Content& content) {
    PatchSide side{.kind = content.kind, .mode = content.mode};
    if (!content.has_bytes()) return side;
    read_entry(view.walker(), path, content.kind, [&](auto bytes) { side.content += bytes; });
    return side;
  }

  TreeView before_;
  TreeView after_;
  const SandboxOptions* options_;
  TreeDiff diff_;
};

}  // namespace detail

/// How a sandbox directory differs from `reference_dir` on the host. The reference's ignore rules
/// govern both sides; the sandbox's own cannot hide anything, and it needs no git.
inline TreeDiff diff_against(const Sandbox<>& sandbox, const std::string& path,
                             const std::string& reference_dir,
                             const TreeDiffOptions& options = {}) {
  using namespace detail;
  const auto& site = site_of(sandbox);
  const Dir reference = Dir::open(reference_dir);
  PathFilter filter(git::ignore_filter(reference_dir,
                                       {.exclude = options.exclude,
                                        .include = options.include,
                                        .runtime_dir = site.options().runtime_dir},
                                       site.options().stop));
  auto scanned = scan(reference, filter, site.options().stop);

  std::vector<std::string> paths;
  for (auto& entry : scanned.entries) paths.push_back(std::move(entry.path));
  const auto compared = [&](const FileInfo& file) {
    const bool travels = filter.check(file.path, file.kind == EntryKind::directory).travels();
    if (travels) paths.push_back(file.path);
    return travels;
  };
  const auto guess =
      pattern_lines(reference.read(ignore_file_name, largest_host_ignore_file).value_or(""));
  auto exclude = exact_excludes(site.tree(path, site.any_depth()), guess, compared);
  const TempDir spool;
  const auto copy = resolve_path(spool / "tree");
  auto skipped = fetch_tree(site, path, copy, std::move(exclude), true).skipped;

  const PathSet all(std::move(paths));
  std::erase_if(skipped, [&](const Skipped& skip) { return !all.contains(skip.path); });
  skipped.insert(skipped.end(), scanned.unreadable.begin(), scanned.unreadable.end());
  return TreeComparison(reference, Dir::open(copy), site.options()).run(all, std::move(skipped));
}

}  // namespace sandsync
