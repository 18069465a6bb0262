#pragma once

#include <string>
#include <vector>

#include "sandsync/detail/tree/unified_diff.hpp"
#include "sandsync/detail/workspace/restore/transaction.hpp"
#include "sandsync/detail/workspace/workspace_git.hpp"

namespace sandsync::detail::workspace {

/// What a restore does to the host's files, as the host is now.
class RestorePlan {
 public:
  RestorePlan(Session& session, const WorkspaceGit& git, const Manifest& changes,
              const Shelter& shelter, OnConflict policy)
      : session_(&session),
        changes_(&changes),
        versions_(compare_with_host(changes, session.state.baseline, session.host, shelter)) {
    git.merge(versions_);
    const auto outcome =
        reconcile(versions_, policy == OnConflict::sandbox ? Winner::sender : Winner::receiver);
    Walker walker(session.host);
    for (const auto& [index, content] : outcome.writes) {
      const auto& v = versions_[index];
      const auto mtime = same_bytes(v.to, content) ? walker.status(v.path).mtime : 0;
      add({v.path, v.to, mtime, v.stamp}, {v.path, content, mtime_of(v.path)}, walker);
    }
    for (const auto& clash : outcome.clashes) settle(clash, policy, walker);
    sort_actions(journal.actions);
  }

  Journal journal;
  std::vector<Conflict> conflicts;
  Manifest discarded;          ///< The sandbox's versions that go to the state directory.
  bool replaces_work = false;  ///< Whether some of the host's work loses.

  /// The changes that apply cleanly, for `git apply`.
  [[nodiscard]] std::string patch() const {
    constexpr std::uint64_t largest = 16 << 20;
    constexpr std::size_t longest = 256 << 20;
    std::string text;
    Walker walker(session_->host);
    for (const auto& [path, before, after, offset, mtime, stamp] : journal.actions) {
      if (path.find(conflict_marker) != std::string::npos) continue;
      if (before.size > largest || after.size > largest || text.size() > longest) {
        session_->report.warnings.push_back(in_quotes(path) + " is too large for the patch");
        continue;
      }
      PatchSide ours{.kind = before.kind, .mode = before.mode};
      PatchSide theirs{.kind = after.kind, .mode = after.mode};
      if (before.has_bytes()) {
        read_entry(walker, path, before.kind,
                   [&](std::string_view bytes) { ours.content += bytes; });
      }
      if (after.has_bytes()) theirs.content = session_->spool().read(after);
      text += file_patch(path, ours, theirs);
    }
    return text;
  }

 private:
  [[nodiscard]] std::int64_t mtime_of(const std::string& path) const {
    const Entry* change = find_entry(*changes_, path);
    return change != nullptr ? change->mtime : 0;
  }

  void add(const Entry& before, const Entry& after, Walker& walker) {
    auto& spool = session_->spool();
    // When only the mode comes from the sandbox, the bytes are the host's.
    if (after.content.has_bytes() && !spool.has(after.content)) {
      spool.add(walker, before.path, before.content.kind);
      if (!spool.has(after.content)) {
        fail(Errc::busy, session_->host.path(before.path), "is being written; restore again");
      }
    }
    journal.actions.push_back(make_action(before, after, spool));
  }

  void settle(const Reconciliation::Clash& clash, OnConflict policy, Walker& walker) {
    const auto& root = versions_[clash.index];
    Conflict conflict{.path = root.path,
                      .reason = std::string(clash.reason),
                      .settled = policy == OnConflict::host || clash.winner == Winner::sender};
    const auto& run = session_->run();
    if (clash.winner == Winner::sender && root.to.exists() &&
        !(root.to.is_directory() && root.from.is_directory())) {
      conflict.kept_at = join_path(run.path(StateDir::replaced_name), root.path);
      replaces_work = true;
    } else if (!clash.losers.empty() && policy == OnConflict::host) {
      conflict.kept_at = join_path(run.path(StateDir::discarded_name), root.path);
    } else if (!clash.losers.empty()) {
      conflict.kept_at =
          join_path(parent_path(root.path), conflict_name(base_name(root.path), journal.id));
    }
    for (const auto index : clash.losers) {
      const auto& v = versions_[index];
      Entry loser{v.path, v.from, mtime_of(v.path)};
      if (policy == OnConflict::host) {
        discarded.push_back(std::move(loser));
      } else {
        loser.path = join_path(conflict.kept_at, relative_to(v.path, root.path));
        add({}, loser, walker);
      }
    }
    conflicts.push_back(std::move(conflict));
  }

  Session* session_;
  const Manifest* changes_;
  std::vector<Versions> versions_;
};

}  // namespace sandsync::detail::workspace
