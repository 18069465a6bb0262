#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/ignore/glob.hpp"
#include "sandsync/detail/tree/journal.hpp"
#include "sandsync/toolkit/event_log.hpp"
#include "sandsync/toolkit/sandbox.hpp"

namespace sandsync {
namespace detail {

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

inline std::string git_script(std::string_view script) {
  return std::string(toolkit_git_prelude).append(script);
}

}  // namespace detail

inline std::string Sandbox<>::resolve(std::string_view path) const {
  return detail::join_path(options().root, site_.relative(path));
}

inline CommandResult Sandbox<>::run(const std::string& command, RunOptions options) const {
  options.cwd = resolve(options.cwd.value_or(""));
  if (!options.timeout) options.timeout = site_.options().command_timeout;
  if (!options.stop.stop_possible()) options.stop = site_.options().stop;
  return detail::classify(transport().run(command, options));
}

inline std::string Sandbox<>::read(const std::string& path) const { return site_.read(path).first; }

inline void Sandbox<>::write(const std::string& path, std::string_view content,
                             const WriteOptions& options) const {
  site_.write(path, content, options.mode, "");
}

inline std::size_t Sandbox<>::edit(const std::string& path, std::string_view old_text,
                                   std::string_view new_text, const EditOptions& options) const {
  if (old_text.empty()) {
    detail::fail(Errc::invalid_argument, path, "cannot be edited: the text to replace is empty");
  }
  auto [content, stamp] = site_.read(path);
  const auto first = content.find(old_text);
  if (first == std::string::npos) {
    detail::fail(Errc::not_found, path, "does not hold the text to replace");
  }
  if (!options.all && content.find(old_text, first + 1) != std::string::npos) {
    detail::fail(Errc::invalid_argument, path,
                 "holds the text to replace more than once; give more of its surroundings");
  }
  const auto count = detail::replace_all(content, old_text, new_text);
  site_.write(path, content, {}, stamp);
  return count;
}

inline bool Sandbox<>::exists(const std::string& path) const {
  return detail::if_found([&] { site_.ask(path, detail::toolkit_exists_script); });
}

inline void Sandbox<>::remove(const std::string& path, const RemoveOptions& options) const {
  const auto relative = site_.relative(path);
  if (relative.empty()) detail::fail(Errc::invalid_argument, path, "is the root, which must stay");
  site_.ask(std::string(detail::parent_path(relative)),
            (detail::assign("name", detail::base_name(relative)) +
             detail::assign("recursive", options.recursive ? "1" : ""))
                .append(detail::toolkit_remove_script));
}

inline std::vector<FileInfo> Sandbox<>::list(const std::string& path) const {
  return detail::prefixed(site_.tree(path, 1), site_.relative(path));
}

inline std::vector<FileInfo> Sandbox<>::glob(const std::string& pattern) const {
  const auto whole = site_.relative(pattern);
  const auto parsed = detail::Glob::parse(whole);
  if (!parsed || whole.empty()) detail::fail(Errc::invalid_argument, pattern, "is not a glob");
  const std::string start(detail::parent_path(whole.substr(0, whole.find_first_of("*?[\\"))));
  const auto rest = detail::relative_to(whole, start);
  const auto depth = rest.find("**") != std::string_view::npos
                         ? site_.any_depth()
                         : static_cast<std::size_t>(std::count(rest.begin(), rest.end(), '/')) + 1;
  std::vector<FileInfo> files;
  detail::if_found([&] { files = detail::prefixed(site_.tree(start, depth), start); });
  const bool directories = pattern.ends_with('/');
  std::erase_if(files, [&](const FileInfo& file) {
    return !parsed->matches(file.path) || (directories && file.kind != EntryKind::directory);
  });
  return files;
}

inline SearchResult Sandbox<>::search(const std::string& pattern,
                                      const SearchOptions& options) const {
  using detail::assign;
  if (pattern.empty() || pattern.find('\n') != std::string::npos) {
    detail::fail(Errc::invalid_argument, pattern, "cannot be searched for: give one line of text");
  }
  if (options.name.find('/') != std::string::npos) {
    detail::fail(Errc::invalid_argument, options.name, "has a slash, so no file's name matches it");
  }
  const auto flags = std::string(options.literal ? "-F" : "-E") + (options.ignore_case ? "i" : "");
  // At worst, each match comes with a line for its path.
  const auto lines = std::min<std::uint64_t>(2 * (options.max_matches + 1ULL), INT32_MAX);
  auto script = assign("pattern", pattern) + assign("flags", flags) + assign("name", options.name) +
                assign("runtime", detail::literal_glob(site_.options().runtime_dir)) +
                assign("lines", std::to_string(lines));
  return detail::parse_matches(
      site_.ask(options.path, script.append(detail::toolkit_search_script)), options.max_matches,
      site_.options().limits);
}

inline std::vector<GitStatusEntry> Sandbox<>::git_status() const {
  return detail::parse_git_status(
      site_.ask(options().root, detail::git_script(detail::toolkit_git_status_script)),
      options().limits);
}

inline std::string Sandbox<>::git_diff() const {
  return site_.ask(options().root, detail::git_script(detail::toolkit_git_diff_script));
}

inline std::optional<std::string> Sandbox<>::git_commit(const std::string& message) const {
  if (message.find_first_not_of(" \t\r\n") == std::string::npos) {
    throw Error(Errc::invalid_argument, "a commit's message is empty");
  }
  const auto result =
      run(site_.confined("", detail::assign("message", message) +
                                 detail::git_script(detail::toolkit_git_commit_script)));
  if (result.status != 0) {
    detail::fail_toolkit(result.status, result.err, options().root,
                         result.timed_out ? Errc::timed_out : Errc::git_failed);
  }
  auto commit = result.out.substr(0, result.out.find('\n'));
  if (commit.empty()) return std::nullopt;
  if (!detail::from_hex(commit)) detail::fail_reply("commit id");
  return commit;
}

}  // namespace sandsync
