#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/path.hpp"

namespace sandsync::detail {

/// Tree order: byte order with '/' lowest, so that a directory's contents directly follow it.
inline bool path_less(std::string_view a, std::string_view b) {
  const auto [left, right] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (right == b.end()) return false;
  if (left == a.end() || *left == '/') return true;
  return *right != '/' && static_cast<unsigned char>(*left) < static_cast<unsigned char>(*right);
}

inline bool is_below(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && is_within(path, directory);
}

/// A set of paths, for asking what lies at, above or below one.
class PathSet {
 public:
  PathSet() = default;
  explicit PathSet(std::vector<std::string> paths) : paths_(std::move(paths)) {
    std::sort(paths_.begin(), paths_.end(), path_less);
    paths_.erase(std::unique(paths_.begin(), paths_.end()), paths_.end());
  }

  [[nodiscard]] bool contains(std::string_view path) const {
    return std::binary_search(paths_.begin(), paths_.end(), path, path_less);
  }

  /// Whether it holds `path` or one of its ancestors.
  [[nodiscard]] bool covers(std::string_view path) const {
    for (; !paths_.empty() && !path.empty(); path = parent_path(path)) {
      if (contains(path)) return true;
    }
    return false;
  }

  /// Whether it holds `path` or something under it.
  [[nodiscard]] bool reaches_into(std::string_view path) const {
    const auto found = std::lower_bound(paths_.begin(), paths_.end(), path, path_less);
    return found != paths_.end() && is_within(*found, path);
  }

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
};

/// The paths of entries, skips or changes.
template <class Items>
inline PathSet paths_of(const Items& items) {
  std::vector<std::string> paths;
  paths.reserve(items.size());
  for (const auto& item : items) paths.push_back(item.path);
  return PathSet(std::move(paths));
}

}  // namespace sandsync::detail
