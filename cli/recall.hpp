#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "paths.hpp"
#include "sandsync/workspace/saved.hpp"

// The sandbox of a command that names none.
namespace sandsync::cli {

/// Those of the workspace `directory`, or unless `exactly`, of the nearest one that holds it.
inline std::vector<SavedState> saved_sandboxes(const std::string& directory,
                                               const std::string& state_dir, bool exactly) {
  const auto place = resolve_path(directory);
  auto saved = find_saved_state(place, state_dir);
  if (exactly) std::erase_if(saved, [&](const SavedState& one) { return one.host_dir != place; });
  return saved;
}

/// The sandbox of `directory`, or if that is empty, of the workspace around the current one. Gives
/// nothing if there is no such workspace. Its `connection` is never empty.
inline std::optional<SavedState> recall_sandbox(const Arguments& arguments,
                                                const std::string& directory) {
  auto saved =
      saved_sandboxes(directory.empty() ? "." : directory, arguments.state_dir, !directory.empty());
  if (saved.empty()) return std::nullopt;
  const auto workspace = in_quotes(saved.front().host_dir);
  if (arguments.id.empty() && !std::ranges::all_of(saved, &SavedState::is_cleaned))
    std::erase_if(saved, std::mem_fn(&SavedState::is_cleaned));
  Words ids;
  for (const auto& one : saved) {
    if (std::ranges::count(ids, in_quotes(one.sandbox_id)) == 0)
      ids.push_back(in_quotes(one.sandbox_id));
  }
  std::ranges::sort(ids);
  if (arguments.id.empty() && ids.size() > 1)
    refuse(workspace + " has several sandboxes; pick one with --id: " + joined(ids, ", "));
  if (!arguments.id.empty())
    std::erase_if(saved, [&](const SavedState& one) { return one.sandbox_id != arguments.id; });
  if (saved.empty())
    refuse(workspace + " has no sandbox " + in_quotes(arguments.id) + "; it has " +
           joined(ids, ", "));
  const auto& last = *std::ranges::max_element(saved, {}, &SavedState::last_used);
  if (last.connection.empty()) {
    refuse("an operand is missing: give DIR and TARGET, because the way to the sandbox of " +
           workspace +
           " is not remembered (it may hold a secret or name a file in the workspace, or be "
           "from an earlier release)");
  }
  return last;
}

}  // namespace sandsync::cli
