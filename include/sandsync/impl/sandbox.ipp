#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/toolkit/path_script.hpp"
#include "sandsync/detail/toolkit/replies.hpp"
#include "sandsync/toolkit/sandbox.hpp"

namespace sandsync::detail {

/// Runs `action`; false if it throws `not_found`.
template <class Action>
bool if_found(Action action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.errc() != Errc::not_found) throw;
    return false;
  }
}

inline std::vector<FileInfo> prefixed(std::vector<FileInfo> files, const std::string& directory) {
  for (auto& file : files) file.path = join_path(directory, file.path);
  return files;
}

/// Counts the occurrences that do not overlap.
inline std::size_t replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t count = 0;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done), ++count) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  text = result.append(text, done);
  return count;
}

/// NAME in the last "sh: 1: NAME: not found" or "bash: NAME: command not found".
inline std::string missing_command_in(std::string_view errors) {
  std::string_view name;
  while (!errors.empty()) {
    auto line = take_until(errors, '\n');
    if (!line.ends_with(": not found") && !line.ends_with(": command not found")) continue;
    line = line.substr(0, line.rfind(':'));
    const auto start = line.rfind(": ");
    name = line.substr(start == std::string_view::npos ? 0 : start + 2);
  }
  return std::string(name);
}

inline CommandResult classify(RunResult run) {
  CommandResult result{std::move(run)};
  if (result.timed_out) {
    result.outcome = CommandOutcome::timeout;
  } else if (result.status == 127) {
    result.outcome = CommandOutcome::command_not_found;
    result.missing_command = missing_command_in(result.err);
  } else if (result.status != 0) {
    result.outcome =
        result.status == 126 ? CommandOutcome::permission_denied : CommandOutcome::failure;
  }
  return result;
}

/// A file's content, and a stamp that changes when the file does.
inline std::pair<std::string, std::string> read_stamped(const Sandbox<>& sandbox,
                                                        const std::string& path) {
  const auto limit = std::min<std::uint64_t>(sandbox.options().max_reply_bytes, INT64_MAX);
  auto content = run_on_path(sandbox.transport(), sandbox.options(), path, sh::toolkit::read_file,
                             {std::to_string(limit)});
  auto stamp = content.substr(0, content.find('\n'));
  content.erase(0, stamp.size() + 1);
  return {std::move(content), std::move(stamp)};
}

/// Replaces a file in one step; if `stamp` is not empty, only while the file has it.
inline void write_if_stamped(const Sandbox<>& sandbox, const std::string& path,
                             std::string_view content, std::optional<Mode> mode,
                             const std::string& stamp) {
  if (mode > 0777) fail(Errc::invalid_argument, path, "cannot have a mode above 0777");
  if (path.ends_with('/')) fail(Errc::invalid_argument, path, "names a directory");
  run_on_path(sandbox.transport(), sandbox.options(), path, sh::toolkit::write_file,
              {std::string(temporary_prefix) + random_id(), mode ? to_octal(*mode) : "", stamp},
              content);
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Sandbox<>::Sandbox(Transport transport, SandboxOptions options)
    : transport_(std::move(transport)), options_(std::move(options)) {
  for (auto* path : {&options_.root, &options_.alias}) {
    if (path == &options_.alias && path->empty()) continue;
    if (const auto fault = detail::absolute_path_fault(*path); !fault.empty()) {
      detail::fail(Errc::invalid_argument, *path,
                   std::string(fault) + ", so it cannot name a sandbox's root");
    }
    *path = *detail::normal_path(*path);
  }
  if (options_.command_timeout.count() <= 0) {
    throw Error(Errc::invalid_argument, "SandboxOptions::command_timeout must be positive");
  }
}

SANDSYNC_DECL std::string Sandbox<>::resolve(std::string_view path) const {
  return detail::join_path(options_.root, detail::relative_to_root(options_, path));
}

SANDSYNC_DECL CommandResult Sandbox<>::run(const std::string& command, RunOptions options) const {
  options.cwd = resolve(options.cwd.value_or(""));
  if (!options.timeout) options.timeout = options_.command_timeout;
  if (!options.stop.stop_possible()) options.stop = options_.stop;
  return detail::classify(transport().run(command, options));
}

SANDSYNC_DECL std::string Sandbox<>::read(const std::string& path) const {
  return detail::read_stamped(*this, path).first;
}

SANDSYNC_DECL void Sandbox<>::write(const std::string& path, std::string_view content,
                                    const WriteOptions& options) const {
  detail::write_if_stamped(*this, path, content, options.mode, "");
}

SANDSYNC_DECL std::size_t Sandbox<>::edit(const std::string& path, std::string_view old_text,
                                          std::string_view new_text,
                                          const EditOptions& options) const {
  if (old_text.empty()) {
    detail::fail(Errc::invalid_argument, path, "cannot be edited: the text to replace is empty");
  }
  auto [content, stamp] = detail::read_stamped(*this, path);
  const auto first = content.find(old_text);
  if (first == std::string::npos) {
    detail::fail(Errc::not_found, path, "does not hold the text to replace");
  }
  if (!options.all && content.find(old_text, first + 1) != std::string::npos) {
    detail::fail(Errc::invalid_argument, path,
                 "holds the text to replace more than once; give more of its surroundings");
  }
  const auto count = detail::replace_all(content, old_text, new_text);
  detail::write_if_stamped(*this, path, content, {}, stamp);
  return count;
}

SANDSYNC_DECL bool Sandbox<>::exists(const std::string& path) const {
  return detail::if_found(
      [&] { detail::run_on_path(transport_, options_, path, detail::sh::toolkit::require_path); });
}

SANDSYNC_DECL void Sandbox<>::remove(const std::string& path, const RemoveOptions& options) const {
  const auto relative = detail::relative_to_root(options_, path);
  if (relative.empty()) detail::fail(Errc::invalid_argument, path, "is the root, which must stay");
  detail::run_on_path(transport_, options_, std::string(detail::parent_path(relative)),
                      detail::sh::toolkit::remove_entry,
                      {std::string(detail::base_name(relative)), options.recursive ? "1" : ""});
}

SANDSYNC_DECL std::vector<FileInfo> Sandbox<>::list(const std::string& path) const {
  return detail::prefixed(detail::list_working_files(transport_, options_, path, 1),
                          detail::relative_to_root(options_, path));
}

SANDSYNC_DECL std::vector<FileInfo> Sandbox<>::glob(const std::string& pattern) const {
  const auto whole = detail::relative_to_root(options_, pattern);
  const auto parsed = detail::Glob::parse(whole);
  if (!parsed || whole.empty()) detail::fail(Errc::invalid_argument, pattern, "is not a glob");
  const std::string start(detail::parent_path(whole.substr(0, whole.find_first_of("*?[\\"))));
  const auto rest = detail::relative_to(whole, start);
  const auto depth = rest.find("**") != std::string_view::npos
                         ? 0
                         : static_cast<std::size_t>(std::count(rest.begin(), rest.end(), '/')) + 1;
  std::vector<FileInfo> files;
  detail::if_found([&] {
    files = detail::prefixed(detail::list_working_files(transport_, options_, start, depth), start);
  });
  const bool directories = pattern.ends_with('/');
  std::erase_if(files, [&](const FileInfo& file) {
    return !parsed->matches(file.path) || (directories && file.kind != EntryKind::directory);
  });
  return files;
}

SANDSYNC_DECL SearchResult Sandbox<>::search(const std::string& pattern,
                                             const SearchOptions& options) const {
  if (pattern.empty() || pattern.find('\n') != std::string::npos) {
    detail::fail(Errc::invalid_argument, pattern, "cannot be searched for: give one line of text");
  }
  if (options.name.find('/') != std::string::npos) {
    detail::fail(Errc::invalid_argument, options.name, "has a slash, so no file's name matches it");
  }
  const auto flags = std::string(options.literal ? "-F" : "-E") + (options.ignore_case ? "i" : "");
  // At worst, each match comes with a line for its path.
  const auto lines = std::min<std::uint64_t>(2 * (options.max_matches + 1ULL), INT32_MAX);
  const auto reply =
      detail::run_on_path(transport_, options_, options.path, detail::sh::toolkit::search_files,
                          {detail::relative_to_root(options_, options.path), options.name,
                           detail::literal_glob(detail::runtime_name(options_.runtime_dir)),
                           pattern, flags, std::to_string(lines)});
  return detail::parse_matches(reply, options.max_matches, options_.limits);
}

SANDSYNC_DECL std::vector<GitStatusEntry> Sandbox<>::git_status() const {
  return detail::parse_git_status(
      detail::run_on_path(transport_, options_, options_.root, detail::sh::toolkit::git_status),
      options_.limits);
}

SANDSYNC_DECL std::string Sandbox<>::git_diff() const {
  return detail::run_on_path(transport_, options_, options_.root, detail::sh::toolkit::git_diff);
}

SANDSYNC_DECL std::optional<std::string> Sandbox<>::git_commit(const std::string& message) const {
  if (message.find_first_not_of(" \t\r\n") == std::string::npos) {
    throw Error(Errc::invalid_argument, "a commit's message is empty");
  }
  const auto result =
      run(detail::path_script(options_, "", detail::sh::toolkit::git_commit, {message}));
  if (result.status != 0) {
    detail::fail_path_script(result.status, result.err, options_.root,
                             result.timed_out ? Errc::timed_out : Errc::git_failed);
  }
  auto commit = result.out.substr(0, result.out.find('\n'));
  if (commit.empty()) return std::nullopt;
  if (!detail::from_hex(commit)) detail::fail_reply("commit id");
  return commit;
}

}  // namespace SANDSYNC_NAMESPACE
