#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace sandsync::detail {

using Lines = std::vector<std::string_view>;

/// The positions of a line that two texts share.
struct LinePair {
  std::size_t before = 0;
  std::size_t after = 0;
};

/// Each line keeps its newline.
inline Lines split_lines(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

/// A line that occurs in both texts. Equal lines have the same `id`.
struct SharedLine {
  std::size_t position;
  std::size_t id;
};

/// Numbers lines by sorting, because crafted ones could flood a hash table.
inline std::array<std::vector<SharedLine>, 2> shared_lines(const Lines& before,
                                                           const Lines& after) {
  const auto total = before.size() + after.size();
  const auto line = [&](std::size_t at) {
    return at < before.size() ? before[at] : after[at - before.size()];
  };
  std::vector<std::pair<std::size_t, std::size_t>> sorted;  // hash and position
  sorted.reserve(total);
  for (std::size_t at = 0; at < total; ++at) {
    sorted.emplace_back(std::hash<std::string_view>{}(line(at)), at);
  }
  const auto less = [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : line(a.second) < line(b.second);
  };
  std::stable_sort(sorted.begin(), sorted.end(), less);
  std::vector<std::size_t> ids(total, 0);
  for (std::size_t first = 0, end = 0; first < total; first = end) {
    while (end < total && !less(sorted[first], sorted[end])) ++end;
    if (sorted[first].second >= before.size() || sorted[end - 1].second < before.size()) continue;
    for (auto at = first; at < end; ++at) ids[sorted[at].second] = end;
  }
  std::array<std::vector<SharedLine>, 2> shared;
  for (std::size_t at = 0; at < total; ++at) {
    if (ids[at] == 0) continue;
    const bool second = at >= before.size();
    shared[second ? 1 : 0].push_back({second ? at - before.size() : at, ids[at]});
  }
  return shared;
}

/// Myers' search for the fewest edits, given up after `most_edits` for the path that got furthest.
class EditSearch {
 public:
  using Side = std::span<const SharedLine>;

  EditSearch(Side before, Side after, std::size_t most_edits) : before_(before), after_(after) {
    for (std::size_t edits = 0; edits <= most_edits; ++edits) {
      for (std::size_t deletions = 0; deletions <= edits; ++deletions) {
        const auto start = run_start(edits, deletions);
        const auto end = start + run_length(start, edits, deletions);
        ends_.push_back(end);
        const auto progress =
            std::min(end, before.size()) + std::min(other(end, edits, deletions), after.size());
        if (progress <= progress_) continue;
        progress_ = progress;
        edits_ = edits;
        deletions_ = deletions;
        if (progress == before.size() + after.size()) return;
      }
    }
  }

  /// Appends the path's common lines, and says how many lines of each side the path passed.
  LinePair append_common(std::vector<LinePair>& common) const {
    const auto first = static_cast<std::ptrdiff_t>(common.size());
    for (std::size_t edits = edits_ + 1, deletions = deletions_; edits-- > 0;) {
      const auto start = run_start(edits, deletions);
      for (auto at = end_of(edits, deletions); at-- > start;) {
        common.push_back({before_[at].position, after_[other(at, edits, deletions)].position});
      }
      if (edits != 0 && follows_deletion(edits, deletions)) --deletions;
    }
    std::reverse(common.begin() + first, common.end());
    const auto end = end_of(edits_, deletions_);
    return {std::min(end, before_.size()), std::min(other(end, edits_, deletions_), after_.size())};
  }

 private:
  /// The position in `after_` that goes with one in `before_`.
  static std::size_t other(std::size_t at, std::size_t edits, std::size_t deletions) {
    return at + edits - 2 * deletions;
  }

  [[nodiscard]] std::size_t end_of(std::size_t edits, std::size_t deletions) const {
    return ends_[edits * (edits + 1) / 2 + deletions];
  }

  [[nodiscard]] bool follows_deletion(std::size_t edits, std::size_t deletions) const {
    return deletions == edits ||
           (deletions != 0 && end_of(edits - 1, deletions - 1) >= end_of(edits - 1, deletions));
  }

  [[nodiscard]] std::size_t run_start(std::size_t edits, std::size_t deletions) const {
    if (edits == 0) return 0;
    return follows_deletion(edits, deletions) ? end_of(edits - 1, deletions - 1) + 1
                                              : end_of(edits - 1, deletions);
  }

  [[nodiscard]] std::size_t run_length(std::size_t start, std::size_t edits,
                                       std::size_t deletions) const {
    auto a = start;
    auto b = other(start, edits, deletions);
    for (; a < before_.size() && b < after_.size() && before_[a].id == after_[b].id; ++b) ++a;
    return a - start;
  }

  Side before_;
  Side after_;
  std::vector<std::size_t>
      ends_;  // How far into `before_` each number of edits and deletions gets.
  std::size_t progress_ = 0;
  std::size_t edits_ = 0;
  std::size_t deletions_ = 0;
};

/// The lines that a diff keeps, in order. Time is close to linear: where the texts differ in more
/// than about a thousand lines that both have, the diff is still right but may not be the shortest.
inline std::vector<LinePair> common_lines(const Lines& before, const Lines& after) {
  const auto shared = shared_lines(before, after);
  EditSearch::Side a = shared[0];
  EditSearch::Side b = shared[1];
  constexpr std::size_t effort = 50'000'000;
  const auto most_edits = std::clamp<std::size_t>(effort / (a.size() + b.size() + 1), 64, 1024);
  std::vector<LinePair> common;
  while (!a.empty() && !b.empty()) {
    const auto passed = EditSearch(a, b, most_edits).append_common(common);
    a = a.subspan(passed.before);
    b = b.subspan(passed.after);
  }
  return common;
}

}  // namespace sandsync::detail
