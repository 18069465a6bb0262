#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/fetched_history.hpp"
#include "sandsync/detail/git/send/push_plan.hpp"
#include "sandsync/detail/scripts/git_status.sh.hpp"
#include "sandsync/detail/tree/state.hpp"

namespace sandsync::detail::git {

/// Runs `fetch`, and gives its error if the fault is the sandbox's history, which must not hold the
/// files back.
inline std::optional<Error> unless_unacceptable(const std::function<void()>& fetch) {
  try {
    fetch();
    return std::nullopt;
  } catch (const Error& error) {
    const auto code = error.errc();
    if (code != Errc::corrupt_data && code != Errc::git_failed && code != Errc::limit_exceeded &&
        code != Errc::sandbox_failed && code != Errc::not_confined) {
      throw;
    }
    return error;
  }
}

/// What a sandbox is asked of a repository, as in git_status.sh.
enum class Ask : std::uint8_t { position, names, head, all };

/// The host's side of one stage's or one restore's dealings with one repository of a sandbox. It
/// moves commits, refs and index entries, never a working file, and leaves all calls to an
/// endpoint.
///
/// To stage: get the position if `needs_status`, `plan_push`, deliver that, and save its state.
/// To restore: get the status with its pack, `receive`, decide and conclude, keep the objects,
/// apply the plan, and save its state.
class History {
 public:
  /// `state` is from the last `PushPlan` or `Outcome`, or "" before the first stage.
  History(Repository repository, HistoryOptions options, std::string_view state)
      : repository_(std::move(repository)), options_(std::move(options)) {
    if (!state.empty()) state_ = HistoryState::parse(state);
  }

  [[nodiscard]] const Repository& repository() const { return repository_; }
  [[nodiscard]] const HistoryOptions& options() const { return options_; }
  [[nodiscard]] const std::string& directory() const { return options_.directory; }

  /// Whether the sandbox has yet to get any of it.
  [[nodiscard]] bool is_unsent() const { return !state_ || state_->is_withheld; }

  /// Where `git submodule deinit` and `git rm` leave its data, relative to the workspace; "" if
  /// that is of no interest.
  [[nodiscard]] std::string put_away(Ask ask) const {
    return ask != Ask::position && state_ && state_->is_submodule ? ".git/modules/" + directory()
                                                                  : "";
  }

  /// Asks where the repository at `top` stands, or else the one whose data is at `fallback`. The
  /// answer is a few lines, unless it has a pack.
  void add_question(Script& script, const std::string& top, const std::string& fallback, Ask ask) {
    // The host may have pruned a commit since, and then needs it again.
    if (ask != Ask::position && state_)
      state_->shared = commits_among(repository_.git(), state_->shared);
    const auto known = state_.value_or(HistoryState{});
    constexpr std::array words{"position", "names", "head", "all"};
    script.call(
        sh::git_status::report_status,
        {top, words.at(static_cast<std::size_t>(ask)), known.base, joined(known.shared, ' '),
         joined(known.known, ' '), repository_.tree_of(""), known.sandbox_ref, fallback});
  }

  /// Starts, or starts again, to take the answer.
  SandboxRepoStatusReader& open_status() {
    return status_.emplace(options_.scratch, repository_.tree_of("").size(), options_.limits);
  }

  /// Whether the last answer, which may have broken off, named more than HEAD.
  [[nodiscard]] bool has_tips() const { return status_ && status_->has_tips(); }

  /// By the last answer.
  [[nodiscard]] bool has_git_directory() const {
    return status_.value().status().found != SandboxRepoStatus::Found::absent;
  }

  /// Whether the last answer names something that only a pack can bring.
  [[nodiscard]] bool needs_pack() const {
    const auto& seen = status_.value().status();
    const auto& state = state_.value();
    const auto is_new = [&](const Tip& tip) { return state.is_new(tip.commit); };
    return (!seen.head.commit.empty() && !holds(state.shared, seen.head.commit)) ||
           std::ranges::any_of(seen.tips, is_new) || std::ranges::any_of(seen.tags, is_new);
  }

  /// What a stage with these options sends of the host's repository.
  const Position& position(const SendOptions& options) {
    if (!position_) {
      position_ = options.head ? Position::at(repository_, options_.runtime_dir, *options.head)
                               : Position::read(repository_, options_.runtime_dir);
    }
    return *position_;
  }

  /// False for a plain first stage, and for a later one when the host's HEAD and index are as
  /// before.
  [[nodiscard]] bool needs_status(const SendOptions& options) {
    return planner(options).needs_status();
  }

  /// Changes nothing. Refuses to discard a commit of the sandbox, unless told to replace.
  [[nodiscard]] PushPlan plan_push(const SendOptions& options) {
    return planner(options).plan(status_ ? &status_->status() : nullptr);
  }

  /// After an answer: the state of a sandbox that got this history from something else. Its base is
  /// the commit of the host's that it started from, or the host's HEAD if that cannot be told.
  [[nodiscard]] std::optional<HistoryState> adopted_state() {
    const auto& seen = status_.value().status();
    const auto& theirs = seen.head;
    const auto& ours = position({});
    if (theirs.commit.empty() || ours.head.commit.empty()) return std::nullopt;
    auto line = seen.ancestors;
    line.resize(std::min<std::size_t>(line.size(), 100));  // The rest are roots, after a gap.
    // Another of the host's branches may have been merged since.
    if (holds(line, ours.head.commit)) line = {ours.head.commit};
    line.insert(line.begin(), theirs.commit);
    const auto known = commits_among(repository_.git(), line);
    const auto& base = known.empty() ? ours.head.commit : known.front();
    return HistoryState{.base = base,
                        .host_ref = ours.head.ref,
                        .sandbox_ref = theirs.ref,
                        .shared = {base},
                        .marks = ours.marks};
  }

  /// After `plan_push`.
  [[nodiscard]] const Position& sent() const { return position_.value(); }
  [[nodiscard]] const Head& sent_head() const { return sent().head; }

  /// After `plan_push`: those of the sandbox's HEAD and tips that are its own unrestored work.
  [[nodiscard]] std::vector<std::string> own_commits() const {
    if (!status_ || !state_) return {};
    const auto& seen = status_->status();
    const QuarantineStore store(repository_, options_.scratch);
    auto commits = seen.commits();
    std::erase_if(commits, [&](const std::string& id) {
      return id == state_->base || store.is_ancestor(id, position_.value().head.commit) ||
             (id != seen.head.commit && (holds(state_->known, id) || holds(state_->shared, id)));
    });
    return commits;
  }

  /// Checks what came with the status. Throws `corrupt_data`, `limit_exceeded` or `git_failed`.
  [[nodiscard]] FetchedHistory receive() const {
    return {repository_, state_.value(), status_.value().status(), status_.value().pack(),
            options_};
  }

  /// In place of a history that cannot be accepted: as if the sandbox had made no commit.
  [[nodiscard]] FetchedHistory without_commits() const {
    return {repository_, state_.value(), {.found = SandboxRepoStatus::Found::no_git}, {}, options_};
  }

 private:
  PushPlanner planner(const SendOptions& options) {
    if (!names_) names_ = Names::read(repository_, position(options).head, options.pinned);
    return {repository_, position(options),    *names_,         state_,
            options,     options_.runtime_dir, options_.scratch};
  }

  Repository repository_;
  HistoryOptions options_;
  std::optional<HistoryState> state_;
  std::optional<Position> position_;
  std::optional<Names> names_;
  std::optional<SandboxRepoStatusReader> status_;
};

/// Several are asked in one call, but only the last may be asked for a pack.
struct Question {
  History* history = nullptr;
  Ask ask = Ask::position;
};

/// Takes the answers to `questions`, which follow one another.
inline Sink open_answers(const std::vector<Question>& questions) {
  std::vector<SandboxRepoStatusReader*> readers;
  readers.reserve(questions.size());
  for (const auto& question : questions) readers.push_back(&question.history->open_status());
  return [readers](std::string_view bytes) {
    for (auto* reader : std::span(readers).first(readers.size() - 1))
      bytes = reader->write_text(bytes);
    readers.back()->write(bytes);
  };
}

}  // namespace sandsync::detail::git
