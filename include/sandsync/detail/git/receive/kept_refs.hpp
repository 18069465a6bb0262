#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/head_action.hpp"
#include "sandsync/detail/scripts/script.hpp"

// The refs that keep a sandbox's work where no branch of the host takes it, and what the user is
// told.
namespace sandsync::detail::git {

/// A warning about the repository at `directory`.
inline std::string about(const std::string& directory, const std::string& text) {
  return directory.empty() ? text : "in the repository " + in_quotes(directory) + ", " + text;
}

/// A command to be typed at the top of the workspace.
inline std::string advice(const std::string& directory, const Args& arguments) {
  Args words = directory.empty() ? Args{"git"} : Args{"git", "-C", directory};
  append(words, arguments);
  return "`" + chomp(command_line(words)) + "`";
}

/// Adds refs to a plan, under one sandbox's prefix.
class RefKeeper {
 public:
  RefKeeper(const QuarantineStore& store, std::string prefix, RefPlan& plan,
            std::vector<std::string>& warnings)
      : store_(&store), prefix_(std::move(prefix)), plan_(&plan), warnings_(&warnings) {}

  /// A ref for `commit` that takes no name from other work. Names from a sandbox are made plain.
  [[nodiscard]] std::string name_for(std::string name, const std::string& commit) {
    const auto is_odd = [](char byte) { return !is_alphanumeric({&byte, 1}, "_"); };
    name.resize(std::min<std::size_t>(name.size(), 100));
    std::replace_if(name.begin(), name.end(), is_odd, '-');
    if (!refs_) refs_ = read_refs(store_->git(), {prefix_});
    const auto ref = prefix_ + name;
    const bool is_free =
        !plan_->kept.contains(ref) && store_->is_ancestor(commit_at(*refs_, ref), commit);
    return is_free ? ref : ref + "-" + commit.substr(0, 12);
  }

  std::string keep(const std::string& name, const std::string& commit) {
    return plan_->kept.emplace(name_for(name, commit), commit).first->first;
  }

  void warn(const std::string& text) { warnings_->push_back(about(plan_->directory, text)); }

  /// The new branches and stashes that `head` does not hold, and the new tags.
  void keep_tips(const HistoryState& state, const SandboxRepoStatus& seen,
                 const std::string& head) {
    constexpr std::size_t most_named = 20;
    std::size_t count = 0;
    for (const auto& [commit, ref] : seen.tips) {
      if (!state.is_new(commit) || commit == seen.head.commit || store_->is_ancestor(commit, head))
        continue;
      const auto kept = keep(ref.empty() ? "stash" : "branch-" + Head{.ref = ref}.branch(), commit);
      if (++count <= most_named) warn(describe(ref) + " of the sandbox is kept at " + kept);
    }
    for (const auto& [object, ref] : seen.tags) {
      const auto name = ref.substr(std::min(ref.size(), std::string_view("refs/tags/").size()));
      const auto kept = keep("tag-" + name, object);
      if (++count > most_named) continue;
      const bool is_taken = !read_refs(store_->git(), {"refs/tags/" + name}).empty();
      warn(describe(ref) + " of the sandbox is kept at " + kept +
           (is_taken ? "; you have a tag of that name already"
                     : "; to make it yours, use " +
                           advice(plan_->directory, {"tag", "--", name, kept})));
    }
    if (seen.has_broken_tip)
      warn("a branch of the sandbox leads to no commit, and was passed over");
    if (count > most_named) {
      warn(std::to_string(count - most_named) +
           " more branches, stashes and tags of the sandbox are kept under " + prefix_);
    }
  }

  static std::string describe(const std::string& ref) {
    if (ref.empty()) return "a stash";
    return ref.starts_with("refs/tags/") ? "the tag " + in_quotes(relative_to(ref, "refs/tags"))
                                         : "the branch " + in_quotes(Head{.ref = ref}.branch());
  }

 private:
  const QuarantineStore* store_;
  std::string prefix_;
  RefPlan* plan_;
  std::vector<std::string>* warnings_;
  std::optional<Refs> refs_;
};

/// What to do on the host about a restore that stopped. `commits` is the ref that keeps them.
inline std::string advice_for(const Decision& decision, const HistoryState& state,
                              const std::string& directory, const std::string& commits) {
  if (decision.action == HeadAction::waiting)
    return "Finish or abort that there, and restore again";
  if (decision.remedy == Remedy::finish_operation) return "Finish or abort that, and restore again";
  const auto git = [&](const Args& arguments) { return advice(directory, arguments); };
  const auto go_back = [&](const std::string& ref) {
    return git(ref.empty() ? Args{"switch", "--detach", state.base}
                           : Args{"switch", Head{.ref = ref}.branch()}) +
           ", and restore again";
  };
  if (decision.remedy == Remedy::switch_back) return "Go back with " + go_back(state.host_ref);
  if (decision.remedy == Remedy::switch_back_there)
    return "In the sandbox, go back with " + go_back(state.sandbox_ref);
  if (!decision.unsafe.empty()) {
    return "The sandbox's commits also change " + name_some(decision.unsafe) +
           ", which may not come back, so do not merge them yet. Take that out of them there, or "
           "review it and allow it with RestoreOptions::accept, and restore again";
  }
  const auto take = decision.remedy == Remedy::cherry_pick
                        ? git({"cherry-pick", "-x", "--keep-redundant-commits", "--first-parent",
                               "-m1", state.base + ".." + commits})
                        : git({"merge", commits});
  return "Commit your own edits, take the sandbox's commits with " + take +
         ", and restore again, which brings its uncommitted work";
}

}  // namespace sandsync::detail::git
