#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/merge.hpp"
#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/restore/transaction.hpp"
#include "sandsync/detail/workspace/revisions/recorder.hpp"
#include "sandsync/detail/workspace/state/merge_bases.hpp"

// The revisions of a command that changes the host: one of what it displaces, and one of its
// result. Both are recorded before any file changes.
namespace sandsync::detail::workspace {

/// The host's files as a revision would hold them now. It refreshes the baseline's stat cache.
inline Manifest host_tree(Session& session, State& state, HostSnapshot& snapshot) {
  auto& entries = snapshot.found.entries;
  const auto is_large_and_unsent = [&](Entry& entry) {
    reuse_digest(entry,
                 has_blocks(entry.content) ? find_entry(state.baseline, entry.path) : nullptr);
    return has_blocks(entry.content) && entry.content.needs_hash();
  };
  if (!session.options.revisions.off && std::ranges::any_of(entries, is_large_and_unsent)) {
    // The baseline has no stamp for a file that was never staged, but a revision may.
    std::vector<std::string> unseen;
    Recorder recorder(session, unseen);
    for (auto& entry : entries)
      reuse_digest(entry, find_entry(recorder.previous_tree(), entry.path));
  }
  host_changes(snapshot, state.baseline, false);
  return IsRecorded(snapshot.scope.selection).among(std::move(entries));
}

struct HostChange {
  RevisionKind kind = RevisionKind::restore;
  Selection selection{};
  Manifest tree{};  ///< The host's, from `host_tree`.
  git::Head before{};
  git::Head after{};
  bool drops_commits = false;  ///< Whether `after` lacks commits that `before` has.
  const Manifest* baseline = nullptr;
  const Manifest* from_sandbox = nullptr;
  PathSet merged{};  ///< Files in which the host's edits live on.
};

/// Sorts what a journal displaces by how much the user would miss it.
class DisplacedFiles {
 public:
  /// Must come before their content is stored.
  DisplacedFiles(Session& session, const Recorder& recorder, const HostChange& change,
                 const std::vector<const Action*>& actions)
      : walker_(session.host) {
    auto& content = session.revisions().content;
    const auto& repository = session.repository();
    for (const Action* action : actions) paths_.push_back(action->path);
    Suspects suspects;
    for (const Action* action : actions) {
      const auto& before = action->before;
      if (!before.has_bytes() || same_bytes(before, action->after)) continue;
      ++(action->after.exists() ? overwritten : deleted);
      const auto* blob = content.find(before.digest);
      const bool is_agents = blob != nullptr && blob->from_sandbox;
      const bool is_unsent =
          !recorder.has(before) && !same_bytes(before, content_at(*change.baseline, action->path));
      if (is_agents && !repository) {
        holds_work = holds_work || !action->after.exists();
        continue;
      }
      if (change.merged.contains(action->path) ||
          (repository && is_committed(session, change, action->path, before))) {
        continue;
      }
      // An agent may rework its own uncommitted files, but discarding them deserves a word.
      if (is_agents && action->after.exists() && !is_reset(session, change, *action)) continue;
      suspects.emplace_back(action, is_unsent);
    }
    const auto cleared = as_committed(session, suspects);
    for (const auto& [action, is_unsent] : suspects) {
      if (cleared.contains(action->path)) continue;
      holds_work = true;
      if (repository ? !keeps_own_lines(session, change, *action) : is_unsent)
        uncommitted.push_back(action->path);
    }
    total = count_with_bytes(change.tree);
    holds_work = holds_work || is_most_of_tree(overwritten, deleted, total);
  }

  std::size_t total = 0;
  std::size_t overwritten = 0;
  std::size_t deleted = 0;
  bool holds_work = false;
  std::vector<std::string> uncommitted;

 private:
  /// Files that may be uncommitted, and whether each was never sent.
  using Suspects = std::vector<std::pair<const Action*, bool>>;

  /// The nearest directory at or above this one that has a `.git`, or "".
  std::string_view repository_top(std::string_view directory) {
    if (directory.empty()) return directory;
    if (const auto known = tops_.find(directory); known != tops_.end()) return known->second;
    const auto outer = repository_top(parent_path(directory));
    return tops_[directory] = walker_.has(join_path(directory, ".git")) ? directory : outer;
  }

  /// Those that their innermost repository has committed after all, through a filter or not.
  PathSet as_committed(Session& session, const Suspects& suspects) {
    std::map<std::string, git::WorkingFiles> by_repository;
    for (const auto& suspect : suspects) {
      const Action* action = suspect.first;
      const auto top = repository_top(parent_path(action->path));
      by_repository[std::string(top)].files.push_back(
          {std::string(relative_to(action->path, top)), action->before,
           [this, action](const Sink& sink) {
             unless_refused([&] { read_entry(walker_, action->path, action->before.kind, sink); });
           }});
    }
    std::vector<std::string> paths;
    for (const auto& item : by_repository) {
      // Where git cannot tell, they count as uncommitted.
      git::unless_unacceptable([&] {
        const auto& [top, work] = item;
        const auto repository = session.repository_at(top);
        if (!repository ||
            (top.empty() && git::filters_of(*repository, paths_of(work.files).paths()).empty()))
          return;
        const git::QuarantineStore store(*repository, session.run().path());
        const auto found =
            git::as_committed(store, repository->tree_of(repository->head().commit), work);
        for (const auto& path : found.paths()) paths.push_back(join_path(top, path));
      });
    }
    return PathSet(std::move(paths));
  }

  const git::CommittedFiles& committed(Session& session, const HostChange& change) {
    const auto& repository = session.repository().value();
    if (!committed_) {
      commit_ = repository.is_top() ? change.before.commit : repository.head().commit;
      committed_.emplace(repository, commit_, paths_);
    }
    return *committed_;
  }

  /// Whether the new text still has every line that the host's file has beyond its commit.
  bool keeps_own_lines(Session& session, const HostChange& change, const Action& action) {
    if (!action.before.is_file() || !action.after.is_file() ||
        action.after.size > git::largest_merged_text || is_reset(session, change, action)) {
      return false;
    }
    const auto before = read_small_file(walker_, action.path, git::largest_merged_text);
    if (!before || !git::is_mergeable(*before)) return false;
    std::set<std::string_view> lost;
    for (std::string_view rest = *before; !rest.empty();) lost.insert(take_until(rest, '\n'));
    const auto is_all_in = [&](std::string_view text) {
      while (!text.empty()) lost.erase(take_until(text, '\n'));
      return lost.empty();
    };
    if (is_all_in(session.spool().read(action.after))) return true;
    constexpr int most_questions = 100;  // Each starts git.
    if (commit_.empty() || ++questions_ > most_questions) return false;
    const auto& repository = session.repository().value();
    const auto name = commit_ + ":" + join_path(repository.prefix(), action.path);
    return is_all_in(git::small_blob(repository.git(), name).value_or(""));
  }

  bool is_committed(Session& session, const HostChange& change, const std::string& path,
                    const Content& content) {
    const auto read = [&](const Sink& sink) {
      unless_refused([&] { read_entry(walker_, path, content.kind, sink); });
    };
    if (!committed(session, change).object_with(path, content.size, read).empty()) return true;
    // Line endings or a filter may be all that differs.
    if (!clean_) clean_ = git::held_files(session.repository().value());
    return clean_->contains(path);
  }

  bool is_reset(Session& session, const HostChange& change, const Action& action) {
    const auto read = [&](const Sink& sink) { session.spool().read(action.after, sink); };
    return action.after.has_bytes() &&
           !committed(session, change).object_with(action.path, action.after.size, read).empty();
  }

  Walker walker_;
  std::map<std::string_view, std::string_view> tops_;  ///< Parts of the actions' paths.
  std::string commit_;
  git::Args paths_;  ///< Of the actions.
  std::optional<git::CommittedFiles> committed_;
  int questions_ = 0;
  std::optional<PathSet> clean_;
};

inline void warn_of_displaced(const HostChange& change, const DisplacedFiles& files,
                              RevisionNumber number, std::vector<std::string>& warnings) {
  const auto holds = "; revision " + std::to_string(number) + " holds ";
  if (change.kind == RevisionKind::undo) {
    warnings.push_back("to redo the restore, use " + rewind_call(number));
    return;
  }
  if (!files.uncommitted.empty()) {
    warnings.push_back(
        "uncommitted work on the host was overwritten or deleted: " + name_some(files.uncommitted) +
        holds + "it. To get it back, use " + rewind_call(number, files.uncommitted));
  }
  if (is_most_of_tree(files.overwritten, files.deleted, files.total)) {
    warnings.push_back(std::to_string(files.overwritten + files.deleted) + " of the host's " +
                       std::to_string(files.total) + " files were overwritten or deleted" + holds +
                       "them. To get them back, use " + rewind_call(number));
  }
  if (change.drops_commits) {
    warnings.push_back("git's HEAD left the commit " + change.before.commit.substr(0, 12) + holds +
                       "it. To go back to it, use " + rewind_call(number));
  }
}

/// The journal's new bytes are in the spool.
inline Recorded record_host_change(Session& session, HostChange change, const Journal& journal,
                                   const BlockIndex& blocks = {}) {
  Recorded recorded;
  const IsRecorded is_recorded(change.selection);
  std::vector<const Action*> actions;
  Manifest before;
  Manifest after;
  for (const auto& action : journal.actions) {
    if (!is_recorded.allows(action.path, action.after.is_directory())) continue;
    actions.push_back(&action);
    const Entry* seen = find_entry(change.tree, action.path);
    before.push_back({action.path, action.before, seen != nullptr ? seen->mtime : 0, action.stamp});
    after.push_back({action.path, action.after, action.mtime.value_or(now_nanoseconds())});
  }
  if (actions.empty() && change.before == change.after) return recorded;
  revisions::apply_changes(change.tree, before);

  Recorder recorder(
      session, recorded.warnings,
      change.after.commit.empty() ? std::nullopt : std::optional(change.after.commit));
  recorder.blocks = {&blocks};
  recorder.verify(before);
  const DisplacedFiles files(session, recorder, change, actions);
  const auto existed = [](const Entry& entry) { return entry.content.exists(); };
  // Going back can itself be taken back, even where it only adds files.
  if (std::ranges::any_of(before, existed) || change.kind == RevisionKind::rewind ||
      change.kind == RevisionKind::undo) {
    recorder.keep_all(before, Origin::host);
    recorded.displaced = recorder.record({.about = {.kind = RevisionKind::displaced},
                                          .holds_work = files.holds_work || change.drops_commits,
                                          .head = change.before,
                                          .selection = change.selection},
                                         change.tree);
    warn_of_displaced(change, files, *recorded.displaced, recorded.warnings);
  }
  revisions::apply_changes(change.tree, after);
  if (change.from_sandbox != nullptr)
    recorder.keep_what_fits(is_recorded.among(*change.from_sandbox), Origin::sandbox, change.tree);
  recorder.keep_what_fits(after, Origin::host, change.tree);
  recorded.revision = recorder.record(
      {.about = {.kind = change.kind}, .head = change.after, .selection = change.selection},
      change.tree);
  return recorded;
}

}  // namespace sandsync::detail::workspace
