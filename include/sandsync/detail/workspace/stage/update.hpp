#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/workspace/change_tracker.hpp"
#include "sandsync/detail/workspace/stage/plan.hpp"

namespace sandsync::detail::workspace {

/// What a stage into a directory that holds files makes of those that differ from the host's.
enum class Claim : std::uint8_t {
  keep,     ///< They are the sandbox's work.
  overlay,  ///< The host's files go over them, and the others stay as the image's own.
  replace,
};

struct UpdateOptions {
  Claim claim = Claim::keep;
  bool take_over = false;
  bool rescue = false;  ///< Saves whatever of the sandbox's is overwritten or deleted.
  OnConflict on_conflict = OnConflict::keep_both;
  /// For an overlay, the image's own files where they are known; the other extra ones are work.
  std::optional<PathSet> foreign{};
  PathSet obsolete{};  ///< Files of an image that an overlay removes after all.
};

/// Sends the host's changes. It first tries on the strength of the saved state, in one call, and
/// surveys the sandbox only when that is not enough.
class Update {
 public:
  Update(Session& session, HostSnapshot& snapshot, TransferMeter& meter, UpdateOptions options)
      : session_(&session),
        state_(&session.state),
        snapshot_(&snapshot),
        meter_(&meter),
        options_(std::move(options)),
        tracker_(session) {}

  /// False if conflicts stopped it. Otherwise the state in memory is up to date.
  bool run() {
    constexpr int most_tries = 6;
    bool look = options_.claim != Claim::keep ||
                has_entry(session_->saved.folder(), PendingUpload::file_name);
    for (int tries = 0; tries < most_tries; ++tries, look = true) {
      if (look) survey(tries >= most_tries / 2);
      const auto plan = make_plan(look);
      auto updates = plan.updates();
      if (!session_->backend.local)
        find_shortcuts(updates, *state_, *snapshot_, can_patch(updates));
      // A refused upload is wasted, so a large one waits for a survey.
      constexpr std::uint64_t most_on_trust = 4 << 20;
      if (!look && (plan.needs_survey() || payload(updates) > most_on_trust)) continue;
      if (options_.on_conflict == OnConflict::keep_both && options_.claim != Claim::replace &&
          std::ranges::count(plan.outcome.clashes, Winner::receiver,
                             &Reconciliation::Clash::winner) != 0) {
        report_clashes(plan, "", false);
        return false;
      }
      if (deliver(plan, std::move(updates), look)) return true;
    }
    if (!unsaved_.empty()) {
      fail(Errc::sandbox_failed, join_path(session_->options.sandbox_dir, unsaved_),
           "cannot be read, so it cannot be saved before it is replaced; nothing was staged");
    }
    fail(Errc::busy, session_->options.sandbox_dir,
         "kept changing where the host's changes were to go; stage again when it is quiet");
  }

  /// Whether the state differs from the one that was loaded.
  [[nodiscard]] bool changed_state() const { return changed_state_; }

 private:
  void survey(bool everything) {
    tracker_.survey(snapshot_->scope, {.everything = everything,
                                       .take_over = std::exchange(options_.take_over, false)});
    tracker_.recover_upload();
    changed_state_ = true;
    if (options_.claim != Claim::keep) claim();
  }

  /// Makes the sandbox's differences the baseline, so that they count as the host's changes.
  void claim() {
    const PathFilter filter(snapshot_->scope.filter());
    const auto& host = snapshot_->found.entries;
    tracker_.identify([&](const Entry& entry) {
      const auto ours = content_at(host, entry.path);
      return entry.content.mark == Mark::doubtful ||
             (ours.kind == entry.content.kind && ours.size == entry.content.size);
    });
    Manifest claimed;
    for (auto& entry : state_->pending) {
      if (entry.content.is_special()) continue;
      const bool ours = find_entry(host, entry.path) != nullptr;
      if (ours || ((options_.claim == Claim::replace || options_.obsolete.contains(entry.path)) &&
                   filter.check(entry.path, entry.content.is_directory()).travels())) {
        claimed.push_back({.path = entry.path, .content = entry.content, .mtime = entry.mtime});
      } else if (options_.claim == Claim::overlay && entry.content.exists() &&
                 (!options_.foreign || options_.foreign->contains(entry.path))) {
        entry.content.mark = Mark::foreign;
      }
    }
    std::erase_if(state_->pending,
                  [&](const Entry& entry) { return find_entry(claimed, entry.path) != nullptr; });
    state_->advance(std::move(claimed));
  }

  StagePlan make_plan(bool surveyed) {
    auto changes = host_changes(*snapshot_, state_->baseline, !session_->backend.local);
    changed_state_ = changed_state_ || changes.restamped || !changes.entries.empty();
    unreadable_ = std::move(changes.unreadable);
    for (const auto& change : changes.entries) {
      // The host's index may have stopped sparing an ignored file, which must still be seen there.
      if (!change.content.exists() && snapshot_->scope.rules)
        snapshot_->scope.spared.push_back(change.path);
    }
    if (surveyed) {
      tracker_.identify([&](const Entry& entry) {
        const Entry* change = find_entry(changes.entries, entry.path);
        if (change == nullptr) return false;
        const auto size = entry.content.size;
        const auto base = content_at(state_->baseline, entry.path);
        // The host's change of mode alone combines with whatever bytes the sandbox has.
        return entry.content.mark == Mark::doubtful || size == change->content.size ||
               size == base.size || same_bytes(change->content, base);
      });
    }
    const bool host_wins =
        options_.on_conflict == OnConflict::host || options_.claim == Claim::replace;
    return {std::move(changes.entries), *state_, snapshot_->scope,
            host_wins ? Winner::sender : Winner::receiver};
  }

  [[nodiscard]] bool can_patch(const std::vector<FileUpdate>& updates) const {
    const auto is_large = [](const FileUpdate& update) { return has_blocks(update.before); };
    return std::any_of(updates.begin(), updates.end(), is_large) && session_->site->can_patch();
  }

  static std::uint64_t payload(const std::vector<FileUpdate>& updates) {
    std::uint64_t total = 0;
    for (const auto& update : updates) {
      if (update.blocks) total += update.blocks->size() * block_size;
      if (update.needs_bytes() && !update.is_built_there()) total += update.after.size;
    }
    return total;
  }

  bool deliver(const StagePlan& plan, std::vector<FileUpdate> updates, bool surveyed) {
    const auto shelf = rescue(plan, updates);
    if (!shelf) return false;
    // Until the conflicts themselves are reported, a failure must say where their losers are.
    auto& warnings = session_->report.warnings;
    if (!shelf->empty()) {
      warnings.push_back(std::string(options_.rescue ? "the sandbox was rebuilt; " : "") +
                         "the sandbox's files that differed from the host's are saved in " +
                         in_quotes(*shelf));
    }
    Delivery delivery{.state = state_,
                      .keep = tracker_.committed(),
                      .updates = std::move(updates),
                      .snapshot = snapshot_,
                      .on_bytes = [this](std::uint64_t bytes) { meter_->advance(bytes); }};
    std::optional<Receipt> receipt{{.listing = state_->marker.listing}};
    if (!delivery.updates.empty()) {
      Manifest flight;
      for (const auto& update : delivery.updates) {
        flight.push_back({.path = update.entry.path, .content = update.entry.content});
      }
      // Earlier tries' changes are in the baseline only in memory, so they stay on the list.
      for (const auto& earlier : PendingUpload::read(session_->saved.folder())) {
        if (find_entry(flight, earlier.path) == nullptr) overlay(flight, {earlier});
      }
      PendingUpload::write(session_->saved.folder(), flight);
      meter_->expect(payload(delivery.updates));
      receipt = session_->site->deliver(delivery);
    } else if (!surveyed) {
      session_->site->check(state_->marker);
    }
    if (!receipt) return false;
    if (!shelf->empty() && !options_.rescue) warnings.pop_back();
    report(delivery.updates);
    report_clashes(plan, *shelf, true);
    plan.commit(delivery.updates, *state_);
    state_->marker.listing = receipt->listing;
    tracker_.learn(std::move(receipt->mismatches));
    return true;
  }

  /// Saves the sandbox's versions that are about to lose. Returns where, "" if there are none, and
  /// nothing if one could not be read.
  std::optional<std::string> rescue(const StagePlan& plan, const std::vector<FileUpdate>& updates) {
    std::vector<std::string> won;
    for (const auto& clash : plan.outcome.clashes) {
      if (clash.winner == Winner::sender) won.push_back(plan.versions[clash.index].path);
    }
    const PathSet contested(std::move(won));
    Manifest losers;
    for (const auto& update : updates) {
      if (update.before.has_bytes() && (options_.rescue || contested.covers(update.entry.path))) {
        losers.push_back({update.entry.path, update.before, now_nanoseconds()});
      }
    }
    unsaved_.clear();
    if (losers.empty()) return "";
    ContentReader reader(*session_, ContentReader::Need::all_bytes);
    reader.read(losers);
    for (const auto& loser : losers) {
      if (!reader.is_settled(loser)) unsaved_ = loser.path;
    }
    if (!unsaved_.empty()) return std::nullopt;
    return session_->keep_losers(losers);
  }

  void report(const std::vector<FileUpdate>& updates) {
    for (const auto& [path, before, mtime, stamp] : tracker_.landed) {
      report_change(session_->report, path, before, content_at(state_->baseline, path));
    }
    for (const auto& update : updates) {
      if (update.delivered) {
        report_change(session_->report, update.entry.path, update.before, update.after);
      } else {
        unreadable_.push_back(update.entry.path);
      }
    }
    for (auto& path : unreadable_) session_->skip(std::move(path), unread_reason);
  }

  void report_clashes(const StagePlan& plan, const std::string& shelf, bool delivered) {
    for (const auto& clash : plan.outcome.clashes) {
      const auto& v = plan.versions[clash.index];
      const bool saved = !shelf.empty() && clash.winner == Winner::sender && v.to.exists();
      session_->report.conflicts.push_back(
          {.path = v.path,
           .reason = std::string(clash.reason),
           .kept_at = saved ? join_path(shelf, v.path) : "",
           .settled = delivered && (clash.winner == Winner::sender ||
                                    options_.on_conflict == OnConflict::sandbox)});
    }
  }

  Session* session_;
  State* state_;
  HostSnapshot* snapshot_;
  TransferMeter* meter_;
  UpdateOptions options_;
  SandboxChangeTracker tracker_;
  std::vector<std::string> unreadable_;
  std::string unsaved_;  ///< A loser that the last try could not read.
  bool changed_state_ = false;
};

}  // namespace sandsync::detail::workspace
