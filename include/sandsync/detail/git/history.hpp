#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/git/receive/fetched_history.hpp"
#include "sandsync/detail/git/send/push_plan.hpp"
#include "sandsync/detail/tree/state.hpp"

namespace sandsync::detail::git {

struct HistoryOptions {
  std::string runtime_dir{};  ///< A name at the top of the sandbox's directory.
  std::string key{};          ///< Letters and digits; kept refs go under `refs/sandsync/KEY/`.
  std::string scratch{};      ///< A host directory for temporaries.
  Limits limits{};
};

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

/// The host's side of one stage's or one restore's dealings with a sandbox's repository. It moves
/// commits, refs and index entries, never a working file, and leaves all calls to an endpoint.
///
/// To stage: get the status if `needs_status`, `plan_push`, deliver that, and save its state.
/// To restore: get the status with objects, `receive`, `judge`, `keep_objects`, apply the plan, and
/// save its state.
class History {
 public:
  /// `state` is from the last `PushPlan` or `Outcome`, or "" before the first stage.
  History(Repository repository, HistoryOptions options, std::string_view state)
      : repository_(std::move(repository)), options_(std::move(options)) {
    if (!state.empty()) state_ = HistoryState::parse(state);
  }

  [[nodiscard]] const Repository& repository() const { return repository_; }
  [[nodiscard]] const HistoryOptions& options() const { return options_; }

  /// Asks where the sandbox's repository stands. The answer is a few lines unless there are new
  /// commits and `objects` is set.
  [[nodiscard]] Script status_script(bool objects) {
    // The host may have pruned a commit since, and then needs it again.
    if (objects && state_) state_->shared = commits_among(repository_.git(), state_->shared);
    const auto known = state_.value_or(HistoryState{});
    return Script().call(sh::git::report_status,
                         {objects ? wanted_ : "", known.base, joined(known.shared, ' '),
                          joined(known.known, ' '), repository_.tree_of("")});
  }

  /// From now on a status with objects is of HEAD alone. False if the last one had no more.
  bool leave_out_tips() {
    wanted_ = "head";
    return status_ && status_->has_tips();
  }

  /// Starts, or starts again, to take that script's output.
  Sink open_status() {
    status_.emplace(options_.scratch, repository_.tree_of("").size(), options_.limits);
    return [this](std::string_view bytes) { status_->write(bytes); };
  }

  /// False for a plain first stage, and for a later one when the host's repository has not moved.
  [[nodiscard]] bool needs_status(const SendOptions& options) {
    return planner(options).needs_status();
  }

  /// Changes nothing. Refuses to discard a commit of the sandbox, unless told to replace.
  [[nodiscard]] PushPlan plan_push(const SendOptions& options) {
    return planner(options).plan(status_ ? &status_->status() : nullptr);
  }

  /// After `plan_push`.
  [[nodiscard]] const Head& sent_head() const { return position_.value().head; }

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
    return {repository_,  state_.value(),   status_.value().status(), status_.value().pack(),
            options_.key, options_.scratch, options_.limits};
  }

 private:
  PushPlanner planner(const SendOptions& options) {
    if (!position_)
      position_ =
          options.head ? Position::at(repository_, *options.head) : Position::read(repository_);
    return {repository_, *position_, state_, options, options_.runtime_dir, options_.scratch};
  }

  Repository repository_;
  HistoryOptions options_;
  std::optional<HistoryState> state_;
  std::optional<Position> position_;
  std::string wanted_ = "all";
  std::optional<SandboxRepoStatusReader> status_;
};

}  // namespace sandsync::detail::git
