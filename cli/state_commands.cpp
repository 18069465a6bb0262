#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commands.hpp"
#include "json_reports.hpp"
#include "paths.hpp"
#include "sandsync/workspace/saved.hpp"
#include "session.hpp"

namespace sandsync::cli {
namespace {

std::string state_text(const SavedState& state) {
  return printable(state_name(state)) + "\n" + row("workspace", state.host_dir) +
         row("id", state.sandbox_id) +
         (state.sandbox_dir == state.sandbox_id ? "" : row("directory", state.sandbox_dir)) +
         row("used", utc_time(state.last_used) + ", " + readable_size(state.bytes)) +
         row("revisions", std::to_string(state.revision_count) + " of this workspace, " +
                              readable_size(state.revision_bytes) + "; kept for " +
                              counted(state.keep_days, "day") + ", up to " +
                              readable_size(state.keep_bytes)) +
         (state.holds_losers ? row("holds", "displaced work, or versions that lost a conflict")
                             : "") +
         (state.unfinished_restore ? row("warning", "a restore is unfinished") : "");
}

std::vector<SavedState> saved_states(const Arguments& arguments) {
  auto states = list_saved_state(arguments.state_dir);
  const auto host_dir = arguments.path.empty() ? "" : resolve_path(arguments.path);
  std::erase_if(states, [&](const SavedState& state) {
    return (!host_dir.empty() && state.host_dir != host_dir) ||
           (!arguments.id.empty() && state.sandbox_id != arguments.id);
  });
  return states;
}

/// Those that meet every condition given.
std::vector<SavedState> states_to_remove(const Arguments& arguments) {
  const auto& [entries, older_than_days, all] = arguments.state;
  if (entries.empty() && !older_than_days && !all && arguments.id.empty()) {
    refuse("say what to remove: an entry of 'sandsync state list', --older-than DAYS or --all");
  }
  auto states = saved_states(arguments);
  const auto is_called = [](const SavedState& state, const std::string& entry) {
    return entry == state_name(state) || entry == state.sandbox_id || entry == state.path;
  };
  auto named = entries;
  if (!arguments.id.empty()) named.push_back(arguments.id);
  for (const auto& entry : named) {
    const auto matches = [&](const SavedState& state) { return is_called(state, entry); };
    if (std::none_of(states.begin(), states.end(), matches)) {
      fail(Errc::not_found, entry, "has no saved state");
    }
  }
  const auto limit =
      std::chrono::system_clock::now() - std::chrono::days(older_than_days.value_or(0));
  const bool dated = older_than_days.has_value();
  std::erase_if(states, [&](const SavedState& state) {
    const auto names_it = [&](const std::string& entry) { return is_called(state, entry); };
    return (!named.empty() && std::none_of(named.begin(), named.end(), names_it)) ||
           (dated && state.last_used > limit);
  });
  return states;
}

/// Says what went beyond the states themselves. Revisions go with a workspace's last sandbox.
void tell_of_losses(const Session& session, const std::vector<SavedState>& removed) {
  std::set<std::string> passed;
  for (const auto& state : list_saved_state(session.arguments.state_dir))
    passed.insert(state.host_dir);
  for (const auto& state : removed) {
    if (state.revision_count != 0 && passed.insert(state.host_dir).second) {
      session.tell(row("removed", counted(state.revision_count, "revision") + " of " +
                                      state.host_dir + ", " + readable_size(state.revision_bytes)));
    }
    if (state.holds_losers) {
      session.alert(row(
          "warning", state.sandbox_id + " had displaced work, or versions that lost a conflict"));
    }
  }
}

}  // namespace

int state_list_command(const Session& session) {
  const auto states = saved_states(session.arguments);
  for (const auto& state : states) session.print(state_text(state));
  if (states.empty()) session.tell("There is no saved state.\n");
  session.publish([&](json::Writer& json) { write_states(json.key("states"), states); });
  return exit_status::done;
}

/// One that is in use does not keep the others from going.
int state_remove_command(const Session& session) {
  std::vector<SavedState> removed;
  std::optional<Error> failure;
  std::uint64_t bytes = 0;
  for (const auto& state : states_to_remove(session.arguments)) {
    try {
      remove_saved_state(state);
      removed.push_back(state);
      bytes += state.bytes;
    } catch (const Error& error) {
      session.console.say(failure.emplace(with_flag_names(error)).what());
    }
  }
  session.tell("Removed " + counted(removed.size(), "saved state") + ", " + readable_size(bytes) +
               "\n");
  tell_of_losses(session, removed);
  session.publish([&](json::Writer& json) {
    write_states(json.key("removed"), removed);
    if (failure) json.fields(*failure);
  });
  return failure ? exit_status::failed : exit_status::done;
}

}  // namespace sandsync::cli
