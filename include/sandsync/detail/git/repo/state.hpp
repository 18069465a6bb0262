#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail::git {

/// Commits that restores put on a branch of the host: all that `tip` has and `floor` has not.
struct BroughtBack {
  std::string tip{};
  std::string floor{};  ///< The host's own last commit before them; "" if it had none.
};

/// What the host remembers of one repository of a sandbox.
struct HistoryState {
  std::string base{};      ///< The sandbox's HEAD when the host last had all of it.
  std::string host_ref{};  ///< The branch of each side at that time; "" when detached.
  std::string sandbox_ref{};
  std::vector<std::string> shared{};  ///< Commits that both sides have.
  std::vector<std::string> known{};   ///< Tips in the sandbox that are not its own work.
  IndexMarks marks{};                 ///< As the host's index was sent.

  // Since version 2.
  unsigned depth = 1;   ///< The most history that was asked for; 0 for all.
  Head offered{};       ///< What the sandbox has as `host/BRANCH`.
  std::string names{};  ///< Stands for the host's tags and remote branches as they were sent.
  std::vector<std::string> tags{};     ///< The sandbox's own that are kept already, as "ID REF".
  std::vector<BroughtBack> brought{};  ///< Newest last.
  bool is_submodule = false;
  /// Branches of the sandbox whose commits go to a branch of another name on the host.
  std::map<std::string, std::string> aliases{};
  bool is_withheld = false;  ///< The sandbox had no git, so it has none of this yet.

  [[nodiscard]] bool is_new(const std::string& commit) const {
    return !holds(shared, commit) && !holds(known, commit);
  }

  /// The floor under `tip`, if a restore left a branch at that commit.
  [[nodiscard]] std::optional<std::string> floor_of(const std::string& tip) const {
    const auto found = std::ranges::find(brought, tip, &BroughtBack::tip);
    return found != brought.end() ? std::optional(found->floor) : std::nullopt;
  }

  void note_brought(BroughtBack commits) {
    constexpr std::size_t most = 64;
    std::erase_if(brought, [&](const BroughtBack& old) { return old.tip == commits.tip; });
    if (brought.size() == most) brought.erase(brought.begin());
    brought.push_back(std::move(commits));
  }

  [[nodiscard]] std::string serialize() const {
    RecordWriter out("history", 2);
    for (const auto* text : {&base, &host_ref, &sandbox_ref}) out.text(*text);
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
    out.number(depth);
    for (const auto* text : {&offered.commit, &offered.ref, &names}) out.text(*text);
    out.texts(tags);
    out.number(brought.size());
    for (const auto& [tip, floor] : brought) {
      out.text(tip);
      out.text(floor);
    }
    out.flag(is_submodule);
    out.number(aliases.size());
    for (const auto& [theirs, ours] : aliases) {
      out.text(theirs);
      out.text(ours);
    }
    out.flag(is_withheld);
    return std::move(out).finish();
  }

  static HistoryState parse(std::string_view bytes) {
    RecordReader in(bytes, "history", 2, "the saved git state");
    HistoryState state{.base = in.text(),
                       .host_ref = in.text(),
                       .sandbox_ref = in.text(),
                       .shared = in.texts(),
                       .known = in.texts()};
    for (auto left = in.count(); left > 0; --left) {
      auto& mark = state.marks[in.text()];
      mark = {.staged = in.flag(), .entry = in.text(), .skipped = in.flag(), .assumed = in.flag()};
    }
    if (in.version() == 1) return state;
    state.depth = static_cast<unsigned>(in.number());
    for (auto* text : {&state.offered.commit, &state.offered.ref, &state.names}) *text = in.text();
    state.tags = in.texts();
    for (auto left = in.count(); left > 0; --left) state.brought.push_back({in.text(), in.text()});
    state.is_submodule = in.flag();
    for (auto left = in.count(); left > 0; --left) {
      auto& ours = state.aliases[in.text()];
      ours = in.text();
    }
    state.is_withheld = in.flag();
    return state;
  }
};

}  // namespace sandsync::detail::git
