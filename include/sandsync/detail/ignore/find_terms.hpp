#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/ignore/glob.hpp"

// Globs as tests for `find .`. Its wildcards differ from git's: those of `-path` cross slashes, and
// toybox's count characters, not bytes, whatever the locale. So each translation errs one way.
namespace sandsync::detail {

using FindWords = std::vector<std::string>;
using GlobParts = std::span<const NameGlob>;

/// `at_most` matches nothing that the glob does not; `at_least` matches everything that it does.
enum class Fit : std::uint8_t { at_most, at_least };

inline void append_words(FindWords& words, const FindWords& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// The bytes that mean the same in every `find`'s brackets, if the dash comes last.
inline constexpr std::string_view find_set_members =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+_~.-";

inline std::optional<std::string> find_set(ByteSet set, Fit fit) {
  std::string members;
  for (const char byte : find_set_members) {
    if (set[static_cast<unsigned char>(byte)]) members += byte;
  }
  if (fit == Fit::at_least && (members.empty() || members.size() != set.count())) return "*";
  if (members.empty()) return std::nullopt;
  return "[" + members + "]";
}

/// Nothing when no name is sure to match.
inline std::optional<std::string> find_pattern(const NameGlob& name, Fit fit) {
  std::string pattern;
  for (const auto token : name.tokens) {
    if (token == NameGlob::star ||
        (fit == Fit::at_least && token > 0x7F && token < NameGlob::any)) {
      pattern += '*';
    } else if (token < NameGlob::any) {
      const auto byte = static_cast<char>(token);
      // A word that starts like an operator confuses some finds.
      const std::string_view special = pattern.empty() ? "*?[\\-!()," : "*?[\\";
      if (special.find(byte) != std::string_view::npos) pattern += '\\';
      pattern += byte;
    } else {
      const auto set = find_set(
          token == NameGlob::any ? ~ByteSet() : name.sets[token - NameGlob::first_set], fit);
      if (!set) return std::nullopt;
      pattern += *set;
    }
  }
  return pattern;
}

/// A pattern for `-path`, in which `**` is a star that follows the previous component.
inline std::optional<std::string> find_path(GlobParts parts, Fit fit) {
  std::string path = ".";
  for (const auto& part : parts) {
    const auto name = find_pattern(part, fit);
    if (!name) return std::nullopt;
    path += part.recursive ? "*" : "/" + *name;
  }
  return path;
}

inline std::vector<NameGlob> literal_parts(std::string_view path) {
  std::vector<NameGlob> parts;
  while (!path.empty()) {
    auto& tokens = parts.emplace_back().tokens;
    for (const char byte : take_until(path, '/'))
      tokens.push_back(static_cast<unsigned char>(byte));
  }
  return parts;
}

inline bool has_star(GlobParts parts) {
  return std::ranges::any_of(parts, [](const NameGlob& part) {
    return part.recursive || std::count(part.tokens.begin(), part.tokens.end(), NameGlob::star) > 0;
  });
}

inline std::size_t first_recursive(GlobParts parts) {
  const auto recursive = [](const NameGlob& part) { return part.recursive; };
  return static_cast<std::size_t>(std::ranges::find_if(parts, recursive) - parts.begin());
}

/// For parts without `**`. In a path with no spare slash, no star can cross one.
inline std::optional<FindWords> find_at_depth(GlobParts parts, Fit fit) {
  const auto path = find_path(parts, fit);
  if (!path) return std::nullopt;
  if (!has_star(parts)) return FindWords{"-path", *path};
  std::string deeper = "./*";
  for (std::size_t count = 0; count < parts.size(); ++count) deeper += "/*";
  return FindWords{"-path", *path, "!", "-path", deeper};
}

/// For a name at any depth under `directory`.
inline std::optional<FindWords> find_named(GlobParts directory, const NameGlob& name, Fit fit) {
  const auto path = find_path(directory, fit);
  const auto pattern = find_pattern(name, fit);
  if (!path || !pattern) return std::nullopt;
  if (directory.empty()) return FindWords{"-name", *pattern};
  return FindWords{"-name", *pattern, "-path", *path + "/*"};
}

/// Tests that all hold for every path that the parts match.
inline FindWords find_at_least(GlobParts parts) {
  const auto at = first_recursive(parts);
  if (at == parts.size()) return *find_at_depth(parts, Fit::at_least);
  if (at + 2 == parts.size()) return *find_named(parts.first(at), parts.back(), Fit::at_least);
  return {"-path", *find_path(parts, Fit::at_least)};
}

/// Tests that all hold only for paths that the parts match.
inline std::optional<FindWords> find_at_most(GlobParts parts) {
  const auto at = first_recursive(parts);
  const bool fixed_start = at < parts.size() && !has_star(parts.first(at));
  if (fixed_start && at + 2 == parts.size()) {
    return find_named(parts.first(at), parts.back(), Fit::at_most);
  }
  if (fixed_start && at + 2 < parts.size() && !has_star(parts.subspan(at + 1))) {
    const auto start = find_path(parts.first(at), Fit::at_most);
    const auto end = find_path(parts.subspan(at + 1), Fit::at_most);
    if (!start || !end) return std::nullopt;
    const auto rest = end->substr(1);
    return FindWords{"(", "-path", *start + rest, "-o", "-path", *start + "/*" + rest, ")"};
  }
  // Settle for the paths in which each `**` stands for nothing.
  std::vector<NameGlob> shortest(parts.begin(), parts.end());
  std::erase_if(shortest, [](const NameGlob& part) { return part.recursive; });
  return find_at_depth(shortest, Fit::at_most);
}

}  // namespace sandsync::detail
