#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/content_reader.hpp"
#include "sandsync/detail/workspace/restore/repository_files.hpp"

namespace sandsync::detail::workspace {

/// What a restore reconciles with the host: the sandbox's changes and the baseline, unless git
/// knows better. The saved state takes no notice of such adjustments.
class MergeInputs {
 public:
  MergeInputs(const Manifest& baseline, Manifest admitted)
      : changes(std::move(admitted)), saved_(&baseline) {}

  Manifest changes;
  std::set<std::string> merged;  ///< Paths whose edits on the host are in `changes` already.
  bool is_adjusted = false;

  [[nodiscard]] const Manifest& baseline() const { return own_ ? *own_ : *saved_; }

  void set_bases(Manifest bases) {
    if (bases.empty()) return;
    if (!own_) own_ = *saved_;
    sort_manifest(bases);
    overlay(*own_, std::move(bases));
    std::erase_if(*own_, [](const Entry& entry) { return !entry.content.exists(); });
  }

  void add_changes(Manifest more) {
    is_adjusted = is_adjusted || !more.empty();
    sort_manifest(more);
    overlay(changes, std::move(more));
  }

  void drop_changes(const PathSet& paths) {
    if (std::erase_if(changes, [&](const Entry& entry) { return paths.contains(entry.path); }) != 0)
      is_adjusted = true;
  }

 private:
  const Manifest* saved_;
  std::optional<Manifest> own_;
};

/// The bytes of a commit's entry, with the line ends of the host's file, if they can be merged.
inline std::optional<Content> spool_blob(Session& session, const git::Git& git,
                                         const std::string& entry, const Entry& ours) {
  if (entry.empty()) return Content{};
  auto text = git::is_regular(entry) ? git::small_blob(git, git::object_of(entry)) : std::nullopt;
  if (!text) return std::nullopt;
  if (ours.content.is_file() && ours.content.size <= git::largest_merged_text &&
      text->find('\r') == std::string::npos) {
    const auto own_text = session.spool().read(ours.content);
    if (git::with_crlf(own_text) == own_text && own_text.find('\r') != std::string::npos)
      text = git::with_crlf(*text);
  }
  auto content = make_content(EntryKind::file, ours.content.is_file() ? ours.content.mode : 0644);
  session.spool().add(*text, content);
  return content;
}

/// Changes can also cross by git: the sandbox rebases on the host's commits, or the user merges the
/// sandbox's by hand. For what the commit `common` changed, that commit is then the base, and not
/// what was last synced.
inline void allow_for_common_commits(Session& session, State& state,
                                     const git::FetchedHistory& history, const std::string& common,
                                     const git::RefPlan& plan, InboundPolicy& policy,
                                     MergeInputs& inputs) {
  const auto& store = history.store();
  const auto& directory = history.directory();
  if (common.empty() || store.is_ancestor(common, history.state().base)) return;
  const auto crossed = git::diff_trees(
      store.git(), store.repository().tree_of(store.merge_base(history.state().base, common)),
      common);
  Manifest theirs;
  Manifest ours;
  Walker walker(session.host);
  TreeView view(session.host);
  for (const auto& [inner, change] : crossed) {
    const auto path = join_path(directory, inner);
    const Entry* edit = find_entry(inputs.changes, path);
    // The sandbox may have put a file back to what was last synced, which is no change to it.
    const bool is_undone = edit == nullptr && plan.index.contains(inner) &&
                           find_entry(state.pending, path) == nullptr &&
                           !policy.protects(path, false);
    if (edit == nullptr && !is_undone) continue;
    const auto content = edit != nullptr ? edit->content : content_at(state.baseline, path);
    auto own = view.look(path, find_entry(state.baseline, path));
    if (same(own.content, content) || content.is_directory() || (is_undone && content.is_link()))
      continue;
    if (own.content.has_bytes()) own = session.spool().add(walker, path, own.content.kind);
    if (own.content.exists() && !session.spool().has(own.content)) continue;
    if (edit != nullptr) theirs.push_back(*edit);
    ours.push_back(std::move(own));
  }
  const auto as_in_common = [&](const Manifest& entries) {
    return git::as_committed(store, common, working_files(session, state, entries, directory));
  };
  const auto unchanged_there = as_in_common(theirs);
  const auto unchanged_here = as_in_common(ours);
  std::vector<std::string> taken;
  Manifest bases;
  Manifest undone;
  for (const auto& own : ours) {
    const auto inner = relative_to(own.path, directory);
    const bool is_edited = find_entry(inputs.changes, own.path) != nullptr;
    if (unchanged_there.contains(inner)) {
      taken.push_back(own.path);
    } else if (unchanged_here.contains(inner)) {
      bases.push_back({own.path, own.content});
      if (!is_edited)
        undone.push_back({own.path, content_at(state.baseline, own.path), now_nanoseconds()});
    } else if (const auto base = is_edited ? spool_blob(session, store.git(),
                                                        crossed.find(inner)->second.after, own)
                                           : std::nullopt) {
      bases.push_back({own.path, *base});
    }
  }
  sort_manifest(undone);
  ContentReader reader(session, state, ContentReader::Need::all_bytes);
  reader.read(undone);
  std::erase_if(undone, [&](const Entry& entry) {
    return !reader.is_settled(entry) ||
           !same(entry.content, content_at(state.baseline, entry.path));
  });
  inputs.drop_changes(PathSet(std::move(taken)));
  inputs.set_bases(std::move(bases));
  inputs.add_changes(std::move(undone));
}

}  // namespace sandsync::detail::workspace
