#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "sandsync/detail/workspace/change_tracker.hpp"
#include "sandsync/detail/workspace/host_scan.hpp"

namespace sandsync::detail::workspace {

/// What a stage into a directory that holds files makes of those that differ from the host's.
enum class Claim : std::uint8_t {
  keep,     ///< They are the sandbox's work.
  overlay,  ///< The host's files go over them, and the others stay as the image's own.
  replace,
};

struct UpdateOptions {
  Claim claim = Claim::keep;
  bool take_over = false;
  bool is_first = false;  ///< Nothing there was staged from this host directory.
  bool rescue = false;    ///< Saves whatever of the sandbox's is overwritten or deleted.
  OnConflict on_conflict = OnConflict::keep_both;
  /// For an overlay, the image's own files where they are known; the other extra ones are work.
  std::optional<PathSet> foreign{};
  PathSet obsolete{};           ///< Files of an image that an overlay removes after all.
  bool spares_image = false;    ///< A replacement leaves the image's own files.
  bool has_only_files = false;  ///< No history goes along; with no file either, no call is made.
  State earlier{};  ///< The histories of the state that a forked sandbox no longer matches.
};

/// The directories of the sandbox that are linked worktrees, and no repositories on the host. They
/// are other tasks' workspaces.
inline PathSet other_worktrees(Session& session, State& state, const Scope& scope) {
  constexpr std::uint64_t most_bytes = 1 << 20;
  ContentQuery query{.limits = with_any_path({.max_bytes = most_bytes})};
  for (const auto& [path, content, mtime, stamp] : state.pending) {
    const auto top = parent_path(path);
    if (base_name(path) == ".git" && content.mark == Mark::pruned_file &&
        scope.rules.repository_of(top) != top)
      query.fetch.push_back({path, make_content(EntryKind::file)});
  }
  std::vector<std::string> tops;
  if (query.fetch.empty()) return {};
  for (const auto& file : session.sandbox->query(state.marker, query, session.spool()).files) {
    if (find_entry(query.fetch, file.path) != nullptr && file.content.is_file() &&
        base_name(parent_path(git::gitdir_in(session.spool().read(file.content)))) == "worktrees")
      tops.emplace_back(parent_path(file.path));
  }
  return PathSet(std::move(tops));
}

/// Makes the sandbox's differences the baseline, so that they count as the host's changes.
inline void claim_differences(SandboxChangeTracker& tracker, State& state,
                              const HostSnapshot& snapshot, const UpdateOptions& how,
                              const PathSet& worktrees) {
  const PathFilter filter(snapshot.scope.filter());
  const auto& host = snapshot.found.entries;
  tracker.identify([&](const Entry& entry) {
    const auto ours = content_at(host, entry.path);
    return entry.content.mark == Mark::doubtful ||
           (ours.kind == entry.content.kind && ours.size == entry.content.size);
  });
  Manifest claimed;
  for (auto& entry : state.pending) {
    if (entry.content.is_special()) continue;
    const bool ours = find_entry(host, entry.path) != nullptr;
    if (worktrees.covers(entry.path) || (!ours && worktrees.reaches_into(entry.path))) {
      if (!ours && how.is_first) entry.content.mark = Mark::foreign;
      continue;
    }
    if (!ours && how.spares_image && entry.content.mark == Mark::foreign) continue;
    if (ours || ((how.claim == Claim::replace || how.obsolete.contains(entry.path)) &&
                 filter.check(entry.path, entry.content.is_directory()).travels())) {
      claimed.push_back({.path = entry.path, .content = entry.content, .mtime = entry.mtime});
    } else if (how.claim == Claim::overlay && entry.content.exists() &&
               (!how.foreign || how.foreign->contains(entry.path))) {
      entry.content.mark = Mark::foreign;
    }
  }
  std::erase_if(state.pending,
                [&](const Entry& entry) { return find_entry(claimed, entry.path) != nullptr; });
  state.advance(std::move(claimed));
}

/// Finds the host's changes. With `survey`, it also brings what `state` believes of the sandbox up
/// to date, and reads there whatever could turn out to agree with the host.
inline HostEdits observe_for_stage(Session& session, SandboxChangeTracker& tracker, State& state,
                                   HostSnapshot& snapshot, const UpdateOptions& how,
                                   const std::optional<SandboxChangeTracker::Options>& survey) {
  if (survey) {
    tracker.survey(snapshot.scope, *survey);
    if (survey->take_over && !how.rescue) state.has_image_repository = tracker.has_repository;
    tracker.recover_upload();
    const auto worktrees =
        how.claim == Claim::replace ? other_worktrees(session, state, snapshot.scope) : PathSet();
    if (!worktrees.paths().empty())
      tracker.warn("other git worktrees in the sandbox were left alone: " +
                   name_some(worktrees.paths()));
    if (how.claim != Claim::keep) claim_differences(tracker, state, snapshot, how, worktrees);
  }
  auto changes = host_changes(snapshot, state.baseline, !session.sandbox->reads_are_cheap());
  for (const auto& change : changes.entries) {
    // The host's index may have stopped sparing an ignored file, which must still be seen there.
    if (!change.content.exists() && !snapshot.scope.rules.outer.empty())
      snapshot.scope.spared.push_back(change.path);
  }
  if (!survey) return changes;
  tracker.identify([&](const Entry& entry) {
    const Entry* change = find_entry(changes.entries, entry.path);
    if (change == nullptr) return false;
    const auto size = entry.content.size;
    const auto base = content_at(state.baseline, entry.path);
    // The host's change of mode alone combines with whatever bytes the sandbox has.
    return entry.content.mark == Mark::doubtful || size == change->content.size ||
           size == base.size || same_bytes(change->content, base);
  });
  return changes;
}

}  // namespace sandsync::detail::workspace
