#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail::git {

/// What the host remembers of one sandbox's repository.
struct HistoryState {
  std::string base{};      ///< The sandbox's HEAD when the host last had all of it.
  std::string host_ref{};  ///< The branch of each side at that time; "" when detached.
  std::string sandbox_ref{};
  std::vector<std::string> shared{};  ///< Commits that both sides have.
  std::vector<std::string> known{};   ///< Tips in the sandbox that are not its own work.
  IndexMarks marks{};                 ///< As the host's index was sent.

  [[nodiscard]] std::string serialize() const {
    RecordWriter out("history", 1);
    out.text(base);
    out.text(host_ref);
    out.text(sandbox_ref);
    out.texts(shared);
    out.texts(known);
    out.number(marks.size());
    for (const auto& [path, mark] : marks) {
      out.text(path);
      out.flag(mark.staged);
      out.text(mark.entry);
      out.flag(mark.skipped);
      out.flag(mark.assumed);
    }
    return std::move(out).finish();
  }

  static HistoryState parse(std::string_view bytes) {
    RecordReader in(bytes, "history", 1, "the saved git state");
    HistoryState state{.base = in.text(),
                       .host_ref = in.text(),
                       .sandbox_ref = in.text(),
                       .shared = in.texts(),
                       .known = in.texts()};
    for (auto left = in.count(); left > 0; --left) {
      auto& mark = state.marks[in.text()];
      mark = {.staged = in.flag(), .entry = in.text(), .skipped = in.flag(), .assumed = in.flag()};
    }
    return state;
  }
};

inline bool holds(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

inline void add_once(std::vector<std::string>& list, const std::string& item) {
  if (!item.empty() && !holds(list, item)) list.push_back(item);
}

}  // namespace sandsync::detail::git
