#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

/// What came from one repository of the sandbox: its history, and the LFS objects for that.
struct FetchedRepository {
  git::FetchedHistory history;
  Manifest lfs_objects{};  ///< Their bytes are in the spool.

  /// Asks the sandbox for those that are not in the spool already, as its working files may be.
  /// Without a marker, it cannot be asked.
  void fetch_lfs_objects(Session& session, Marker* marker, std::vector<std::string>& warnings) {
    lfs_objects = history.missing_lfs_objects();
    const auto is_missing = [&](const Entry& one) { return !session.spool().has(one.content); };
    ContentQuery query{.limits = with_any_path(session.options.limits)};
    for (const auto& object : lfs_objects) {
      if (!is_missing(object)) continue;
      query.fetch.push_back({join_path(history.directory(), ".git/lfs/" + object.path),
                             make_content(EntryKind::file, 0644, object.content.size)});
    }
    if (marker != nullptr && !query.fetch.empty())
      static_cast<void>(session.sandbox->query(*marker, query, session.spool()));
    if (const auto count = std::erase_if(lfs_objects, is_missing); count != 0) {
      warnings.push_back(git::about(
          history.directory(), std::to_string(count) +
                                   " of the LFS objects that the sandbox's commits name did not "
                                   "come back, since they are not whole in its '.git/lfs'"));
    }
  }

  /// Puts the objects into the host's repository, durably.
  void keep_objects(Session& session) const {
    for (const auto& object : lfs_objects) {
      git::store_lfs_object(history.store().repository(), object,
                            [&](const Sink& sink) { session.spool().read(object.content, sink); });
    }
    history.store().keep();
  }

  /// The same, with refs for what no revision will pin. HEAD stays.
  [[nodiscard]] git::Outcome keep_apart(Session& session) const {
    auto outcome = history.keep_apart();
    keep_objects(session);
    static_cast<void>(outcome.plan.apply(history.store().repository()));
    return outcome;
  }
};

/// A nested repository that the host's git refuses blocks nothing.
inline std::optional<git::History> open_nested_history(Session& session, const State& state,
                                                       const std::string& directory,
                                                       Report& report) {
  try {
    return session.open_history(state, directory);
  } catch (const Error& error) {
    if (error.errc() != Errc::git_failed) throw;
    report.warnings.push_back(
        git::about(directory, "only files travel, and no commits: " + git::chomp(error.what())));
    return std::nullopt;
  }
}

/// The report names the commits of the repository at the top, and the warnings of all.
inline void report_outcome(const git::Outcome& outcome, Report& report) {
  if (outcome.plan.directory.empty()) report.git = outcome.report;
  append(report.warnings, outcome.warnings);
  append(report.conflicts, outcome.conflicts);
}

}  // namespace sandsync::detail::workspace
