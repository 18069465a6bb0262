#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace sandsync::cli {

/// A path or a name as a message shows it.
inline std::string in_quotes(std::string_view text) { return "'" + std::string(text) + "'"; }

/// Removes and returns what precedes the first `separator`; all of `text` when there is none.
inline std::string_view take_until(std::string_view& text, char separator) {
  const auto field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

inline std::string joined(const std::vector<std::string>& words, std::string_view between = " ") {
  std::string text;
  for (const auto& word : words) text.append(&word == words.data() ? "" : between).append(word);
  return text;
}

/// The letters, digits and underscores that start `text`.
inline std::string_view leading_identifier(std::string_view text) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  return text.substr(0, text.find_first_not_of(allowed));
}

}  // namespace sandsync::cli
