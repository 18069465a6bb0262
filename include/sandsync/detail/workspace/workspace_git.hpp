#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/git/history.hpp"
#include "sandsync/detail/tree/reconcile.hpp"
#include "sandsync/detail/workspace/session.hpp"
#include "sandsync/detail/workspace/stage/plan.hpp"
#include "sandsync/detail/workspace/state/merge_bases.hpp"

namespace sandsync::detail::workspace {

/// Scans the host, under the ignore rules of the repository that it is part of, if any.
inline HostSnapshot scan_host(const Session& session,
                              const std::optional<git::Repository>& repository,
                              Selection selection) {
  auto spec = filter_spec(selection, session.options.runtime_dir);
  if (repository) {
    auto withheld = Withheld::read(session.saved.shared());
    spec.rules = repository->ignore_rules();
    spec.held_rules = std::move(withheld.rules);
    spec.tracked = [&, sealed = PathSet(std::move(withheld.paths))] {
      auto paths = joined(repository->tracked(), session.state.tracked);
      std::erase_if(paths, [&](const std::string& path) { return sealed.contains(path); });
      return paths;
    };
  }
  return {session.host, std::move(selection), std::move(spec), session.stop};
}

[[noreturn]] inline void fail_no_history(const std::string& host_dir) {
  fail(Errc::invalid_argument, host_dir,
       "has no git history in the sandbox, so it cannot be restored to a ref");
}

/// All that a stage or a restore does with git. For a plain directory, each member does nothing.
class WorkspaceGit {
 public:
  explicit WorkspaceGit(Session& session)
      : session_(&session),
        repository_(git::Repository::find(session.options.host_dir, session.stop)) {}

  [[nodiscard]] const std::optional<git::Repository>& repository() const { return repository_; }

  /// Plans the history of a stage, changing nothing. False if that would discard a commit of the
  /// sandbox, which is then reported as a conflict.
  bool plan_stage(const Selection& selection, git::SendOptions options,
                  OnConflict policy = OnConflict::keep_both) {
    options.overrule = policy == OnConflict::host;
    push_.reset();
    if (!repository_ || !repository_->is_top() || excludes_tracked(selection)) return true;
    session_->narrator.open(Phase::git_sync, "Syncing git history to sandbox");
    open_history();
    if (history_->needs_look(options)) look(false);
    push_ = history_->plan_stage(options);
    if (push_->kind != git::PushPlan::Kind::refused) return true;
    session_->site->check(session_->state.marker);
    session_->report.conflicts.push_back({.path = ".",
                                          .reason = std::exchange(push_->remark, {}),
                                          .settled = policy == OnConflict::sandbox});
    return policy == OnConflict::sandbox;
  }

  [[nodiscard]] PathSet obsolete_paths() const {
    return push_ ? PathSet(push_->obsolete) : PathSet();
  }

  /// The planned history, to go first in a first stage.
  [[nodiscard]] HistoryLoad load() const {
    if (!push_ || !push_->payload) return {};
    if (!session_->backend.local) return {.step = history_->deliver_step(*push_)};
    return {.write = [this](const Dir&) { history_->deliver_here(*push_); }};
  }

  /// Sends the planned history by itself, after the files of a later stage.
  void deliver() const {
    const auto history = load();
    if (history.step) session_->exchange(*history.step);
    if (history.write) history.write(session_->host);
    if (push_ && session_->state.history.empty()) session_->site->check(session_->state.marker);
  }

  /// Records a stage whose files and history have arrived. `first` says that all files were sent.
  void staged(bool first) const {
    if (!repository_) return;
    auto& state = session_->state;
    auto& report = session_->report;
    if (push_) {
      state.history = push_->state;
      report.git = push_->report;
      if (!push_->remark.empty()) report.warnings.push_back(push_->remark);
      for (const auto& ref : push_->report.refs_kept) {
        if (push_->adopts) {
          report.warnings.push_back("the sandbox's own commits are kept there, at " + ref);
        } else {
          report.conflicts.push_back({".", "both sides have new commits", ref, true});
        }
      }
    }
    std::vector<const Entry*> fresh;
    const auto held = first ? git::held_files(*repository_) : PathSet();
    for (const auto* changes : {&report.added, &report.modified}) {
      for (const auto& change : *changes) {
        const Entry* entry =
            held.contains(change.path) ? nullptr : find_entry(state.baseline, change.path);
        if (entry != nullptr) fresh.push_back(entry);
      }
    }
    Walker walker(session_->host);
    MergeBases(session_->saved.folder()).update(state.baseline, fresh, [&](const Entry& entry) {
      return read_small_file(walker, entry.path, MergeBases::largest);
    });
  }

  /// Fetches and checks the sandbox's new commits. Returns the paths that it began to track.
  std::vector<std::string> receive() {
    if (!repository_ || session_->state.history.empty()) return {};
    session_->narrator.open(Phase::export_history, "Exporting git history from sandbox");
    TransferMeter meter(session_->narrator, Phase::export_history,
                        "Exporting git history from sandbox");
    open_history();
    look(true);
    fetched_.emplace(history_->receive());
    meter.finish();
    return fetched_->newly_tracked();
  }

  /// Paths that the host's git would run or include.
  [[nodiscard]] PathSet risky_paths() const {
    return repository_ ? PathSet(repository_->risky_paths()) : PathSet();
  }

  /// What the commits mean for the host, given the changed files, whose bytes are in the spool.
  [[nodiscard]] std::optional<git::Outcome> judge(
      const Manifest& changes, const git::FetchedHistory::Accepts& accepts) const {
    if (!fetched_) return std::nullopt;
    return fetched_->judge(commit_files(changes), accepts);
  }

  /// Whether a commit would begin to track a file that the host ignores and has never sent.
  [[nodiscard]] bool claims_ignored_file(const std::string& path,
                                         const git::EntryChange& change) const {
    const auto& state = session_->state;
    return change.before.empty() && find_entry(state.baseline, path) == nullptr &&
           !PathFilter({.rules = state.rules}).check(path, false).travels() &&
           Walker(session_->host).status(path).kind != EntryKind::absent;
  }

  /// After a restore that found nothing to bring back, says so if the host has edits of its own.
  void warn_of_host_edits() const {
    if (!repository_) return;
    auto snapshot = scan_host(*session_, repository_, session_->state.selection);
    const auto edits = host_changes(snapshot, session_->state.baseline, false).entries;
    if (edits.empty()) return;
    session_->report.warnings.push_back(
        "the sandbox has no changes; the host keeps its own, such as to " +
        in_quotes(edits.front().path));
  }

  void keep_objects() const {
    if (fetched_) fetched_->keep_objects();
  }

  void commit_to(const std::string& ref, const Manifest& changes,
                 const git::FetchedHistory::Accepts& accepts) const {
    if (!fetched_) fail_no_history(session_->options.host_dir);
    auto outcome = fetched_->commit_to(ref, commit_files(changes), accepts);
    session_->report.git = std::move(outcome.report);
    session_->report.warnings = joined(session_->report.warnings, outcome.warnings);
  }

  /// Fills in `merged` where both sides edited different lines of a text.
  void merge(std::vector<Versions>& versions) const {
    Walker walker(session_->host);
    auto& spool = session_->spool();
    for (auto& v : versions) {
      if (!repository_ || !v.base.is_file() || !v.from.is_file() || !v.to.is_file() ||
          same_bytes(v.base, v.from) || same_bytes(v.base, v.to) || same_bytes(v.from, v.to) ||
          v.from.size > git::largest_merged_text) {
        continue;
      }
      const auto ours = read_small_file(walker, v.path, git::largest_merged_text);
      if (!ours || sha256(*ours) != v.to.digest) continue;
      auto base = MergeBases(session_->saved.folder()).find(v.base.digest);
      if (!base) base = git::base_text(*repository_, v.path, v.base.digest);
      const auto text =
          base ? git::merge_text(*base, *ours, spool.read(v.from), session_->stop) : base;
      if (text) spool.add(*text, v.merged.emplace(v.from));
    }
  }

  /// Records a restore whose `changes` have become the baseline.
  void restored(const Manifest& changes) const {
    if (!repository_) return;
    std::vector<const Entry*> fresh;
    for (const auto& entry : changes) fresh.push_back(&entry);
    MergeBases(session_->saved.folder())
        .update(session_->state.baseline, fresh,
                [&](const Entry& entry) { return session_->spool().read(entry.content); });
  }

 private:
  void open_history() {
    const auto& options = session_->options;
    history_.emplace(*repository_,
                     git::Place{.sandbox_dir = options.sandbox_dir,
                                .runtime_dir = options.runtime_dir,
                                .key = exchange_owner(options),
                                .scratch = session_->run().path(),
                                .limits = options.limits},
                     session_->state.history);
  }

  void look(bool objects) {
    if (session_->backend.local) return history_->look_here(objects);
    session_->exchange(history_->look_step(objects));
  }

  /// History would carry a tracked file that the user keeps home.
  [[nodiscard]] bool excludes_tracked(const Selection& selection) const {
    if (selection.exclude.empty() && selection.paths.empty()) return false;
    const PathFilter chosen(filter_spec(selection, ""));
    for (const auto& path : repository_->tracked()) {
      if (chosen.check(path, false).travels()) continue;
      session_->report.warnings.push_back("no git history was sent, because it would carry " +
                                          in_quotes(path) + ", which is tracked and excluded");
      return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<git::CommitFile> commit_files(const Manifest& changes) const {
    std::vector<git::CommitFile> files;
    for (const auto& entry : changes) {
      const auto before = content_at(session_->state.baseline, entry.path);
      if (!entry.content.has_bytes() && !before.has_bytes()) continue;
      files.push_back({entry.path, entry.content,
                       [&spool = session_->spool(), content = entry.content](const Sink& sink) {
                         spool.read(content, sink);
                       }});
    }
    return files;
  }

  Session* session_;
  std::optional<git::Repository> repository_;
  std::optional<git::History> history_;
  std::optional<git::PushPlan> push_;
  std::optional<git::FetchedHistory> fetched_;
};

}  // namespace sandsync::detail::workspace
