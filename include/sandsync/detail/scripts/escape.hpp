#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "sandsync/protocol/error.hpp"

namespace sandsync::detail {

/// The last `count` octal digits of a number.
inline std::string to_octal(unsigned value, unsigned count = 3) {
  std::string digits;
  while (count-- > 0) digits += static_cast<char>('0' + (value >> 3 * count & 7U));
  return digits;
}

/// One line of printable ASCII that `printf %b` turns back into `script`. It has no single quote,
/// `!` or double backslash, so that tcsh and fish read it between single quotes as `sh` does.
inline std::string escape_script(std::string_view script) {
  std::string text;
  for (const char c : script) {
    if (c == '\0') throw Error(Errc::invalid_argument, "a command contains a NUL byte");
    if (c == '\n') {
      text += "\\n";
    } else if (c < ' ' || c > '~' || c == '\'' || c == '\\' || c == '!') {
      text += "\\0" + to_octal(static_cast<unsigned char>(c));
    } else {
      text += c;
    }
  }
  return text;
}

/// The same script in printable ASCII, which every provider carries unchanged.
inline std::string in_ascii(std::string_view script) {
  const auto plain = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  if (std::ranges::all_of(script, plain)) return std::string(script);
  return "eval \"$(printf %b '" + escape_script(script) + "')\"\n";
}

}  // namespace sandsync::detail
