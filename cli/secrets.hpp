#pragma once

#include <zlib.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"
#include "text.hpp"

// Words of a prefix that must not be saved.
namespace sandsync::cli {

/// Such as API_KEY=x, but not StrictHostKeyChecking=no.
inline bool is_secret_setting(std::string_view name, std::string_view value) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"token", "secret", "passw", "passphrase", "credential", "authorization"});
  // These count at the end of a word of the name, which spares KEYBOARD and AUTHOR.
  constexpr auto endings =
      std::to_array<std::string_view>({"key_", "keys_", "auth_", "pass_", "_pwd_", "_pat_"});
  constexpr auto harmless =
      std::to_array<std::string_view>({"", "yes", "no", "true", "false", "accept-new"});
  std::string lower = "_";
  for (const char byte : name) {
    const auto letter = static_cast<char>(byte | 0x20);
    lower += letter >= 'a' && letter <= 'z' ? letter : '_';
  }
  lower += '_';
  const auto has = [&](std::string_view sign) { return lower.find(sign) != std::string::npos; };
  return std::ranges::count(harmless, value) == 0 &&
         (std::ranges::any_of(signs, has) || std::ranges::any_of(endings, has));
}

inline bool is_secret_value(std::string_view value) {
  constexpr auto starts = std::to_array<std::string_view>({"sk-", "ghp_", "github_pat_", "AKIA"});
  if (std::ranges::any_of(starts, [&](auto start) { return value.starts_with(start); }))
    return true;
  const auto scheme = value.find("://");
  if (scheme == std::string_view::npos) return false;
  value.remove_prefix(scheme + 3);
  const auto authority = take_until(value, '/');
  const auto at = authority.rfind('@');
  return at != std::string_view::npos && authority.find(':') < at;
}

/// A word may be a script or a header, so each part of it is looked at.
inline bool holds_secret(std::string_view before, std::string_view word) {
  while (!word.empty()) {
    const auto part = take_until(word, ' ');
    const bool follows_name =
        (before.starts_with('-') && before.find('=') == std::string_view::npos) ||
        before.ends_with(':');
    if (follows_name && !part.starts_with('-') && is_secret_setting(before, part)) return true;
    if (is_secret_value(part)) return true;
    for (auto value = part; value.find('=') != std::string_view::npos;) {
      const auto name = take_until(value, '=');
      if (is_secret_setting(name, value) || is_secret_value(value)) return true;
    }
    before = part;
  }
  return false;
}

/// With a checksum for each secret, which still tells two sandboxes apart.
inline Words without_secrets(const Words& words) {
  auto masked = words;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto& word = words[at];
    if (!holds_secret(at == 0 ? std::string_view() : words[at - 1], word)) continue;
    const std::vector<Bytef> bytes(word.begin(), word.end());
    masked[at] =
        "secret-" + std::to_string(::crc32(0, bytes.data(), static_cast<uInt>(bytes.size())));
  }
  return masked;
}

}  // namespace sandsync::cli
