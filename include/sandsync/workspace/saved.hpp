#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "sandsync/workspace/settle.hpp"

namespace sandsync {

/// What the state directory holds about one sandbox.
struct SavedState {
  std::string path{};
  std::string host_dir{};
  std::string sandbox_dir{};
  std::string sandbox_id{};
  std::uint64_t bytes = 0;
  std::chrono::system_clock::time_point last_used{};
  bool unfinished_restore = false;
  bool holds_losers = false;  ///< Versions that lost a conflict, or that an undo took out.
};

/// `sandsync` under `$XDG_STATE_HOME`, or under `~/.local/state`.
inline std::string default_state_dir() {
  if (const auto base = detail::environment("XDG_STATE_HOME"); base.starts_with('/')) {
    return base + "/sandsync";
  }
  const auto home = detail::environment("HOME");
  if (home.empty()) {
    throw Error(Errc::invalid_argument,
                "neither XDG_STATE_HOME nor HOME is set; name a state directory");
  }
  return home + "/.local/state/sandsync";
}

namespace detail::workspace {

inline SavedState describe_saved(const Dir& folder) {
  std::vector<std::string> about;
  try {
    about = read_note(folder, "about");
  } catch (const Error& error) {
    // Damaged state is listed without its names, so that it can be removed.
    if (error.errc() != Errc::state_error) throw;
  }
  about.resize(3);
  const std::chrono::nanoseconds used(status_of(folder.fd(), folder.path()).mtime);
  SavedState state{.path = folder.path(),
                   .host_dir = about[0],
                   .sandbox_dir = about[1],
                   .sandbox_id = about[2],
                   .last_used = std::chrono::system_clock::time_point(
                       std::chrono::duration_cast<std::chrono::system_clock::duration>(used))};
  PathFilter everything({.keep_reserved = true});
  for (const auto& entry : scan(folder, everything).entries) {
    state.bytes += entry.content.size;
    if (parent_path(parent_path(entry.path)) != "runs") continue;
    if (base_name(entry.path) == Journal::file_name) state.unfinished_restore = true;
    if (base_name(entry.path) == StateDir::discarded_name) state.holds_losers = true;
  }
  return state;
}

}  // namespace detail::workspace

inline std::vector<SavedState> list_saved_state(const std::string& state_dir = {}) {
  using namespace detail;
  const auto path = resolve_path(state_dir.empty() ? default_state_dir() : state_dir);
  if (status_through_links(path).kind == EntryKind::absent) return {};
  std::vector<SavedState> found;
  const auto top = Dir::open(path);
  for (const auto& host : top.names()) {
    const auto shared = top.find(host);
    for (const auto& sandbox : shared ? shared->names() : std::vector<std::string>{}) {
      const auto folder = shared->find(sandbox);
      if (!folder || !workspace::has_entry(*folder, "about")) continue;
      found.push_back(workspace::describe_saved(*folder));
    }
  }
  return found;
}

/// Forgets a sandbox, with its undo and the losers of its conflicts. An interrupted restore is
/// finished first. Throws `busy` while a command is using it.
inline void remove_saved_state(const SavedState& state) {
  using namespace detail;
  if (!workspace::has_entry(Dir::open(state.path), "about")) {
    fail(Errc::invalid_argument, state.path, "is not the saved state of a sandbox");
  }
  const workspace::StateDir saved(state.path, {}, {});
  if (status_through_links(state.host_dir).kind == EntryKind::directory) {
    workspace::finish_interrupted(saved, Dir::open(state.host_dir), {}, {});
  }
  saved.folder().remove_file(workspace::State::file_name);
  saved.shared().remove_tree(base_name(state.path));
  static_cast<void>(::rmdir(std::string(parent_path(state.path)).c_str()));
}

}  // namespace sandsync
