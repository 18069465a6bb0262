#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/stage/notices.hpp"

// An ignore file may be missing for a moment, or on another branch. A watch must not send secrets
// then.
namespace sandsync::detail::workspace {

/// `now`, unless that could release something; then `known` with the patterns that are new.
inline std::vector<std::string> tightened(std::vector<std::string> known,
                                          const std::vector<std::string>& now) {
  if (!releases_excluded(known, now)) return now;
  for (const auto& line : now) {
    if (!line.starts_with('!') && std::ranges::count(known, line) == 0) known.push_back(line);
  }
  return known;
}

/// The exclude file's patterns for a round after the first.
inline std::vector<std::string> watched_excludes(const Dir& host, const State& state,
                                                 Report& report) {
  const auto now = read_exclude_file(host);
  auto patterns = tightened(state.file_patterns(), now);
  if (patterns != now) {
    report.warnings.emplace_back(
        "what .sandsyncignore no longer excludes stays home until you stage, or watch again");
  }
  return patterns;
}

/// Takes out of a snapshot the new paths that were ignored earlier in the watch, and editors'
/// copies of files that stay home.
inline void keep_home(Session& session, const State& state, HeldRules& earlier,
                      HostSnapshot& snapshot, Report& report) {
  auto& entries = snapshot.found.entries;
  if (state.rules != snapshot.scope.rules && !state.rules.outer.empty()) earlier.hold(state.rules);
  auto spec = host_filter(session, state, snapshot.scope.selection);
  spec.rules = snapshot.scope.rules;
  append(spec.held_rules, earlier.rules);
  const PathFilter filter(std::move(spec));
  const auto is_copy_of_private = [&](const std::string& path) {
    const auto original = edited_path(path);
    // Vim adds no dot to a name that has one already.
    const auto hidden = join_path(parent_path(path), "." + std::string(base_name(original)));
    return original != path &&
           (!filter.check(original, false).travels() ||
            (base_name(path).starts_with('.') && !filter.check(hidden, false).travels()));
  };
  std::vector<std::string> released;
  std::vector<std::string> copies;
  merge_manifests(entries, state.baseline, [&](const Entry* entry, const Entry* known) {
    if (entry == nullptr || known != nullptr) return;
    if (!filter.check(entry->path, entry->content.is_directory()).travels()) {
      add_topmost(released, entry->path);
    } else if (entry->content.is_file() && is_copy_of_private(entry->path)) {
      copies.push_back(entry->path);
    }
  });
  if (!released.empty()) {
    report.warnings.push_back(
        "what git no longer ignores stays home until you stage, or watch again: " +
        name_some(released));
  }
  append(released, copies);
  if (released.empty()) return;
  const PathSet kept(std::move(released));
  std::erase_if(entries, [&](const Entry& entry) { return kept.covers(entry.path); });
  for (const auto& path : kept.paths())
    snapshot.found.skipped.push_back(make_skip(path, SkipCode::excluded, "a watch keeps it home"));
}

}  // namespace sandsync::detail::workspace
