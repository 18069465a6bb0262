#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/git/receive/fetched_history.hpp"
#include "sandsync/detail/git/repo/sanitized_git_dir.hpp"
#include "sandsync/detail/git/send/push_plan.hpp"

namespace sandsync::detail::git {

struct Place {
  std::string sandbox_dir{};  ///< Absolute.
  std::string runtime_dir{};  ///< A name at its top.
  std::string key{};          ///< Letters and digits; kept refs go under `refs/sandsync/KEY/`.
  std::string scratch{};      ///< A host directory for temporaries.
  Limits limits{};
};

/// One stage's or one restore's dealings with a sandbox's repository. It moves commits, refs and
/// index entries, and never a working file. Each `_step` goes into an exchange and must not outlive
/// this object; each `_here` does the same at once for a sandbox on this machine.
///
/// To stage: look if `needs_look`, `plan_stage`, deliver a clone or an update, save its state.
/// To restore: look with objects, `receive`, `judge`, `keep_objects`, apply the plan, save its
/// state.
class History {
 public:
  /// `state` is from the last `PushPlan` or `Outcome`, or "" before the first stage.
  History(Repository repository, Place place, std::string_view state)
      : repository_(std::move(repository)), place_(std::move(place)) {
    if (!state.empty()) state_ = State::parse(state);
  }

  /// Asks where the sandbox's repository stands. The answer is a few lines unless there are new
  /// commits and `objects` is set.
  [[nodiscard]] Step look_step(bool objects) {
    return {.script = look_script(place_.sandbox_dir, objects),
            .open_reply = [this] { return open_reply(); }};
  }

  void look_here(bool objects) {
    const SanitizedGitDir copy(repository_, place_.sandbox_dir, place_.scratch, place_.limits);
    run_here(look_script(copy.path(), objects), open_reply());
  }

  /// False for a plain first stage, and for a later one when the host's repository has not moved.
  [[nodiscard]] bool needs_look(const SendOptions& options) { return sender(options).needs_look(); }

  /// Changes nothing. Refuses to discard a commit of the sandbox, unless told to replace.
  [[nodiscard]] PushPlan plan_stage(const SendOptions& options) {
    return sender(options).plan(reply_ ? &reply_->status() : nullptr);
  }

  [[nodiscard]] Step deliver_step(const PushPlan& push) const {
    return {
        .script = start(place_.sandbox_dir) + assign("runtime", place_.runtime_dir) +
                  std::string(git_scripts::unpack) + push.script,
        .upload = Upload{.produce = [payload = push.payload](
                                        const Sink& sink) { write_tar(payload->root(), sink); },
                         .path = join_path(place_.sandbox_dir,
                                           place_.runtime_dir + "/history-" + place_.key + ".tar"),
                         .access = Access::read_write,
                         .writable_path = place_.sandbox_dir}};
  }

  void deliver_here(const PushPlan& push) const {
    const auto& payload = push.payload->root();
    if (push.kind == PushPlan::Kind::clone) return install_clone(payload, place_.sandbox_dir);
    SanitizedGitDir copy(repository_, place_.sandbox_dir, place_.scratch, place_.limits);
    run_here(
        start(copy.path()) + assign("incoming", payload.path()) + "cd \"$dir\"\n" + push.script,
        {});
    copy.write_back();
    if (push.adopts) copy.offer(identity_of(repository_));
  }

  /// Checks what the look brought. Throws `corrupt_data`, `limit_exceeded` or `git_failed`.
  [[nodiscard]] FetchedHistory receive() const {
    return {repository_, state_.value(), reply_.value(), place_.key, place_.scratch, place_.limits};
  }

 private:
  static std::string start(const std::string& dir) {
    return assign("dir", dir).append(git_scripts::prelude);
  }

  Sender sender(const SendOptions& options) {
    if (!position_) position_ = Position::read(repository_);
    return {repository_, *position_, state_, options, place_.runtime_dir, place_.scratch};
  }

  std::string look_script(const std::string& dir, bool objects) {
    // The host may have pruned a commit since, and then needs it again.
    if (objects && state_) state_->shared = commits_among(repository_.git(), state_->shared);
    const auto ids = [&](std::vector<std::string> State::* list) {
      return state_ ? joined(*state_.*list, ' ') : "";
    };
    return start(dir) + assign("objects", objects ? "yes" : "") +
           assign("base", state_ ? state_->base : "") + assign("shared", ids(&State::shared)) +
           assign("known", ids(&State::known)) + assign("empty_tree", repository_.tree_of("")) +
           std::string(git_scripts::look);
  }

  Sink open_reply() {
    reply_.emplace(place_.scratch, repository_.tree_of("").size(), place_.limits);
    return [this](std::string_view bytes) { reply_->write(bytes); };
  }

  void run_here(const std::string& script, const Sink& out) const {
    const Git git{.env = without_user_config(), .stop = repository_.git().stop};
    auto spec = git.spec({});
    spec.argv = {"sh", "-c", std::string(git_scripts::rations) + script};
    run_checked(spec, {.out = out},
                "git failed on the repository in " + in_quotes(place_.sandbox_dir));
  }

  Repository repository_;
  Place place_;
  std::optional<State> state_;
  std::optional<Position> position_;
  std::optional<SandboxRepoStatusReader> reply_;
};

}  // namespace sandsync::detail::git
