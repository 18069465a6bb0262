#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace sandsync::cli {

/// Moves the inside of a quoted string from `rest` to `word`. False when the quote is not closed.
inline bool take_quoted(std::string_view& rest, char quote, std::string& word) {
  constexpr std::string_view escapable = "$`\"\\\n";
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (rest[0] == quote) {
      rest.remove_prefix(1);
      return true;
    }
    if (quote == '"' && rest.size() > 1 && rest[0] == '\\' &&
        escapable.find(rest[1]) != std::string_view::npos) {
      rest.remove_prefix(1);
      if (rest[0] == '\n') continue;
    }
    word += rest[0];
  }
  return false;
}

/// Splits a command line as a shell would, with quotes and backslashes, but expands nothing.
/// Operators such as `|` and `;` are refused unless quoted, since no shell will act on them.
inline std::vector<std::string> split_words(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    fail(Errc::invalid_argument, text, "contains a NUL byte");
  }
  std::vector<std::string> words;
  bool in_word = false;
  const auto word = [&]() -> std::string& {
    return std::exchange(in_word, true) ? words.back() : words.emplace_back();
  };
  for (auto rest = text; !rest.empty();) {
    const char byte = rest[0];
    rest.remove_prefix(1);
    if (byte == ' ' || byte == '\t' || byte == '\n') {
      in_word = false;
    } else if (byte == '\'' || byte == '"') {
      if (!take_quoted(rest, byte, word())) {
        fail(Errc::invalid_argument, text, "has a quote that is never closed");
      }
    } else if (byte == '\\') {
      if (rest.empty()) fail(Errc::invalid_argument, text, "ends with a backslash");
      if (rest[0] != '\n') word() += rest[0];
      rest.remove_prefix(1);
    } else if (std::string_view("|&;<>()").find(byte) != std::string_view::npos) {
      fail(Errc::invalid_argument, text,
           std::string("has the shell operator ") + byte + "; quote it, or put it in a script");
    } else {
      word() += byte;
    }
  }
  return words;
}

}  // namespace sandsync::cli
