#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/reconcile.hpp"
#include "sandsync/detail/workspace/conflicts/open.hpp"
#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

/// The bytes of a small file that the host has or had at `path`, wherever they can still be found.
inline std::optional<std::string> earlier_text(Session& session, const std::string& path,
                                               const Content& content) {
  if (content.size > git::largest_merged_text) return std::nullopt;
  if (session.spool().has(content)) return session.spool().read(content);
  Walker walker(session.host);
  auto text = read_small_file(walker, path, git::largest_merged_text);
  if (text && sha256(*text) == content.digest) return text;
  const auto& repository = session.repository();
  text.reset();
  if (!session.options.revisions.off) {
    const revisions::RevisionStore::Lock lock(session.revisions());
    text = session.revisions().content.read_text(content, repository);
  }
  if (!text) text = MergeBases(session.saved.folder()).find(content.digest);
  if (!text && repository) text = git::base_text(*repository, path, content.digest);
  return text;
}

/// Fills in `merged` where both sides edited a text: in a git workspace if they edited different
/// lines, and with `markers` wherever git can merge at all.
class TextMerger {
 public:
  TextMerger(Session& session, const IgnoreRules& rules, const EarlierConflicts& earlier,
             OnConflict policy)
      : session_(&session), rules_(&rules), earlier_(&earlier), policy_(policy) {}

  bool lacks_git = false;

  void merge(Versions& v) {
    const auto* open = earlier_->at(v.path);
    if (open != nullptr && !same(open->theirs, v.base)) open = nullptr;
    const bool marks_again = open != nullptr && open->marked && open->untouched &&
                             (policy_ == OnConflict::markers || policy_ == OnConflict::keep_both);
    const bool markers = marks_again || policy_ == OnConflict::markers;
    const bool has_base = v.base.is_file() || (markers && !v.base.exists());
    const bool is_in_repository =
        session_->repository() || rules_->repository_of(parent_path(v.path));
    if (!(is_in_repository || markers) || !v.from.is_file() || !v.to.is_file() || !has_base ||
        same_bytes(v.base, v.from) || same_bytes(v.base, v.to) || same_bytes(v.from, v.to)) {
      return;
    }
    Merge how{.base = v.base, .ours = v.to};
    // The host has not taken the sandbox's last version, so that is no base to merge against.
    if (open != nullptr && !marks_again) return;
    if (marks_again) how = {.base = open->base, .ours = open->ours};
    v.too_large = std::max({how.base.size, how.ours.size, v.from.size}) > git::largest_merged_text;
    if (v.too_large) return;
    const auto ours = earlier_text(*session_, v.path, how.ours);
    const auto base = how.base.exists() && ours ? earlier_text(*session_, v.path, how.base) : "";
    if (!ours || !base) return;
    const auto theirs = session_->spool().read(v.from);
    v.too_large = std::ranges::any_of(std::array{&*base, &*ours, &theirs}, [](const auto* text) {
      return git::is_too_large_to_merge(*text);
    });
    const auto merged = run_git(*base, *ours, theirs);
    if (!merged) return;
    if (!merged->is_clean && (!markers || has_markers(*ours) || has_markers(theirs) ||
                              !side_of_markers(merged->text, Side::host))) {
      return;
    }
    how.ends_bare = {!ours->empty() && !ours->ends_with('\n'),
                     !theirs.empty() && !theirs.ends_with('\n')};
    session_->spool().add(merged->text, v.merged.emplace(v.from));
    if (!merged->is_clean) v.marked = how;
    // Two new files merge as edits to an empty one.
    if (!v.base.exists()) v.base = make_content(EntryKind::file, v.to.mode);
  }

 private:
  using Merge = Versions::Marked;

  /// A plain workspace does not need git, and without it keeps both versions.
  std::optional<git::MergedText> run_git(const std::string& base, const std::string& ours,
                                         const std::string& theirs) {
    try {
      return git::merge_with_markers(base, ours, theirs, session_->stop);
    } catch (const Error& error) {
      if (error.errc() != Errc::missing_tool || session_->repository()) throw;
      lacks_git = true;
      return std::nullopt;
    }
  }

  Session* session_;
  const IgnoreRules* rules_;
  const EarlierConflicts* earlier_;
  OnConflict policy_;
};

}  // namespace sandsync::detail::workspace
