#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "sandsync/detail/revisions/prune.hpp"
#include "sandsync/detail/workspace/conflicts/open.hpp"
#include "sandsync/detail/workspace/restore/interrupted.hpp"
#include "sandsync/detail/workspace/restore/transaction.hpp"
#include "sandsync/detail/workspace/state/held_rules.hpp"
#include "sandsync/workspace/saved.hpp"

namespace sandsync::detail::workspace {

inline SavedState name_saved(const Dir& folder) {
  std::vector<std::string> about;
  std::vector<std::string> connection;
  try {
    about = read_note(folder, "about");
    connection = read_note(folder, StateDir::connection_name);
  } catch (const Error& error) {
    // Damaged state is listed without its names, so that it can be removed.
    if (error.errc() != Errc::state_error) throw;
  }
  about.resize(3);
  const std::chrono::nanoseconds used(status_of(folder.fd(), folder.path()).mtime);
  return {.path = folder.path(),
          .host_dir = about[0],
          .sandbox_dir = about[1],
          .sandbox_id = about[2],
          .last_used = std::chrono::system_clock::time_point(
              std::chrono::duration_cast<std::chrono::system_clock::duration>(used)),
          .connection = std::move(connection),
          .is_cleaned = folder.has(StateDir::cleaned_name)};
}

inline SavedState describe_saved(const Dir& folder) {
  auto state = name_saved(folder);
  PathFilter everything({.keep_reserved = true});
  for (const auto& entry : scan(folder, everything).entries) {
    state.bytes += entry.content.size;
    if (parent_path(parent_path(entry.path)) != "runs") continue;
    if (base_name(entry.path) == Journal::file_name ||
        base_name(entry.path) == StateDir::abandoned_name)
      state.unfinished_restore = true;
    if (base_name(entry.path) == StateDir::discarded_name) state.holds_losers = true;
  }
  return state;
}

/// Adds the revisions of a host directory to its sandboxes' states. It takes no lock, since a
/// listing must not wait for a stage.
inline void describe_revisions(const Dir& shared, std::span<SavedState> states) {
  using namespace revisions;
  const auto folder = shared.find(RevisionStore::folder_name);
  const auto limits = (folder ? Retention::read(*folder) : std::nullopt).value_or(Retention{});
  for (auto& state : states) {
    state.keep_days = limits.days;
    state.keep_bytes = limits.bytes;
  }
  for (const auto& name : folder ? folder->names() : std::vector<std::string>()) {
    const auto number = parse_number<RevisionNumber>(name);
    const auto header = number ? RevisionStore::find(*folder, *number) : std::nullopt;
    const auto size = folder->status(name).size;
    for (auto& state : states) {
      state.revision_bytes += size;
      state.revision_count += number ? 1U : 0U;
      if (header && header->holds_work && header->sandbox_key == base_name(state.path))
        state.holds_losers = true;
    }
  }
}

/// Once no sandbox of a host directory is left.
inline void remove_revisions(const Dir& shared, const std::string& host_dir) {
  using revisions::RevisionStore;
  const auto is_sandbox = [&](const std::string& name) {
    const auto folder = shared.find(name);
    return folder && (folder->has("about") || folder->has("attempts"));
  };
  if (std::ranges::any_of(shared.names(), is_sandbox)) return;
  shared.remove_file(OpenConflicts::file_name);
  if (!shared.has(RevisionStore::folder_name)) return;
  RevisionStore store(shared, {}, {});
  const RevisionStore::Lock lock(store);
  if (status_through_links(host_dir).kind == EntryKind::directory) {
    if (const auto repository = git::Repository::find(host_dir))
      store.pins(*repository).keep_only({});
  }
  shared.remove_tree(RevisionStore::folder_name);
}

}  // namespace sandsync::detail::workspace

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL std::string default_state_dir() { return detail::workspace::usual_state_dir(); }

SANDSYNC_DECL std::vector<SavedState> list_saved_state(const std::string& state_dir) {
  using namespace detail;
  const auto path = resolve_path(state_dir.empty() ? default_state_dir() : state_dir);
  if (status_through_links(path).kind == EntryKind::absent) return {};
  std::vector<SavedState> found;
  const auto top = Dir::open(path);
  for (const auto& host : top.names()) {
    const auto shared = top.find(host);
    const auto earlier = found.size();
    for (const auto& sandbox : shared ? shared->names() : std::vector<std::string>{}) {
      const auto folder = shared->find(sandbox);
      if (!folder || !folder->has("about")) continue;
      found.push_back(workspace::describe_saved(*folder));
    }
    if (shared) workspace::describe_revisions(*shared, std::span(found).subspan(earlier));
  }
  return found;
}

SANDSYNC_DECL std::vector<SavedState> find_saved_state(const std::string& directory,
                                                       const std::string& state_dir) {
  using namespace detail;
  const auto top = resolve_path(state_dir.empty() ? default_state_dir() : state_dir);
  std::vector<SavedState> found;
  for (auto host = resolve_path(directory); found.empty() && host != "/";
       host.resize(parent_path(host).size())) {
    workspace::for_each_staged(
        top, host, [&](const Dir& folder) { found.push_back(workspace::name_saved(folder)); });
  }
  return found;
}

SANDSYNC_DECL void remove_saved_state(const SavedState& state) {
  using namespace detail;
  if (!Dir::open(state.path).has("about")) {
    fail(Errc::invalid_argument, state.path, "is not the saved state of a sandbox");
  }
  const workspace::StateDir saved(state.path, {}, {});
  if (status_through_links(state.host_dir).kind == EntryKind::directory) {
    workspace::settle_interrupted(saved, Dir::open(state.host_dir), {}, {});
  }
  saved.folder().remove_file(State::file_name);
  saved.shared().remove_tree(base_name(state.path));
  // A sound record stays, since it may be all that keeps a secret home.
  if (!unless_damaged([&] { return workspace::HeldRules::read(saved.shared()); }))
    saved.shared().remove_file(workspace::HeldRules::file_name);
  workspace::remove_revisions(saved.shared(), state.host_dir);
  static_cast<void>(::rmdir(std::string(parent_path(state.path)).c_str()));
}

}  // namespace SANDSYNC_NAMESPACE
