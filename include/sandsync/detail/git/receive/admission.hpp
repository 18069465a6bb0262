#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/receive/tree_check.hpp"
#include "sandsync/detail/git/repo/pack_check.hpp"
#include "sandsync/detail/git/repo/sandbox_status.hpp"
#include "sandsync/detail/git/repo/store.hpp"

namespace sandsync::detail::git {

/// Takes a sandbox's objects into a store, and leaves in its status only the tips that are whole
/// and sound. Throws `corrupt_data`, `limit_exceeded` or `git_failed` if HEAD is not.
class Admission {
 public:
  Admission(const QuarantineStore& store, const HistoryState& state, SandboxRepoStatus& seen,
            const Fd& pack, const Limits& limits) {
    keep_first_tips(state, seen);
    const auto id_size = store.repository().tree_of("").size() / 2;
    try {
      if (pack && PackCheck(pack, id_size, limits).run() != 0) store.admit(pack);
    } catch (const Error& error) {
      if (error.errc() != Errc::git_failed) throw;
      admit_tip_by_tip(store, state, seen, pack);
    }
    Args fresh;
    for (const auto& commit : seen.commits()) {
      if (state.is_new(commit) || (commit == seen.head.commit && !holds(state.shared, commit)))
        fresh.push_back(commit);
    }
    Args tagged;
    for (const auto& tag : seen.tags) tagged.push_back(tag.commit + "^{commit}");
    if (commits_among(store.git(), fresh) != fresh ||
        commits_among(store.git(), tagged).size() != tagged.size()) {
      throw Error(Errc::corrupt_data, "the sandbox named a commit that it did not send");
    }
    append(fresh, tagged);
    if (fresh.empty()) return;
    range = range_of(fresh, state.shared);
    TreeCheck(id_size, limits).run(store.git(), range);
  }

  std::string range;              ///< Of all that is new, for `rev-list`; "" if nothing is.
  std::vector<Tip> rejected;      ///< Branches, stashes and tags.
  bool has_unnamed_tips = false;  ///< Further branches point at the commits that were taken.

 private:
  /// Each new tip costs the host some processes, so a restore takes only so many.
  void keep_first_tips(const HistoryState& state, SandboxRepoStatus& seen) {
    constexpr std::size_t most_new = 1000;
    std::erase_if(seen.tags, [&](const Tip& tag) { return holds(state.tags, tag.line()); });
    if (seen.tags.size() > most_new) {
      seen.tags.resize(most_new);
      seen.has_more_tips = true;
    }
    std::set<std::string> taken;
    std::size_t fresh = 0;
    std::erase_if(seen.tips, [&](const Tip& tip) {
      const bool is_plain = !state.is_new(tip.commit) || tip.commit == seen.head.commit;
      if (is_plain || ++fresh <= most_new) return !taken.insert(tip.commit).second && is_plain;
      (taken.contains(tip.commit) ? has_unnamed_tips : seen.has_more_tips) = true;
      return true;
    });
  }

  /// Unpacks into a second store, from which each tip's objects are offered on their own. Those
  /// that the host's refs lead to are left out, and so are not judged.
  void admit_tip_by_tip(const QuarantineStore& store, const HistoryState& state,
                        SandboxRepoStatus& seen, const Fd& pack) {
    const QuarantineStore unchecked(store.repository(), store.temp().path());
    unchecked.git().stream({"index-pack", "--stdin", "--fix-thin"}, source_of_file(pack), {});
    auto sound = split(store.repository().git()({"for-each-ref", "--format=%(objectname)"}), '\n');
    append(sound, state.shared);
    const auto admit = [&](const std::string& tip) {
      const auto folder = Dir::open(unchecked.temp().path());
      folder.remove_file("part");
      const Fd part = folder.create_file("part");
      const auto wanted = range_of({tip}, sound);
      unchecked.git().stream(
          {"pack-objects", "-q", "--revs", "--window=0", "--stdout"}, source_of(wanted),
          [&](std::string_view bytes) { write_all(part, bytes, folder.path()); });
      store.admit(part);
      sound.push_back(tip);
    };
    if (!seen.head.commit.empty()) admit(seen.head.commit);
    const auto is_rejected = [&](const Tip& tip) {
      try {
        if (state.is_new(tip.commit) && !holds(sound, tip.commit)) admit(tip.commit);
        return false;
      } catch (const Error& error) {
        if (error.errc() != Errc::git_failed) throw;
        rejected.push_back(tip);
        return true;
      }
    };
    std::erase_if(seen.tips, is_rejected);
    std::erase_if(seen.tags, is_rejected);
  }
};

}  // namespace sandsync::detail::git
