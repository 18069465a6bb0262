#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/merge_trees.hpp"
#include "sandsync/detail/git/receive/ref_plan.hpp"
#include "sandsync/detail/git/repo/sandbox_status.hpp"

namespace sandsync::detail::git {

enum class HeadAction : std::uint8_t {
  nothing,  ///< HEAD stays; working files come back.
  move,     ///< HEAD goes to the sandbox's commit or branch, or to a merge with it.
  held,     ///< The commits change paths that may not come back, so they only get a ref.
  // With these two, no branch or working file may change.
  waiting,  ///< For something that will pass, such as a rebase in the sandbox.
  diverged,
};

/// What the user can do about diverged histories, before restoring again.
enum class Remedy : std::uint8_t {
  merge,
  cherry_pick,  ///< A merge would bring back commits that the host has dropped.
  switch_back,
  finish_operation,
  switch_back_there,  ///< The sandbox has no commit to take.
};

struct Decision {
  HeadAction action = HeadAction::nothing;
  Head head{};                       ///< The host's, afterwards.
  std::string reason{};              ///< Why it is held, waits or has diverged.
  std::vector<std::string> paths{};  ///< The paths behind that reason.
  Remedy remedy = Remedy::merge;
  bool settled = true;     ///< Whether the host's HEAD then holds all of the sandbox's.
  std::string common{};    ///< The newest commit whose changes both sides have already.
  std::string floor{};     ///< For a move, as in `BroughtBack`.
  std::string replaced{};  ///< A tip of the sandbox's making that the move leaves behind.
  RefMove left_branch{};   ///< The one that both sides leave, brought level with the sandbox's.
  std::vector<std::string> unsafe{};  ///< What diverged commits change and may not.

  [[nodiscard]] bool stops() const { return action >= HeadAction::waiting; }
};

/// Where a rewind puts HEAD. Another branch than the current one is never moved, since going back
/// again would not put it right; the commit is then checked out with no branch.
inline Head rewound_head(const Git& git, const Head& now, const Head& wanted) {
  if (wanted.ref == now.ref || wanted.ref.empty()) return wanted;
  const auto name = wanted.branch();
  bool is_free = name != wanted.ref && !name.starts_with('-') && name != "HEAD" &&
                 git.attempt({"check-ref-format", wanted.ref});
  for (const auto& [ref, value] : read_refs(git, {"refs/heads"})) {
    if (is_below(ref, wanted.ref) || is_below(wanted.ref, ref) ||
        (ref == wanted.ref && (value.checked_out || value.commit != wanted.commit))) {
      is_free = false;
    }
  }
  return {wanted.commit, is_free ? wanted.ref : ""};
}

/// Decides where the host's HEAD goes, given where both sides are and where they were.
class HeadActionDecider {
 public:
  /// `graft` stands in for the sandbox's HEAD where that shares no commit with the base. `note` is
  /// what the reflog says of a ref that a restore to a ref has made for this sandbox.
  HeadActionDecider(const QuarantineStore& store, const HistoryState& state,
                    const SandboxRepoStatus& seen, std::string graft, std::string note,
                    bool may_sign, const Limits& limits)
      : store_(store),
        state_(state),
        seen_(seen),
        host_(store.repository().head()),
        sandbox_(seen.head),
        graft_(std::move(graft)),
        note_(std::move(note)),
        may_sign_(may_sign),
        limits_(limits) {}

  [[nodiscard]] Decision decide(bool has_uncommitted_work) const {
    // Its files are in flux. Taking them would make the outcome depend on when a restore fell.
    if (seen_.is_midway && (sandbox_.ref.empty() || host_.commit != state_.base)) {
      return stop(HeadAction::waiting,
                  "the sandbox is in the middle of a rebase, a merge or the like");
    }
    if (!is_on_its_branch()) {
      if (!has_uncommitted_work && (!moved() || taken())) return {.head = host_, .settled = false};
      if (const auto operation = store_.repository().operation(); !operation.empty())
        return in_the_middle(operation);
      return stop(HeadAction::diverged, "the host changed branch", Remedy::switch_back);
    }
    auto decision =
        sandbox_.ref == host_.ref || sandbox_.ref == state_.sandbox_ref || is_alias_of_host()
            ? on_one_branch()
            : on_another_branch();
    if (decision.head != host_ || decision.stops()) {
      if (const auto operation = store_.repository().operation(); !operation.empty())
        return in_the_middle(operation);
    }
    if (moved() && host_.commit != state_.base)
      decision.common = picked() ? graft_ : store_.merge_base(host_.commit, graft_);
    return decision;
  }

 private:
  [[nodiscard]] bool moved() const { return sandbox_.commit != state_.base; }

  [[nodiscard]] bool is_alias_of_host() const {
    return state_.aliases.contains(sandbox_.ref) && state_.aliases.at(sandbox_.ref) == host_.ref;
  }

  /// A branch that was made at the same commit, or that has taken the old one's place, counts too.
  [[nodiscard]] bool is_on_its_branch() const {
    if (host_.ref == state_.host_ref || host_.ref == sandbox_.ref || host_.commit == state_.base ||
        (!state_.brought.empty() && host_.commit == state_.brought.back().tip)) {
      return true;
    }
    return !state_.host_ref.empty() && !host_.ref.empty() &&
           !read_refs(store_.git(), {state_.host_ref}).contains(state_.host_ref);
  }

  /// Whether the host's HEAD has the sandbox's, other than because the sandbox went backwards.
  [[nodiscard]] bool taken() const {
    return sandbox_.commit == host_.commit || picked() ||
           (store_.is_ancestor(graft_, host_.commit) &&
            !store_.is_ancestor(sandbox_.commit, state_.base));
  }

  /// Whether the sandbox builds on a commit that both sides had, and the host has no longer.
  [[nodiscard]] bool host_has_dropped() const {
    return !store_.is_ancestor(store_.merge_base(state_.base, graft_), host_.commit);
  }

  /// Whether `git cherry-pick -x` has put the sandbox's last commit on the host's branch.
  [[nodiscard]] bool picked() const {
    return !host_.commit.empty() && host_has_dropped() &&
           !store_
                .git()({"rev-list", "-1", "--stdin", "--fixed-strings",
                        "--grep=(cherry picked from commit " + graft_ + ")"},
                       range_of({host_.commit}, {state_.base}))
                .empty();
  }

  /// Whether the sandbox has all of the host's commits, and none that the host has dropped.
  [[nodiscard]] bool leads_on() const {
    const auto& ours = host_.commit;
    if (!store_.is_ancestor(ours, sandbox_.commit)) return false;
    return ours == state_.base || !store_.is_ancestor(ours, state_.base) ||
           (ours == state_.offered.commit && !store_.is_ancestor(state_.base, sandbox_.commit));
  }

  /// For sides that the user must join.
  [[nodiscard]] Decision diverged(std::string reason) const {
    const bool has_commits = !store_.is_ancestor(sandbox_.commit, state_.base);
    return stop(HeadAction::diverged, std::move(reason),
                !has_commits         ? Remedy::switch_back_there
                : host_has_dropped() ? Remedy::cherry_pick
                                     : Remedy::merge);
  }

  [[nodiscard]] Decision stop(HeadAction action, std::string reason, Remedy remedy = {}) const {
    return {.action = action,
            .head = host_,
            .reason = std::move(reason),
            .remedy = remedy,
            .settled = false};
  }

  [[nodiscard]] Decision in_the_middle(const std::string& operation) const {
    return stop(HeadAction::diverged, "the host is in the middle of a " + operation,
                Remedy::finish_operation);
  }

  [[nodiscard]] Decision move_to(Head head, const std::string& from) const {
    return {.action = HeadAction::move,
            .head = std::move(head),
            .floor = state_.floor_of(from).value_or(from)};
  }

  [[nodiscard]] Decision on_one_branch() const {
    const auto& base = state_.base;
    const auto& ours = host_.commit;
    const auto& theirs = sandbox_.commit;
    if (!moved() || (ours != base && taken())) return {.head = host_};
    if (leads_on()) return move_to({theirs, host_.ref}, ours);
    if (switches_version()) return follow_submodule();
    if (store_.is_ancestor(base, theirs)) {
      if (!host_has_dropped()) return merge_into(ours);
      return diverged("the host rewrote history, or lacks the commit that the sandbox built on");
    }
    if (!may_replace(ours, base, theirs)) {
      const std::string which = " commits that the host made, built on or pushed";
      if (theirs.empty() || !store_.is_ancestor(theirs, base))
        return diverged("the sandbox rewrote" + which);
      return stop(HeadAction::held, "the sandbox went back behind" + which +
                                        ", so the branch stays and its files arrive uncommitted");
    }
    // Any merge of ours goes too, and is made again.
    const auto floor = state_.floor_of(ours).value();
    auto decision = store_.is_ancestor(floor, theirs)   ? move_to({theirs, host_.ref}, ours)
                    : store_.is_ancestor(theirs, floor) ? move_to({floor, host_.ref}, ours)
                                                        : merge_into(floor);
    decision.floor = floor;
    if (!decision.stops()) decision.replaced = ours;
    return decision;
  }

  [[nodiscard]] Decision merge_into(const std::string& ours) const {
    auto merged = TreeMerger(store_, ours, sandbox_.commit, limits_).run();
    if (merged.tree.empty()) {
      auto decision = diverged("commits on both sides conflict");
      decision.paths = std::move(merged.conflicts);
      return decision;
    }
    const bool sign = may_sign_ && store_.repository().config().is_true("commit.gpgsign");
    try {
      return move_to({commit_tree(store_, merged.tree, {ours, sandbox_.commit},
                                  "Merge the sandbox's commits", {.sign = sign}),
                      host_.ref},
                     ours);
    } catch (const Error& error) {
      if (!sign || error.errc() != Errc::git_failed) throw;
      return diverged(
          "both sides have new commits, and git could not sign their merge, as "
          "commit.gpgsign asks");
    }
  }

  /// Whether a branch of the host may leave `tip` for `wanted`: restores put it there, the sandbox
  /// has dropped none of the host's commits since it was at `had`, and nothing rests on what goes.
  [[nodiscard]] bool may_replace(const std::string& tip, const std::string& had,
                                 const std::string& wanted) const {
    const auto floor = state_.floor_of(tip);
    if (!floor || wanted.empty() || had.empty()) return false;
    const auto& git = store_.git();
    const auto list = [&](const std::string& from, const Args& without) {
      return git.attempt({"rev-list", "--count", "--stdin"}, range_of({from}, without), 128);
    };
    const auto dropped = list(had, {wanted, *floor});
    if (!dropped || dropped != list(had, {wanted})) return false;
    const auto own = list(tip, {wanted, *floor});
    auto others = split(git({"for-each-ref", "--format=%(objectname)", "refs/remotes"}), '\n');
    append(others, {wanted, *floor});
    const auto branches = read_refs(git, {"--no-merged=" + tip, "refs/heads"});
    auto all = others;
    for (const auto& [ref, value] : branches) all.push_back(value.commit);
    if (list(tip, all) == own) return true;
    for (const auto& [ref, value] : branches) {
      if (!state_.floor_of(value.commit) && last_note(git, ref) != note_)
        others.push_back(value.commit);
    }
    return list(tip, others) == own;
  }

  /// Checking out another version of a submodule, on no branch, is everyday work.
  [[nodiscard]] bool switches_version() const {
    return state_.is_submodule && sandbox_.ref.empty() && !sandbox_.commit.empty() &&
           host_.commit == state_.base;
  }

  [[nodiscard]] Decision follow_submodule() const {
    auto decision = move_to(sandbox_, host_.commit);
    if (host_.ref.empty() && !store_.is_ancestor(host_.commit, sandbox_.commit))
      decision.replaced = host_.commit;
    return decision;
  }

  [[nodiscard]] Decision on_another_branch() const {
    if (switches_version()) return follow_submodule();
    const auto alias = state_.aliases.find(sandbox_.ref);
    const Head target{sandbox_.commit,
                      alias != state_.aliases.end() ? alias->second : sandbox_.ref};
    const auto obstacle = host_.commit == state_.base || leads_on() ? obstacle_to_following(target)
                          : host_has_dropped()                      ? "the host rewrote history"
                                                                    : "the host has new commits";
    if (!obstacle.empty()) {
      if (!moved() || (host_.commit != state_.base && taken()))
        return {.head = host_, .settled = moved()};
      return diverged("the sandbox changed branch, and " + obstacle);
    }
    const auto old = commit_at(read_refs(store_.git(), {target.ref}), target.ref);
    auto decision = move_to(target, old.empty() ? host_.commit : old);
    if (!store_.is_ancestor(old, sandbox_.commit)) decision.replaced = old;
    const auto& left = seen_.earlier_tip;
    if (!left.empty() && left != host_.commit && host_.commit == state_.base &&
        !host_.ref.empty() && store_.is_ancestor(left, sandbox_.commit) &&
        (store_.is_ancestor(host_.commit, left) || may_replace(host_.commit, host_.commit, left))) {
      decision.left_branch = {host_.ref, host_.commit, left};
      if (decision.replaced.empty() && !store_.is_ancestor(host_.commit, sandbox_.commit))
        decision.replaced = host_.commit;
    }
    return decision;
  }

  [[nodiscard]] std::string obstacle_to_following(const Head& target) const {
    const auto& git = store_.git();
    const auto& [commit, ref] = target;
    if (ref.empty()) return "is now on none";
    // Without a branch on the host, its commit would be left with no name.
    if (!store_.is_ancestor(host_.commit, commit) &&
        (host_.ref.empty() || store_.merge_base(host_.commit, commit).empty())) {
      return "left the host's history";
    }
    const auto name = target.branch();
    if (name == ref || name.starts_with('-') || name == "HEAD" || name.size() > 200 ||
        !git.attempt({"check-ref-format", ref})) {
      return "its name is not one that a branch can have";
    }
    for (const auto& [other, value] : read_refs(git, {"refs/heads"})) {
      if (is_below(other, ref) || is_below(ref, other)) return "its name clashes with " + other;
      if (other != ref) continue;
      if (value.checked_out) return "another worktree of the host is on that branch";
      if (!store_.is_ancestor(value.commit, commit) &&
          !may_replace(value.commit, value.commit, commit))
        return "the host has other commits on that branch";
    }
    return {};
  }

  const QuarantineStore& store_;
  const HistoryState& state_;
  const SandboxRepoStatus& seen_;
  Head host_;
  Head sandbox_;
  std::string graft_;
  std::string note_;
  bool may_sign_;
  Limits limits_;
};

}  // namespace sandsync::detail::git
