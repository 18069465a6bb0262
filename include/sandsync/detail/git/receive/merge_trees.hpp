#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/commits.hpp"
#include "sandsync/detail/git/repo/merge.hpp"

namespace sandsync::detail::git {

struct MergedTree {
  std::string tree{};  ///< "" when there are conflicts.
  std::vector<std::string> conflicts{};
};

/// Merges two commits path by path, as the working files are merged, so that the two agree and no
/// merge driver runs. An edit follows the other side's rename.
class TreeMerger {
 public:
  TreeMerger(const QuarantineStore& store, const std::string& ours, const std::string& theirs,
             const Limits& limits)
      : store_(&store),
        base_(store.repository().tree_of(store.merge_base(ours, theirs))),
        ours_{ours, diff_trees(store.git(), base_, ours)},
        theirs_{theirs, diff_trees(store.git(), base_, theirs, limits)} {}

  MergedTree run() && {
    std::vector<std::string> written;
    for (const auto& [path, change] : ours_.changes) {
      if (!change.after.empty()) written.push_back(path);
    }
    const PathSet our_files(std::move(written));
    MergedTree merged;
    for (const auto& [path, change] : theirs_.changes) {
      const auto both = ours_.changes.find(path);
      const bool is_merged =
          both != ours_.changes.end()
              ? merge_path(path, change.before, both->second.after, change.after)
              : change.after.empty() || !(our_files.covers(path) || our_files.reaches_into(path));
      if (!is_merged) merged.conflicts.push_back(path);
      entries_.emplace(path, change.after);
    }
    if (merged.conflicts.empty()) {
      merged.tree =
          write_tree(*store_, with_index_of(*store_, store_->git(), ours_.commit), entries_);
    }
    return merged;
  }

 private:
  struct Side {
    std::string commit;
    Changes changes;
    std::optional<Renames> renames{};
  };

  bool merge_path(const std::string& path, const std::string& base, std::string ours,
                  std::string theirs) {
    auto target = path;
    if (ours.empty() != theirs.empty()) {
      auto& mover = ours.empty() ? ours_ : theirs_;
      const auto& editor = ours.empty() ? theirs_ : ours_;
      if (!mover.renames)
        mover.renames = read_renames(store_->git(), {"diff-tree", "-r"}, base_, mover.commit);
      const auto moved = mover.renames->find(path);
      if (moved == mover.renames->end() || editor.changes.contains(moved->second)) return false;
      target = moved->second;
      (ours.empty() ? ours : theirs) = mover.changes[target].after;
      entries_[path] = "";
    }
    const auto entry = merge_entry(base, ours, theirs);
    if (entry) entries_[target] = *entry;
    return entry.has_value();
  }

  /// One file's entry with both sides' changes, if they do not overlap.
  [[nodiscard]] std::optional<std::string> merge_entry(const std::string& base,
                                                       const std::string& ours,
                                                       const std::string& theirs) const {
    if (ours == theirs || theirs == base) return ours;
    if (ours == base) return theirs;
    const auto& git = store_->git();
    std::vector<std::string> texts;
    for (const auto& entry : {base, ours, theirs}) {
      auto text = is_regular(entry) ? small_blob(git, object_of(entry)) : std::nullopt;
      if (!text) return std::nullopt;
      texts.push_back(std::move(*text));
    }
    const auto merged = merge_text(texts[0], texts[1], texts[2], git.stop);
    if (!merged) return std::nullopt;
    return std::string(mode_of(mode_of(ours) == mode_of(base) ? theirs : ours)) + " " +
           git.line({"hash-object", "-w", "--no-filters", "--stdin"}, *merged);
  }

  const QuarantineStore* store_;
  std::string base_;
  Side ours_;
  Side theirs_;
  Entries entries_;  ///< What the merge changes in ours.
};

}  // namespace sandsync::detail::git
