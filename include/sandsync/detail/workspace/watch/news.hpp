#pragma once

#include <set>
#include <string>
#include <utility>

#include "sandsync/detail/base/report.hpp"

namespace sandsync::detail::workspace {

inline bool changes_files(const Report& report) {
  return !report.added.empty() || !report.modified.empty() || !report.deleted.empty();
}

/// Takes out of one side's reports what the round before has said too.
class NewsFilter {
 public:
  /// False if nothing is left to tell. A round that is not `whole` may not repeat all that holds.
  bool keep_news(Report& report, bool whole) {
    auto earlier = whole ? std::exchange(told_, {}) : told_;
    const auto is_old = [&](const std::string& line) {
      told_.insert(line);
      return earlier.contains(line);
    };
    // The last warning is the one that tells of work left behind.
    if (!report.left_behind.empty() && earlier.contains(report.warnings.back()))
      report.left_behind.clear();
    std::erase_if(report.warnings, is_old);
    std::erase_if(report.skipped,
                  [&](const Skipped& skip) { return is_old(skip.path + '\0' + skip.reason); });
    std::erase_if(report.conflicts, [&](const Conflict& conflict) {
      return is_old(conflict.path + '\0' + conflict.reason) && !conflict.settled;
    });
    const auto& git = report.git;
    const bool moves_git = git && !is_old(git->base + '\0' + git->head + '\0' + git->branch) &&
                           (git->base != git->head || !git->refs_kept.empty());
    return changes_files(report) || moves_git || !report.warnings.empty() ||
           !report.conflicts.empty();
  }

 private:
  std::set<std::string> told_;
};

}  // namespace sandsync::detail::workspace
