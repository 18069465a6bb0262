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

/// One line of printable ASCII that starts `sh` on the script, whichever shell a provider gives it
/// to. Linux caps one argument at 128 KiB, so a long script goes as several.
inline std::string for_any_shell(std::string_view script) {
  constexpr std::size_t longest_piece = 24 * 1024;  // A byte may become five.
  std::string line = R"sh(sh -c 'eval "set --; $(printf %b "$@")"' sh)sh";
  for (std::size_t at = 0; at < script.size(); at += longest_piece)
    line += " '" + escape_script(script.substr(at, longest_piece)) + "'";
  return line;
}

/// Under a lower limit on commands, our longest scripts have no room for `for_any_shell`.
inline constexpr std::size_t least_for_any_shell = 6144;

/// The script as a provider's command that may have `most` bytes.
inline std::string as_command(std::string_view script, std::size_t most) {
  return most < least_for_any_shell ? in_ascii(script) : for_any_shell(script);
}

}  // namespace sandsync::detail
