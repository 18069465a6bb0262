#pragma once
// How a `HistoryPush` reaches git.sh: its payloads as members of an archive, and the calls that
// take them in.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"

namespace sandsync::detail {

/// Where the sandbox has the payloads while it takes them in.
inline std::string incoming_history_dir(const WorkspaceOptions& options) {
  const auto runtime = join_path(options.sandbox_dir, runtime_name(options.runtime_dir));
  return has_outer_runtime(options) ? runtime + "-git" : runtime + "/git-incoming";
}

/// Writes each payload under `prefix` and its number.
inline void write_payloads(const HistoryPush& push, const std::string& prefix, const Sink& out) {
  // Some tars refuse an archive with no member.
  git::write_directory_header(join_path(prefix, "payloads"), out);
  for (std::size_t n = 0; n < push.repositories.size(); ++n) {
    const auto& one = push.repositories[n];
    if (one.sends())
      git::write_members(one.plan.payload->root(), join_path(prefix, std::to_string(n)), out);
  }
}

/// Adds what follows the arrival of the payloads.
inline Script& add_push(Script& script, const HistoryPush& push, const WorkspaceOptions& options) {
  const auto& top = options.sandbox_dir;
  const auto incoming = incoming_history_dir(options);
  for (std::size_t n = 0; n < push.repositories.size(); ++n) {
    const auto& one = push.repositories[n];
    if (!one.sends()) continue;
    script.call(sh::git::open_repository,
                {join_path(top, one.history.directory()), join_path(incoming, std::to_string(n))});
    one.plan.add_calls(script);
  }
  for (const auto& [directory, commits] : std::views::reverse(push.deleted)) {
    Script::Words words{join_path(top, directory)};
    append(words, commits);
    script.call(sh::git::remove_repository, words);
  }
  return script.add(command_line({"rm", "-rf", incoming}));
}

/// Whether it is an update of so few bytes that little is lost if the sandbox refuses the delivery
/// that it goes with.
inline bool can_go_along(const HistoryPush& push) {
  constexpr std::uint64_t most = 1 << 20;
  std::uint64_t size = 0;
  for (const auto& one : push.repositories) {
    if (one.plan.kind == git::PushPlan::Kind::clone) return false;
    if (!one.sends()) continue;
    git::visit_all(one.plan.payload->root(),
                   [&](const Dir& /*parent*/, const std::string& /*path*/, const Status& status) {
                     if (status.kind == EntryKind::file) size += status.size;
                   });
  }
  return push.sends() && push.deleted.empty() && size <= most;
}

}  // namespace sandsync::detail
