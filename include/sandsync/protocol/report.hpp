#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/protocol/codes.hpp"
#include "sandsync/protocol/revision.hpp"

namespace sandsync {

/// What is at a path. `special` covers pipes, sockets and devices, which never travel.
enum class EntryKind : std::uint8_t { absent, file, directory, symlink, special };

/// One path that was added, modified or deleted. Paths are bytes, relative to the workspace.
struct Change {
  std::string path{};
  EntryKind kind = EntryKind::file;
  std::uint64_t size = 0;
};

/// A path that both sides changed.
struct Conflict {
  std::string path{};
  std::string reason{};  ///< For people. Programs compare `code`.
  /// Where the losing version now is: relative to the workspace, or absolute in the state
  /// directory. Empty when the loser was a deletion, or when nothing was changed.
  std::string kept_at{};
  bool settled = false;  ///< A policy chose the winner, so nothing is left for the user to do.
  ConflictCode code = ConflictCode::unknown;
};

/// A path that did not travel. A directory stands for everything under it.
struct Skipped {
  std::string path{};
  std::string reason{};  ///< For people. Programs compare `code`.
  SkipCode code = SkipCode::unknown;
};

struct GitReport {
  std::string base{};    ///< The last commit that both sides had.
  std::string head{};    ///< The receiving side's commit afterwards.
  std::string branch{};  ///< Empty on a detached HEAD.
  std::vector<std::string> refs_kept{};
};

struct ProjectFailure {
  std::string id{};
  std::string cause{};
};

/// What crossed the provider's calls, commands and encoding included.
struct Traffic {
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t calls = 0;

  friend Traffic operator-(const Traffic& after, const Traffic& before) {
    return {.bytes_sent = after.bytes_sent - before.bytes_sent,
            .bytes_received = after.bytes_received - before.bytes_received,
            .calls = after.calls - before.calls};
  }
};

struct HostChanges {
  std::vector<Change> added{};
  std::vector<Change> modified{};
  std::vector<Change> deleted{};
};

/// What a command on a workspace did, or would do.
struct Report {
  std::vector<Change> added{};
  std::vector<Change> modified{};
  std::vector<Change> deleted{};
  std::vector<Conflict> conflicts{};
  std::vector<Skipped> skipped{};
  std::vector<std::string> warnings{};
  Traffic traffic{};
  std::optional<GitReport> git{};
  std::map<std::string, std::string> assets{};    ///< Asset key to sandbox directory.
  std::map<std::string, std::string> projects{};  ///< Project id to sandbox directory.
  std::vector<ProjectFailure> failed_projects{};
  std::string patch{};                       ///< A unified diff, when one was asked for.
  std::optional<RevisionNumber> revision{};  ///< The one that the command recorded, or went to.
  /// The revision that holds what the command overwrote or deleted, on either side.
  std::optional<RevisionNumber> displaced{};
  /// Work that is still only in the sandbox. When `restore`, `save` or `status` finds none, the
  /// sandbox may be destroyed. When there is some, the last warning says so.
  std::vector<Skipped> left_behind{};
  std::vector<Revision> revisions{};          ///< From `log`, oldest first.
  std::optional<HostChanges> host_changes{};  ///< From `status`: what a stage would send.
};

}  // namespace sandsync

#include "sandsync/impl/report.ipp"
