#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/database.hpp"
#include "sandsync/detail/workspace/restore/host_edit.hpp"
#include "sandsync/detail/workspace/revisions/reading.hpp"

namespace sandsync::detail::workspace {

/// Closes open conflicts in favour of one side, with no call to the sandbox.
class Resolver {
 public:
  Resolver(Session& session, Report& report)
      : session_(&session),
        report_(&report),
        edit_(session, RevisionKind::resolve, session.saved.load_or_empty()),
        view_(session.host),
        record_(OpenConflicts::read(session.saved.shared(), session.host)) {}

  void run(Side take, const std::vector<std::string>& only) && {
    auto chosen = record_.of(session_->sandbox_key(), edit_.skipped);
    const std::vector<PathGlob> globs(only.begin(), only.end());
    for (std::size_t at = 0; at < globs.size(); ++at) {
      const auto matches = [&](const auto& one) { return globs[at].covers(one.conflict.path); };
      if (std::ranges::none_of(chosen, matches))
        fail(Errc::not_found, only[at], "matches no open conflict; nothing was changed");
    }
    std::erase_if(chosen, [&](const OpenConflict& one) {
      return !globs.empty() && !any_covers(globs, one.conflict.path);
    });

    if (chosen.empty()) {
      report_->warnings.emplace_back(
          "no conflict of files is open; commits that have diverged are merged with git");
    }
    // Of several versions of one path, the latest is taken, and the rest lose.
    std::map<std::string, Manifest> taken;
    for (const auto& one : chosen) {
      if (one.outdated) continue;
      auto version = version_of(one, take);
      if (take == Side::sandbox || one.marked) taken[one.conflict.path] = std::move(version);
    }
    auto changes = changes_for(taken);
    edit_.select(changes, {.stop = session_->stop}, true, *report_);
    const auto admitted = edit_.admit(std::move(changes), *report_);
    const auto withheld = paths_of(report_->skipped);
    std::erase_if(chosen, [&](const OpenConflict& one) {
      const bool stays =
          withheld.reaches_into(one.conflict.path) || withheld.covers(one.conflict.path);
      if (stays) report_->conflicts.push_back(one.conflict);
      return stays;
    });

    HostEdit::Extras extras;
    for (const auto& one : chosen) {
      if (one.conflict.kept_at.empty()) continue;
      look_at_copy(view_, one.conflict.kept_at, extras.removals);
      if (!is_taken(one, taken)) record_loser(one);
    }
    const auto loser = report_->displaced;
    edit_.carry_out(admitted, extras, *report_);
    if (!report_->displaced) report_->displaced = loser;
    close(chosen);
  }

 private:
  /// The entries at and under the conflict's path that one side has, with their bytes in the spool.
  Manifest version_of(const OpenConflict& one, Side side) {
    const auto& path = one.conflict.path;
    if (one.marked) return {without_markers(one, side)};
    if (side == Side::host) return {};
    if (one.conflict.kept_at.empty()) {
      // The sandbox deleted it, or changed only a directory's mode.
      Manifest kept;
      if (one.theirs.is_directory()) look_at_tree(view_, path, kept);
      if (!kept.empty()) kept.front().content.mode = one.theirs.mode;
      return kept;
    }
    auto copy = read_copy(one);
    if (!copy.front().content.is_directory()) return copy;
    // A copy of a directory holds only what the sandbox changed in it.
    const auto unchanged = entries_below(edit_.state().baseline, path);
    auto whole = IsRecorded({}).among({unchanged.begin(), unchanged.end()});
    const PathSet missing(try_to_spool(*session_, whole));
    std::erase_if(whole, [&](const Entry& entry) { return missing.contains(entry.path); });
    revisions::apply_changes(whole, std::move(copy));
    return whole;
  }

  /// Under the paths that it is a copy of.
  Manifest read_copy(const OpenConflict& one) {
    const auto& [path, reason, kept_at, settled] = one.conflict;
    Manifest entries;
    look_at_copy(view_, kept_at, entries);
    if (entries.empty()) fail(Errc::busy, session_->host.path(kept_at), "vanished while in use");
    for (auto& entry : entries) {
      if (entry.content.is_special())
        fail(Errc::io_error, session_->host.path(entry.path),
             "cannot be read; nothing was changed");
      if (entry.content.has_bytes())
        entry = session_->spool().add(view_.walker(), entry.path, entry.content.kind);
      entry.path = path + entry.path.substr(kept_at.size());
    }
    return entries;
  }

  Entry without_markers(const OpenConflict& one, Side side) {
    const auto& path = one.conflict.path;
    const auto marked = read_small_file(view_.walker(), path, 3 * git::largest_merged_text);
    const auto text =
        side_of_markers(marked.value_or(""), side, one.ends_bare[side == Side::host ? 0 : 1]);
    if (!marked || !text) {
      fail(Errc::conflict, session_->host.path(path),
           "has conflict markers that were edited; settle them by hand. Nothing was changed");
    }
    auto entry = view_.look(path);
    session_->spool().add(*text, entry.content);
    return entry;
  }

  Manifest changes_for(const std::map<std::string, Manifest>& taken) {
    Manifest changes;
    for (const auto& [path, version] : taken) {
      const auto below = entries_below(edit_.tree(), path);
      Manifest now(below.begin(), below.end());
      if (auto top = view_.look(path); top.content.exists())
        now.insert(now.begin(), std::move(top));
      if (!now.empty() && may_be_database(now.front().content)) append(now, logs_of(path));
      // What the host ignores in a directory that stays is no part of either version.
      const bool only_mode = !now.empty() && !version.empty() &&
                             now.front().content.is_directory() &&
                             version.front().content.is_directory();
      append(changes,
             only_mode ? Manifest{version.front()} : revisions::changes_between(now, version));
    }
    sort_manifest(changes);
    return changes;
  }

  /// Those of a database that is to be replaced, which they would corrupt if they stayed.
  Manifest logs_of(const std::string& path) {
    if (is_in_use(view_.walker(), path)) {
      fail(Errc::conflict, session_->host.path(path),
           "is in use. Close the programs that use it, and try again. Nothing was changed");
    }
    Manifest logs;
    for (const auto suffix : log_suffixes) {
      auto log = view_.look(path + std::string(suffix));
      if (!log.content.is_file()) continue;
      if (find_entry(edit_.tree(), log.path) != nullptr) {
        logs.push_back(std::move(log));
      } else if (log.content.size != 0 && suffix != "-shm") {
        fail(Errc::conflict, session_->host.path(log.path),
             "holds rows of the database, and is ignored or excluded, so it cannot be saved. Close "
             "the "
             "programs that use the database, and try again. Nothing was changed");
      }
    }
    return logs;
  }

  bool is_taken(const OpenConflict& one, const std::map<std::string, Manifest>& taken) {
    const auto version = taken.find(one.conflict.path);
    if (version == taken.end()) return false;
    return std::ranges::all_of(read_copy(one), [&](const Entry& entry) {
      return same(entry.content, content_at(version->second, entry.path));
    });
  }

  /// A copy has no place in a revision, so it goes into one under the path that it is a copy of.
  void record_loser(const OpenConflict& one) {
    if (session_->options.revisions.off) return;
    if (losers_.empty()) losers_ = edit_.tree();
    const auto copy = read_copy(one);
    revisions::apply_changes(losers_, copy);
    Recorder recorder(*session_, report_->warnings);
    recorder.keep_all(copy, Origin::sandbox);
    const auto number = recorder.record({.about = {.kind = RevisionKind::displaced},
                                         .holds_work = true,
                                         .head = host_head(*session_),
                                         .selection = edit_.state().selection},
                                        losers_);
    report_->displaced = number;
    if (!one.outdated && (one.written.empty() || one.is_untouched(view_))) return;
    report_->warnings.push_back("the copy " + in_quotes(one.conflict.kept_at) +
                                (one.outdated ? " was older than the file" : " had been edited") +
                                ", and is removed; to put it in the file's place, use " +
                                rewind_call(number, {one.conflict.path}));
  }

  void close(const std::vector<OpenConflict>& chosen) {
    for (const auto& one : chosen) {
      const auto& conflict = one.conflict;
      report_->conflicts.push_back({conflict.path, conflict.reason, "", true, conflict.code});
      std::erase_if(record_.all, [&](const OpenConflict& other) {
        return other.sandbox_key == one.sandbox_key && other.conflict.path == conflict.path;
      });
    }
    record_.write(session_->saved.shared());
  }

  Session* session_;
  Report* report_;
  HostEdit edit_;
  TreeView view_;
  OpenConflicts record_;
  Manifest losers_;
};

}  // namespace sandsync::detail::workspace
