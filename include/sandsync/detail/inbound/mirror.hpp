#pragma once

#include <algorithm>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/inbound/landing.hpp"
#include "sandsync/detail/tree/scan.hpp"

namespace sandsync::detail {

/// What `target` has and `source` lacks, as deletions. Paths in `spared` stay, with whatever is
/// under them and the directories above them.
inline Manifest surplus(const Manifest& target, const Manifest& source, const PathSet& spared) {
  Manifest gone;
  for (const auto& entry : target) {
    if (find_entry(source, entry.path) == nullptr && !spared.covers(entry.path) &&
        !spared.reaches_into(entry.path)) {
      gone.push_back({.path = entry.path});
    }
  }
  return gone;
}

/// Those of `paths` that `source` lacks.
inline std::vector<std::string> absent_from(const Manifest& source,
                                            std::vector<std::string> paths) {
  std::erase_if(paths,
                [&](const std::string& path) { return find_entry(source, path) != nullptr; });
  return paths;
}

/// As `land`, for a plain copy: a path that the host would not take is an error.
inline void land_whole(const Manifest& entries, Spool& spool, const Dir& root, Report& report) {
  const auto known = report.skipped.size();
  land(entries, spool, root, report);
  std::vector<Problem> problems;
  for (auto n = known; n < report.skipped.size(); ++n) {
    const auto path = root.path(report.skipped[n].path);
    problems.push_back(
        {.path = path, .message = in_quotes(path) + ": " + report.skipped[n].reason});
  }
  if (problems.empty()) return;
  auto path = problems.front().path;
  throw Error(Errc::io_error, "not everything could be written",
              {.path = std::move(path), .problems = std::move(problems), .report = report});
}

struct MirrorOptions {
  bool merge = false;                          ///< Deletes nothing.
  std::vector<std::string> exclude{};          ///< Never deleted.
  std::vector<std::string> preserve_absent{};  ///< Paths that stay when the source lacks them.
  std::stop_token stop{};
};

/// Screens a tree that came from a sandbox, and makes `root` hold it. Git directories stay, and so
/// does the host's version of each path in `report.skipped`.
inline void mirror(Manifest entries, Spool& spool, const Dir& root, const MirrorOptions& options,
                   Report& report) {
  const auto is_link = [](const Entry& entry) { return entry.content.is_link(); };
  // New links can change where old ones lead, even excluded ones.
  PathFilter everything({.keep_reserved = true});
  const bool has_links = std::any_of(entries.begin(), entries.end(), is_link);
  screen(entries, report.skipped, spool, root,
         has_links ? scan(root, everything, options.stop).entries : Manifest{});
  if (!options.merge) {
    PathFilter filter({.exclude = options.exclude});
    auto host = scan(root, filter, options.stop);
    auto spared = absent_from(entries, options.preserve_absent);
    for (const auto* list : {&host.skipped, &host.unreadable, &report.skipped}) {
      for (const auto& skip : *list) spared.push_back(skip.path);
    }
    overlay(entries, surplus(host.entries, entries, PathSet(std::move(spared))));
  }
  throw_if_stopped(options.stop);
  land_whole(entries, spool, root, report);
}

}  // namespace sandsync::detail
