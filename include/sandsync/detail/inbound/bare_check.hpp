#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/entry.hpp"

namespace sandsync::detail {

/// Finds the entries that would make or change a bare repository in a host tree.
class BareRepositoryCheck {
 public:
  BareRepositoryCheck(const Manifest& changes, const Dir& root)
      : changes_(&changes), walker_(root) {}

  /// git takes any directory with these names for a repository, and obeys the config in it.
  bool completes_repository(std::string_view path) {
    static constexpr std::array<std::string_view, 7> parts{
        "head", "objects", "refs", "commondir", "config", "config.worktree", "hooks"};
    for (; !path.empty(); path = parent_path(path)) {
      const auto name = folded(base_name(path));
      if (std::find(parts.begin(), parts.end(), name) != parts.end() &&
          is_repository(std::string(parent_path(path)))) {
        return true;
      }
    }
    return false;
  }

 private:
  bool is_repository(const std::string& directory) {
    const auto [cached, is_new] = repositories_.try_emplace(directory, false);
    if (!is_new) return cached->second;
    std::vector<std::string> arriving;
    for (const auto& entry : directory.empty() ? *changes_ : entries_below(*changes_, directory)) {
      if (entry.content.exists()) {
        auto inner = relative_to(entry.path, directory);
        auto name = folded(take_until(inner, '/'));
        if (arriving.empty() || arriving.back() != name) arriving.push_back(std::move(name));
      }
    }
    const auto has = [&](std::string_view name) {
      return std::find(arriving.begin(), arriving.end(), folded(name)) != arriving.end() ||
             walker_.has(join_path(directory, name));
    };
    return cached->second = has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
  }

  const Manifest* changes_;
  Walker walker_;
  std::map<std::string, bool> repositories_;
};

}  // namespace sandsync::detail
