#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/sandbox_status.hpp"
#include "sandsync/detail/git/send/payload.hpp"
#include "sandsync/detail/scripts/git.sh.hpp"

namespace sandsync::detail::git {

struct SendOptions {
  unsigned depth = 1;          ///< 0 for the whole history.
  bool attach = false;         ///< Builds on a repository that sandsync did not stage.
  bool replace = false;        ///< Resets HEAD and the index, whatever the sandbox did to them.
  bool overrule = false;       ///< Moves HEAD off the sandbox's own commits, keeping a ref to them.
  std::optional<Head> head{};  ///< Is sent in place of the host's own HEAD and index.
};

/// What a stage means for the sandbox's repository.
struct PushPlan {
  enum class Kind : std::uint8_t { nothing, clone, update, refused };

  Kind kind = Kind::nothing;
  std::string state{};  ///< To be saved once it is delivered.
  GitReport report{};
  std::string remark{};  ///< Why it is refused; otherwise a warning, if any.
  std::shared_ptr<const GitPayload> payload{};
  Script script{};  ///< Runs once the payload is in place.
  bool adopts = false;
  bool resets = false;                  ///< Whatever was staged or under way there is dropped.
  std::vector<std::string> obsolete{};  ///< What an image tracks and the host has since deleted.
};

/// Plans a stage from the host's position, the saved state, and what the sandbox said.
class PushPlanner {
 public:
  PushPlanner(const Repository& repository, const Position& now,
              const std::optional<HistoryState>& state, const SendOptions& options,
              std::string runtime_dir, std::string scratch)
      : repository_(repository),
        now_(now),
        state_(state.value_or(HistoryState{})),
        is_first_(!state),
        options_(options),
        runtime_dir_(std::move(runtime_dir)),
        scratch_(std::move(scratch)) {}

  [[nodiscard]] bool needs_status() const {
    if (is_first_) return options_.attach || options_.replace;
    return options_.replace || head_moved() || now_.marks != state_.marks;
  }

  /// `seen` may be null unless `needs_status()`.
  [[nodiscard]] PushPlan plan(const SandboxRepoStatus* seen) const {
    using Found = SandboxRepoStatus::Found;
    if (!needs_status()) return is_first_ ? clone() : stay(state_);
    if (seen->found == Found::absent) return clone();
    if (options_.replace && !seen->linked && (is_first_ || seen->found != Found::repository))
      return clone();
    if (seen->found == Found::no_git) return stay(is_first_ ? sent(now_.head.ref) : state_);
    if (seen->found == Found::broken) {
      return stay(is_first_ ? sent(now_.head.ref) : state_,
                  "the sandbox's git repository is unreadable, so it got no history");
    }
    return update(*seen);
  }

 private:
  [[nodiscard]] bool head_moved() const { return now_.head != Head{state_.base, state_.host_ref}; }

  [[nodiscard]] static PushPlan stay(const HistoryState& state, std::string remark = {}) {
    return {.state = state.serialize(),
            .report = {.base = state.base,
                       .head = state.base,
                       .branch = Head{.ref = state.sandbox_ref}.branch()},
            .remark = std::move(remark)};
  }

  [[nodiscard]] HistoryState sent(const std::string& sandbox_ref) const {
    HistoryState next{.base = now_.head.commit,
                      .host_ref = now_.head.ref,
                      .sandbox_ref = sandbox_ref,
                      .marks = now_.marks};
    add_once(next.shared, next.base);
    return next;
  }

  [[nodiscard]] PushPlan clone() const {
    auto push = stay(sent(now_.head.ref));
    push.kind = PushPlan::Kind::clone;
    push.payload = std::make_shared<GitPayload>(repository_, scratch_);
    push.payload->make_clone(now_, options_.depth, runtime_dir_);
    push.script.call(sh::git::install_repository);
    return push;
  }

  [[nodiscard]] PushPlan update(const SandboxRepoStatus& seen) const {
    const QuarantineStore store(repository_, scratch_);
    const bool reset = is_first_ || options_.replace;
    const auto& commit = now_.head.commit;
    if (!reset && !head_moved() && seen.head != Head{state_.base, state_.sandbox_ref})
      return stay(state_);
    const auto ref = seen.linked ? seen.head.ref : now_.head.ref;
    const auto displaced = displaced_commits(store, seen, ref);
    if (!reset && !options_.overrule && !displaced.empty()) {
      auto refusal = stay(state_, "both sides have new commits; restore first");
      refusal.kind = PushPlan::Kind::refused;
      return refusal;
    }
    // The index cannot be moved by a difference from a commit that the host does not have.
    const bool reset_index = reset || holds(displaced, seen.head.commit);
    auto present = seen.commits();
    if (seen.has_base) add_once(present, state_.base);
    auto next = sent(ref);
    for (const auto& id : seen.commits()) {
      if (holds(state_.shared, id)) add_once(next.shared, id);
      if (reset || holds(state_.known, id) || holds(displaced, id)) add_once(next.known, id);
    }
    auto push = stay(next);
    push.kind = PushPlan::Kind::update;
    push.adopts = is_first_;
    push.resets = reset_index;
    push.report.base = state_.base;
    const auto kept = options_.replace ? Args{} : displaced;
    for (const auto& id : kept) push.report.refs_kept.push_back("refs/sandsync/" + id);
    push.payload = std::make_shared<GitPayload>(repository_, scratch_);
    push.payload->make_update(now_, commits_among(store.git(), present),
                              paths_to_set(seen, reset_index), options_.depth);
    push.script.call(sh::git::update_repository,
                     {seen.head.commit, commit, ref, reset_index ? "yes" : "", joined(kept, ' ')});
    if (is_first_) {
      const auto [name, email] = identity_of(repository_);
      push.script.call(sh::git::adopt_repository, {rule_for(runtime_dir_), name, email});
      push.obsolete = deleted_since(seen.head.commit);
    }
    return push;
  }

  [[nodiscard]] Args deleted_since(const std::string& commit) const {
    Args paths;
    if (commit.empty() || commits_among(repository_.git(), {commit}).empty()) return paths;
    for (const auto& [path, change] :
         diff_trees(repository_.git(), commit, repository_.tree_of(now_.head.commit))) {
      if (change.after.empty()) paths.push_back(path);
    }
    return paths;
  }

  /// The sandbox's own commits that moving its HEAD to `ref`, and `ref` to the host's, would leave.
  [[nodiscard]] Args displaced_commits(const QuarantineStore& store, const SandboxRepoStatus& seen,
                                       const std::string& ref) const {
    Args tips;
    add_once(tips, seen.head.commit);
    for (const auto& tip : seen.tips) {
      if (!ref.empty() && tip.ref == ref && !holds(state_.shared, tip.commit))
        add_once(tips, tip.commit);
    }
    std::erase_if(tips, [&](const std::string& tip) {
      return tip == state_.base || store.is_ancestor(tip, now_.head.commit);
    });
    return tips;
  }

  /// The rest of the sandbox's index stays as the sandbox has it.
  [[nodiscard]] std::set<std::string> paths_to_set(const SandboxRepoStatus& seen,
                                                   bool reset) const {
    std::set<std::string> paths;
    for (const auto& [one, other] :
         {std::pair{&now_.marks, &state_.marks}, std::pair{&state_.marks, &now_.marks}}) {
      for (const auto& [path, mark] : *one) {
        const auto twin = other->find(path);
        if (reset || twin == other->end() || twin->second != mark) paths.insert(path);
      }
    }
    if (reset) return paths;
    for (const auto& [path, change] :
         diff_trees(repository_.git(), repository_.tree_of(seen.head.commit),
                    repository_.tree_of(now_.head.commit))) {
      paths.insert(path);
    }
    return paths;
  }

  const Repository& repository_;
  const Position& now_;
  HistoryState state_;
  bool is_first_;
  SendOptions options_;
  std::string runtime_dir_;
  std::string scratch_;
};

}  // namespace sandsync::detail::git
