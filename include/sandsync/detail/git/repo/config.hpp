#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/git/repo/command.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/temp.hpp"

namespace sandsync::detail::git {

struct Setting {
  std::string file{};  ///< Absolute; "" for one from the environment.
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
      const bool is_in_file = take_until(origin, ':') == "file";
      // What every call is given here is not the user's.
      if (!is_in_file && (key == "core.hookspath" || key == "core.fsmonitor")) continue;
      settings_.push_back({.file = is_in_file ? setting_path(origin, git.cwd) : "",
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

  [[nodiscard]] bool is_true(std::string_view key) const {
    const auto value = folded(get(key).value_or(""));
    return value == "true" || value == "yes" || value == "on" ||
           parse_number<int>(value).value_or(0) != 0;
  }

  /// The names in a section that has them, such as `lfs` in `filter`.
  [[nodiscard]] std::vector<std::string> names_in(const std::string& section) const {
    const auto start = section.size() + 1;
    std::vector<std::string> names;
    for (const auto& setting : settings_) {
      const auto end = setting.key.rfind('.');
      if (setting.key.starts_with(section + ".") && end > start)
        add_once(names, setting.key.substr(start, end - start));
    }
    return names;
  }

  /// The path of the user's file that `key` names: by default `git/NAME` in their configuration.
  [[nodiscard]] std::string user_file(std::string_view key, std::string_view name,
                                      std::string_view top) const {
    const auto home = environment("XDG_CONFIG_HOME");
    const auto usual = join_path(home.empty() ? "~/.config" : home, join_path("git", name));
    const auto value = get(key).value_or(usual);
    return value.empty() ? "/dev/null" : setting_path(value, top);
  }

 private:
  std::vector<Setting> settings_;
};

}  // namespace sandsync::detail::git
