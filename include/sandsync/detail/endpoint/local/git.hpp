#pragma once

#include <stop_token>
#include <string>

#include "sandsync/detail/git/history.hpp"
#include "sandsync/detail/git/repo/sanitized_git_dir.hpp"
#include "sandsync/detail/tree/modes.hpp"

// The host's git never touches a local sandbox's `.git`: the scripts run on a sanitized copy.
namespace sandsync::detail::git {

inline void run_on_copy(const Script& script, const std::string& original, const Sink& out,
                        const std::stop_token& stop) {
  auto spec = Git{.env = without_user_config(), .stop = stop}.spec({});
  spec.argv = {"sh", "-c", Script().call(sh::git::limit_resources).add(script.text()).text()};
  run_checked(spec, {.out = out}, "git failed on the repository in " + in_quotes(original));
}

inline SanitizedGitDir copy_of(const History& history, const std::string& sandbox_dir,
                               Ask ask = Ask::position) {
  return {sandbox_dir,
          history.directory(),
          history.repository().uses_sha256(),
          history.options().scratch,
          history.options().limits,
          history.put_away(ask)};
}

inline void read_local_status(const Question& question, const std::string& sandbox_dir) {
  auto& history = *question.history;
  const auto copy = copy_of(history, sandbox_dir, question.ask);
  Script script;
  history.add_question(script, copy.path(), "", question.ask);
  run_on_copy(script, join_path(sandbox_dir, history.directory()), open_answers({question}),
              history.repository().git().stop);
}

inline void push_locally(const History& history, const std::string& sandbox_dir,
                         const PushPlan& plan) {
  if (plan.kind == PushPlan::Kind::nothing) return;
  const auto& payload = plan.payload->root();
  if (plan.kind == PushPlan::Kind::clone) {
    const auto top = Dir::create(sandbox_dir).make(history.directory());
    // As `check_file_modes` in git.sh.
    if ((find_kept_modes(top).files.kept & 0100U) == 0)
      payload.write("config", payload.read("config").value_or("") + "[core]\n\tfilemode = false\n");
    return install_clone(payload, top);
  }
  auto copy = copy_of(history, sandbox_dir);
  Script script;
  plan.add_calls(script.call(sh::git::open_repository, {copy.path(), payload.path()}));
  run_on_copy(script, join_path(sandbox_dir, history.directory()), {},
              history.repository().git().stop);
  copy.write_back();
  if (plan.resets) copy.remove_locks(history.sent_head().ref);
  if (plan.adopts()) copy.offer(identity_section(identity_of(history.repository())));
  for (const auto& section : plan.payload->sections()) copy.offer(section);
}

/// As `remove_repository` in git.sh.
inline void remove_locally(const std::string& sandbox_dir, const HistoryOptions& options,
                           const Args& commits, const std::stop_token& stop) {
  constexpr std::size_t sha256_length = 64;
  const SanitizedGitDir copy(sandbox_dir, options.directory,
                             !commits.empty() && commits.front().size() == sha256_length,
                             options.scratch, options.limits);
  Script::Words words{copy.path()};
  append(words, commits);
  run_on_copy(Script().call(sh::git::remove_repository, words),
              join_path(sandbox_dir, options.directory), {}, stop);
  const auto parent = Dir::open(sandbox_dir).find(parent_path(options.directory));
  const auto top = parent ? parent->find(base_name(options.directory)) : std::nullopt;
  if (!top || path_exists(copy.path() + "/.git")) return;
  top->remove_tree(".git");
  parent->remove_dir(base_name(options.directory));
}

}  // namespace sandsync::detail::git
