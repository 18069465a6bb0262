#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sandsync/detail/revisions/prune.hpp"
#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

/// Picks which of a watch's own revisions go, so that its state does not grow with every save. It
/// keeps the newest, one for every ten minutes, and each that holds one side's version of a file
/// from just before the other side replaced it.
class RevisionThinning {
 public:
  void note(Side from, const Report& report) {
    bool replaces_other_side = false;
    for (const auto* changes : {&report.added, &report.modified, &report.deleted}) {
      for (const auto& change : *changes) {
        if (change.kind == EntryKind::directory) continue;
        const auto writer = writers_.try_emplace(change.path, from).first;
        replaces_other_side = std::exchange(writer->second, from) != from || replaces_other_side;
        if (changes == &report.deleted) writers_.erase(writer);
      }
    }
    if (!report.revision || *report.revision <= last_) return;
    if (replaces_other_side && report.displaced) std::erase(candidates_, *report.displaced);
    // What a round records of the side that it changes has the number just before its own.
    if (!replaces_other_side && last_ != 0 && report.displaced > last_ &&
        *report.displaced + 1 == *report.revision)
      candidates_.push_back(*report.displaced);
    const auto now = std::chrono::steady_clock::now();
    if (last_ == 0 || now - last_kept_ >= std::chrono::minutes(10)) {
      last_kept_ = now;
    } else {
      candidates_.push_back(*report.revision);
    }
    last_ = *report.revision;
  }

  /// Needs `is_due`.
  void thin(Session& session, Report& report) {
    const std::set<RevisionNumber> unwanted(candidates_.begin(), candidates_.end() - newest_kept);
    candidates_.erase(candidates_.begin(), candidates_.end() - newest_kept);
    const revisions::RevisionStore::Lock lock(session.revisions());
    if (const auto limits = session.retention()) {
      revisions::prune(session.revisions(), *limits, {}, session.repository(), session.run(),
                       report.warnings, unwanted);
    }
  }

  [[nodiscard]] bool is_due() const { return std::ssize(candidates_) >= 2 * newest_kept; }

 private:
  static constexpr std::ptrdiff_t newest_kept = 100;

  std::map<std::string, Side> writers_;  ///< Who last changed each file during the watch.
  std::deque<RevisionNumber> candidates_;
  RevisionNumber last_ = 0;
  std::chrono::steady_clock::time_point last_kept_;
};

}  // namespace sandsync::detail::workspace
