#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/git/repo/command.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/temp.hpp"

namespace sandsync::detail::git {

struct Setting {
  std::string file{};  ///< Absolute.
  std::string key{};   ///< Its section and name are in lower case.
  std::string value{};
};

/// A path as git reads it from a setting: `~/` is the home, and a relative one starts at `base`.
inline std::string setting_path(std::string_view value, std::string_view base) {
  if (value.starts_with("~/")) return join_path(environment("HOME"), value.substr(2));
  return value.starts_with('/') ? std::string(value) : join_path(base, value);
}

/// One of the user's own files, through any links; "" when there is none.
inline std::string read_own_file(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) return {};
  const auto real = resolve_path(path);
  return Dir::open(std::string(parent_path(real))).read(base_name(real)).value_or("");
}

/// What the configuration files of a repository and its user say.
class Config {
 public:
  Config() = default;
  explicit Config(const Git& git) {
    const auto listing = git({"config", "--list", "--show-origin", "-z"});
    for (std::string_view rest = listing; !rest.empty();) {
      auto origin = take_until(rest, '\0');
      auto value = take_until(rest, '\0');
      const bool bare_key = value.find('\n') == std::string_view::npos;
      const auto key = take_until(value, '\n');
      if (take_until(origin, ':') != "file") continue;
      settings_.push_back({.file = setting_path(origin, git.cwd),
                           .key = std::string(key),
                           .value = std::string(bare_key ? "true" : value)});
    }
  }

  [[nodiscard]] const std::vector<Setting>& settings() const { return settings_; }

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const {
    const auto last = std::find_if(settings_.rbegin(), settings_.rend(),
                                   [&](const Setting& setting) { return setting.key == key; });
    return last != settings_.rend() ? std::optional(last->value) : std::nullopt;
  }

  /// The names of the content filters, such as `lfs`.
  [[nodiscard]] std::vector<std::string> filters() const {
    constexpr std::string_view section = "filter.";
    std::vector<std::string> names;
    for (const auto& setting : settings_) {
      const auto end = setting.key.rfind('.');
      if (!setting.key.starts_with(section) || end <= section.size()) continue;
      auto name = setting.key.substr(section.size(), end - section.size());
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
    return names;
  }

  /// The user's file that `key` names, which is `git/NAME` in their configuration by default.
  [[nodiscard]] std::string user_file(std::string_view key, std::string_view name,
                                      std::string_view top) const {
    const auto home = environment("XDG_CONFIG_HOME");
    const auto usual = join_path(home.empty() ? "~/.config" : home, join_path("git", name));
    return read_own_file(setting_path(get(key).value_or(usual), top));
  }

 private:
  std::vector<Setting> settings_;
};

/// Whether git runs this setting's value as a command.
inline bool is_command(const Setting& setting) {
  if (setting.key.starts_with("alias.")) return setting.value.starts_with('!');
  const auto name = std::string_view(setting.key).substr(setting.key.rfind('.') + 1);
  constexpr std::array<std::string_view, 16> names{
      "clean",    "smudge", "process",   "driver",    "command", "textconv",
      "external", "cmd",    "fsmonitor", "editor",    "pager",   "sshcommand",
      "askpass",  "helper", "program",   "difffilter"};
  return setting.key.starts_with("pager.") ||
         std::find(names.begin(), names.end(), name) != names.end();
}

/// The absolute paths of what git would run or include because of one setting.
inline std::vector<std::string> paths_used_by(const Setting& setting, const std::string& top) {
  const auto& key = setting.key;
  if (key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"))) {
    return {setting_path(setting.value, parent_path(setting.file))};
  }
  std::vector<std::string> paths;
  if (!is_command(setting)) return paths;
  auto command = setting.value;
  const auto separates = [](char byte) {
    return std::string_view("\t\n\"'`;&|<>()!=").find(byte) != std::string_view::npos;
  };
  std::replace_if(command.begin(), command.end(), separates, ' ');
  for (auto word : split(command, ' ')) {
    // As in "$(git rev-parse --show-toplevel)/tool" and "$PWD/tool".
    const bool computed = word.starts_with('$') || (word.starts_with('/') && !is_within(word, top));
    if (computed) word.erase(0, std::min(word.find('/'), word.size() - 1) + 1);
    const auto path = setting_path(word, top);
    struct stat found{};
    const bool exists = ::stat(path.c_str(), &found) == 0;
    const bool looks_like_path = !computed && word.find('/') != std::string::npos;
    if (exists ? S_ISREG(found.st_mode) : looks_like_path) paths.push_back(path);
  }
  return paths;
}

}  // namespace sandsync::detail::git
