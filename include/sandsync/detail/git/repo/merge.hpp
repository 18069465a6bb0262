#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/git/repo/repository.hpp"

namespace sandsync::detail::git {

/// Larger files are never merged.
inline constexpr std::size_t largest_merged_text = std::size_t{8} << 20U;

/// Nor are those with more lines, since git needs some hundreds of bytes for each.
inline bool is_too_large_to_merge(std::string_view text) {
  constexpr std::ptrdiff_t most_lines = 100'000;
  return text.size() > largest_merged_text || std::ranges::count(text, '\n') > most_lines;
}

inline bool is_mergeable(std::string_view text) {
  return text.find('\0') == std::string_view::npos && !is_too_large_to_merge(text);
}

struct MergedText {
  std::string text{};
  bool is_clean = false;  ///< Otherwise markers named "host" and "sandbox" enclose what overlaps.
};

/// Both sides' edits to `base`; nothing when one of the three cannot be merged.
inline std::optional<MergedText> merge_with_markers(std::string_view base, std::string_view ours,
                                                    std::string_view theirs,
                                                    std::stop_token stop = {}) {
  if (!is_mergeable(base) || !is_mergeable(ours) || !is_mergeable(theirs)) return std::nullopt;
  const TempDir temp;
  const auto dir = Dir::open(temp.path());
  dir.write("base", base);
  dir.write("host", ours);
  dir.write("sandbox", theirs);
  const Git git{.cwd = temp.path(), .env = without_user_config(), .stop = std::move(stop)};
  constexpr int most_conflicts = 127;
  MergedText merged;
  merged.is_clean =
      git.with("GIT_DIR", temp / "none")
          .stream(
              {"merge-file", "-p", "-q", "host", "base", "sandbox"}, {},
              [&](std::string_view bytes) { merged.text += bytes; }, most_conflicts) == 0;
  return merged;
}

/// The same, and nothing when the edits overlap.
inline std::optional<std::string> merge_text(std::string_view base, std::string_view ours,
                                             std::string_view theirs, std::stop_token stop = {}) {
  auto merged = merge_with_markers(base, ours, theirs, std::move(stop));
  return merged && merged->is_clean ? std::optional(std::move(merged->text)) : std::nullopt;
}

/// Old names, and new ones.
using Renames = std::map<std::string, std::string>;

/// What one of git's diff commands takes for renames. None where it cannot read a file.
inline Renames read_renames(const Git& git, Args command, const std::string& from,
                            const std::string& to) {
  append(command, {"-z", "-M", "--name-status", "--diff-filter=R", from, to});
  std::string listing;
  git.stream(command, {}, [&](std::string_view bytes) { listing += bytes; }, 128);
  const auto fields = split(listing, '\0');
  Renames renames;
  for (std::size_t at = 0; at + 2 < fields.size(); at += 3)
    renames[fields[at + 1]] = fields[at + 2];
  return renames;
}

/// The blob that `name` stands for, if there is one and it is small enough to merge.
inline std::optional<std::string> small_blob(const Git& git, const std::string& name) {
  const auto size = git.attempt({"cat-file", "-s", name}, {}, 128);
  if (!size || parse_number<std::size_t>(chomp(*size)) > largest_merged_text) return std::nullopt;
  return git.attempt({"cat-file", "blob", name}, {}, 128);
}

inline std::string with_crlf(std::string_view text) {
  std::string converted;
  for (const char byte : text) {
    if (byte == '\n' && !converted.ends_with('\r')) converted += '\r';
    converted += byte;
  }
  return converted;
}

/// The bytes with this SHA-256 that the working file `path` once held. Looks in `commits`, the
/// index and the file's recent history, and allows for converted line endings.
inline std::optional<std::string> base_text(const Repository& repository, std::string_view path,
                                            const Digest& digest,
                                            std::vector<std::string> commits = {}) {
  const auto& git = repository.git();
  const auto full = join_path(repository.prefix(), path);
  const auto first_match = [&](const Args& places) -> std::optional<std::string> {
    for (const auto& place : places) {
      auto text = place.empty() ? std::nullopt : small_blob(git, place + ":" + full);
      if (text && sha256(*text) != digest) text = with_crlf(*text);
      if (text && sha256(*text) == digest) return text;
    }
    return std::nullopt;
  };
  commits.emplace_back(":0");
  if (auto text = first_match(commits)) return text;
  const auto history = git.attempt({"rev-list", "-n", "16", "HEAD", "--", full}, {}, 128);
  return first_match(split(history.value_or(""), '\n'));
}

/// The working files that are as HEAD has them, relative to the directory. `base_text` finds
/// these later; any other file needs a copy kept.
inline PathSet held_files(const Repository& repository) {
  const auto commit = repository.head().commit;
  if (commit.empty()) return {};
  Git git = repository.git();
  git.cwd = join_path(repository.top(), repository.prefix());
  const PathSet changed(split(
      git({"diff-index", "-z", "--name-only", "--relative", "--ignore-submodules", commit, "--"}),
      '\0'));
  auto paths = split(git({"ls-files", "-z"}), '\0');
  std::erase_if(paths, [&](const std::string& path) { return changed.contains(path); });
  return PathSet(std::move(paths));
}

}  // namespace sandsync::detail::git
