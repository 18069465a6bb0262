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
  /// Versions that lost a conflict or that an undo took out, or revisions of displaced work.
  bool holds_losers = false;
  /// Of the host directory, whose sandboxes share them. They are not part of `bytes`.
  std::uint64_t revision_count = 0;
  std::uint64_t revision_bytes = 0;
  std::uint64_t keep_days = 0;
  std::uint64_t keep_bytes = 0;
  std::vector<std::string> connection{};  ///< As a stage was last given it.
  bool is_cleaned = false;                ///< `clean` has been called, and no stage since.
};

/// `sandsync` under `$XDG_STATE_HOME`, or under `~/.local/state`.
SANDSYNC_DECL std::string default_state_dir();

/// Every sandbox that a state directory knows; by default `default_state_dir()`.
SANDSYNC_DECL std::vector<SavedState> list_saved_state(const std::string& state_dir = {});

/// The sandboxes of the nearest workspace that is `directory` or holds it. It is quick, and fills
/// in only the first four members, `last_used`, `connection` and `is_cleaned`.
SANDSYNC_DECL std::vector<SavedState> find_saved_state(const std::string& directory,
                                                       const std::string& state_dir = {});

/// Forgets a sandbox, with its undo and the losers of its conflicts. The revisions go with the last
/// sandbox of their host directory. An interrupted restore is finished first. Throws `busy` while a
/// command is using it.
SANDSYNC_DECL void remove_saved_state(const SavedState& state);

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/saved.ipp"
#endif
