#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/ref_plan.hpp"
#include "sandsync/detail/git/repo/commits.hpp"
#include "sandsync/detail/git/repo/state.hpp"

namespace sandsync::detail::git {

enum class HeadAction : std::uint8_t {
  nothing,  ///< HEAD stays; working files come back.
  fast_forward,
  merge,
  follow,    ///< The host goes to the sandbox's branch.
  held,      ///< The commits change paths that may not come back, so they only get a ref.
  diverged,  ///< No branch or working file may change.
};

struct Decision {
  HeadAction action = HeadAction::nothing;
  Head head{};                       ///< The host's, afterwards.
  std::string reason{};              ///< For `held` and `diverged`.
  std::vector<std::string> paths{};  ///< The paths behind that reason.
  bool settled = true;               ///< Whether the host's HEAD then holds all of the sandbox's.
};

inline bool is_mid_operation(const Repository& repository) {
  const auto parts = {"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge",
                      "rebase-apply"};
  return std::ranges::any_of(
      parts, [&](const char* part) { return path_exists(join_path(repository.git_dir(), part)); });
}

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
  HeadActionDecider(const QuarantineStore& store, const HistoryState& state, Head host,
                    Head sandbox, const Limits& limits)
      : store_(store),
        state_(state),
        host_(std::move(host)),
        sandbox_(std::move(sandbox)),
        limits_(limits) {}

  [[nodiscard]] Decision decide(bool has_uncommitted_work) const {
    const bool together = host_.ref == sandbox_.ref && state_.host_ref == state_.sandbox_ref;
    if (!together && host_.ref != state_.host_ref) {
      if (has_uncommitted_work || (moved() && !taken())) return diverged("the host changed branch");
      return {.head = host_, .settled = false};
    }
    auto decision =
        together || sandbox_.ref == state_.sandbox_ref ? on_one_branch() : on_another_branch();
    if (decision.head != host_ && is_mid_operation(store_.repository())) {
      return diverged("the host is in the middle of a merge, rebase, cherry-pick or revert");
    }
    return decision;
  }

 private:
  [[nodiscard]] bool moved() const { return sandbox_.commit != state_.base; }

  /// Whether the host's HEAD has the sandbox's, other than because the sandbox went backwards.
  [[nodiscard]] bool taken() const {
    return sandbox_.commit == host_.commit || (store_.is_ancestor(sandbox_.commit, host_.commit) &&
                                               !store_.is_ancestor(sandbox_.commit, state_.base));
  }

  [[nodiscard]] Decision diverged(std::string reason, std::vector<std::string> paths = {}) const {
    return {.action = HeadAction::diverged,
            .head = host_,
            .reason = std::move(reason),
            .paths = std::move(paths),
            .settled = false};
  }

  [[nodiscard]] Decision on_one_branch() const {
    const auto& base = state_.base;
    const auto& ours = host_.commit;
    const auto& theirs = sandbox_.commit;
    if (!moved() || (ours != base && taken())) return {.head = host_};
    if (store_.is_ancestor(ours, theirs) && (ours == base || !store_.is_ancestor(ours, base))) {
      return {.action = HeadAction::fast_forward, .head = {theirs, host_.ref}};
    }
    if (!store_.is_ancestor(base, theirs)) return diverged("the sandbox rewrote history");
    if (!store_.is_ancestor(base, ours)) return diverged("the host rewrote history");
    auto merged = merge_commits(store_, ours, theirs, limits_);
    if (merged.commit.empty())
      return diverged("commits on both sides conflict", std::move(merged.conflicts));
    return {.action = HeadAction::merge, .head = {merged.commit, host_.ref}};
  }

  [[nodiscard]] Decision on_another_branch() const {
    if (host_.commit != state_.base) {
      if (!moved() || taken()) return {.head = host_, .settled = moved()};
      return diverged("the sandbox changed branch, and the host has new commits");
    }
    if (const auto obstacle = obstacle_to_following(); !obstacle.empty()) {
      return moved() ? diverged("the sandbox changed branch, and " + obstacle)
                     : Decision{.head = host_, .settled = false};
    }
    return {.action = HeadAction::follow, .head = sandbox_};
  }

  [[nodiscard]] std::string obstacle_to_following() const {
    const auto& git = store_.git();
    const auto& [commit, ref] = sandbox_;
    if (ref.empty() && !host_.ref.empty()) return "is now on none, as in the middle of a rebase";
    const bool continues = store_.is_ancestor(state_.base, commit);
    // Without a branch on each side, one of the two commits would be left with no name.
    if (!continues && (ref.empty() || host_.ref.empty() || commit.empty() ||
                       !git.attempt({"merge-base", state_.base, commit}))) {
      return "left the host's history";
    }
    if (ref.empty()) return commit.empty() ? "has no commit" : "";
    const auto name = sandbox_.branch();
    if (name == ref || name.starts_with('-') || name == "HEAD" || name.size() > 200 ||
        !git.attempt({"check-ref-format", ref})) {
      return "its name is not one that a branch can have";
    }
    for (const auto& [other, value] : read_refs(git, {"refs/heads"})) {
      if (is_below(other, ref) || is_below(ref, other)) return "its name clashes with " + other;
      if (other != ref) continue;
      if (value.checked_out) return "another worktree of the host is on that branch";
      if (!store_.is_ancestor(value.commit, commit))
        return "the host has other commits on that branch";
    }
    return {};
  }

  const QuarantineStore& store_;
  const HistoryState& state_;
  Head host_;
  Head sandbox_;
  Limits limits_;
};

}  // namespace sandsync::detail::git
