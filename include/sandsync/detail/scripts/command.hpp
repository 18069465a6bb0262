#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

inline bool is_variable_name(std::string_view name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9') && is_alphanumeric(name, "_");
}

/// Lines that enter a directory, or exit with 126, and then export variables.
inline std::string enter(const std::optional<std::string>& cwd, const Environment& env) {
  std::string lines;
  if (cwd) {
    lines = "cd " + shell_quote(cwd->starts_with('/') ? *cwd : "./" + *cwd) + " || exit 126\n";
  }
  for (const auto& [name, value] : env) {
    if (!is_variable_name(name)) {
      fail(Errc::invalid_argument, name, "is not a valid name for an environment variable");
    }
    lines += "export " + assign(name, value);
  }
  return lines;
}

/// For `print_tagged`. The brackets keep it from matching the processes that search for it.
inline std::string tag_pattern(const std::string& tag) {
  return "[" + tag.substr(0, 1) + "]" + tag.substr(1);
}

/// `sh -c SCRIPT`. Linux caps one argument at 128 KiB, so a longer script goes as several, which
/// the shell joins again.
inline std::vector<std::string> sh_arguments(std::string script) {
  constexpr std::size_t longest = 128 * 1024 - 1;
  if (script.size() <= longest) return {"sh", "-c", std::move(script)};
  std::vector<std::string> words{"sh", "-c", "eval \"set --;", "sh"};
  for (std::size_t at = 0; at < script.size(); at += longest) {
    words.push_back(script.substr(at, longest));
    words[2] += "${" + std::to_string(words.size() - 4) + "}";
  }
  words[2] += '"';
  return words;
}

}  // namespace sandsync::detail
