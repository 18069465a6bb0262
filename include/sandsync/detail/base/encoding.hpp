#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "sandsync/detail/base/text.hpp"

namespace sandsync::detail {

inline bool is_utf8(std::string_view text) {
  for (;;) {
    text = {std::ranges::find_if(text, [](char byte) { return (byte & 0x80) != 0; }), text.end()};
    const auto length = utf8_length(text);
    if (length == 0) return text.empty();
    text.remove_prefix(length);
  }
}

/// The value of one well-formed UTF-8 character.
inline char32_t code_point(std::string_view character) {
  char32_t code = static_cast<unsigned char>(character.front());
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char byte : character.substr(1)) {
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code;
}

inline void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  out += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  while (following-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3FU));
}

/// Half a character becomes U+FFFD.
inline std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0xFFFD;
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00U) == 0xD800 && (unit(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U | (unit(at) & 0x3FFU));
    } else if ((code & 0xF800U) == 0xD800) {
      code = 0xFFFD;
    }
    append_utf8(text, code);
  }
  return text;
}

/// How many bytes at the start need no escape. Blocks have no branch, so that the compiler can test
/// many bytes at once: a call may hold megabytes of base64.
inline std::size_t plain_json_length(std::string_view text) {
  const auto is_special = [](char byte) -> unsigned char {
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\' ? 1 : 0;
  };
  constexpr std::size_t block = 64;
  std::size_t plain = 0;
  for (; plain + block <= text.size(); plain += block) {
    unsigned char found = 0;
    for (std::size_t at = 0; at < block; ++at) found |= is_special(text[plain + at]);
    if (found != 0) break;
  }
  while (plain < text.size() && is_special(text[plain]) == 0) ++plain;
  return plain;
}

/// Appends a JSON string that is safe for a terminal. A byte that is not UTF-8 becomes U+FFFD.
inline void append_json_string(std::string& out, std::string_view text) {
  // Room for what follows too, or the next byte would have all of a long text copied again.
  if (text.size() > 4096) out.reserve(out.size() + text.size() + 4096);
  out += '"';
  while (!text.empty()) {
    const auto plain = plain_json_length(text);
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const auto character = text.substr(0, utf8_length(text));
    text.remove_prefix(character.empty() ? 1 : character.size());
    if (character.empty()) {
      append_utf8(out, 0xFFFD);
    } else if (const auto at = std::string_view("\"\\\n\r\t").find(character.front());
               at != std::string_view::npos) {
      out += {'\\', "\"\\nrt"[at]};
    } else if (is_control(character)) {
      const char32_t code = code_point(character);
      out += "\\u" + to_hex(std::string{static_cast<char>(code >> 8U), static_cast<char>(code)});
    } else {
      out += character;
    }
  }
  out += '"';
}

}  // namespace sandsync::detail
