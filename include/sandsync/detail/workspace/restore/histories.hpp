#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/fetched_repository.hpp"
#include "sandsync/detail/workspace/progress.hpp"

namespace sandsync::detail::workspace {

/// The repositories of a sandbox that a restore takes history from. Nothing that is wrong with one
/// holds the files back.
class SandboxHistories {
 public:
  std::vector<FetchedRepository> all;  ///< Each comes before those that are nested in it.

  /// Gives what to ask first. Most repositories have nothing new, and one call tells which.
  std::vector<git::Question> open(Session& session, const State& state, Report& report) {
    if (auto top = state.history.empty() ? std::nullopt : session.open_history(state, ""))
      sources_.push_back(std::move(*top));
    for (const auto& [directory, saved] : state.nested) {
      if (auto history = open_nested_history(session, state, directory, report))
        sources_.push_back(std::move(*history));
    }
    return first_questions();
  }

  /// Follows `open`, whose questions may have been answered since.
  void fetch(Session& session, State& state, bool is_answered, Report& report) {
    if (sources_.empty()) return;
    const std::string exporting = "Exporting git history from sandbox";
    session.progress.open(Phase::export_history, exporting);
    const auto ask = [&](const std::vector<git::Question>& questions) {
      session.sandbox->read_git_status(&state.marker, questions);
    };
    if (!is_answered && sources_.size() > 1)
      is_answered = !git::unless_unacceptable([&] { ask(first_questions()); });
    for (auto& source : sources_) {
      if (source.is_unsent()) {
        pass_over(source, is_answered, ask, report);
      } else {
        take(source, is_answered, ask, report);
      }
    }
    TransferMeter(session.progress, Phase::export_history, exporting).finish();
  }

  /// Comes after the files, which may be some of those objects.
  void fetch_lfs_objects(Session& session, State& state, Report& report) {
    for (std::size_t n = 0; n < all.size(); ++n) {
      const auto failure = git::unless_unacceptable(
          [&] { all[n].fetch_lfs_objects(session, &state.marker, report.warnings); });
      if (!failure) continue;
      report_failure(sources_[n], *failure, false, report);
      all[n] = {sources_[n].without_commits()};
    }
  }

  /// That of the repository at the workspace's top; null if there is none.
  [[nodiscard]] const git::FetchedHistory* top() const {
    return !all.empty() && all.front().history.directory().empty() ? &all.front().history : nullptr;
  }

  /// Whether `path` is the `.git` of one of them.
  [[nodiscard]] bool has_git_directory(const std::string& path) const {
    return base_name(path) == ".git" && std::ranges::any_of(all, [&](const auto& one) {
             return one.history.directory() == parent_path(path);
           });
  }

  /// The paths that the sandbox has begun to track.
  [[nodiscard]] std::vector<std::string> newly_tracked() const {
    std::vector<std::string> paths;
    for (const auto& [history, objects] : all) {
      for (const auto& path : history.newly_tracked())
        paths.push_back(join_path(history.directory(), path));
    }
    return paths;
  }

  /// For a command that brings no commit back.
  void report_unrestored(Report& report) const {
    for (const auto& [history, objects] : all) {
      if (!history.has_new_commits()) continue;
      report.left_behind.push_back(make_skip(join_path(history.directory(), ".git"),
                                             SkipCode::not_restored,
                                             "its commits have not been restored"));
    }
  }

 private:
  using Asker = std::function<void(const std::vector<git::Question>&)>;

  void take(git::History& source, bool is_answered, const Asker& ask, Report& report) {
    std::optional<git::FetchedHistory> fetched;
    const auto failure = git::unless_unacceptable([&] {
      if (!is_answered || (&source != &sources_.front() && source.needs_pack()))
        ask({{&source, git::Ask::all}});
      fetched = source.receive();
    });
    if (failure && source.has_tips()) {
      git::unless_unacceptable([&] {
        ask({{&source, git::Ask::head}});
        fetched = source.receive();
      });
    }
    if (failure) report_failure(source, *failure, fetched.has_value(), report);
    all.push_back({fetched ? std::move(*fetched) : source.without_commits()});
    report_unseen(all.back().history, report);
  }

  /// For one that the sandbox never got. Whatever it has in that place, it began itself.
  void pass_over(git::History& source, bool is_answered, const Asker& ask, Report& report) {
    bool is_work = true;
    git::unless_unacceptable([&] {
      if (!is_answered) ask({{&source, git::Ask::names}});
      is_work = source.has_git_directory();
    });
    if (is_work) {
      leave_behind(source.directory(), SkipCode::git_directory, "no history is on record for it",
                   report);
    }
    all.push_back({source.without_commits()});
  }

  std::vector<git::Question> first_questions() {
    std::vector<git::Question> questions;
    for (auto& source : std::views::reverse(sources_)) {
      const bool wants_pack = &source == &sources_.front() && !source.is_unsent();
      questions.push_back({&source, wants_pack ? git::Ask::all : git::Ask::names});
    }
    return questions;
  }

  static void leave_behind(const std::string& directory, SkipCode code, const char* reason,
                           Report& report) {
    report.left_behind.push_back(make_skip(join_path(directory, ".git"), code, reason));
  }

  static constexpr const char* fetch_advice =
      ". If the fault is in commits that the sandbox fetched, fetch them on the host too, and "
      "restore again";

  static void report_failure(const git::History& source, const Error& error, bool has_head,
                             Report& report) {
    report.warnings.push_back(git::about(
        source.directory(),
        (has_head ? "the sandbox's other branches, stashes and tags did not come back: "
                  : "the sandbox's commits did not come back, only its files: ") +
            git::chomp(error.what()) + (error.errc() == Errc::git_failed ? fetch_advice : "")));
    leave_behind(source.directory(), SkipCode::unreadable, "not all of its history was accepted",
                 report);
  }

  /// Work of which no path is known.
  static void report_unseen(const git::FetchedHistory& history, Report& report) {
    const auto& directory = history.directory();
    if (history.status().found == git::SandboxRepoStatus::Found::broken)
      leave_behind(directory, SkipCode::unreadable, "", report);
    if (history.status().has_more_tips) {
      leave_behind(directory, SkipCode::not_restored, "it has too many branches", report);
      report.warnings.push_back(git::about(
          directory,
          "the sandbox has more branches than one restore takes; restore again, or delete some "
          "there"));
    }
    if (const auto rejected = history.rejected_work(); !rejected.empty()) {
      leave_behind(directory, SkipCode::unreadable, "not all of its history was accepted", report);
      report.warnings.push_back(git::about(
          directory,
          rejected.front() + " of the sandbox" +
              (rejected.size() > 1 ? ", and " + std::to_string(rejected.size() - 1) + " more,"
                                   : "") +
              " did not come back, because git finds its history incomplete or unsound" +
              fetch_advice));
    }
  }

  std::vector<git::History> sources_;
};

/// Takes out of `changes` each file that a checkout there has left in the form that git stores,
/// such as an LFS pointer or ciphertext, and that would replace the host's real one.
inline void withhold_stored_forms(Session& session, State& state,
                                  const git::FetchedHistory& history, const InboundPolicy& policy,
                                  Manifest& changes, Report& report) {
  const auto& repository = history.store().repository();
  const auto& directory = history.directory();
  if (repository.config().names_in("filter").empty()) return;
  std::vector<std::string> edited;
  Walker host(session.host);
  for (const auto& [path, content, mtime, stamp] : changes) {
    if (content.is_file() && !same_bytes(content, content_at(state.baseline, path)) &&
        host.has(path) && state.rules.repository_of(parent_path(path)) == directory &&
        !policy.is_accepted(path))
      edited.emplace_back(relative_to(path, directory));
  }
  std::optional<git::CommittedFiles> stored;
  std::vector<std::string> withheld;
  for (const auto& [path, filter] : git::filters_of(repository, edited)) {
    const auto full = join_path(directory, path);
    const auto content = content_at(changes, full);
    const auto& config = repository.config();
    if (filter == "lfs") {
      const auto ours = read_small_file(host, full, git::largest_lfs_pointer);
      if (content.size > git::largest_lfs_pointer || git::parse_lfs_pointer(ours.value_or("")) ||
          !git::parse_lfs_pointer(session.spool().read(content)))
        continue;
    } else {
      if (config.get("filter." + filter + ".smudge").value_or("cat") == "cat" &&
          !config.get("filter." + filter + ".process"))
        continue;
      if (!stored) stored.emplace(repository, repository.head().commit);
      const auto read = [&](const Sink& sink) { session.spool().read(content, sink); };
      if (stored->object_with(path, content.size, read).empty()) continue;
    }
    withheld.push_back(full);
    // It came there by git. As an image's file does, it gives way to the host's at the next stage.
    Entry* listed = find_entry(state.pending, full);
    if (listed != nullptr && find_entry(state.baseline, full) == nullptr)
      listed->content.mark = Mark::foreign;
  }
  if (withheld.empty()) return;
  report.warnings.push_back("the sandbox has " + name_some(withheld) +
                            " as git stores it, such as an LFS pointer, so the host keeps its own");
  withhold(changes, report.skipped, [&, paths = PathSet(withheld)](const Entry& entry) {
    return paths.contains(entry.path) ? std::optional(SkipCode::stored_form) : std::nullopt;
  });
}

}  // namespace sandsync::detail::workspace
