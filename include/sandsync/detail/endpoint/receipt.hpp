#pragma once

#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/tree/entry.hpp"
#include "sandsync/detail/tree/modes.hpp"

namespace sandsync::detail {

/// Checks a listing taken after a transfer against what was sent. Hashing the tree again would
/// cost more than sending it; an edit since the transfer shows in the size or the mtime.
class SentCheck {
 public:
  /// `sent` must outlive it. An entry of it that is not hashed is never taken on trust.
  SentCheck(const Manifest& sent, const KeptModes& modes)
      : sent_(&sent), modes_(modes), seen_(sent.size()) {}

  void see(Entry listed) {
    const Entry* sent = find_entry(*sent_, listed.path);
    if (sent == nullptr) {
      listed.path = confined_path(listed.path);
    } else {
      seen_[static_cast<std::size_t>(sent - sent_->data())] = true;
      if (agrees(*sent, listed)) return;
    }
    if (!listed.path.empty()) mismatches_.push_back(std::move(listed));
  }

  /// What was listed otherwise than it was sent, and, as doubtful, what was not listed.
  Manifest mismatches() && {
    for (std::size_t at = 0; at < seen_.size(); ++at) {
      const auto& sent = (*sent_)[at];
      if (seen_[at] || !sent.content.exists() || sent.content.is_special()) continue;
      mismatches_.push_back(
          {.path = sent.path, .content = {.kind = EntryKind::special, .mark = Mark::doubtful}});
    }
    sort_manifest(mismatches_);
    return std::move(mismatches_);
  }

 private:
  [[nodiscard]] bool agrees(const Entry& sent, const Entry& listed) const {
    const auto& [a, b] = std::tie(sent.content, listed.content);
    if (a.kind != b.kind || modes_.of(a).mix(b.mode, a.mode) != a.mode || a.size != b.size ||
        a.needs_hash())
      return false;
    return !a.is_file() || sent.mtime == listed.mtime;
  }

  const Manifest* sent_;
  KeptModes modes_;
  std::vector<bool> seen_;
  Manifest mismatches_;
};

}  // namespace sandsync::detail
