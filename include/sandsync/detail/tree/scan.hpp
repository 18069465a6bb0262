#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/ignore/filter.hpp"
#include "sandsync/detail/os/parallel.hpp"
#include "sandsync/detail/tree/view.hpp"

namespace sandsync::detail {

struct Scan {
  Manifest entries{};              ///< What travels. Nothing is hashed yet.
  std::vector<Skipped> skipped{};  ///< What the filter holds back, and special files.
  /// A directory here is in `entries`; its contents are unknown.
  std::vector<Skipped> unreadable{};
  std::vector<std::string> spared{};  ///< What travels although it is ignored.

  /// Takes out the excluded directories in which nothing was kept after all.
  void drop_only_entered(const PathFilter& filter) {
    if (filter.spec().keep.empty()) return;
    Manifest kept;
    for (const auto& entry : entries) {
      if (!filter.check(entry.path, entry.content.is_directory()).only_entered)
        kept.push_back(entry);
    }
    const auto needed = paths_of(kept);
    const auto is_inside_dropped = [&](const Skipped& skip) {
      return !parent_path(skip.path).empty() && !needed.reaches_into(parent_path(skip.path));
    };
    std::erase_if(skipped, is_inside_dropped);
    std::erase_if(unreadable, [&](const Skipped& skip) { return !needed.reaches_into(skip.path); });
    withhold(entries, skipped, [&](const Entry& entry) {
      return needed.reaches_into(entry.path) ? std::nullopt : std::optional(SkipCode::excluded);
    });
  }
};

/// Walks a tree on several threads, following no link. What vanishes meanwhile
/// is left out.
class Scanner {
 public:
  /// Told of each directory and its number of names, from any thread. It may throw, and says
  /// whether to look at those names.
  using Guard = std::function<bool(const std::string& directory, std::size_t names)>;

  Scanner(const Dir& root, PathFilter& filter, std::stop_token stop, Guard guard = {})
      : root_(&root),
        filter_(&filter),
        stop_(std::move(stop)),
        guard_(std::move(guard)),
        as_found_(filter.spec().as_found) {}

  /// When set, only these paths are looked at, with what is above and below them. The filter must
  /// know the rules of the directories above.
  const PathSet* only = nullptr;
  /// Told of each directory before it is read, from any thread.
  std::function<void(const std::string& directory)> on_enter;

  Scan run() && {
    Node top;
    parallel_walk(&top, [this] {
      return [this, walker = Walker(*root_)](Node* node, std::vector<Node*>& next) mutable {
        visit(*node, walker);
        total_ += node->entries.size();
        for (auto& child : node->children) next.push_back(&child);
      };
    });
    scan_.entries.reserve(total_);
    flatten(top);
    scan_.drop_only_entered(*filter_);
    const auto before = [](const Skipped& a, const Skipped& b) {
      return path_less(a.path, b.path);
    };
    std::sort(scan_.skipped.begin(), scan_.skipped.end(), before);
    std::sort(scan_.unreadable.begin(), scan_.unreadable.end(), before);
    return std::move(scan_);
  }

 private:
  /// An entry without its path. These and the finished entries are in memory together.
  struct Found {
    EntryKind kind = EntryKind::absent;
    Mode mode = 0;
    std::uint64_t size = 0;
    std::int64_t mtime = 0;
    std::uint64_t stamp = 0;
  };

  struct Node {
    std::string path{};
    PathFilter::Verdict verdict{};
    std::string names{};  ///< Of `entries`, each followed by a slash.
    std::vector<Found> entries{};
    std::vector<Node> children{};  ///< One for each directory in `entries`.
  };

  void visit(Node& node, Walker& walker) {
    throw_if_stopped(stop_);
    try {
      const Dir* directory = walker.find(node.path);
      if (directory == nullptr) return;
      const bool is_whole = only == nullptr || only->covers(node.path);
      if (is_whole && on_enter) on_enter(node.path);
      const auto names = is_whole ? directory->names() : names_towards_only(node.path);
      if (guard_ && !guard_(node.path, names.size())) return;
      if (is_whole) filter_->read_rules(node.path, *directory, names);
      node.entries.reserve(names.size());
      for (const auto& name : names) add(node, name, directory->status(name));
      node.names.shrink_to_fit();
    } catch (const IoError& error) {
      if (!error.is_refusal() || node.path.empty()) throw;
      node.entries.clear();
      node.children.clear();
      const std::lock_guard lock(mutex_);
      scan_.unreadable.push_back(
          make_skip(node.path, SkipCode::unreadable, "unreadable: " + error.cause()));
    }
  }

  [[nodiscard]] std::vector<std::string> names_towards_only(const std::string& directory) const {
    std::vector<std::string> names;
    const auto& paths = only->paths();
    for (auto path = std::ranges::lower_bound(paths, directory, path_less);
         path != paths.end() && is_below(*path, directory); ++path) {
      auto rest = relative_to(*path, directory);
      const auto name = take_until(rest, '/');
      if (names.empty() || names.back() != name) names.emplace_back(name);
    }
    return names;
  }

  void add(Node& node, const std::string& name, const Status& status) {
    if (status.kind == EntryKind::absent) return;
    auto path = join_path(node.path, name);
    const bool is_directory = status.kind == EntryKind::directory;
    auto verdict = filter_->check(path, is_directory, node.verdict);
    if (verdict.travels() && status.kind == EntryKind::special && !as_found_) {
      verdict.skip = SkipCode::special_file;
    }
    if (!verdict.travels()) {
      if (!verdict.worth_reporting) return;
      const std::lock_guard lock(mutex_);
      scan_.skipped.push_back(make_skip(std::move(path), *verdict.skip));
      return;
    }
    if (verdict.ignored) {
      const std::lock_guard lock(mutex_);
      scan_.spared.push_back(path);
    }
    if (is_directory) node.children.push_back({.path = path, .verdict = verdict});
    node.names.append(name) += '/';
    node.entries.push_back(
        {status.kind, status.mode, status.size, status.mtime, entry_of({}, status).stamp});
  }

  void flatten(Node& node) {
    auto child = node.children.begin();
    std::string_view names = node.names;
    for (const auto& [kind, mode, size, mtime, stamp] : node.entries) {
      scan_.entries.push_back({join_path(node.path, take_until(names, '/')),
                               make_content(kind, mode, size), mtime, stamp});
      if (as_found_) scan_.entries.back().content.mode = mode;
      if (kind == EntryKind::directory) flatten(*child++);
    }
    const Node spent = std::move(node);
  }

  const Dir* root_;
  PathFilter* filter_;
  std::stop_token stop_;
  Guard guard_;
  bool as_found_;
  std::mutex mutex_;
  Scan scan_;
  std::atomic<std::size_t> total_{0};
};

inline Scan scan(const Dir& root, PathFilter& filter, std::stop_token stop = {}) {
  return Scanner(root, filter, std::move(stop)).run();
}

/// Hashes the given entries on several threads. One that has vanished becomes absent, and one that
/// may not be read becomes special.
inline void hash_entries(const Dir& root, const std::vector<Entry*>& entries,
                         const std::stop_token& stop) {
  parallel_runs(entries.size(), [&](std::size_t first, std::size_t last) {
    Walker walker(root);
    const Sink check_stop = [&](std::string_view) { throw_if_stopped(stop); };
    for (auto index = first; index < last; ++index) {
      Entry& entry = *entries[index];
      read_or_mark(entry,
                   [&] { entry = read_entry(walker, entry.path, entry.content.kind, check_stop); });
    }
  });
}

}  // namespace sandsync::detail
