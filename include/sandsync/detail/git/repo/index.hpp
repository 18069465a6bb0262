#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/git/repo/repository.hpp"

// Reading and changing indexes and trees, entry by entry.
namespace sandsync::detail::git {

/// Path to "MODE OID". Where a change is meant, "" stands for no entry.
using Entries = std::map<std::string, std::string, std::less<>>;

inline std::string entry_at(const Entries& entries, std::string_view path) {
  const auto found = entries.find(path);
  return found != entries.end() ? found->second : "";
}

inline std::string_view mode_of(std::string_view entry) { return take_until(entry, ' '); }
inline std::string object_of(std::string_view entry) {
  return std::string(entry.substr(entry.find(' ') + 1));
}
inline bool is_regular(std::string_view entry) { return entry.starts_with("100"); }
inline bool is_submodule(std::string_view entry) { return mode_of(entry) == "160000"; }

/// The input of `update-index -z --index-info`. Removals come first, so that a file and a
/// directory can trade places.
inline std::string index_info(const Repository& repository, const Entries& changes) {
  const auto nothing = "0 " + std::string(repository.tree_of("").size(), '0');
  std::string removed;
  std::string added;
  for (const auto& [path, entry] : changes) {
    (entry.empty() ? removed : added).append(entry.empty() ? nothing : entry).append("\t" + path) +=
        '\0';
  }
  return removed + added;
}

struct EntryChange {
  std::string before{};
  std::string after{};
};
using Changes = std::map<std::string, EntryChange, std::less<>>;

/// Runs a command that prints `--raw -z` records, and lists the files. Directories that `-t` shows
/// count towards the limit.
inline Changes read_changes(const Git& git, const Args& args, std::string_view input,
                            const Limits& limits) {
  std::string raw;
  std::uint64_t fields = 0;
  git.stream(args, input.empty() ? Source{} : source_of(input), [&](std::string_view bytes) {
    fields += static_cast<std::uint64_t>(std::count(bytes.begin(), bytes.end(), '\0'));
    check_file_count(fields / 2, limits);
    check_path_bytes(raw.size() / 2, limits);
    raw += bytes;
  });
  const auto entry = [](const std::string& mode, const std::string& object) {
    return mode == "000000" || mode == "040000" ? "" : mode + " " + object;
  };
  Changes changes;
  for (std::string_view rest = raw; !rest.empty();) {
    // A record has one colon and one column for each parent.
    auto record = take_until(rest, '\0');
    const auto parents = record.find_first_not_of(':');
    const auto words = split(record.substr(parents), ' ');
    const auto before = entry(words.at(0), words.at(parents + 1));
    const auto after = entry(words.at(parents), words.at(2 * parents + 1));
    const std::string path(take_until(rest, '\0'));
    if (!before.empty()) changes[path].before = before;
    if (!after.empty()) changes[path].after = after;
  }
  return changes;
}

inline constexpr Limits no_limits{.max_files = UINT64_MAX};

/// What differs between two commits or trees; at `paths` alone, if there are any.
inline Changes diff_trees(const Git& git, const std::string& from, const std::string& to,
                          const Limits& limits = no_limits, const Args& paths = {}) {
  if (from == to) return {};
  Args command{"diff-tree", "-r", "-t", "-z", "--raw", "--ignore-submodules=none", from, to, "--"};
  append(command, paths);
  return read_changes(git, command, {}, limits);
}

struct Index {
  Entries entries{};                ///< An unmerged path has our side.
  std::set<std::string> skipped{};  ///< Left out by a sparse checkout.
  std::set<std::string> assumed{};  ///< Taken to be unchanged.

  static Index read(const Git& git) {
    Index index;
    const auto listing = git({"ls-files", "-z", "--stage", "-v"});
    for (std::string_view rest = listing; !rest.empty();) {
      auto path = take_until(rest, '\0');
      auto entry = take_until(path, '\t');
      const char tag = entry.front();
      if (entry.back() != '0' && entry.back() != '2') continue;
      index.entries.emplace_hint(index.entries.end(), path, entry.substr(2, entry.size() - 4));
      if (tag == 'S' || tag == 's') index.skipped.emplace(path);
      if (tag >= 'a') index.assumed.emplace(path);
    }
    return index;
  }
};

/// Those of `paths` that one of the host's filters is in charge of, each with that filter's name. A
/// sandbox's attributes take no file out from under one.
inline std::map<std::string, std::string> filters_of(const Repository& repository,
                                                     const std::vector<std::string>& paths) {
  const auto filters = repository.config().names_in("filter");
  std::map<std::string, std::string> found;
  if (filters.empty() || paths.empty()) return found;
  const auto ask = [&](const Git& git) {
    const auto answers =
        split(git({"check-attr", "-z", "--stdin", "filter"}, joined(paths, '\0')), '\0');
    for (std::size_t at = 0; at + 2 < answers.size(); at += 3) {
      if (holds(filters, answers[at + 2])) found[answers[at]] = answers[at + 2];
    }
  };
  ask(repository.git());
  if (repository.held_attributes.empty()) return found;
  // Git takes the other attributes files from the index.
  const TempDir tree;
  for (const auto& [path, text] : repository.held_attributes)
    Dir::open(tree.path()).make(parent_path(path)).write(base_name(path), text);
  auto git = repository.git().with("GIT_WORK_TREE", tree.path());
  git.cwd = tree.path();
  ask(git);
  return found;
}

/// How an index entry differs from a plain one of HEAD's.
struct IndexMark {
  bool staged = false;
  std::string entry{};  ///< Set only when staged.
  bool skipped = false;
  bool assumed = false;

  bool operator==(const IndexMark&) const = default;
};
using IndexMarks = std::map<std::string, IndexMark, std::less<>>;

}  // namespace sandsync::detail::git
