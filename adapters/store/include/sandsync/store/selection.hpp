#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "sandsync/tree/glob.hpp"
#include "sandsync/tree/scan.hpp"
#include "sandsync/tree/screen.hpp"

// Which paths go into a store's archive, and which come out of one.
namespace sandsync::detail {

/// A path or glob that the user gave, in normal form; "" is the whole tree.
inline std::string inner_path(const std::string& text) {
  auto normal = normal_path(text);
  if (!normal || text.starts_with('/')) {
    fail(Errc::not_confined, text, "must be a relative path without '..'");
  }
  if (text.empty()) throw Error(Errc::invalid_argument, "a path is empty; '.' is the whole tree");
  return std::move(*normal);
}

/// A glob over whole relative paths. What it matches stands for its contents too.
class PathGlob {
 public:
  explicit PathGlob(const std::string& text) : text_(inner_path(text)), glob_(Glob::parse(text_)) {
    if (!glob_) fail(Errc::invalid_argument, text, "is not a valid glob");
  }

  /// A path that is spelled exactly as the glob counts too, as `pages/[id].js` does.
  [[nodiscard]] bool covers(std::string_view path) const {
    if (is_within(path, text_)) return true;
    for (; !path.empty(); path = parent_path(path)) {
      if (glob_ && glob_->matches(path)) return true;
    }
    return false;
  }

  /// The deepest path that holds every match.
  [[nodiscard]] std::string root() const {
    const auto wild = text_.find_first_of("*?[\\");
    return wild == std::string::npos ? text_ : std::string(parent_path(text_.substr(0, wild)));
  }

 private:
  std::string text_;
  std::optional<Glob> glob_;
};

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

/// The gitignore line that takes exactly `path` back from earlier lines.
inline std::string exemption(std::string_view path) {
  std::string line = "!/";
  for (const char byte : path) {
    if (std::string_view("*?[\\ ").find(byte) != std::string_view::npos) line += '\\';
    line += byte;
  }
  return line;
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
  for (const auto& path : distinct.paths()) exclude.push_back(exemption(path));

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
