#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/workspace/options.hpp"

// Reading git's conflict markers, as `git::merge_with_markers` writes them.
namespace sandsync::detail::workspace {

inline bool has_markers(std::string_view text) {
  constexpr std::string_view opening = "\n<<<<<<< host";
  return text.starts_with(opening.substr(1)) || text.find(opening) != std::string_view::npos;
}

/// The text with one side of each marked hunk. Nothing if the markers are not in good order, or if
/// a hunk holds a line that looks like one. Git ends each side of a hunk with a newline, so it must
/// be told if that side's text `ends_bare`.
inline std::optional<std::string> side_of_markers(std::string_view text, Side side,
                                                  bool ends_bare = false) {
  std::string chosen;
  bool is_inside = false;
  Side inside = Side::host;
  while (!text.empty()) {
    const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const auto words = line.substr(0, line.find_last_not_of("\r\n") + 1);
    if (words == "<<<<<<< host") {
      if (std::exchange(is_inside, true)) return std::nullopt;
      inside = Side::host;
    } else if (words == "=======" && is_inside) {
      if (inside != Side::host) return std::nullopt;
      inside = Side::sandbox;
    } else if (words == ">>>>>>> sandbox") {
      if (!std::exchange(is_inside, false) || inside != Side::sandbox) return std::nullopt;
      const auto ending = line.substr(words.size());
      if (text.empty() && ends_bare && chosen.ends_with(ending))
        chosen.resize(chosen.size() - ending.size());
    } else if (!is_inside || inside == side) {
      chosen += line;
    }
  }
  return is_inside ? std::nullopt : std::optional(std::move(chosen));
}

}  // namespace sandsync::detail::workspace
