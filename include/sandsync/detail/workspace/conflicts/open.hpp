#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/report.hpp"
#include "sandsync/detail/git/repo/merge.hpp"
#include "sandsync/detail/revisions/layers.hpp"
#include "sandsync/detail/tree/record.hpp"
#include "sandsync/detail/tree/view.hpp"
#include "sandsync/detail/workspace/conflicts/markers.hpp"
#include "sandsync/detail/workspace/state/merge_bases.hpp"

namespace sandsync::detail::workspace {

/// A host path and everything under it, hashed.
inline void look_at_tree(TreeView& view, const std::string& path, Manifest& found) {
  auto entry = view.look(path);
  if (!entry.content.exists()) return;
  const bool is_directory = found.emplace_back(std::move(entry)).content.is_directory();
  for (const auto& child : is_directory ? view.children(path) : std::vector<std::string>())
    look_at_tree(view, child, found);
}

/// The same for a conflict copy, which may be that of a database with its logs.
inline void look_at_copy(TreeView& view, const std::string& path, Manifest& found) {
  look_at_tree(view, path, found);
  for (const auto suffix : log_suffixes) look_at_tree(view, path + std::string(suffix), found);
}

/// A conflict that a restore left for the user.
struct OpenConflict {
  Conflict conflict{};
  std::string sandbox_key{};  ///< "" for a copy that no record tells of.
  Content base{};
  Content ours{};
  Content theirs{};
  bool marked = false;              ///< The file has conflict markers, and there is no copy.
  Manifest written{};               ///< The copy or the marked file, as the restore left it.
  std::array<bool, 2> ends_bare{};  ///< As in `Versions::Marked`.
  bool outdated = false;  ///< A later version has come from the sandbox without a conflict.

  /// Whether the user has left alone what the restore wrote.
  [[nodiscard]] bool is_untouched(TreeView& view) const {
    Manifest now;
    if (marked) look_at_tree(view, conflict.path, now);
    if (!marked && !written.empty()) look_at_copy(view, conflict.kept_at, now);
    return revisions::changes_between(written, now).empty();
  }

  /// A copy closes it by going, and so do markers. With neither, any change to the path does.
  [[nodiscard]] bool is_open(TreeView& view) const {
    if (marked) {
      return has_markers(
          read_small_file(view.walker(), conflict.path, 3 * git::largest_merged_text).value_or(""));
    }
    if (!conflict.kept_at.empty()) return view.walker().has(conflict.kept_at);
    return same(view.look(conflict.path).content, ours);
  }
};

/// The open conflicts of a host directory, from all of its sandboxes. Writing needs the host's
/// lock.
struct OpenConflicts {
  static constexpr std::string_view file_name = "conflicts";

  std::vector<OpenConflict> all{};

  /// Leaves out those that have closed. A damaged record holds none; its copies are still found.
  static OpenConflicts read(const Dir& shared, const Dir& host) {
    const auto bytes = shared.read(file_name);
    if (!bytes) return {};
    auto open = unless_damaged([&] {
                  return parse(*bytes, shared.path(file_name));
                }).value_or(OpenConflicts{});
    TreeView view(host);
    std::erase_if(open.all, [&](const OpenConflict& one) { return !one.is_open(view); });
    return open;
  }

  static OpenConflicts parse(std::string_view bytes, const std::string& path) {
    RecordReader in(bytes, file_name, 1, path);
    OpenConflicts open{std::vector<OpenConflict>(in.count())};
    for (auto& one : open.all) {
      one.conflict = {in.text(), in.text(), in.text(), false,
                      static_cast<ConflictCode>(in.number())};
      one.sandbox_key = in.text();
      for (auto* content : {&one.base, &one.ours, &one.theirs}) *content = in.content();
      for (bool* flag : {&one.marked, &one.outdated}) *flag = in.flag();
      for (bool& flag : one.ends_bare) flag = in.flag();
      one.written = in.manifest();
    }
    return open;
  }

  void write(const Dir& shared) const {
    if (all.empty()) return shared.remove_file(file_name);
    shared.write(file_name, serialize(), Dir::Durability::synced);
  }

  [[nodiscard]] std::string serialize() const {
    RecordWriter out(file_name, 1);
    out.number(all.size());
    for (const auto& one : all) {
      for (const auto* text : {&one.conflict.path, &one.conflict.reason, &one.conflict.kept_at})
        out.text(*text);
      out.number(static_cast<std::uint64_t>(one.conflict.code));
      out.text(one.sandbox_key);
      for (const auto* content : {&one.base, &one.ours, &one.theirs}) out.content(*content);
      for (const bool flag : {one.marked, one.outdated, one.ends_bare[0], one.ends_bare[1]})
        out.flag(flag);
      out.manifest(one.written);
    }
    return std::move(out).finish();
  }

  /// Those of one sandbox, and then the copies among a scan's `skipped` that no record tells of. A
  /// log that has lost its database counts as outdated, so that it is never taken.
  [[nodiscard]] std::vector<OpenConflict> of(const std::string& sandbox_key,
                                             const std::vector<Skipped>& skipped) const {
    std::vector<OpenConflict> found;
    std::vector<std::string> copies;
    for (const auto& one : all) {
      copies.push_back(one.conflict.kept_at);
      if (one.sandbox_key == sandbox_key) found.push_back(one);
    }
    const PathSet recorded(std::move(copies));
    const auto present = paths_of(skipped);
    for (const auto& [path, reason] : skipped) {
      const auto origin = conflict_origin(path);
      const auto suffix = log_suffix(path);
      if (!origin || recorded.contains(path) ||
          (!suffix.empty() && present.contains(path.substr(0, path.size() - suffix.size()))))
        continue;
      auto conflict = make_conflict(*origin, ConflictCode::unknown, path);
      conflict.reason = "its conflict copy is still there";
      found.insert(found.begin(),
                   OpenConflict{.conflict = std::move(conflict), .outdated = !suffix.empty()});
    }
    return found;
  }
};

/// One sandbox's latest open conflict at each path.
class EarlierConflicts {
 public:
  struct Earlier : OpenConflict {
    bool untouched = false;
  };

  EarlierConflicts() = default;

  EarlierConflicts(const OpenConflicts& open, const std::string& sandbox_key, const Dir& host,
                   const Manifest& changes) {
    TreeView view(host);
    const auto changed = open.all.empty() ? PathSet() : paths_of(changes);
    for (const auto& one : open.all) {
      const auto& conflict = one.conflict;
      const auto has_changed = [&](std::string_view suffix) {
        return changed.reaches_into(conflict.path + std::string(suffix));
      };
      if (one.sandbox_key != sandbox_key ||
          !(has_changed("") || std::ranges::any_of(log_suffixes, has_changed)))
        continue;
      by_path_[conflict.path] = {one, one.is_untouched(view)};
    }
  }

  [[nodiscard]] const Earlier* at(const std::string& path) const {
    const auto found = by_path_.find(path);
    return found != by_path_.end() ? &found->second : nullptr;
  }

 private:
  std::map<std::string, Earlier> by_path_;
};

}  // namespace sandsync::detail::workspace
