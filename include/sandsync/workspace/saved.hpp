#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "sandsync/config.hpp"

namespace SANDSYNC_NAMESPACE {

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
SANDSYNC_DECL std::string default_state_dir();

/// Every sandbox that a state directory knows; by default `default_state_dir()`.
SANDSYNC_DECL std::vector<SavedState> list_saved_state(const std::string& state_dir = {});

/// Forgets a sandbox, with its undo and the losers of its conflicts. An interrupted restore is
/// finished first. Throws `busy` while a command is using it.
SANDSYNC_DECL void remove_saved_state(const SavedState& state);

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/saved.ipp"
#endif
