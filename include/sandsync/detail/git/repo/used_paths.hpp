#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "sandsync/detail/git/repo/repository.hpp"

namespace sandsync::detail::git {

/// Whether git runs this setting's value as a command.
inline bool is_command(const Setting& setting) {
  if (setting.key.starts_with("alias.")) return setting.value.starts_with('!');
  const auto name = std::string_view(setting.key).substr(setting.key.rfind('.') + 1);
  constexpr std::array<std::string_view, 17> names{
      "clean",   "smudge",     "process",          "driver", "command",    "textconv", "external",
      "cmd",     "fsmonitor",  "editor",           "pager",  "sshcommand", "askpass",  "helper",
      "program", "difffilter", "defaultkeycommand"};
  return setting.key.starts_with("pager.") ||
         std::find(names.begin(), names.end(), name) != names.end();
}

/// The words of a shell command, read twice: as quoted, and split at every quote too, since a
/// quoted word may be a command itself.
inline std::vector<std::string> words_in(std::string_view command) {
  std::vector<std::string> words;
  for (const bool as_quoted : {true, false}) {
    char quote = 0;
    words.emplace_back();
    for (std::size_t at = 0; at < command.size(); ++at) {
      const char byte = command[at];
      if (as_quoted && byte == '\\' && quote != '\'' && at + 1 < command.size()) {
        words.back() += command[++at];
      } else if (as_quoted && (quote == 0 ? byte == '"' || byte == '\'' : byte == quote)) {
        quote = quote == 0 ? byte : '\0';
      } else if (quote == 0 &&
                 std::string_view(" \t\n\"'`;&|<>()!=").find(byte) != std::string_view::npos) {
        words.emplace_back();
      } else {
        words.back() += byte;
      }
    }
  }
  std::erase(words, "");
  return words;
}

/// The absolute paths of what git would run or include because of one setting.
inline std::vector<std::string> paths_used_by(const Setting& setting, const std::string& top) {
  const auto& key = setting.key;
  if (key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"))) {
    return {setting_path(setting.value, parent_path(setting.file))};
  }
  if (key == "init.templatedir" && !setting.value.empty())
    return {setting_path(setting.value, top)};
  std::vector<std::string> paths;
  if (!is_command(setting)) return paths;
  for (auto word : words_in(setting.value)) {
    for (const std::string_view home : {"$HOME/", "${HOME}/"}) {
      if (word.starts_with(home)) word.replace(0, home.size(), "~/");
    }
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

/// A directory of hooks, with the scripts that they may keep beside them. One that holds the
/// whole repository stands for the hooks alone.
inline void add_hook_paths(std::vector<std::string>& paths, const std::string& hooks,
                           const std::string& top) {
  constexpr std::string_view names =
      "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit "
      "prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push "
      "pre-receive update proc-receive post-receive post-update reference-transaction "
      "push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change";
  std::error_code ignored;
  const auto real = std::filesystem::canonical(hooks, ignored).string();
  if (!real.empty() && is_within(top, real)) {
    for (const auto& name : split(names, ' ')) paths.push_back(join_path(hooks, name));
    return;
  }
  paths.push_back(hooks);
  for (const auto& hook : std::filesystem::directory_iterator(hooks, ignored)) {
    if (hook.is_symlink(ignored)) paths.push_back(hook.path());
  }
  // Husky's hooks in `.husky/_` run the scripts beside that directory.
  const auto trimmed = std::string_view(hooks).substr(0, hooks.find_last_not_of('/') + 1);
  if (base_name(trimmed) == "_") add_hook_paths(paths, std::string(parent_path(trimmed)), top);
}

/// What git would run or obey for a repository: its own data, hooks, configuration, and the files
/// that settings name. The paths are absolute, as written, and need not exist. A directory stands
/// for all that is under it.
inline std::vector<std::string> used_paths(const Repository& repository) {
  constexpr std::string_view data =
      "HEAD branches commondir config config.worktree gitdir index info logs modules objects "
      "packed-refs rebase-apply rebase-merge refs reftable remotes sequencer shallow worktrees";
  const auto& top = repository.top();
  const auto& config = repository.config();
  std::vector<std::string> paths{config.user_file("core.excludesfile", "ignore", top),
                                 config.user_file("core.attributesfile", "attributes", top),
                                 repository.common_dir() + "/info/exclude"};
  for (const auto& name : split(data, ' ')) {
    append(paths,
           {join_path(repository.git_dir(), name), join_path(repository.common_dir(), name)});
  }
  // It says which server gets the files.
  if (holds(config.names_in("filter"), "lfs")) paths.push_back(join_path(top, ".lfsconfig"));
  add_hook_paths(paths, repository.common_dir() + "/hooks", top);
  for (const auto& setting : config.settings()) {
    if (!setting.file.empty() && paths.back() != setting.file) paths.push_back(setting.file);
    if (setting.key == "core.hookspath")
      add_hook_paths(paths, setting_path(setting.value, top), top);
    append(paths, paths_used_by(setting, top));
  }
  return paths;
}

}  // namespace sandsync::detail::git
