#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandsync {

/// Counts from 1 for each host directory, across all of its sandboxes.
using RevisionNumber = std::uint64_t;

/// What recorded a revision. Names and values are stable, and later releases add more at the end.
enum class RevisionKind : std::uint8_t {
  stage,
  restore,
  save,  ///< The sandbox, with work that the host's files do not have.
  rewind,
  undo,
  resolve,
  displaced,  ///< One side, just before a command overwrote or deleted part of it.
};

/// The enumerator's name, as in the JSON report.
constexpr std::string_view to_string(RevisionKind kind) {
  switch (kind) {
    case RevisionKind::stage: return "stage";
    case RevisionKind::restore: return "restore";
    case RevisionKind::save: return "save";
    case RevisionKind::rewind: return "rewind";
    case RevisionKind::undo: return "undo";
    case RevisionKind::resolve: return "resolve";
    case RevisionKind::displaced: return "displaced";
  }
  return "unknown";
}

/// A workspace's files and its git commit at one moment, kept in the state directory.
struct Revision {
  RevisionNumber number = 0;
  std::chrono::system_clock::time_point time{};
  RevisionKind kind = RevisionKind::stage;
  std::string sandbox_id{};  ///< Of the command that recorded it.
  /// Paths that differ from that sandbox's revision before; for its first, from the one before it.
  std::uint64_t added = 0;
  std::uint64_t modified = 0;
  std::uint64_t deleted = 0;
  std::string commit{};  ///< Empty outside git, and before the first commit.
  std::string branch{};
  bool from_sandbox = false;  ///< Its files are a sandbox's; otherwise they are the host's.
};

}  // namespace sandsync
