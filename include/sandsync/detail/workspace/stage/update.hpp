#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/revisions/source.hpp"
#include "sandsync/detail/workspace/stage/observe.hpp"
#include "sandsync/detail/workspace/stage/plan.hpp"
#include "sandsync/detail/workspace/stage/revisions.hpp"
#include "sandsync/detail/workspace/stage/shortcuts.hpp"

namespace sandsync::detail::workspace {

/// Sends the host's changes to a directory that holds files: observe, plan and commit, again if the
/// sandbox changed in between. The first try trusts the saved state, and so takes one call.
class Update {
 public:
  /// `source` is null unless the snapshot is a revision's.
  Update(Session& session, State& state, HostSnapshot& snapshot, UpdateOptions how,
         StageRevisions& revisions, RevisionSource* source, Report& report)
      : session_(&session),
        state_(&state),
        snapshot_(&snapshot),
        how_(std::move(how)),
        revisions_(&revisions),
        source_(source),
        report_(&report),
        tracker_(session, state, report.warnings) {}

  /// False if conflicts stopped it. Otherwise the state in memory is up to date, and `history` is
  /// to be sent next, unless it went along.
  bool run(const HistoryPush& history, TransferMeter& meter) {
    constexpr int most_tries = 6;
    // A refused upload is wasted, so a large one waits for a survey.
    constexpr std::uint64_t most_on_trust = 4 << 20;
    const bool host_wins = how_.on_conflict == OnConflict::host || how_.claim == Claim::replace;
    const bool trusts_state = how_.claim == Claim::keep &&
                              !session_->saved.folder().has(PendingUpload::file_name) &&
                              !has_outer_runtime(session_->options);
    for (int tries = 0; tries < most_tries; ++tries) {
      std::optional<SandboxChangeTracker::Options> survey;
      if (tries != 0 || !trusts_state)
        survey = {.everything = tries >= most_tries / 2,
                  .take_over = std::exchange(how_.take_over, false)};
      auto changes = observe_for_stage(*session_, tracker_, *state_, *snapshot_, how_, survey);
      changed_state_ = changed_state_ || survey || changes.restamped || !changes.entries.empty();

      auto plan = plan_stage(std::move(changes.entries), *state_, snapshot_->scope,
                             host_wins ? Winner::sender : Winner::receiver, now_nanoseconds());
      if (!survey && (plan.needs_survey() || sends_database(plan))) continue;
      if (how_.on_conflict == OnConflict::keep_both && !host_wins && !sends_around_conflicts() &&
          !plan.won_by(Winner::receiver).paths().empty()) {
        report_clashes(plan, "", false);
        return false;
      }

      if (takes_shortcuts_) find_copies(plan.updates, *state_);
      if (source_ != nullptr) provide(plan);
      if (takes_shortcuts_) find_patches(*session_, *state_, *snapshot_, plan.updates);
      if (!survey && plan.payload() > most_on_trust) continue;
      if (!commit(plan, history, survey.has_value(), meter)) continue;
      for (auto& path : changes.unreadable)
        report_->skipped.push_back(make_skip(std::move(path), SkipCode::unreadable));
      return true;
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
  [[nodiscard]] bool sent_history() const { return sent_history_; }

 private:
  [[nodiscard]] bool sends_around_conflicts() const {
    return session_->watch != nullptr && session_->watch->sends_around_conflicts;
  }

  /// The sandbox may have a log for it that no listing has shown yet.
  [[nodiscard]] bool sends_database(const StagePlan& plan) const {
    Walker walker(snapshot_->host());
    return std::ranges::any_of(plan.updates, [&](const FileUpdate& update) {
      return update.before.is_file() && is_sqlite(walker, update.entry);
    });
  }

  /// False if the sandbox was not as the plan believes.
  bool commit(StagePlan& plan, const HistoryPush& history, bool surveyed, TransferMeter& meter) {
    const auto shelf = save_losers(plan);
    if (!shelf || !revisions_->save_displaced(plan.updates, surveyed)) return false;
    const bool records = source_ == nullptr && !plan.updates.empty();
    if (records) revisions_->record(snapshot_->found.entries, plan.updates);
    // Until the conflicts themselves are reported, a failure must say where their losers are.
    if (!shelf->empty()) {
      report_->warnings.push_back(
          std::string(how_.rescue ? "the sandbox was rebuilt; " : "") +
          "the sandbox's files that differed from the host's are saved in " + in_quotes(*shelf));
    }
    meter.expect(plan.payload());
    Delivery delivery{.state = state_,
                      .keep = tracker_.committed(),
                      .updates = std::move(plan.updates),
                      .snapshot = snapshot_,
                      .on_bytes = [&](std::uint64_t bytes) { meter.advance(bytes); },
                      .history = &history};
    std::optional<Receipt> receipt{{.listing = state_->marker.listing}};
    if (!delivery.updates.empty()) {
      PendingUpload::add(session_->saved.folder(), delivery.updates);
      receipt = session_->sandbox->deliver(state_->marker, delivery);
      takes_shortcuts_ = takes_shortcuts_ && !delivery.shortcut_failed;
    } else if (!surveyed && !history.sends() && !how_.has_only_files) {
      session_->sandbox->check(state_->marker);
    }
    if (!receipt) return false;
    sent_history_ = receipt->has_history;
    if (!shelf->empty() && !how_.rescue) report_->warnings.pop_back();
    if (records) record_late_edits(delivery.updates);
    report_updates(delivery.updates);
    report_clashes(plan, *shelf, true);
    Manifest sent;
    for (const auto& update : delivery.updates) {
      if (update.delivered) sent.push_back({update.entry.path, update.after});
    }
    tracker_.note_stuck_modes(sent, receipt->mismatches);
    plan.advance(delivery.updates, *state_);
    state_->marker.listing = receipt->listing;
    tracker_.learn(std::move(receipt->mismatches));
    return true;
  }

  void provide(const StagePlan& plan) {
    Manifest entries;
    for (const auto& update : plan.updates) {
      if (update.needs_bytes() && update.copy_of == nullptr) entries.push_back(update.entry);
    }
    source_->provide(std::move(entries));
  }

  /// A file may have been edited between being recorded and being sent.
  void record_late_edits(const std::vector<FileUpdate>& sent) {
    auto& tree = snapshot_->found.entries;
    Manifest edited;
    for (const auto& update : sent) {
      const auto& content = update.entry.content;
      if (update.delivered && content.has_bytes() &&
          !same(content, content_at(tree, update.entry.path)))
        edited.push_back(update.entry);
    }
    if (edited.empty()) return;
    overlay(tree, std::move(edited));
    revisions_->record(tree);
  }

  /// Saves the sandbox's versions that are about to lose. Returns where, "" if there are none, and
  /// nothing if one could not be read.
  std::optional<std::string> save_losers(StagePlan& plan) {
    const auto contested = plan.won_by(Winner::sender);
    Manifest losers;
    for (const auto& update : plan.updates) {
      if (update.before.has_bytes() && (how_.rescue || contested.covers(update.entry.path))) {
        losers.push_back({update.entry.path, update.before, now_nanoseconds()});
      }
    }
    unsaved_.clear();
    if (losers.empty()) return "";
    ContentReader reader(*session_, *state_, ContentReader::Need::all_bytes);
    reader.read(losers);
    for (const auto& loser : losers) {
      if (!reader.is_settled(loser)) unsaved_ = loser.path;
    }
    if (!unsaved_.empty() || !note_fetched(plan.updates, losers)) return std::nullopt;
    return session_->keep_losers(std::move(losers));
  }

  void report_updates(const std::vector<FileUpdate>& updates) {
    for (const auto& earlier : tracker_.landed) {
      const auto path_of = [](const FileUpdate& update) -> std::string_view {
        return update.entry.path;
      };
      if (std::ranges::binary_search(updates, earlier.path, path_less, path_of)) continue;
      report_change(*report_, earlier.path, earlier.content,
                    content_at(state_->baseline, earlier.path));
    }
    for (const auto& update : updates) {
      if (update.delivered) {
        report_change(*report_, update.entry.path, update.before, update.after);
      } else {
        report_->skipped.push_back(make_skip(update.entry.path, SkipCode::unreadable));
      }
    }
  }

  void report_clashes(const StagePlan& plan, const std::string& shelf, bool delivered) {
    for (const auto& clash : plan.clashes) {
      const auto& v = plan.versions[clash.index];
      const bool saved = !shelf.empty() && clash.winner == Winner::sender && v.to.exists();
      auto& conflict = report_->conflicts.emplace_back(
          make_conflict(v.path, clash.code, saved ? join_path(shelf, v.path) : ""));
      conflict.reason += remark_on(clash);
      conflict.settled =
          delivered && (clash.winner == Winner::sender || how_.on_conflict == OnConflict::sandbox);
    }
  }

  Session* session_;
  State* state_;
  HostSnapshot* snapshot_;
  UpdateOptions how_;
  StageRevisions* revisions_;
  RevisionSource* source_;
  Report* report_;
  SandboxChangeTracker tracker_;
  std::string unsaved_;  ///< A loser that the last try could not read.
  bool changed_state_ = false;
  bool sent_history_ = false;
  bool takes_shortcuts_ = !session_->sandbox->reads_are_cheap();
};

}  // namespace sandsync::detail::workspace
