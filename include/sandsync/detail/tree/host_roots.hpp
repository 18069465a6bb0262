#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"

namespace sandsync::detail {

inline constexpr std::string_view escape_cause = "leaves the allowed roots through a link";

/// What is at a path once its links are followed.
inline Status status_through_links(const std::string& path) {
  struct stat raw{};
  if (system_call("stat", [&] { return ::stat(path.c_str(), &raw); }) == 0) return to_status(raw);
  if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) fail_io("inspect", path);
  return {};
}

/// The path or its nearest ancestor that is a directory; "" if a relative path has none.
inline std::string nearest_directory(std::string path) {
  while (!path.empty() && status_through_links(path).kind != EntryKind::directory) {
    path.resize(parent_path(path).size());
  }
  return path;
}

/// What a path leads to.
struct PathState {
  EntryKind kind = EntryKind::absent;
  bool outside = false;  ///< Of the roots; its kind is then unknown.
};

/// Roots on this machine, and the way to paths under them. A path is resolved first and then
/// opened from its root without following a link, so a link made in between leads nowhere.
class HostRoots {
 public:
  explicit HostRoots(const std::vector<std::string>& roots = {"/"}) {
    for (const auto& root : roots) roots_.push_back(resolve_path(root));
  }

  /// The path with its links resolved, or nothing if that is under no root.
  [[nodiscard]] std::optional<std::string> find(const std::string& path) const {
    auto real = resolve_path(path);
    return root_of(real) != nullptr ? std::optional(std::move(real)) : std::nullopt;
  }

  [[nodiscard]] std::string resolve(const std::string& path) const {
    auto real = find(path);
    if (!real) fail(Errc::not_confined, path, escape_cause);
    return std::move(*real);
  }

  [[nodiscard]] std::vector<PathState> inspect(const std::vector<std::string>& paths) const {
    std::vector<PathState> states;
    for (const auto& path : paths) {
      const auto real = find(path);
      states.push_back({real ? status_through_links(*real).kind : EntryKind::absent, !real});
    }
    return states;
  }

  /// Opens a resolved directory: one under a root, or the parent of a root.
  [[nodiscard]] Dir open(const std::string& real) const {
    const std::string* root = root_of(real);
    if (root == nullptr || *root == "/") return Dir::open(real);
    auto found = Dir::open(*root).find(relative_to(real, *root));
    if (!found) fail_io("open the directory", real, ENOENT);
    return std::move(*found);
  }

  /// As `open`, creating what is missing.
  [[nodiscard]] Dir make(const std::string& real) const {
    const std::string* root = root_of(real);
    if (root == nullptr || *root == "/") return Dir::create(real);
    return Dir::create(*root).make(relative_to(real, *root));
  }

  /// What is at a resolved path. A link counts as a link.
  [[nodiscard]] Status status(const std::string& real) const {
    const std::string* root = root_of(real);
    if (root != nullptr && *root != "/" && *root != real) {
      if (status_through_links(*root).kind != EntryKind::directory) return {};
      const Dir top = Dir::open(*root);
      return Walker(top).status(relative_to(real, *root));
    }
    return status_through_links(real);
  }

 private:
  [[nodiscard]] const std::string* root_of(const std::string& real) const {
    const auto found = std::ranges::find_if(
        roots_, [&](const std::string& root) { return is_within(real, root); });
    return found != roots_.end() ? &*found : nullptr;
  }

  std::vector<std::string> roots_;
};

}  // namespace sandsync::detail
