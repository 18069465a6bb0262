#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/base/text.hpp"

// Paths are bytes. Nothing here touches a filesystem.
namespace sandsync::detail {

inline std::string join_path(std::string_view directory, std::string_view name) {
  std::string path;
  path.reserve(directory.size() + name.size() + 1);
  path += directory;
  if (!directory.empty() && !name.empty() && !directory.ends_with('/')) path += '/';
  path += name;
  return path;
}

/// "" for a relative path of one component, and "/" for an absolute one.
inline std::string_view parent_path(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return path.substr(0, slash == 0 ? 1 : slash);
}

inline std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// The number of components of a normal relative path.
inline std::size_t depth_of(std::string_view path) {
  return path.empty() ? 0 : 1 + static_cast<std::size_t>(std::count(path.begin(), path.end(), '/'));
}

/// Whether `path` is `root` or lies under it, by whole components. Both are normal; "" is the
/// root of relative paths.
inline bool is_within(std::string_view path, std::string_view root) {
  if (!path.starts_with(root)) return false;
  return root.empty() || root == "/" || path.size() == root.size() || path[root.size()] == '/';
}

/// What follows `root` in a path that is within it.
inline std::string_view relative_to(std::string_view path, std::string_view root) {
  path.remove_prefix(root.size());
  if (path.starts_with('/')) path.remove_prefix(1);
  return path;
}

/// Drops empty and `.` components. Gives nothing for a path with `..` or NUL.
inline std::optional<std::string> normal_path(std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return std::nullopt;
  std::string normal = path.starts_with('/') ? "/" : "";
  normal.reserve(path.size());
  while (!path.empty()) {
    const auto component = take_until(path, '/');
    if (component == "..") return std::nullopt;
    if (component.empty() || component == ".") continue;
    if (!normal.empty() && normal.back() != '/') normal += '/';
    normal += component;
  }
  return normal;
}

/// Why `path` cannot serve as an absolute path, or "" when it can.
inline std::string_view absolute_path_fault(std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return "contains a NUL byte";
  if (!path.starts_with('/')) return "is not an absolute path";
  if (!normal_path(path)) return "contains '..'";
  return {};
}

}  // namespace sandsync::detail
