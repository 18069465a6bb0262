#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "errors.hpp"

namespace sandsync::cli {

/// Drops empty and `.` components. Gives nothing for a path with `..` or NUL.
inline std::optional<std::string> normal_path(std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return std::nullopt;
  std::filesystem::path normal = path.starts_with('/') ? "/" : "";
  while (!path.empty()) {
    const auto component = take_until(path, '/');
    if (component == "..") return std::nullopt;
    if (!component.empty() && component != ".") normal /= component;
  }
  return normal.string();
}

/// Absolute, and with every link resolved. Its end need not exist.
inline std::string resolve_path(const std::string& path) {
  std::error_code error;
  auto real = std::filesystem::absolute(path, error);
  if (!error) real = std::filesystem::weakly_canonical(real, error);
  if (error) throw io_error("resolve", path, error.value());
  return real.has_filename() ? real : real.parent_path();
}

inline std::string join_path(const std::string& directory, const std::string& name) {
  return directory + (directory.ends_with('/') || name.empty() ? "" : "/") + name;
}

/// An absolute, normal path that keeps its links, unless a `..` makes them matter.
inline std::string absolute_path(const std::string& path) {
  const auto normal = normal_path(path);
  if (!normal) return resolve_path(path);
  return path.starts_with('/') ? *normal : join_path(resolve_path("."), *normal);
}

}  // namespace sandsync::cli
