#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/revision.hpp"

// Parts of the warnings about revisions. A call is written as it is in C++; the command knows this
// form, and shows its own line instead.
namespace sandsync::detail::workspace {

inline constexpr std::size_t most_named_paths = 8;

/// Such as "'a', 'b' and 3 more".
inline std::string name_some(const std::vector<std::string>& paths) {
  std::string text;
  for (std::size_t at = 0; at < std::min(paths.size(), most_named_paths); ++at)
    text += (at == 0 ? "" : ", ") + in_quotes(paths[at]);
  if (paths.size() <= most_named_paths) return text;
  return text + " and " + std::to_string(paths.size() - most_named_paths) + " more";
}

/// The call that gets `paths` back from a revision. It is for those alone where they are few and
/// need no quoting.
inline std::string rewind_call(RevisionNumber number, const std::vector<std::string>& paths = {}) {
  const auto is_plain = [](const std::string& path) {
    return !path.starts_with('-') && std::ranges::all_of(path, [](char byte) {
      const char letter = static_cast<char>(byte | 0x20);
      return (letter >= 'a' && letter <= 'z') || (byte >= '-' && byte <= '9') || byte == '_';
    });
  };
  std::string only;
  if (paths.size() <= most_named_paths && std::ranges::all_of(paths, is_plain)) {
    for (const auto& path : paths) only += (only.empty() ? ", .only = {\"" : ", \"") + path + '"';
  }
  return "Workspace::rewind({.to = " + std::to_string(number) + only + (only.empty() ? "" : "}") +
         "})";
}

/// Whether a command displaces so much of a tree of `total` files that the user should hear of it.
inline bool is_most_of_tree(std::size_t overwritten, std::size_t deleted, std::size_t total) {
  constexpr std::size_t many = 10;
  const auto all = overwritten + deleted;
  return (all >= many && 2 * all > total) || (deleted > 1 && 2 * deleted > total);
}

}  // namespace sandsync::detail::workspace
