#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/ignore/rules.hpp"
#include "sandsync/detail/os/dir.hpp"

// A workspace's own list of what never travels.
namespace sandsync::detail {

inline constexpr std::string_view exclude_file_name = ".sandsyncignore";

/// A larger ignore file from a sandbox is not read, and so may not land.
inline constexpr std::uint64_t largest_ignore_file = std::uint64_t{1} << 20U;

/// Nothing for bytes that are no text.
inline std::optional<std::vector<std::string>> parse_exclude_file(std::string_view bytes) {
  auto text = decode_text_file(bytes);
  if (text.find('\0') != std::string::npos) return std::nullopt;
  std::ranges::replace(text, '\r', '\n');
  return pattern_lines(text);
}

/// A link is refused, since a sandbox could change the file that it leads to unchecked.
inline std::vector<std::string> read_exclude_file(const Dir& directory) {
  const auto bytes = directory.read(exclude_file_name);
  const auto path = directory.path(exclude_file_name);
  if (!bytes && directory.has(exclude_file_name))
    fail(Errc::invalid_argument, path, "must be a file, and not a link or a directory");
  auto patterns = parse_exclude_file(bytes.value_or(""));
  if (!patterns) fail(Errc::invalid_argument, path, "holds NUL bytes; save it as UTF-8 text");
  return std::move(*patterns);
}

/// False only if all that `before` excludes certainly stays excluded under `after`.
inline bool releases_excluded(const std::vector<std::string>& before,
                              const std::vector<std::string>& after) {
  std::string text;
  for (const auto& line : after) text += line + '\n';
  const IgnoreRules rules{.inner = {{"", Patterns(before)}}, .outer = {{"", Patterns()}}};
  return rules.would_release("", text);
}

}  // namespace sandsync::detail
