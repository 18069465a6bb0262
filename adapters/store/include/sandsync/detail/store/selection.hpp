#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "sandsync/detail/ignore/path_glob.hpp"
#include "sandsync/detail/inbound/screen.hpp"
#include "sandsync/detail/tree/scan.hpp"

// Which paths go into a store's archive, and which come out of one.
namespace sandsync::detail {

inline bool any_covers(const std::vector<PathGlob>& globs, std::string_view path) {
  return std::any_of(globs.begin(), globs.end(),
                     [&](const PathGlob& glob) { return glob.covers(path); });
}

/// Removes the entries that no glob covers, and returns the topmost of them. A directory that
/// only leads to chosen entries is removed too, but not returned.
inline std::vector<std::string> keep_covered(Manifest& entries,
                                             const std::vector<PathGlob>& globs) {
  Manifest kept;
  Manifest others;
  for (auto& entry : entries) {
    (any_covers(globs, entry.path) ? kept : others).push_back(std::move(entry));
  }
  entries = std::move(kept);
  std::vector<std::string> removed;
  for (auto& entry : others) {
    const bool leads_in =
        entry.content.is_directory() && !entries_below(entries, entry.path).empty();
    if (leads_in || (!removed.empty() && is_below(entry.path, removed.back()))) continue;
    removed.push_back(std::move(entry.path));
  }
  return removed;
}

/// Scans everything but `exclude`, within `subtrees` if there are any.
inline Scan scan_plainly(const Dir& root, std::vector<std::string> exclude,
                         std::vector<std::string> subtrees, const std::stop_token& stop) {
  if (std::find(subtrees.begin(), subtrees.end(), "") != subtrees.end()) subtrees.clear();
  PathFilter filter(
      {.exclude = std::move(exclude), .subtrees = std::move(subtrees), .keep_reserved = true});
  return scan(root, filter, stop);
}

/// Adds to `found` the paths of `protect` that `exclude` held back. An excluded directory above
/// one comes along without its other contents.
inline void add_protected(Scan& found, const Dir& root, std::vector<std::string> exclude,
                          const PathSet& protect, const std::stop_token& stop) {
  std::vector<std::string> excluded;
  for (const auto& skipped : found.skipped) {
    if (skipped.reason == "excluded") excluded.push_back(skipped.path);
  }
  const PathSet held_back(std::move(excluded));
  std::vector<std::string> wanted;
  for (const auto& path : protect.paths()) {
    if (!held_back.covers(path)) continue;
    // A directory that is listed along with some of its contents stands for those alone.
    if (!wanted.empty() && is_below(path, wanted.back())) wanted.pop_back();
    wanted.push_back(path);
  }
  if (wanted.empty()) return;
  std::vector<std::string> exempt;
  for (std::string_view path : wanted) {
    for (; !path.empty(); path = parent_path(path)) exempt.emplace_back(path);
  }
  const PathSet distinct(std::move(exempt));
  for (const auto& path : distinct.paths()) exclude.push_back("!/" + literal_glob(path));

  auto more = scan_plainly(root, std::move(exclude), std::move(wanted), stop);
  std::erase_if(found.skipped, [&](const Skipped& skipped) {
    return find_entry(more.entries, skipped.path) != nullptr;
  });
  for (auto& skipped : more.skipped) {
    if (!held_back.covers(parent_path(skipped.path))) continue;
    found.skipped.push_back({.path = std::move(skipped.path), .reason = "excluded"});
  }
  std::move(more.unreadable.begin(), more.unreadable.end(), std::back_inserter(found.unreadable));
  overlay(found.entries, std::move(more.entries));
}

}  // namespace sandsync::detail
