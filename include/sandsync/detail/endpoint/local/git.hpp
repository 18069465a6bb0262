#pragma once

#include <string>

#include "sandsync/detail/git/history.hpp"
#include "sandsync/detail/git/repo/sanitized_git_dir.hpp"

// The host's git never touches a local sandbox's `.git`: the scripts run on a sanitized copy.
namespace sandsync::detail::git {

inline void run_on_copy(const History& history, const SanitizedGitDir& copy,
                        const std::string& sandbox_dir, const std::string& script,
                        const Sink& out) {
  const Git git{.env = without_user_config(), .stop = history.repository().git().stop};
  auto spec = git.spec({});
  spec.argv = {"sh", "-c",
               Script()
                   .call(sh::git::limit_resources)
                   .call(sh::git::open_repository, {copy.path()})
                   .add(script)
                   .text()};
  run_checked(spec, {.out = out}, "git failed on the repository in " + in_quotes(sandbox_dir));
}

inline void read_local_status(History& history, const std::string& sandbox_dir, bool objects) {
  const SanitizedGitDir copy(history.repository(), sandbox_dir, history.options().scratch,
                             history.options().limits);
  const auto script = history.status_script(objects);
  run_on_copy(history, copy, sandbox_dir, script.text(), history.open_status());
}

inline void push_locally(const History& history, const std::string& sandbox_dir,
                         const PushPlan& plan) {
  const auto& payload = plan.payload->root();
  if (plan.kind == PushPlan::Kind::clone) return install_clone(payload, sandbox_dir);
  SanitizedGitDir copy(history.repository(), sandbox_dir, history.options().scratch,
                       history.options().limits);
  run_on_copy(history, copy, sandbox_dir,
              Script().call(sh::git::use_payload, {payload.path()}).text() + plan.script.text(),
              {});
  copy.write_back();
  if (plan.resets) copy.remove_locks(history.sent_head().ref);
  if (plan.adopts) copy.offer(identity_of(history.repository()));
}

}  // namespace sandsync::detail::git
