#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/workspace/restore/observe.hpp"
#include "sandsync/detail/workspace/restore/plan.hpp"

namespace sandsync::detail::workspace {

/// One look at what the sandbox changed, and the four things that can be done with it.
class Restore {
 public:
  Restore(Session& session, const std::vector<std::string>& only, Adoption adopt)
      : session_(&session), state_(&session.state), git_(session), incoming_(session, git_, only) {
    if (state_->marker.token.empty() && git_.repository()) {
      state_->rules = scan_host(session, git_.repository(), {}).scope.rules;
    }
    changes_ = incoming_.gather(adopt);
  }

  void to_workspace(OnConflict policy) {
    const auto lock = session_->lock_host(DirLock::Kind::exclusive);
    auto plan = make_plan(policy);
    throw_if_stopped(session_->stop);
    if (!plan.discarded.empty()) session_->keep_losers(plan.discarded);
    if (incoming_.adopted() && !plan.journal.actions.empty()) {
      plan.replaces_work = true;
      session_->report.warnings.push_back("what the adoption replaces or deletes is saved in " +
                                          in_quotes(session_->run().path(StateDir::replaced_name)));
    }
    if (plan.replaces_work) static_cast<void>(session_->run().make(StateDir::discarded_name, 0700));
    const bool moves_refs =
        outcome_ && (outcome_->plan.before != outcome_->plan.after ||
                     !outcome_->plan.index.empty() || !outcome_->plan.kept.empty());
    const bool is_news = !changes_.empty() || incoming_.saw_changes() ||
                         (outcome_ && outcome_->state != state_->history);
    if (moves_refs) git_.keep_objects();
    if (!moves_refs && changes_.empty() && session_->report.conflicts.empty())
      git_.warn_of_host_edits();
    advance_state();
    const auto transaction = settle(std::move(plan), moves_refs ? outcome_->plan.serialize() : "");
    if (has_actions_ || moves_refs) {
      transaction.commit(session_->spool(), state_);
      transaction.finish(session_->report, false);
    } else if (is_news) {
      session_->saved.save(*state_);
      session_->saved.folder().remove_file(PendingUpload::file_name);
    }
  }

  void preview(bool with_patch) {
    auto plan = make_plan(OnConflict::keep_both);
    if (with_patch) session_->report.patch = plan.patch();
    const auto earlier = session_->report.conflicts.size();
    static_cast<void>(settle(std::move(plan), ""));
    for (auto& conflict : std::span(session_->report.conflicts).subspan(earlier))
      conflict.kept_at.clear();
  }

  void to_ref(const std::string& ref) {
    screen(changes_, session_->report.skipped, session_->spool(), session_->host, state_->baseline);
    git_.commit_to(ref, changes_, commit_screen());
    report_changes();
  }

  /// Writes the sandbox's whole tree. What it did not change comes from the host, if still there.
  void to_directory(const Dir& target) {
    auto& skipped = session_->report.skipped;
    auto tree = state_->baseline;
    std::vector<Skipped> unchanged;
    incoming_.keep_declared(tree, {}, unchanged);
    overlay(tree, changes_);
    std::erase_if(tree, [](const Entry& entry) { return !entry.content.exists(); });
    ContentReader reader(*session_, ContentReader::Need::all_bytes);
    reader.read(tree);
    withhold(tree, skipped, [&](const Entry& entry) {
      return std::string(reader.is_settled(entry) ? "" : unread_reason);
    });
    screen(tree, skipped, session_->spool(), target);
    Report written;
    land(tree, session_->spool(), target, written);
    skipped.insert(skipped.end(), written.skipped.begin(), written.skipped.end());
    std::erase_if(changes_, [&](const Entry& entry) {
      return entry.content.exists() && find_entry(tree, entry.path) == nullptr;
    });
    report_changes();
  }

 private:
  void report_changes() {
    for (const auto& entry : changes_) {
      report_change(session_->report, entry.path, content_at(state_->baseline, entry.path),
                    entry.content);
    }
  }

  RestorePlan make_plan(OnConflict policy) {
    auto& report = session_->report;
    screen(changes_, report.skipped, session_->spool(), session_->host, state_->baseline);
    outcome_ = git_.judge(changes_, commit_screen());
    if (outcome_) {
      report.git = outcome_->report;
      report.warnings = joined(report.warnings, outcome_->warnings);
      report.conflicts.insert(report.conflicts.end(), outcome_->conflicts.begin(),
                              outcome_->conflicts.end());
      if (outcome_->action == git::HeadAction::diverged) changes_.clear();
    }
    untaken_ = changes_;
    std::erase_if(untaken_, [&](const Entry& entry) {
      return outcome_ && outcome_->taken.contains(entry.path);
    });
    return {*session_, git_, untaken_,
            [&](const std::string& path, bool is_directory) {
              return incoming_.shelters(path, is_directory);
            },
            policy};
  }

  /// Whether a commit may make a change. The changes must have been screened.
  git::FetchedHistory::Accepts commit_screen() {
    return [this, withheld = paths_withheld()](const std::string& path,
                                               const git::EntryChange& change) {
      return incoming_.is_declared(path) && !git_.claims_ignored_file(path, change) &&
             !withheld.covers(path) &&
             (incoming_.refusal_of(path, false).empty() || is_only_ignored(path));
    };
  }

  /// What the screen took out of the changes.
  [[nodiscard]] PathSet paths_withheld() const {
    std::vector<std::string> paths;
    for (const auto& entry : state_->pending) {
      if (entry.content.is_link() && entry.content.hashed &&
          find_entry(changes_, entry.path) == nullptr) {
        paths.push_back(entry.path);
      }
    }
    return PathSet(std::move(paths));
  }

  /// A commit may add an ignored file that a later one removes.
  [[nodiscard]] bool is_only_ignored(const std::string& path) const {
    const auto verdict = PathFilter(incoming_.scope().filter()).check(path, false);
    return !verdict.travels() && !verdict.ignored.empty();
  }

  RestoreTransaction settle(RestorePlan plan, std::string refs) {
    has_actions_ = !plan.journal.actions.empty();
    plan.journal.attachment =
        JournalMetadata{.refs = std::move(refs), .conflicts = std::move(plan.conflicts)}
            .serialize();
    RestoreTransaction transaction(session_->saved, session_->host, session_->run(),
                                   std::move(plan.journal));
    transaction.describe(session_->report);
    return transaction;
  }

  void advance_state() {
    if (state_->rules) keep_secrets_home();
    if (outcome_) state_->history = outcome_->state;
    for (auto& entry : changes_) {
      entry.stamp = 0;
      if (session_->backend.local || !has_blocks(entry.content) ||
          state_->blocks.contains(entry.content.digest))
        continue;
      BlockHasher hasher;
      session_->spool().read(entry.content, [&](std::string_view bytes) { hasher.update(bytes); });
      state_->blocks[entry.content.digest] = hasher.finish();
    }
    state_->advance(changes_);
    git_.restored(changes_);
  }

  /// Before rules or an index from the sandbox reach the host, notes what they would let out.
  void keep_secrets_home() {
    auto before = *state_->rules;
    Walker walker(session_->host);
    for (const auto& entry : changes_) {
      if (!is_ignore_file(entry)) continue;
      const auto text = read_small_file(walker, entry.path, largest_ignore_file);
      before.set(parent_path(entry.path), pattern_lines(text.value_or("")));
    }
    const auto shared = session_->saved.shared();
    auto withheld = Withheld::read(shared);
    const auto sealed = withheld.paths.size();
    const PathFilter ignoring({.rules = before, .held_rules = withheld.rules});
    for (const auto& path : incoming_.newly_tracked) {
      if (ignoring.check(path, false).travels() || find_entry(state_->baseline, path) != nullptr)
        continue;
      if (find_entry(changes_, path) == nullptr || walker.status(path).kind != EntryKind::absent) {
        withheld.paths.push_back(path);
      }
    }
    state_->rules = incoming_.rules_after(changes_);
    state_->spared = PathSet(incoming_.scope().spared).paths();
    const bool loosened = !before.is_kept_by(*state_->rules);
    if (loosened) withheld.hold(before);
    if (loosened || withheld.paths.size() != sealed) withheld.write(shared);
  }

  Session* session_;
  State* state_;
  WorkspaceGit git_;
  Incoming incoming_;
  Manifest changes_;
  Manifest untaken_;  ///< Those of them that the user has not merged by hand.
  std::optional<git::Outcome> outcome_;
  bool has_actions_ = false;
};

[[noreturn]] inline void fail_not_staged(const WorkspaceOptions& options) {
  fail(Errc::not_staged, options.host_dir,
       "was not staged to this sandbox; if it was, give the same state directory and id");
}

/// Refuses what can be known to fail without asking the sandbox.
inline void check_restore(const RestoreOptions& options, const std::string& host_dir) {
  if (!options.to_dir.empty() && !options.to_ref.empty()) {
    throw Error(Errc::invalid_argument, "a restore goes to a directory or to a ref, not to both");
  }
  for (const auto& glob : options.only) static_cast<void>(PathGlob(glob));
  if (!options.to_dir.empty() && status_through_links(options.to_dir).kind != EntryKind::absent &&
      !Dir::open(options.to_dir).names().empty()) {
    fail(Errc::not_empty, options.to_dir, "is not empty");
  }
  if (!options.to_ref.empty() && !git::Repository::find(host_dir)) fail_no_history(host_dir);
}

inline void restore(Session& session, const RestoreOptions& options,
                    const std::vector<Asset>& assets) {
  check_restore(options, session.options.host_dir);
  const auto extras = read_note_text(session.saved.folder(), "extras");
  const bool has_workspace = session.load() || options.adopt;
  const bool elsewhere = !options.to_dir.empty() || !options.to_ref.empty();
  if (!has_workspace && (extras.empty() || elsewhere)) fail_not_staged(session.options);
  if (has_workspace) {
    const auto adoption = elsewhere ? Adoption::visit : Adoption::keep;
    Restore found(session, options.only, options.adopt ? adoption : Adoption::refuse);
    if (!options.to_dir.empty())
      return found.to_directory(Dir::create(resolve_path(options.to_dir)));
    if (!options.to_ref.empty()) return found.to_ref(options.to_ref);
    found.to_workspace(options.on_conflict);
  }
  if (!extras.empty()) restore_extras(session.extras_context(), assets, extras, session.report);
}

inline void diff(Session& session, const DiffOptions& options) {
  if (!session.load() && !options.adopt) fail_not_staged(session.options);
  Restore(session, options.only, options.adopt ? Adoption::visit : Adoption::refuse)
      .preview(options.patch);
}

}  // namespace sandsync::detail::workspace
