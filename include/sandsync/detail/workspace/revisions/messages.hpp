#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/revision.hpp"
#include "sandsync/protocol/text.hpp"

// Parts of the warnings about revisions. A call is written as it is in C++; the command knows this
// form, and shows its own line instead.
namespace sandsync::detail::workspace {

/// A C++ string that holds a glob for one path. It has no quote, brace or colon of its own, so it
/// cannot be taken for more advice, and a class stands for each byte that a terminal would not
/// show.
inline std::string glob_literal(const std::string& path) {
  const bool is_text = printable(path) == path;
  std::string literal = path.starts_with('-') ? "\"./" : "\"";
  for (const char byte : path) {
    const unsigned code = static_cast<unsigned char>(byte);
    if (std::string_view("*?[\\").find(byte) != std::string_view::npos) literal += "\\\\";
    if (code < ' ' || code == 0x7F || byte == '`' || (code > 0x7F && !is_text)) {
      literal += "[! -_a-~]";
    } else if (std::string_view("\"'\\{}:").find(byte) != std::string_view::npos) {
      literal += '\\';
      for (const unsigned shift : {6U, 3U, 0U})
        literal += static_cast<char>('0' + (code >> shift & 7U));
    } else {
      literal += byte;
    }
  }
  return literal + '"';
}

/// The call that gets `paths` back from a revision, or everything if there are none or too many.
inline std::string rewind_call(RevisionNumber number, const std::vector<std::string>& paths = {}) {
  constexpr std::size_t most_paths = 64;
  const auto call = "Workspace::rewind({.to = " + std::to_string(number);
  if (paths.empty()) return call + "})";
  if (paths.size() > most_paths) return call + "}), which takes the whole directory back";
  std::string only;
  for (const auto& path : paths) only += (only.empty() ? "" : ", ") + glob_literal(path);
  return call + ", .only = {" + only + "}})";
}

/// Whether a command displaces so much of a tree of `total` files that the user should hear of it.
inline bool is_most_of_tree(std::size_t overwritten, std::size_t deleted, std::size_t total) {
  constexpr std::size_t many = 10;
  const auto all = overwritten + deleted;
  return (all >= many && 2 * all > total) || (deleted > 1 && 2 * deleted > total);
}

}  // namespace sandsync::detail::workspace
