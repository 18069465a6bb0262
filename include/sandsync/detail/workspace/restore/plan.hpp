#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/inbound/policy.hpp"
#include "sandsync/detail/tree/database.hpp"
#include "sandsync/detail/tree/reconcile.hpp"
#include "sandsync/detail/workspace/conflicts/open.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync::detail::workspace {

/// Where the losers of a restore's conflicts go.
struct LoserPlaces {
  std::string tag{};        ///< Names the copies beside the host's files.
  std::string replaced{};   ///< Holds the host's versions.
  std::string discarded{};  ///< Holds the sandbox's versions.
  const EarlierConflicts* earlier =
      nullptr;           ///< Their copies are used again, if revisions keep them.
  std::int64_t now = 0;  ///< The time of a new file that is none of the sandbox's changes.
};

/// What a restore does to the host's files.
struct RestorePlan {
  struct Write {
    Entry before;
    Entry after;
  };

  std::vector<Write> writes{};  ///< In tree order.
  std::vector<Conflict> conflicts{};
  Manifest discarded{};                ///< The sandbox's versions that go to the state directory.
  bool replaces_work = false;          ///< Whether some of the host's work loses.
  std::vector<OpenConflict> opened{};  ///< The conflicts that are not settled.

  void sort_writes() {
    std::ranges::sort(writes, path_less,
                      [](const Write& write) -> std::string_view { return write.after.path; });
  }
};

class RestorePlanner {
 public:
  RestorePlanner(const Admitted& changes, std::span<const Versions> versions, OnConflict policy,
                 const LoserPlaces& places)
      : changes_(&changes.entries()), versions_(versions), policy_(policy), places_(&places) {}

  RestorePlan run() && {
    const auto outcome =
        reconcile(versions_, policy_ == OnConflict::sandbox ? Winner::sender : Winner::receiver);
    for (const auto& [index, content] : outcome.writes) {
      const auto& v = versions_[index];
      plan_.writes.push_back({{v.path, v.to, v.mtime, v.stamp}, arriving(v.path, content)});
      if (v.marked) add_marked(v, *v.marked, content);
    }
    for (const auto& clash : outcome.clashes) add_clash(clash);
    plan_.sort_writes();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Entry arriving(const std::string& path, const Content& content) const {
    const Entry* change = find_entry(*changes_, path);
    return {path, content, change != nullptr ? change->mtime : places_->now};
  }

  void add_marked(const Versions& v, const Versions::Marked& sources, const Content& content) {
    auto conflict = make_conflict(
        v.path, sources.base.exists() ? ConflictCode::both_changed : ConflictCode::both_created);
    conflict.reason += "; it has conflict markers";
    plan_.conflicts.push_back(conflict);
    plan_.opened.push_back({std::move(conflict),
                            "",
                            sources.base,
                            sources.ours,
                            v.from,
                            true,
                            {{v.path, content}},
                            sources.ends_bare});
  }

  void add_clash(const Reconciliation::Clash& clash) {
    const auto& root = versions_[clash.index];
    auto conflict = make_conflict(root.path, clash.code);
    if (root.too_large) conflict.reason += ", and it is too large to merge";
    conflict.reason += remark_on(clash);
    conflict.settled = policy_ == OnConflict::host || clash.winner == Winner::sender;
    const auto* earlier = places_->earlier != nullptr ? places_->earlier->at(root.path) : nullptr;
    if (earlier != nullptr && (earlier->marked || !earlier->untouched || earlier->written.empty()))
      earlier = nullptr;
    Manifest copy;
    if (clash.winner == Winner::sender && (root.to.exists() || !clash.logs.empty()) &&
        !(root.to.is_directory() && root.from.is_directory())) {
      conflict.kept_at = join_path(places_->replaced, root.path);
      plan_.replaces_work = true;
    } else if (!clash.losers.empty() && policy_ == OnConflict::host) {
      conflict.kept_at = join_path(places_->discarded, root.path);
      for (const auto index : clash.losers)
        plan_.discarded.push_back(arriving(versions_[index].path, versions_[index].from));
    } else if (!clash.losers.empty()) {
      conflict.kept_at = earlier != nullptr
                             ? earlier->conflict.kept_at
                             : join_path(parent_path(root.path),
                                         conflict_name(base_name(root.path), places_->tag));
      copy = clash.logs.empty() ? next_copy(clash, conflict.kept_at, earlier)
                                : copy_of_database(clash, conflict.kept_at);
    }
    write_copy(earlier != nullptr ? earlier->written : Manifest(), copy);
    plan_.conflicts.push_back(conflict);
    if (conflict.settled) return;
    plan_.opened.push_back(
        {std::move(conflict), "", root.base, root.to, root.from, false, std::move(copy)});
  }

  /// The copy's logs are named after it, so that SQLite finds them.
  [[nodiscard]] Manifest copy_of_database(const Reconciliation::Clash& clash,
                                          const std::string& kept_at) const {
    Manifest copy;
    for (const auto index : clash.losers) {
      const auto& v = versions_[index];
      copy.push_back(arriving(v.path, v.from));
      copy.back().path = kept_at + std::string(log_suffix(v.path));
    }
    return copy;
  }

  /// The earlier copy with the sandbox's changes since, so that a path has one copy.
  [[nodiscard]] Manifest next_copy(const Reconciliation::Clash& clash, const std::string& kept_at,
                                   const OpenConflict* earlier) const {
    const auto& root = versions_[clash.index];
    Manifest copy = earlier != nullptr ? earlier->written : Manifest();
    std::erase_if(copy, [&](const Entry& entry) {
      return find_entry(*changes_, join_path(root.path, relative_to(entry.path, kept_at))) !=
             nullptr;
    });
    Manifest losers;
    for (auto index = clash.index; index <= clash.losers.back(); ++index) {
      const auto& v = versions_[index];
      const bool leads = v.from.is_directory() && !v.changed();
      if (!leads && !std::ranges::binary_search(clash.losers, index)) continue;
      losers.push_back(arriving(v.path, v.from));
      losers.back().path = join_path(kept_at, relative_to(v.path, root.path));
    }
    revisions::apply_changes(copy, std::move(losers));
    return copy;
  }

  void write_copy(const Manifest& earlier, const Manifest& copy) {
    for (auto& change : revisions::changes_between(earlier, copy))
      plan_.writes.push_back({{change.path, content_at(earlier, change.path)}, change});
  }

  const Manifest* changes_;
  std::span<const Versions> versions_;
  OnConflict policy_;
  const LoserPlaces* places_;
  RestorePlan plan_;
};

/// Decides, and touches nothing. `versions` compares the admitted changes with the host.
inline RestorePlan plan_restore(const Admitted& changes, std::span<const Versions> versions,
                                OnConflict policy, const LoserPlaces& places) {
  return RestorePlanner(changes, versions, policy, places).run();
}

}  // namespace sandsync::detail::workspace
