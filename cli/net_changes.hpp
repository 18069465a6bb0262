#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/protocol/report.hpp"

namespace sandsync::cli {

/// Several restores in a row, told as one: a file that was added and then deleted is not listed.
class NetChanges {
 public:
  void add(Report report) {
    for (auto& change : report.deleted) note(std::move(change), true, false);
    for (auto& change : report.added) note(std::move(change), false, true);
    for (auto& change : report.modified) note(std::move(change), true, true);
    forget_stops();
    for (const auto& conflict : report.conflicts) note(conflict);
    // Only the last restore says what is left, and that is its last warning.
    if (!sum_.left_behind.empty()) std::erase(sum_.warnings, left_warning_);
    sum_.left_behind = report.left_behind;
    if (!report.left_behind.empty()) left_warning_ = report.warnings.back();
    if (report.revision) sum_.revision = report.revision;
    if (!sum_.displaced) sum_.displaced = report.displaced;
    for (const auto& skipped : report.skipped) skipped_[skipped.path] = skipped;
    append_new(sum_.warnings, report.warnings);
    if (!report.git) return;
    if (!sum_.git) sum_.git = GitReport{.base = report.git->base};
    sum_.git->head = report.git->head;
    sum_.git->branch = report.git->branch;
    append_new(sum_.git->refs_kept, report.git->refs_kept);
  }

  void add_warnings(const std::vector<std::string>& warnings) {
    append_new(sum_.warnings, warnings);
  }

  /// Before a report that lists every conflict which is still open.
  void forget_open_conflicts() {
    forget_stops();
    std::erase_if(sum_.conflicts, [](const Conflict& conflict) { return !conflict.settled; });
  }

  [[nodiscard]] Report report() const {
    auto report = sum_;
    for (const auto& [path, history] : paths_) {
      if (history.exists)
        (history.existed ? report.modified : report.added).push_back(history.last);
      if (history.existed && !history.exists) report.deleted.push_back(history.last);
    }
    for (const auto& [path, skipped] : skipped_) report.skipped.push_back(skipped);
    return report;
  }

 private:
  struct History {
    bool existed = false;
    bool exists = false;
    Change last{};
  };

  void note(Change change, bool existed, bool exists) {
    auto& history = paths_.try_emplace(change.path, History{.existed = existed}).first->second;
    if (exists) skipped_.erase(change.path);
    history.exists = exists;
    history.last = std::move(change);
  }

  /// A restore that the commits stopped changed nothing, and a later one says so again if it holds.
  void forget_stops() {
    const auto forget = [&](const std::string& reason) {
      std::erase_if(sum_.warnings, [&](const std::string& warning) {
        return warning.find(reason + ", so no branch or working file was changed. ") !=
               std::string::npos;
      });
    };
    for (const auto& left : sum_.left_behind) forget(left.reason);
    std::erase_if(sum_.conflicts, [&](const Conflict& conflict) {
      if (conflict.code == ConflictCode::diverged) forget(conflict.reason);
      return conflict.code == ConflictCode::diverged;
    });
  }

  /// A conflict that is met again has the same copy.
  void note(const Conflict& conflict) {
    std::erase_if(sum_.conflicts, [&](const Conflict& earlier) {
      return earlier.path == conflict.path && earlier.kept_at == conflict.kept_at;
    });
    sum_.conflicts.push_back(conflict);
  }

  static void append_new(std::vector<std::string>& all, const std::vector<std::string>& more) {
    for (const auto& text : more) {
      if (std::find(all.begin(), all.end(), text) == all.end()) all.push_back(text);
    }
  }

  Report sum_;
  std::string left_warning_;
  std::map<std::string, History> paths_;
  std::map<std::string, Skipped> skipped_;
};

}  // namespace sandsync::cli
