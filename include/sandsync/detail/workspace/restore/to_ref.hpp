#pragma once

#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/restore/commit.hpp"

// A restore that commits the sandbox's work to a ref, and leaves the workspace alone.
namespace sandsync::detail::workspace {

[[noreturn]] inline void fail_no_history(const std::string& host_dir) {
  fail(Errc::invalid_argument, host_dir,
       "has no git history in the sandbox, so it cannot be restored to a ref");
}

/// Plans the ref for each repository with work, innermost first. As with `git add`, a submodule's
/// entry names the commit that it is on, so its uncommitted work is only under its own ref.
inline std::vector<std::pair<const FetchedRepository*, git::Outcome>> plan_refs(
    Session& session, const State& state, SandboxWork& work, const Admitted& admitted,
    const std::string& ref) {
  std::vector<std::pair<const FetchedRepository*, git::Outcome>> planned;
  std::map<std::string, git::Entries> submodules;
  for (const auto& one : std::views::reverse(work.histories.all)) {
    const auto& history = one.history;
    const auto& directory = history.directory();
    auto files = working_files(session, state, admitted.entries(), directory);
    files.submodules = submodules[directory];
    const bool has_moved = history.head().commit != history.state().base;
    if (!directory.empty() && !has_moved && files.files.empty() && !history.has_new_commits())
      continue;
    auto outcome =
        history.commit_to(ref, files, commit_check(*work.policy, admitted, state, directory));
    if (!directory.empty()) {
      outcome.warnings.push_back(
          git::about(directory, "the sandbox's work is at its own " + outcome.plan.other.ref));
      const std::string parent(state.rules.repository_of(parent_path(directory)).value_or(""));
      const auto& head = history.head().commit;
      if (has_moved && !head.empty() && history.store().is_ancestor(head, outcome.plan.other.after))
        submodules[parent].emplace(relative_to(directory, parent), "160000 " + head);
    }
    planned.emplace_back(&one, std::move(outcome));
  }
  return planned;
}

inline void restore_to_ref(Session& session, const State& state, SandboxWork& work,
                           const std::string& ref, Report& report) {
  const auto* top = work.histories.top();
  if (top == nullptr) fail_no_history(session.options.host_dir);
  const auto admitted =
      work.policy->admit(std::move(work.changes), state.baseline, session.spool(), report.skipped);
  hold_earlier_rules(session, state, work, admitted);
  std::vector<std::string> left_out;
  for (const auto& [one, outcome] : plan_refs(session, state, work, admitted, ref)) {
    const auto& repository = one->history.store().repository();
    one->keep_objects(session);
    if (!outcome.plan.other.apply(repository.git(), one->history.ref_note()))
      fail(Errc::conflict, ref, "was moved meanwhile; restore again");
    static_cast<void>(outcome.plan.apply(repository));
    report_outcome(outcome, report);
    for (const auto& path : outcome.left_out)
      left_out.push_back(join_path(outcome.plan.directory, path));
  }
  for (const auto& entry : admitted.entries()) {
    const auto directory = state.rules.repository_of(parent_path(entry.path)).value_or("");
    if (!entry.content.is_directory() &&
        !work.histories.has_git_directory(join_path(directory, ".git")))
      left_out.push_back(entry.path);
  }
  for (auto& path : left_out) {
    report.left_behind.push_back(make_skip(std::move(path), SkipCode::not_restored,
                                           "it is in a repository whose history does not travel"));
  }
  report_changes(admitted.entries(), state, report);
  if (session.options.revisions.off) return;
  report.revision = record_unrestored(session, state, {top->head(), state.history},
                                      admitted.entries(), report.warnings);
}

}  // namespace sandsync::detail::workspace
