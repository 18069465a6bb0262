#pragma once

#include <string>
#include <string_view>

#include "sandsync/protocol/error.hpp"

namespace sandsync {

/// `text` as one word of a POSIX shell, whatever bytes it holds. Throws on NUL, which no word can.
inline std::string shell_quote(std::string_view text) {
  std::string word = "'";
  for (const char byte : text) {
    if (byte == '\0') detail::fail(Errc::invalid_argument, text, "contains a NUL byte");
    if (byte == '\'') {
      word += "'\\''";
    } else {
      word += byte;
    }
  }
  return word + "'";
}

namespace detail {

/// A line that sets a shell variable: how scripts take their data.
inline std::string assign(std::string_view name, std::string_view value) {
  return std::string(name) + "=" + shell_quote(value) + "\n";
}

}  // namespace detail
}  // namespace sandsync
