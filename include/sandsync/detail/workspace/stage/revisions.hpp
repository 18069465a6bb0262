#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/content_reader.hpp"
#include "sandsync/detail/workspace/fetched_repository.hpp"
#include "sandsync/detail/workspace/revisions/recorder.hpp"

namespace sandsync::detail::workspace {

/// Gives updates the digests of what they replace, so that just what was saved is replaced. False
/// if a file is not what its update was planned for.
inline bool note_fetched(std::vector<FileUpdate>& updates, const Manifest& fetched) {
  for (auto& update : updates) {
    const Entry* read = find_entry(fetched, update.entry.path);
    if (read == nullptr) continue;
    auto& before = update.before;
    if (before.needs_hash() && before.kind == read->content.kind)
      before.set_bytes(read->content.size, read->content.digest);
    if (!same_bytes(before, read->content)) return false;
  }
  return true;
}

/// The revisions of a stage: one of what it displaces in the sandbox, and one of what it sends.
class StageRevisions {
 public:
  StageRevisions(Session& session, State& state, const HostSnapshot& snapshot, Report& report)
      : session_(&session),
        state_(&state),
        snapshot_(&snapshot),
        report_(&report),
        position_(SandboxPosition::known(state.history)) {}

  bool is_start = false;
  bool is_image = false;             ///< What differs in the sandbox is an image's, and no work.
  std::optional<Manifest> synced{};  ///< The baseline, where the stage makes the state's differ.
  std::optional<git::Head> head{};   ///< The host's, if it is known already.

  [[nodiscard]] bool is_on() const { return !session_->options.revisions.off; }

  /// Takes the sandbox's own commits to the host, before its HEAD is moved off them.
  void save_commits(git::History& history) {
    const auto own = is_on() ? history.own_commits() : git::Args{};
    if (!own.empty()) fetch_commits(history, &state_->marker, own);
  }

  /// The same where this state has no history, as for a fork: those that another does not know.
  void save_commits_since(const std::string& directory, const std::string& earlier_history) {
    if (!is_on()) return;
    State earlier;
    earlier.set_history(directory, earlier_history);
    auto history = session_->open_history(earlier, directory);
    fetch_commits(history.value(), nullptr, std::nullopt);
  }

  /// Records what `updates` overwrite or delete, fetching whatever no revision holds. False if
  /// that shows the sandbox to be other than they believe.
  bool save_displaced(std::vector<FileUpdate>& updates, bool surveyed) {
    if (!is_on()) return true;
    const auto& selection = snapshot_->scope.selection;
    const IsRecorded is_recorded(selection);
    Manifest before;
    Manifest files;
    std::size_t deleted = 0;
    for (const auto& update : updates) {
      if (!is_recorded.allows(update.entry.path, update.before.is_directory())) continue;
      before.push_back({update.entry.path, update.before, now_nanoseconds()});
      if (!update.before.has_bytes()) continue;
      files.push_back(before.back());
      if (!update.after.exists()) ++deleted;
    }
    const auto is_work = [&](const Entry& entry) {
      return !is_image && !same_work(entry.content, content_at(baseline(), entry.path));
    };
    if (files.empty() && !displaces_commits_ && std::ranges::none_of(before, is_work)) return true;
    std::vector<Skipped> unread;
    auto fetched = fetch_unsaved(files, is_work, unread);
    if (!unread.empty() && !surveyed) return false;
    if (!note_fetched(updates, fetched)) return false;
    if (!unread.empty()) {
      report_->warnings.push_back("the sandbox's " + name_some(paths_of(unread).paths()) +
                                  " could not be read, and is in no revision");
    }
    overlay(before, fetched);
    std::vector<std::string> work;
    for (const auto& entry : before) {
      if (!entry.content.is_directory() && is_work(entry)) work.push_back(entry.path);
    }

    Recorder recorder(*session_, report_->warnings);
    recorder.blocks = {&state_->blocks};
    recorder.keep_all(fetched, Origin::sandbox);
    const auto is_in_previous = [&](const Entry& entry) {
      return same(entry.content, content_at(recorder.previous_tree(), entry.path));
    };
    const bool holds_work = !work.empty() || displaces_commits_;
    if (!holds_work && fetched.empty() && std::ranges::all_of(files, is_in_previous) &&
        recorder.previous_is_recent()) {
      report_->displaced = recorder.previous()->about.number;
      session_->spare_revision(*report_->displaced);
    } else {
      auto header = position_.header(RevisionKind::displaced, selection);
      header.holds_work = holds_work;
      auto tree = state_->baseline;
      overlay(tree, directories_above(before));
      revisions::apply_changes(tree, std::move(before));
      report_->displaced = recorder.record(std::move(header), tree, &baseline());
    }
    warn(work, files.size() - deleted, deleted);
    return true;
  }

  /// Records the host's tree. A failure to store what is about to be sent stops the stage.
  void record(const Manifest& tree, const std::vector<FileUpdate>& updates = {}) {
    if (!is_on()) return;
    if (!head) head = host_head(*session_);
    const auto& selection = snapshot_->scope.selection;
    Manifest sent;
    for (const auto& update : updates) sent.push_back(update.entry);
    Recorder recorder(*session_, report_->warnings);
    recorder.blocks = {&snapshot_->blocks};
    recorder.keep_what_fits(IsRecorded(selection).among(std::move(sent)), Origin::host, tree);
    report_->revision = recorder.record({.about = {.kind = RevisionKind::stage},
                                         .is_start = std::exchange(is_start, false),
                                         .head = *head,
                                         .selection = selection},
                                        tree);
  }

  /// After a stage from a revision, which leaves the sandbox's own line going on from a copy of it.
  void record_copy(const revisions::Header& source, const Manifest& tree) {
    report_->revision = source.about.number;
    if (!is_on()) return;
    auto header = SandboxPosition{source.head, state_->history}.header(RevisionKind::stage,
                                                                       snapshot_->scope.selection);
    header.is_start = is_start;
    Recorder(*session_, report_->warnings).record(std::move(header), tree, &state_->baseline);
  }

 private:
  /// `own` are the commits that count as work; without them, each that the host has not had does.
  void fetch_commits(git::History& history, Marker* marker, const std::optional<git::Args>& own) {
    const auto failure = git::unless_unacceptable([&] {
      session_->sandbox->read_git_status(marker, {{&history, git::Ask::all}});
      FetchedRepository one{history.receive()};
      one.fetch_lfs_objects(*session_, marker, report_->warnings);
      append(report_->warnings, one.keep_apart(*session_).warnings);
      if (!history.directory().empty()) return;
      const auto& fetched = one.history;
      position_.head = fetched.head();
      const auto& commit = position_.head.commit;
      displaces_commits_ =
          own ? git::holds(*own, commit)
              : fetched.has_new_head() && !fetched.store().is_ancestor(commit, head.value().commit);
    });
    if (!failure) return;
    report_->warnings.push_back(git::about(
        history.directory(),
        "the sandbox's own commits are in no revision, and only its reflog has them now: " +
            failure->message()));
  }

  [[nodiscard]] const Manifest& baseline() const { return synced ? *synced : state_->baseline; }

  /// As the sandbox has them. Where both sides made one, the baseline may still have a file.
  [[nodiscard]] Manifest directories_above(const Manifest& entries) const {
    Manifest made;
    std::string_view previous;
    for (const auto& entry : entries) {
      if (!entry.content.exists()) continue;
      for (auto up = parent_path(entry.path); !is_within(previous, up); up = parent_path(up)) {
        if (content_at(state_->baseline, up).is_directory()) continue;
        made.push_back({std::string(up), state_->believed(up), now_nanoseconds()});
      }
      previous = entry.path;
    }
    sort_manifest(made);
    return made;
  }

  /// Gives those of `files` that it read. Others than work are left where they exceed the limit.
  Manifest fetch_unsaved(Manifest files, const std::function<bool(const Entry&)>& is_work,
                         std::vector<Skipped>& unread) {
    {
      std::vector<std::string> unseen;
      Recorder recorder(*session_, unseen);
      recorder.verify(files);
      auto room = session_->retention().value_or(revisions::Retention{}).bytes;
      std::erase_if(files, [&](const Entry& entry) {
        // A digest that the sandbox only claims must not put the host's content into its revision.
        if (is_work(entry)) return session_->revisions().content.came_from_sandbox(entry.content);
        if (recorder.has(entry.content) || entry.content.size > room) return true;
        room -= entry.content.size;
        return false;
      });
    }
    if (files.empty()) return files;
    ContentReader reader(*session_, *state_, ContentReader::Need::all_bytes);
    try {
      reader.read(files);
    } catch (const Error& error) {
      if (error.errc() != Errc::limit_exceeded) throw;
      throw Error(error.errc(),
                  "nothing was staged, because what that would replace could not be saved first (" +
                      error.message() + "); to discard it for good, use RevisionOptions::off",
                  error.details());
    }
    reader.withhold_unread(files, unread);
    return files;
  }

  void warn(const std::vector<std::string>& work, std::size_t overwritten, std::size_t deleted) {
    const auto total = count_with_bytes(state_->baseline);
    std::string what;
    if (!work.empty() || displaces_commits_) {
      what = "work in the sandbox that was never restored was overwritten or deleted: " +
             name_some(work) + (displaces_commits_ && !work.empty() ? ", and " : "") +
             (displaces_commits_ ? "its commits" : "");
    } else if (is_most_of_tree(overwritten, deleted, total)) {
      what = std::to_string(overwritten + deleted) + " of the sandbox's " + std::to_string(total) +
             " files were overwritten or deleted";
    } else {
      return;
    }
    const auto number = std::to_string(report_->displaced.value());
    session_->promise_warning(what + "; revision " + number +
                                  " holds it. To get it back, use Workspace::stage({.from = " +
                                  number + "}), and then restore",
                              *report_);
  }

  Session* session_;
  State* state_;
  const HostSnapshot* snapshot_;
  Report* report_;
  SandboxPosition position_;
  bool displaces_commits_ = false;
};

}  // namespace sandsync::detail::workspace
