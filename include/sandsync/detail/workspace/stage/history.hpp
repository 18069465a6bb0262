#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/fetched_repository.hpp"
#include "sandsync/detail/workspace/session.hpp"
#include "sandsync/detail/workspace/state/merge_bases.hpp"

// What a stage does with git. For a plain directory, that is nothing.
namespace sandsync::detail::workspace {

/// Plans the history of a stage for each repository that travels, changing nothing.
class HistoryPlanner {
 public:
  /// `options` are for the repository at the top.
  HistoryPlanner(Session& session, State& state, const Scope& scope,
                 const git::SendOptions& options, Report& report)
      : session_(&session),
        state_(&state),
        scope_(&scope),
        options_(options),
        report_(&report),
        chosen_(filter_spec(scope.selection, "")) {}

  HistoryPush run() && {
    add(session_->open_history(*state_, ""));
    const auto& rules = scope_->rules;
    for (const auto& [top, patterns] : rules.outer) {
      if (!is_below(top, rules.prefix)) continue;
      add(open_nested_history(*session_, *state_, std::string(relative_to(top, rules.prefix)),
                              *report_));
    }
    for (const auto& [directory, saved] : state_->nested) {
      if (!Walker(session_->host).has(directory))
        push_.deleted[directory] = git::HistoryState::parse(saved).shared;
    }
    auto& all = push_.repositories;
    if (all.empty()) return std::move(push_);
    session_->progress.open(Phase::git_sync, "Syncing git history to sandbox");
    std::vector<git::Question> questions;
    for (std::size_t n = 0; n < all.size(); ++n) {
      if (all[n].history.needs_status(sends_[n])) questions.push_back({&all[n].history});
    }
    const bool is_marked = !state_->history.empty() || !state_->nested.empty();
    if (!questions.empty())
      session_->sandbox->read_git_status(is_marked ? &state_->marker : nullptr, questions);
    for (std::size_t n = 0; n < all.size(); ++n) {
      all[n].plan = all[n].history.plan_push(sends_[n]);
      // Only the first is packed in the background, since there may be hundreds.
      if (n != 0) all[n].wait_for_payload();
    }
    return std::move(push_);
  }

 private:
  void add(std::optional<git::History> history) {
    if (!history) return;
    const auto directory = history->directory();
    auto send = directory.empty() ? options_ : nested_options(*history);
    send.attach = options_.attach && history->is_unsent();
    send.lacks_git = session_->sandbox->lacks_git();
    send.saves_bytes = !session_->sandbox->reads_are_cheap();
    if (!scope_->selection.exclude.empty() || !scope_->selection.paths.empty()) {
      send.is_excluded = [this, directory](const std::string& path) {
        const auto skip = chosen_.check(join_path(directory, path), false).skip;
        return skip == SkipCode::excluded || skip == SkipCode::outside_paths;
      };
    }
    if (const auto path = excluded_tracked_file(*history, send)) {
      return warn(directory, "no git history was sent, because it would carry " + in_quotes(*path) +
                                 ", which is tracked and excluded");
    }
    if (const auto operation = send.head ? "" : history->repository().operation();
        !operation.empty()) {
      warn(directory, "the host is in the middle of a " + operation +
                          "; the sandbox gets its files as they are, with any conflict markers, "
                          "and cannot finish it");
    }
    push_.repositories.push_back({std::move(*history)});
    sends_.push_back(std::move(send));
  }

  /// A submodule goes with a revision at the commit that the revision records for it.
  git::SendOptions nested_options(const git::History& history) {
    auto send = options_;
    send.head.reset();
    const auto& directory = history.directory();
    const auto parent = scope_->rules.repository_of(parent_path(directory));
    for (std::size_t n = 0; n < sends_.size(); ++n) {
      auto& outer = push_.repositories[n].history;
      if (outer.directory() != parent) continue;
      const auto entry = git::entry_at(outer.position(sends_[n]).index.entries,
                                       relative_to(directory, outer.directory()));
      if (!git::is_submodule(entry)) continue;
      send.pinned = git::object_of(entry);
      const auto& repository = history.repository();
      if (sends_[n].head && !git::commits_among(repository.git(), {send.pinned}).empty())
        send.head = {send.pinned, repository.head().ref};
    }
    return send;
  }

  static std::optional<std::string> excluded_tracked_file(git::History& history,
                                                          const git::SendOptions& send) {
    if (!send.is_excluded) return std::nullopt;
    const auto& position = history.position(send);
    for (const auto& [path, entry] : position.index.entries) {
      if (!git::is_submodule(entry) && send.is_excluded(path)) return path;
    }
    return git::excluded_file(history.repository(), position.head.commit, send.is_excluded);
  }

  void warn(const std::string& directory, const std::string& text) {
    git::add_once(report_->warnings, git::about(directory, text));
  }

  Session* session_;
  State* state_;
  const Scope* scope_;
  git::SendOptions options_;
  Report* report_;
  PathFilter chosen_;
  HistoryPush push_;
  std::vector<git::SendOptions> sends_;  ///< For each of its repositories.
};

/// Lists as conflicts the repositories whose HEAD cannot move. False if there is none.
inline bool report_refusals(const HistoryPush& push, bool settled, Report& report) {
  const auto earlier = report.conflicts.size();
  for (const auto& [history, plan] : push.repositories) {
    if (plan.refusal.empty()) continue;
    const auto& directory = history.directory();
    report.conflicts.push_back(
        {directory.empty() ? "." : directory, plan.refusal, "", settled, ConflictCode::diverged});
  }
  return report.conflicts.size() != earlier;
}

inline void report_history(const HistoryPush& push, Report& report) {
  for (const auto& [history, plan] : push.repositories) {
    const auto& directory = history.directory();
    if (directory.empty()) report.git = plan.report;
    for (const auto& warning : plan.warnings)
      report.warnings.push_back(git::about(directory, warning));
    for (const auto& ref : plan.report.refs_kept) {
      if (plan.adopts() || plan.replaces) {
        report.warnings.push_back(
            git::about(directory, "the sandbox's own commits are kept there, at " + ref));
      } else {
        report.conflicts
            .emplace_back(
                make_conflict(directory.empty() ? "." : directory, ConflictCode::diverged, ref))
            .settled = true;
      }
    }
  }
}

/// A stage that moves no HEAD goes on without the host's refs, so that a command can still be run
/// to make room on a full disk.
inline void send_history(Session& session, Marker& marker, HistoryPush& push, Report& report) {
  try {
    session.sandbox->push_git(marker, push);
  } catch (const Error& error) {
    const auto code = error.errc();
    bool is_repacked = false;
    for (const auto& one : push.repositories) {
      if (code == Errc::sandbox_failed && one.sends() && one.plan.payload->pack_without_deltas())
        is_repacked = true;
    }
    if (is_repacked) return send_history(session, marker, push, report);
    const auto moves_head = [](const RepositoryPush& one) { return one.plan.moves_head(); };
    if ((code != Errc::sandbox_failed && code != Errc::git_failed && code != Errc::io_error) ||
        !push.deleted.empty() || std::ranges::any_of(push.repositories, moves_head)) {
      throw;
    }
    report.warnings.push_back("the sandbox did not get the host's commits and refs: " +
                              std::string(error.what()));
    for (auto& one : push.repositories) one.plan.state.clear();
  }
}

/// For a stage that stops at a conflict: gives the sandbox the host's commits, and moves nothing.
inline void offer_history(Session& session, Marker& marker, HistoryPush& push, Report& report) {
  push.deleted.clear();
  for (auto& one : push.repositories) one.plan.leave_head();
  if (!push.sends()) return session.sandbox->check(marker);
  send_history(session, marker, push, report);
  // What this stage has learned of the files is not saved, as it may rest on what it did not do.
  auto saved = session.saved.load();
  if (!saved || saved->marker.token != marker.token) return;
  for (const auto& one : push.repositories) {
    if (one.sends()) saved->set_history(one.history.directory(), one.plan.state);
  }
  session.saved.save(*saved);
}

/// Keeps the texts that a stage reports as sent. After a `first` one, not those that git holds.
/// Revisions hold them all, unless they are off.
inline void keep_merge_bases(Session& session, const State& state, const Report& report,
                             bool first) {
  if (!session.repository() || !session.options.revisions.off) return;
  std::vector<const Entry*> fresh;
  const auto held = first ? git::held_files(*session.repository()) : PathSet();
  for (const auto* changes : {&report.added, &report.modified}) {
    for (const auto& change : *changes) {
      const Entry* entry =
          held.contains(change.path) ? nullptr : find_entry(state.baseline, change.path);
      if (entry != nullptr) fresh.push_back(entry);
    }
  }
  Walker walker(session.host);
  MergeBases(session.saved.folder()).update(state.baseline, fresh, [&](const Entry& entry) {
    return read_small_file(walker, entry.path, MergeBases::largest);
  });
}

}  // namespace sandsync::detail::workspace
