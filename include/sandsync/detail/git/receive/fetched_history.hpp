#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/admission.hpp"
#include "sandsync/detail/git/receive/kept_refs.hpp"
#include "sandsync/detail/git/receive/snapshot.hpp"
#include "sandsync/detail/git/repo/lfs.hpp"

namespace sandsync::detail::git {

struct HistoryOptions {
  std::string directory{};    ///< The repository's top, relative to the workspace.
  std::string runtime_dir{};  ///< A name in that directory; "" unless it is the workspace's top.
  std::string key{};          ///< Letters and digits; kept refs go under `refs/sandsync/KEY/`.
  std::string scratch{};      ///< A host directory for temporaries.
  Limits limits{};
};

/// What a restore means for one repository of the host.
struct Outcome {
  RefPlan plan{};
  std::string state{};  ///< To be saved once the plan is applied.
  GitReport report{};
  std::vector<Conflict> conflicts{};  ///< Not empty exactly when diverged.
  std::vector<std::string> warnings{};
  std::vector<std::string> left_out{};  ///< Files that no commit of this repository can hold.
};

/// The history of one repository of the sandbox, checked and held apart from the host's. Paths are
/// relative to that repository, except in conflicts.
class FetchedHistory {
 public:
  /// Gives the paths, among those that commits change, that they may not. Its second argument is
  /// those that were committed without the host's filter.
  using Check = std::function<Args(const Changes&, const Args& unfiltered)>;

  FetchedHistory(const Repository& repository, HistoryState state, SandboxRepoStatus seen,
                 const Fd& pack, HistoryOptions options)
      : options_(std::move(options)),
        store_(repository, options_.scratch),
        state_(std::move(state)),
        seen_(std::move(seen)),
        admission_(store_, state_, seen_, pack, options_.limits) {
    if (!has_repository()) seen_.head = {state_.base, state_.sandbox_ref};
    committed_ = diff_trees(store_.git(), repository.tree_of(has_base() ? state_.base : ""),
                            repository.tree_of(seen_.head.commit), options_.limits);
  }

  /// The way from the host's HEAD to a commit that its repository has already.
  static FetchedHistory between(const Repository& repository, const Head& target,
                                HistoryOptions options) {
    HistoryState state{.base = repository.head().commit};
    add_once(state.shared, state.base);
    add_once(state.shared, target.commit);
    options.limits = no_limits;
    return {repository,
            std::move(state),
            {.found = SandboxRepoStatus::Found::repository, .head = target},
            {},
            std::move(options)};
  }

  [[nodiscard]] const std::string& directory() const { return options_.directory; }
  [[nodiscard]] const QuarantineStore& store() const { return store_; }
  [[nodiscard]] const HistoryState& state() const { return state_; }
  [[nodiscard]] const SandboxRepoStatus& status() const { return seen_; }
  [[nodiscard]] const Head& head() const { return seen_.head; }

  /// For the reflog of a ref that `commit_to` moves.
  [[nodiscard]] std::string ref_note() const { return "sandsync: work of " + options_.key; }

  [[nodiscard]] bool has_new_head() const {
    return !seen_.head.commit.empty() && state_.is_new(seen_.head.commit);
  }

  /// Whether the sandbox has commits or tags that the host's repository has not been given.
  [[nodiscard]] bool has_new_commits() const {
    return !seen_.tags.empty() ||
           std::ranges::any_of(seen_.commits(), [&](const auto& id) { return state_.is_new(id); });
  }

  /// The tips that git would not accept, but for those that the sandbox merely fetched.
  [[nodiscard]] std::vector<std::string> rejected_work() const {
    std::vector<std::string> names;
    for (const auto& [commit, ref] : admission_.rejected) {
      if (!holds(seen_.fetched, commit)) names.push_back(RefKeeper::describe(ref));
    }
    return names;
  }

  /// The LFS objects that the new commits need and the host lacks.
  [[nodiscard]] Manifest missing_lfs_objects() const {
    if (admission_.range.empty()) return {};
    auto objects = lfs_objects(store_.git(), admission_.range, "--do-walk");
    const auto folder = lfs_store(store_.repository());
    std::erase_if(objects,
                  [&](const Entry& object) { return path_exists(join_path(folder, object.path)); });
    return objects;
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
          is_regular(change.after) ? small_blob(store_.git(), object_of(change.after)) : "";
    }
    return texts;
  }

  /// Changes nothing. Without `for_real`, a merge commit is not signed.
  [[nodiscard]] Decision decide(bool has_files, const Check& check, bool for_real) const {
    auto decision = HeadActionDecider(store_, state_, seen_, grafted_head(), ref_note(), for_real,
                                      options_.limits)
                        .decide(has_files);
    if (decision.action == HeadAction::diverged)
      decision.unsafe = refused_paths(base(), seen_.head, check);
    if (decision.action != HeadAction::move) return decision;
    const auto host = store_.repository().head();
    auto refused = refused_paths(host, decision.head, check);
    return refused.empty() ? decision : held(host, std::move(refused));
  }

  /// What a decision comes to, changing nothing. `work` is the files that the sandbox changed.
  /// Without `for_real`, it names no ref.
  [[nodiscard]] Outcome conclude(const Decision& decision, const WorkingFiles& work,
                                 bool for_real) const {
    auto outcome = begin(store_.repository().head(), decision.head);
    if (for_real) keep_work(outcome, decision, work);
    if (!for_real && !decision.reason.empty()) warn(outcome, decision.reason);
    if (decision.action == HeadAction::diverged && !for_real) add_conflicts(outcome, decision, "");
    if (!decision.stops()) plan_moves(outcome, work.files);
    outcome.plan.other = decision.left_branch;
    outcome.state = next_state(decision, outcome.plan).serialize();
    report(outcome, state_.base, decision.head);
    if (!has_repository() && seen_.found != SandboxRepoStatus::Found::no_git)
      warn(outcome, "the sandbox's git repository is gone or unreadable, so no commit came back");
    return outcome;
  }

  /// Plans refs for side branches, stashes and tags. HEAD stays; a nested repository's gets a ref
  /// too, since no revision pins it.
  [[nodiscard]] Outcome keep_apart() const {
    const Decision decision{.head = seen_.head, .settled = false};
    auto outcome = begin({}, {});
    keep_work(outcome, decision, {});
    if (!directory().empty() && has_new_head()) {
      warn(outcome,
           "the sandbox's commits are kept at " + keeper(outcome).keep("head", head().commit));
    }
    outcome.state = next_state(decision, outcome.plan).serialize();
    report(outcome, state_.base, seen_.head);
    return outcome;
  }

  /// Plans a rewind to the commit, changing nothing. Commits that HEAD leaves get a ref. Without a
  /// `check`, the way there is trusted.
  [[nodiscard]] Outcome go_there(const Check& check) const {
    const auto& repository = store_.repository();
    const auto host = repository.head();
    if (const auto operation = repository.operation(); !operation.empty()) {
      fail(Errc::conflict, repository.top(),
           "is in the middle of a " + operation +
               "; finish that, or rewind files alone with RewindOptions::only");
    }
    auto outcome = begin(host, rewound_head(store_.git(), host, seen_.head));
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
    plan_moves(outcome, {});
    const bool keeps_branch = !host.ref.empty() && host.ref != plan.after.ref;
    if (!keeps_branch && !store_.is_ancestor(host.commit, plan.after.commit))
      keeper(outcome).keep("rewound-" + host.commit.substr(0, 12), host.commit);
    report(outcome, host.commit, plan.after);
    return outcome;
  }

  /// Plans to commit the sandbox's HEAD, with `work` on top, to `name`: a branch or a whole ref
  /// name. The plan has that as `other`. An existing ref moves only forwards, or from an earlier
  /// commit made like this. Commits that `check` refuses are kept apart, and the files go on the
  /// base.
  [[nodiscard]] Outcome commit_to(const std::string& name, const WorkingFiles& work,
                                  const Check& check) const {
    const auto& git = store_.git();
    auto refused = refused_paths(base(), seen_.head, check);
    const auto parent = refused.empty() ? grafted_head() : base().commit;
    auto outcome = begin({}, {});
    keep_work(outcome,
              refused.empty() ? Decision{.head = seen_.head} : held(base(), std::move(refused)),
              {});
    const Head target{commit_files(store_, parent, work, has_new_attributes(), outcome.left_out),
                      name.starts_with("refs/") ? name : "refs/heads/" + name};
    const auto refuse = [&](Errc code, const std::string& why) {
      fail(code, name, why + (directory().empty() ? "" : " (in " + in_quotes(directory()) + ")"));
    };
    if (!git.attempt({"check-ref-format", target.ref}))
      refuse(Errc::invalid_argument, "cannot be the name of a ref");
    if (target.commit.empty())
      refuse(Errc::not_found, "was not made: the sandbox has no commit and no change");
    const auto old = read_refs(git, {target.ref})[target.ref];
    if (old.checked_out) refuse(Errc::invalid_argument, "is checked out; name another ref");
    if (!store_.is_ancestor(without_snapshot(old.commit), target.commit)) {
      if (last_note(git, target.ref) != ref_note())
        refuse(Errc::conflict, "has commits that the sandbox lacks; name another ref");
      auto refs = keeper(outcome);
      keep_replaced(refs, old.commit);
    }
    outcome.plan.other = {target.ref, old.commit, target.commit};
    outcome.report.refs_kept = {target.ref};
    report(outcome, state_.base, target);
    return outcome;
  }

 private:
  [[nodiscard]] bool has_repository() const {
    return seen_.found == SandboxRepoStatus::Found::repository;
  }
  [[nodiscard]] bool has_base() const {
    return state_.base == seen_.head.commit || holds(state_.shared, state_.base);
  }
  [[nodiscard]] Head base() const { return {.commit = has_base() ? state_.base : ""}; }

  [[nodiscard]] bool has_new_attributes() const {
    return !store_.repository().held_attributes.empty() ||
           std::ranges::any_of(committed_, [](const auto& change) {
             return base_name(change.first) == attributes_name;
           });
  }

  [[nodiscard]] Outcome begin(Head before, Head after) const {
    return {
        .plan = {.before = std::move(before), .after = std::move(after), .directory = directory()}};
  }

  [[nodiscard]] RefKeeper keeper(Outcome& outcome) const {
    return {store_, "refs/sandsync/" + options_.key + "/", outcome.plan, outcome.warnings};
  }

  void warn(Outcome& outcome, const std::string& text) const {
    outcome.warnings.push_back(about(directory(), text));
  }

  static void report(Outcome& outcome, const std::string& base, const Head& head) {
    outcome.report = {base, head.commit, head.branch(), std::move(outcome.report.refs_kept)};
    for (const auto& [ref, commit] : outcome.plan.kept) outcome.report.refs_kept.push_back(ref);
  }

  [[nodiscard]] Decision held(Head stays, std::vector<std::string> refused) const {
    const auto filters = filters_of(store_.repository(), {refused.front()});
    return {.action = HeadAction::held,
            .head = std::move(stays),
            .reason = "the sandbox's commits change " + in_quotes(refused.front()) +
                      (!filters.empty() && lacks_filter(filters.begin()->second)
                           ? " without the host's filter " + in_quotes(filters.begin()->second)
                           : ", which may not come back") +
                      ", so the branch stays",
            .paths = std::move(refused),
            .settled = false};
  }

  /// The sandbox's HEAD. Amending the only commit of a shallow clone makes a root, which git would
  /// not merge; its tree then stands in for it, as one commit on the base.
  [[nodiscard]] std::string grafted_head() const {
    const auto& head = seen_.head.commit;
    if (head.empty() || state_.base.empty() || !has_base() ||
        !store_.merge_base(state_.base, head).empty()) {
      return head;
    }
    return commit_tree(store_, head + "^{tree}", {state_.base}, "The sandbox's rewritten history",
                       dated_as(store_, head));
  }

  [[nodiscard]] std::string without_snapshot(const std::string& commit) const {
    if (commit.empty() || !store_.git()
                               .line({"cat-file", "commit", commit})
                               .ends_with("\n\n" + std::string(snapshot_subject))) {
      return commit;
    }
    return chomp(store_.git().attempt({"rev-parse", "-q", "--verify", commit + "^"}).value_or(""));
  }

  /// Whether the sandbox would commit a file of one of the host's filters as it is.
  [[nodiscard]] bool lacks_filter(const std::string& name) const {
    return name != "lfs" && !holds(seen_.filters, name);
  }

  /// A file that was only moved or copied is in its stored form still.
  [[nodiscard]] Args unfiltered(const Changes& changes) const {
    Args written;
    for (const auto& [path, change] : changes) {
      if (is_regular(change.after)) written.push_back(path);
    }
    Args paths;
    for (const auto& [path, filter] : filters_of(store_.repository(), written)) {
      if (lacks_filter(filter)) paths.push_back(path);
    }
    if (paths.empty()) return paths;
    std::set<std::string> stored;
    for (const auto& [path, entry] : Index::read(store_.git()).entries)
      stored.insert(object_of(entry));
    std::erase_if(paths, [&](const auto& path) {
      return stored.contains(object_of(changes.at(path).after));
    });
    return paths;
  }

  /// Looks at each new commit as well as at their sum, since each can be checked out.
  [[nodiscard]] std::vector<std::string> refused_paths(const Head& from, const Head& to,
                                                       const Check& check) const {
    if (from.commit == to.commit) return {};
    const auto& git = store_.git();
    const auto& repository = store_.repository();
    const auto commits = git({"rev-list", "--stdin"}, range_of({head().commit}, {from.commit}));
    auto refused = check(diff_trees(git, repository.tree_of(from.commit),
                                    repository.tree_of(to.commit), options_.limits),
                         {});
    const auto steps = read_changes(
        git, {"diff-tree", "--stdin", "--no-commit-id", "--root", "-c", "-r", "-t", "-z", "--raw"},
        commits, options_.limits);
    append(refused, check(steps, unfiltered(steps)));
    return PathSet(std::move(refused)).paths();
  }

  static void keep_replaced(RefKeeper& refs, const std::string& old) {
    refs.warn("the host follows the sandbox off the commit " + old.substr(0, 12) +
              ", which is kept at " + refs.keep("replaced-" + old.substr(0, 12), old));
  }

  void keep_work(Outcome& outcome, const Decision& decision, const WorkingFiles& work) const {
    auto refs = keeper(outcome);
    const auto& head = seen_.head.commit;
    const bool stays = decision.stops() || decision.action == HeadAction::held;
    auto commits = stays && !store_.is_ancestor(head, state_.base) ? refs.keep("head", head) : "";
    refs.keep_tips(state_, seen_, decision.head.commit);
    if (admission_.has_unnamed_tips)
      refs.warn("further branches at the kept commits got no ref of their own");
    if (!decision.replaced.empty()) keep_replaced(refs, decision.replaced);
    if (decision.action == HeadAction::held) {
      refs.warn(decision.reason +
                (decision.paths.empty()
                     ? ""
                     : " and they are kept at " + (commits.empty() ? head : commits)));
    }
    if (!decision.stops() || decision.reason.empty()) return;
    if (const auto graft = grafted_head(); graft != head) commits = refs.keep("grafted", graft);
    refs.warn(decision.reason + std::string(nothing_changed) +
              advice_for(decision, state_, directory(), commits));
    if (decision.action == HeadAction::waiting) return;
    const auto snapshot = commit_if_possible(outcome, work);
    add_conflicts(outcome, decision,
                  snapshot != head ? refs.keep("uncommitted", snapshot) : commits);
  }

  [[nodiscard]] std::string commit_if_possible(Outcome& outcome, const WorkingFiles& work) const {
    try {
      return commit_files(store_, head().commit, work, has_new_attributes(), outcome.left_out);
    } catch (const Error& error) {
      if (error.errc() != Errc::git_failed) throw;
      warn(outcome, "the sandbox's uncommitted work is under no ref: " + std::string(error.what()));
      return head().commit;
    }
  }

  void add_conflicts(Outcome& outcome, const Decision& decision, const std::string& ref) const {
    for (const auto& path : decision.paths.empty() ? Args{""} : decision.paths) {
      const auto full = join_path(directory(), path);
      outcome.conflicts.push_back({.path = full.empty() ? "." : full,
                                   .reason = decision.reason,
                                   .kept_at = ref,
                                   .code = ConflictCode::diverged});
    }
  }

  /// The index follows HEAD. A path that the host had staged is also reset if the sandbox both
  /// changed the file and has it staged no longer.
  void plan_moves(Outcome& outcome, const std::vector<CommitFile>& files) const {
    auto& plan = outcome.plan;
    const auto& repository = store_.repository();
    const auto& git = store_.git();
    const auto old_tree = repository.tree_of(plan.before.commit);
    auto changes =
        diff_trees(git, old_tree, repository.tree_of(plan.after.commit), options_.limits);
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
    if (!plan.after.ref.empty())
      plan.branch_before = commit_at(read_refs(git, {plan.after.ref}), plan.after.ref);
    if (!plan.after.commit.empty())
      plan.rescue_ref = keeper(outcome).name_for("head", plan.after.commit);
  }

  [[nodiscard]] HistoryState next_state(const Decision& decision, const RefPlan& plan) const {
    auto next = state_;
    if (!has_repository()) return next;
    if (decision.settled) {
      const auto pair = [&](const std::string& theirs, const std::string& ours) {
        next.aliases.erase(theirs);
        if (theirs != ours && !theirs.empty() && !ours.empty()) next.aliases[theirs] = ours;
      };
      if (plan.before.ref != plan.after.ref) pair(state_.sandbox_ref, plan.before.ref);
      pair(seen_.head.ref, decision.head.ref);
      next.base = seen_.head.commit;
      next.host_ref = decision.head.ref;
      next.sandbox_ref = seen_.head.ref;
    }
    if (const auto& left = decision.left_branch; !left.ref.empty())
      next.note_brought({left.after, state_.floor_of(left.before).value_or(left.before)});
    if (decision.action == HeadAction::move)
      next.note_brought({decision.head.commit, decision.floor});
    next.shared.clear();
    add_once(next.shared, next.base);
    for (const auto& commit : seen_.commits()) {
      if (!holds(state_.known, commit) || holds(state_.shared, commit))
        add_once(next.shared, commit);
    }
    if (holds(state_.shared, state_.offered.commit)) add_once(next.shared, state_.offered.commit);
    for (const auto& tag : seen_.tags) {
      next.tags.push_back(tag.line());
      if (next.is_new(tag.commit)) next.known.push_back(tag.commit);
    }
    for (const auto& tip : admission_.rejected) {
      if (!holds(seen_.fetched, tip.commit)) continue;
      add_once(next.known, tip.commit);
      if (tip.ref.starts_with("refs/tags/")) next.tags.push_back(tip.line());
    }
    for (const auto& [path, change] : plan.index) next.marks.erase(path);
    return next;
  }

  HistoryOptions options_;
  QuarantineStore store_;
  HistoryState state_;
  SandboxRepoStatus seen_;
  Admission admission_;
  Changes committed_;
};

}  // namespace sandsync::detail::git
