#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/ignore/glob.hpp"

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
  return std::ranges::any_of(globs, [&](const PathGlob& glob) { return glob.covers(path); });
}

}  // namespace sandsync::detail
