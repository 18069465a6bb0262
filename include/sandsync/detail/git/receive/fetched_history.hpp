#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/head_action.hpp"
#include "sandsync/detail/git/receive/tree_check.hpp"
#include "sandsync/detail/git/repo/sandbox_status.hpp"

namespace sandsync::detail::git {

/// What a restore means for the host's repository.
struct Outcome {
  HeadAction action = HeadAction::nothing;
  RefPlan plan{};
  std::string state{};  ///< To be saved once the plan is applied.
  GitReport report{};
  std::vector<Conflict> conflicts{};  ///< Not empty exactly when diverged.
  std::vector<std::string> warnings{};
  PathSet taken{};  ///< Files that are as commits have them which the host has merged already.
};

/// The sandbox's history, checked and held apart from the host's repository.
class FetchedHistory {
 public:
  /// Gives the paths, among those that commits change, that they may not.
  using Check = std::function<std::vector<std::string>(const Changes&)>;

  FetchedHistory(const Repository& repository, HistoryState state, SandboxRepoStatus seen,
                 const Fd& pack, std::string key, const std::string& scratch, const Limits& limits)
      : store_(repository, scratch),
        state_(std::move(state)),
        seen_(std::move(seen)),
        namespace_("refs/sandsync/" + std::move(key) + "/"),
        limits_(limits) {
    if (!has_repository()) seen_.head = {state_.base, state_.sandbox_ref};
    if (pack) store_.admit(pack, limits);
    keep_first_tips();
    std::vector<std::string> fresh;
    for (const auto& commit : seen_.commits()) {
      if (is_new(commit) || (commit == seen_.head.commit && !holds(state_.shared, commit)))
        fresh.push_back(commit);
    }
    if (commits_among(store_.git(), fresh) != fresh) {
      throw Error(Errc::corrupt_data, "the sandbox named a commit that it did not send");
    }
    if (!fresh.empty()) {
      auto range = joined(fresh, '\n');
      for (const auto& commit : state_.shared) range += "^" + commit + "\n";
      TreeCheck(repository.tree_of("").size() / 2, limits).run(store_.git(), range);
    }
    committed_ = diff_trees(store_.git(), repository.tree_of(has_base() ? state_.base : ""),
                            repository.tree_of(seen_.head.commit), limits);
  }

  /// The way from the host's HEAD to a commit that its repository has already.
  static FetchedHistory between(const Repository& repository, const Head& target, std::string key,
                                const std::string& scratch) {
    HistoryState state{.base = repository.head().commit};
    add_once(state.shared, state.base);
    add_once(state.shared, target.commit);
    return {repository,
            std::move(state),
            {.found = SandboxRepoStatus::Found::repository, .head = target},
            {},
            std::move(key),
            scratch,
            no_limits};
  }

  [[nodiscard]] const Head& head() const { return seen_.head; }

  [[nodiscard]] bool is_unreadable() const {
    return seen_.found == SandboxRepoStatus::Found::broken;
  }

  [[nodiscard]] bool has_more_tips() const { return seen_.has_more_tips; }

  [[nodiscard]] bool has_new_head() const {
    return !seen_.head.commit.empty() && is_new(seen_.head.commit);
  }

  /// Whether the sandbox has commits that the host's repository has not been given.
  [[nodiscard]] bool has_new_commits() const {
    return std::ranges::any_of(seen_.commits(), [&](const std::string& id) { return is_new(id); });
  }

  /// The paths that the sandbox has begun to track.
  [[nodiscard]] std::vector<std::string> newly_tracked() const {
    auto paths = seen_.added;
    for (const auto& [path, change] : committed_) {
      if (change.before.empty()) paths.push_back(path);
    }
    return paths;
  }

  /// What the new commits make of each ignore file that they change: "" where git will find none,
  /// and nothing for one that is too large to read.
  [[nodiscard]] std::map<std::string, std::optional<std::string>> ignore_files() const {
    std::map<std::string, std::optional<std::string>> texts;
    for (const auto& [path, change] : committed_) {
      if (base_name(path) != ignore_file_name) continue;
      texts[path] =
          change.after.starts_with("100") ? small_blob(store_.git(), object_of(change.after)) : "";
    }
    return texts;
  }

  /// Decides, changing nothing. `files` are the working files that the sandbox changed.
  [[nodiscard]] Outcome judge(const std::vector<CommitFile>& files, const Check& check) const {
    const auto host = store_.repository().head();
    auto decision =
        HeadActionDecider(store_, state_, host, seen_.head, limits_).decide(!files.empty());
    if (auto refused = refused_paths(host, decision.head, check); !refused.empty()) {
      decision = {
          .action = HeadAction::held, .head = host, .paths = std::move(refused), .settled = false};
    }
    Outcome outcome{.action = decision.action, .plan = {.before = host, .after = decision.head}};
    keep_work(outcome, decision, files);
    if (decision.action != HeadAction::diverged) plan_moves(outcome.plan, files);
    if (decision.action == HeadAction::nothing && decision.settled)
      outcome.taken = as_committed(files);
    outcome.state = next_state(decision, outcome.plan).serialize();
    outcome.report = {
        .base = state_.base, .head = decision.head.commit, .branch = decision.head.branch()};
    for (const auto& [ref, commit] : outcome.plan.kept) outcome.report.refs_kept.push_back(ref);
    if (!has_repository() && seen_.found != SandboxRepoStatus::Found::no_git) {
      outcome.warnings.emplace_back(
          "the sandbox's git repository is gone or unreadable, so no commit came back");
    }
    return outcome;
  }

  /// Puts the objects that an outcome's plan needs into the repository.
  void keep_objects() const { store_.keep(); }

  /// Puts the commits into the repository, with refs for side branches and stashes. HEAD stays.
  [[nodiscard]] Outcome keep_apart() const {
    const Decision decision{.head = seen_.head, .settled = false};
    Outcome outcome;
    keep_work(outcome, decision, {});
    store_.keep();
    static_cast<void>(outcome.plan.apply(store_.repository()));
    outcome.state = next_state(decision, outcome.plan).serialize();
    outcome.report = {state_.base, seen_.head.commit, seen_.head.branch()};
    for (const auto& [ref, commit] : outcome.plan.kept) outcome.report.refs_kept.push_back(ref);
    return outcome;
  }

  /// Plans a rewind to the commit, changing nothing. Commits that HEAD leaves get a ref. Without a
  /// `check`, the way there is trusted.
  [[nodiscard]] Outcome go_there(const Check& check) const {
    const auto& repository = store_.repository();
    const auto host = repository.head();
    if (is_mid_operation(repository)) {
      fail(Errc::conflict, repository.top(),
           "is in the middle of a merge, rebase, cherry-pick or revert; finish that, or rewind "
           "files alone with RewindOptions::only");
    }
    Outcome outcome{
        .plan = {.before = host, .after = rewound_head(store_.git(), host, seen_.head)}};
    auto& plan = outcome.plan;
    if (plan.after.commit.empty()) {
      plan.after = host;
      outcome.warnings.emplace_back("the revision has no commit, so git's HEAD stays");
    } else if (const auto refused = check ? refused_paths(host, plan.after, check) : Args{};
               !refused.empty()) {
      plan.after = host;
      outcome.warnings.push_back("the revision's commits change " + in_quotes(refused.front()) +
                                 ", which may not come back, so git's HEAD stays");
    } else if (plan.after.ref != seen_.head.ref) {
      outcome.warnings.push_back("the branch " + in_quotes(seen_.head.branch()) +
                                 " has moved or is in use, so git's HEAD is on no branch now");
    }
    plan_moves(plan, {});
    outcome.report = {host.commit, plan.after.commit, plan.after.branch()};
    const bool keeps_branch = !host.ref.empty() && host.ref != plan.after.ref;
    if (!keeps_branch && !store_.is_ancestor(host.commit, plan.after.commit)) {
      const auto ref = namespace_ + "rewound-" + host.commit.substr(0, 12);
      plan.kept[ref] = host.commit;
      outcome.report.refs_kept.push_back(ref);
    }
    return outcome;
  }

  /// Commits the sandbox's HEAD with `files` on top to `name`, a branch or a whole ref name. An
  /// existing ref moves only forwards, or from an earlier commit made like this. Commits that
  /// `check` refuses are kept apart, and the files go on the base instead.
  [[nodiscard]] Outcome commit_to(const std::string& name, const std::vector<CommitFile>& files,
                                  const Check& check) const {
    const auto& git = store_.git();
    const Head base{.commit = has_base() ? state_.base : ""};
    const auto refused = refused_paths(base, seen_.head, check);
    Outcome outcome;
    keep_work(outcome,
              refused.empty()
                  ? Decision{.head = seen_.head}
                  : Decision{.action = HeadAction::held, .head = base, .paths = refused},
              {});
    const Head target{commit_files(store_, refused.empty() ? grafted_head() : base.commit, files),
                      name.starts_with("refs/") ? name : "refs/heads/" + name};
    if (!git.attempt({"check-ref-format", target.ref}))
      fail(Errc::invalid_argument, name, "cannot be the name of a ref");
    if (target.commit.empty())
      fail(Errc::not_found, name, "was not made: the sandbox has no commit and no change");
    const auto old = read_refs(git, {target.ref})[target.ref];
    if (old.checked_out) fail(Errc::invalid_argument, name, "is checked out; name another ref");
    if (!store_.is_ancestor(without_snapshot(old.commit), target.commit)) {
      fail(Errc::conflict, name, "has commits that the sandbox lacks; name another ref");
    }
    store_.keep();
    git({"update-ref", "--create-reflog", "-m", "sandsync", "--no-deref", target.ref, target.commit,
         old.commit});
    static_cast<void>(outcome.plan.apply(store_.repository()));
    outcome.report = {state_.base, target.commit, target.branch(), {target.ref}};
    for (const auto& [ref, commit] : outcome.plan.kept) outcome.report.refs_kept.push_back(ref);
    return outcome;
  }

 private:
  /// Each new tip costs the host some processes, so a restore takes only so many.
  void keep_first_tips() {
    constexpr std::size_t most_new = 1000;
    std::set<std::string> taken;
    std::size_t fresh = 0;
    std::erase_if(seen_.tips, [&](const Tip& tip) {
      const bool is_plain = !is_new(tip.commit) || tip.commit == seen_.head.commit;
      if (is_plain || ++fresh <= most_new) return !taken.insert(tip.commit).second && is_plain;
      (taken.contains(tip.commit) ? has_unnamed_tips_ : seen_.has_more_tips) = true;
      return true;
    });
  }

  [[nodiscard]] bool has_repository() const {
    return seen_.found == SandboxRepoStatus::Found::repository;
  }
  [[nodiscard]] bool has_base() const {
    return state_.base == seen_.head.commit || holds(state_.shared, state_.base);
  }
  [[nodiscard]] bool is_new(const std::string& commit) const {
    return !holds(state_.shared, commit) && !holds(state_.known, commit);
  }

  /// The sandbox's HEAD. Amending the only commit of a shallow clone makes a root, which git would
  /// not merge; its tree then stands in for it, as one commit on the base.
  [[nodiscard]] std::string grafted_head() const {
    const auto& head = seen_.head.commit;
    if (head.empty() || state_.base.empty() || !has_base() ||
        store_.git().attempt({"merge-base", state_.base, head})) {
      return head;
    }
    return commit_tree(store_, head + "^{tree}", {state_.base}, "The sandbox's rewritten history",
                       date_of(store_, head));
  }

  [[nodiscard]] std::string without_snapshot(const std::string& commit) const {
    if (commit.empty() || !store_.git()
                               .line({"cat-file", "commit", commit})
                               .ends_with("\n\n" + std::string(snapshot_subject))) {
      return commit;
    }
    return chomp(store_.git().attempt({"rev-parse", "-q", "--verify", commit + "^"}).value_or(""));
  }

  /// Those of `files` that hold just what the sandbox's new commits gave them.
  [[nodiscard]] PathSet as_committed(std::vector<CommitFile> files) const {
    std::erase_if(files, [&](const CommitFile& file) { return !committed_.contains(file.path); });
    if (files.empty()) return {};
    std::vector<std::string> paths;
    for (const auto& [path, entry] : store_files(store_, files)) {
      if (committed_.at(path).after == entry) paths.push_back(path);
    }
    return PathSet(std::move(paths));
  }

  /// Looks at each new commit as well as at their sum, since each can be checked out.
  [[nodiscard]] std::vector<std::string> refused_paths(const Head& from, const Head& to,
                                                       const Check& check) const {
    if (from.commit == to.commit) return {};
    const auto& git = store_.git();
    const auto commits =
        git({"rev-list", "--stdin"},
            seen_.head.commit + (from.commit.empty() ? "\n" : "\n^" + from.commit + "\n"));
    std::vector<std::string> refused;
    for (const auto& changes :
         {diff_trees(git, store_.repository().tree_of(from.commit), to.commit, limits_),
          read_changes(
              git,
              {"diff-tree", "--stdin", "--no-commit-id", "--root", "-c", "-r", "-t", "-z", "--raw"},
              commits, limits_)}) {
      append(refused, check(changes));
    }
    return PathSet(std::move(refused)).paths();
  }

  /// A ref for `commit` that takes no name from other work. Names from a sandbox are made plain.
  [[nodiscard]] std::string name_for(std::string name, const std::string& commit, const Refs& refs,
                                     const RefPlan& plan) const {
    const auto is_odd = [](char byte) {
      return byte != '_' && (byte < '0' || byte > '9') && ((byte | 32) < 'a' || (byte | 32) > 'z');
    };
    name.resize(std::min<std::size_t>(name.size(), 100));
    std::replace_if(name.begin(), name.end(), is_odd, '-');
    const auto ref = namespace_ + name;
    const bool is_free =
        !plan.kept.contains(ref) && store_.is_ancestor(commit_at(refs, ref), commit);
    return is_free ? ref : ref + "-" + commit.substr(0, 12);
  }

  void keep_work(Outcome& outcome, const Decision& decision,
                 const std::vector<CommitFile>& files) const {
    auto& plan = outcome.plan;
    const bool stopped =
        decision.action == HeadAction::diverged || decision.action == HeadAction::held;
    const auto& head = seen_.head.commit;
    std::optional<Refs> refs;
    const auto keep = [&](const std::string& name, const std::string& commit) {
      if (!refs) refs = read_refs(store_.git(), {namespace_});
      return plan.kept.emplace(name_for(name, commit, *refs, plan), commit).first->first;
    };
    const auto head_ref = stopped && !head.empty() && head != state_.base ? keep("head", head) : "";
    constexpr std::size_t most_named = 20;
    std::size_t kept_tips = 0;
    for (const auto& [commit, ref] : seen_.tips) {
      if (!is_new(commit) || commit == head || store_.is_ancestor(commit, decision.head.commit))
        continue;
      const auto kept = keep(ref.empty() ? "stash" : "branch-" + Head{.ref = ref}.branch(), commit);
      if (++kept_tips > most_named) continue;
      outcome.warnings.push_back(
          (ref.empty() ? "a stash" : "the branch " + in_quotes(Head{.ref = ref}.branch())) +
          " of the sandbox is kept at " + kept);
    }
    if (seen_.has_broken_tip)
      outcome.warnings.emplace_back(
          "a branch of the sandbox leads to no commit, and was passed over");
    if (has_unnamed_tips_)
      outcome.warnings.emplace_back("further branches at the kept commits got no ref of their own");
    if (kept_tips > most_named) {
      outcome.warnings.push_back(std::to_string(kept_tips - most_named) +
                                 " more branches and stashes of the sandbox are kept under " +
                                 namespace_);
    }
    if (decision.action == HeadAction::held) {
      outcome.warnings.push_back(
          "the sandbox's commits change " + in_quotes(decision.paths.front()) +
          ", which may not come back, so the branch stays and they are kept at " +
          (head_ref.empty() ? head : head_ref));
    }
    if (decision.action != HeadAction::diverged) return;
    const auto work = commit_files(store_, head, files);
    const auto graft = grafted_head();
    explain(outcome, decision, graft != head ? keep("grafted", graft) : head_ref,
            work != head ? keep("uncommitted", work) : "");
  }

  static void explain(Outcome& outcome, const Decision& decision, const std::string& head_ref,
                      const std::string& work_ref) {
    std::string advice = decision.reason + ", so no branch or working file was changed";
    if (!head_ref.empty())
      advice += "; take the sandbox's commits with `git merge " + head_ref + "`";
    if (!work_ref.empty())
      advice += "; take its uncommitted work with `git cherry-pick -n " + work_ref + "`";
    outcome.warnings.push_back(
        advice +
        "; afterwards, a stage with StageOptions::replace makes the sandbox match the host");
    for (const auto& path : decision.paths.empty() ? Args{"."} : decision.paths) {
      outcome.conflicts.push_back({.path = path,
                                   .reason = decision.reason,
                                   .kept_at = work_ref.empty() ? head_ref : work_ref,
                                   .code = ConflictCode::diverged});
    }
  }

  /// The index follows HEAD. A path that the host had staged is also reset if the sandbox both
  /// changed the file and has it staged no longer.
  void plan_moves(RefPlan& plan, const std::vector<CommitFile>& files) const {
    const auto& repository = store_.repository();
    const auto& git = store_.git();
    const auto old_tree = repository.tree_of(plan.before.commit);
    auto changes = diff_trees(git, old_tree, repository.tree_of(plan.after.commit), limits_);
    std::optional<Changes> staged;
    for (const auto& file : files) {
      const auto mark = state_.marks.find(file.path);
      if (!has_repository() || mark == state_.marks.end() || !mark->second.staged ||
          seen_.staged.contains(file.path))
        continue;
      if (!staged)
        staged = read_changes(git, {"diff-index", "--cached", "-z", "--raw", old_tree, "--"}, {},
                              no_limits);
      const auto found = staged->find(file.path);
      if (found == staged->end() || found->second.after != mark->second.entry) continue;
      changes.emplace(file.path, EntryChange{.after = found->second.before});
    }
    const auto index = changes.empty() ? Index{} : Index::read(git);
    for (auto& [path, change] : changes) change.before = entry_at(index.entries, path);
    plan.index = std::move(changes);
    if (plan.before == plan.after) return;
    const auto refs =
        read_refs(git, {namespace_, plan.after.ref.empty() ? namespace_ : plan.after.ref});
    plan.branch_before = commit_at(refs, plan.after.ref);
    if (!plan.after.commit.empty())
      plan.rescue_ref = name_for("head", plan.after.commit, refs, plan);
  }

  [[nodiscard]] HistoryState next_state(const Decision& decision, const RefPlan& plan) const {
    auto next = state_;
    if (!has_repository()) return next;
    if (decision.settled) {
      next.base = seen_.head.commit;
      next.host_ref = decision.head.ref;
      next.sandbox_ref = seen_.head.ref;
    }
    next.shared.clear();
    add_once(next.shared, next.base);
    for (const auto& commit : seen_.commits()) {
      if (!holds(state_.known, commit) || holds(state_.shared, commit))
        add_once(next.shared, commit);
    }
    for (const auto& [path, change] : plan.index) next.marks.erase(path);
    return next;
  }

  QuarantineStore store_;
  HistoryState state_;
  SandboxRepoStatus seen_;
  std::string namespace_;
  Limits limits_;
  Changes committed_;
  bool has_unnamed_tips_ = false;
};

}  // namespace sandsync::detail::git
