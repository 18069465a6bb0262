#pragma once

#include <algorithm>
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
  std::string pinned{};        ///< For a submodule, the commit that its parent records.
  IsExcluded is_excluded{};    ///< Empty where nothing is.
  bool lacks_git = false;      ///< The sandbox could do nothing with a new repository.
  bool saves_bytes = false;    ///< Searching for deltas is worth its time.
};

/// What a stage means for one repository of the sandbox.
struct PushPlan {
  enum class Kind : std::uint8_t {
    nothing,
    clone,
    offer,   ///< It gets commits and refs, and its HEAD stays.
    update,  ///< Its HEAD and index move too.
  };

  Kind kind = Kind::nothing;
  std::string state{};  ///< To be saved once it is delivered.
  GitReport report{};
  std::string refusal{};  ///< Why HEAD cannot move, although the host's has.
  std::vector<std::string> warnings{};
  std::shared_ptr<GitPayload> payload{};
  bool deepens = false;
  Script::Words move{};      ///< The arguments of `move_head`.
  Script::Words adoption{};  ///< Those of `adopt_repository`, for an image's.
  bool replaces = false;
  bool resets = false;                  ///< Whatever was staged or under way there is dropped.
  std::vector<std::string> obsolete{};  ///< What an image tracks and the host has since deleted.
  std::string offered_state{};          ///< What `state` is if HEAD stays after all.

  [[nodiscard]] bool moves_head() const { return kind == Kind::clone || kind == Kind::update; }
  [[nodiscard]] bool adopts() const { return !adoption.empty(); }

  /// For a stage that stops at a conflict.
  void leave_head() {
    if (!moves_head()) return;
    const bool offers = kind == Kind::update && !adopts();
    kind = offers ? Kind::offer : Kind::nothing;
    state = offered_state;
    resets = false;
    adoption.clear();
  }

  /// Adds what runs once `open_repository` has named the payload.
  void add_calls(Script& script) const {
    if (kind == Kind::clone) script.call(sh::git::install_repository);
    if (kind == Kind::offer || kind == Kind::update)
      script.call(sh::git::add_history, {deepens ? "yes" : ""});
    if (kind == Kind::update) script.call(sh::git::move_head, move);
    if (adopts()) script.call(sh::git::adopt_repository, adoption);
  }
};

/// Plans a stage from the host's position, the saved state, and what the sandbox said.
class PushPlanner {
 public:
  PushPlanner(const Repository& repository, const Position& now, const Names& names,
              const std::optional<HistoryState>& state, const SendOptions& options,
              std::string runtime_dir, std::string scratch)
      : repository_(repository),
        now_(now),
        names_(names),
        is_first_(!state || state->is_withheld),
        is_withheld_(state && state->is_withheld),
        state_(is_first_ ? HistoryState{} : *state),
        options_(options),
        runtime_dir_(std::move(runtime_dir)),
        scratch_(std::move(scratch)) {}

  [[nodiscard]] bool needs_status() const {
    if (is_withheld_ && options_.lacks_git) return false;
    if (is_first_) return options_.attach || options_.replace;
    return options_.replace || deepens() || head_moved() || now_.marks != state_.marks ||
           (now_.head.ref != state_.sandbox_ref && now_.head.ref != state_.offered.ref);
  }

  /// `seen` may be null unless `needs_status()`.
  [[nodiscard]] PushPlan plan(const SandboxRepoStatus* seen) const {
    using Found = SandboxRepoStatus::Found;
    if (!needs_status())
      return is_first_ ? start() : offer(commits_if_needed(state_.shared), nullptr);
    if (seen->found == Found::absent) return start();
    if (options_.replace && !seen->linked && !seen->has_worktrees &&
        (is_first_ || seen->found != Found::repository))
      return clone();
    if (is_withheld_ && !options_.replace && is_begun_there(*seen)) {
      return withhold(
          "the sandbox has begun a repository of its own, so it got no history; to put the host's "
          "in its place, restore the files and then use StageOptions::replace");
    }
    if (seen->found == Found::repository) return update(*seen);
    auto push = stay(is_first_ ? sent(now_.head.ref) : state_);
    if (seen->found == Found::broken)
      push.warnings.emplace_back(
          "the sandbox's git repository is unreadable, so it got no history");
    return push;
  }

 private:
  /// Whether it holds work and no commit of the host's. One that has some may be from a stage whose
  /// reply was lost.
  [[nodiscard]] bool is_begun_there(const SandboxRepoStatus& seen) const {
    auto commits = seen.commits();
    append(commits, seen.ancestors);
    if (commits.empty()) return !seen.staged.empty();
    return commits_among(repository_.git(), commits).empty();
  }

  [[nodiscard]] bool head_moved() const { return now_.head != Head{state_.base, state_.host_ref}; }

  [[nodiscard]] bool deepens() const {
    return !is_first_ && state_.depth != 0 &&
           (options_.depth == 0 || options_.depth > state_.depth);
  }

  [[nodiscard]] unsigned depth() const {
    return is_first_ || deepens() ? options_.depth : state_.depth;
  }

  [[nodiscard]] bool has_news() const {
    return deepens() || now_.head != state_.offered || names_.digest != state_.names;
  }

  [[nodiscard]] Args commits_if_needed(const Args& ids) const {
    return has_news() ? commits_among(repository_.git(), ids) : Args{};
  }

  [[nodiscard]] static PushPlan stay(const HistoryState& state) {
    return {.state = state.serialize(),
            .report = {.base = state.base,
                       .head = state.base,
                       .branch = Head{.ref = state.sandbox_ref}.branch()}};
  }

  /// The state once the sandbox has the host's commits and refs.
  [[nodiscard]] HistoryState offered() const {
    auto next = state_;
    next.depth = depth();
    next.offered = now_.head;
    next.names = names_.digest;
    next.is_submodule = !options_.pinned.empty();
    add_once(next.shared, now_.head.commit);
    if (names_.upstream_is_local) add_once(next.known, names_.upstream);
    return next;
  }

  /// The state once its HEAD is the host's too.
  [[nodiscard]] HistoryState sent(const std::string& sandbox_ref) const {
    auto next = offered();
    next.base = now_.head.commit;
    next.host_ref = now_.head.ref;
    next.sandbox_ref = sandbox_ref;
    next.marks = now_.marks;
    next.aliases.clear();
    next.shared.clear();
    add_once(next.shared, next.base);
    return next;
  }

  /// `seen` is null where the sandbox was not asked.
  Offer prepare(PushPlan& push, PushPlan::Kind kind, Args present,
                const SandboxRepoStatus* seen) const {
    push.kind = kind;
    push.deepens =
        seen != nullptr && seen->is_shallow && (deepens() || (is_first_ && options_.depth != 1));
    push.payload = std::make_shared<GitPayload>(repository_, scratch_);
    auto offer = Offer::make(repository_, names_,
                             {.head = now_.head,
                              .present = std::move(present),
                              .depth = depth(),
                              .deepens = push.deepens,
                              .has_new_names = kind == PushPlan::Kind::clone || deepens() ||
                                               names_.digest != state_.names,
                              .pinned = options_.pinned,
                              .is_excluded = options_.is_excluded});
    offer.is_first = state_.names.empty();
    if (options_.saves_bytes && seen != nullptr && !seen->is_partial && !repository_.is_partial()) {
      for (const auto& id : {state_.base, seen->head.commit}) {
        if (holds(offer.present, id)) offer.delta_base = id;
      }
    }
    if (offer.is_first && !now_.filtered.empty()) {
      push.warnings.push_back("the sandbox lacks the host's filter for " +
                              name_some(now_.filtered) +
                              ", so its git leaves that alone, and edits come back uncommitted");
    }
    if (offer.lacks_trees)
      push.warnings.emplace_back(
          "some older commits were not sent, because the host has not fetched their files");
    if (offer.cut_at) {
      push.warnings.push_back("some older commits were not sent, because they hold " +
                              in_quotes(*offer.cut_at) + ", which is excluded");
    }
    return offer;
  }

  /// For a directory that has no repository.
  [[nodiscard]] PushPlan start() const {
    if (!options_.lacks_git) return clone();
    return withhold(is_withheld_ ? ""
                                 : "the sandbox has no git, so it got the files alone; once it has "
                                   "git, a stage sends the history");
  }

  [[nodiscard]] PushPlan withhold(const std::string& warning) const {
    auto next = sent(now_.head.ref);
    next.is_withheld = true;
    auto push = stay(next);
    add_once(push.warnings, warning);
    return push;
  }

  [[nodiscard]] PushPlan clone() const {
    auto next = sent(now_.head.ref);
    next.tags.clear();
    auto push = stay(next);
    push.offered_state = is_first_ ? "" : state_.serialize();
    const auto offer = prepare(push, PushPlan::Kind::clone, {}, nullptr);
    push.payload->start_clone(now_, offer, runtime_dir_);
    return push;
  }

  [[nodiscard]] PushPlan offer(Args present, const SandboxRepoStatus* seen) const {
    if (!has_news()) return stay(state_);
    auto push = stay(offered());
    const auto offer = prepare(push, PushPlan::Kind::offer, std::move(present), seen);
    push.payload->make_update(now_, offer, {});
    return push;
  }

  [[nodiscard]] PushPlan update(const SandboxRepoStatus& seen) const {
    const QuarantineStore store(repository_, scratch_);
    const auto& commit = now_.head.commit;
    const bool keeps_branch = seen.linked || holds(seen.busy_refs, now_.head.ref);
    const auto ref = keeps_branch ? seen.head.ref : now_.head.ref;
    const auto displaced = displaced_commits(store, seen, ref);
    auto present = seen.commits();
    append(present, seen.present);
    append(present, seen.ancestors);
    present = commits_among(store.git(), present);

    const bool reset = is_first_ || options_.replace;
    const bool has_moved = seen.is_midway || seen.head != Head{state_.base, state_.sandbox_ref};
    if (!reset && has_moved && commit == state_.base) return offer(present, &seen);
    if (!reset && !options_.overrule && (seen.is_midway || !displaced.empty())) {
      auto push = offer(present, &seen);
      if (seen.is_midway || !holds(seen.ancestors, commit)) push.refusal = refusal(store, seen);
      return push;
    }

    auto next = sent(ref);
    for (const auto& id : seen.commits()) {
      if (holds(state_.shared, id)) add_once(next.shared, id);
      if (reset || holds(displaced, id)) add_once(next.known, id);
    }
    std::erase_if(next.known, [&, tips = seen.commits()](const std::string& id) {
      return !holds(tips, id) && id != names_.upstream &&
             std::ranges::none_of(next.tags, [&](const auto& tag) { return tag.starts_with(id); });
    });
    auto push = stay(next);
    push.offered_state = is_first_ ? "" : offered().serialize();
    // The index cannot be moved by a difference from a commit that the host does not have.
    push.resets = reset || seen.is_midway || holds(displaced, seen.head.commit);
    push.replaces = options_.replace;
    push.report.base = state_.base;
    const auto kept = options_.replace && !seen.has_worktrees ? Args{} : displaced;
    for (const auto& id : kept) push.report.refs_kept.push_back("refs/sandsync/" + id);
    const auto offer = prepare(push, PushPlan::Kind::update, present, &seen);
    push.payload->make_update(now_, offer, paths_to_set(seen, push.resets));
    push.move = {seen.head.commit, commit, ref, push.resets ? "yes" : "", joined(kept, ' ')};
    if (is_first_) adopt(push, seen, present);
    return push;
  }

  [[nodiscard]] std::string refusal(const QuarantineStore& store,
                                    const SandboxRepoStatus& seen) const {
    if (seen.is_midway) {
      return "the host has new commits, and the sandbox is in the middle of a merge, rebase or the "
             "like; finish or abort that there, and restore";
    }
    std::string reason = "both sides have new commits; restore first";
    const auto& commit = now_.head.commit;
    if (commit.empty() || state_.base.empty() || commits_among(store.git(), {state_.base}).empty())
      return reason;
    const auto changes = diff_trees(store.git(), state_.base, commit);
    if (std::ranges::any_of(now_.filtered,
                            [&](const auto& path) { return changes.contains(path); }))
      return reason;
    Args rebase{"git", "rebase", "--autostash", Offer::host_branch(now_.head)};
    // A plain rebase would bring back what the host has dropped.
    if (!store.is_ancestor(state_.base, commit)) {
      rebase.insert(rebase.end() - 1, "--onto");
      rebase.push_back(state_.base);
    }
    return reason + ", or run `" + chomp(command_line(rebase)) +
           "` in that repository of the sandbox, and then restore";
  }

  void adopt(PushPlan& push, const SandboxRepoStatus& seen, const Args& present) const {
    const auto [name, email] = identity_of(repository_);
    push.adoption = {runtime_dir_.empty() ? "" : rule_for(runtime_dir_), name, email};
    const auto& commit = seen.head.commit;
    const auto is_present = [&](const std::string& id) { return holds(present, id); };
    if (!commit.empty() && !options_.replace && std::ranges::none_of(seen.ancestors, is_present)) {
      push.warnings.emplace_back(
          "the sandbox's history is unrelated to the host's, as far as that knows it. Its files "
          "stay there untracked, and come back only if they are changed or added to git");
    }
    if (!is_present(commit)) return;
    for (const auto& [path, change] :
         diff_trees(repository_.git(), commit, repository_.tree_of(now_.head.commit))) {
      if (change.after.empty()) push.obsolete.push_back(path);
    }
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
  const Names& names_;
  bool is_first_;
  bool is_withheld_;
  HistoryState state_;
  SendOptions options_;
  std::string runtime_dir_;
  std::string scratch_;
};

}  // namespace sandsync::detail::git
