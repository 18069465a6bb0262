#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/workspace/assets/assets.hpp"
#include "sandsync/detail/workspace/conflicts/open.hpp"
#include "sandsync/detail/workspace/stage/adopt.hpp"
#include "sandsync/detail/workspace/stage/history.hpp"
#include "sandsync/detail/workspace/stage/notices.hpp"
#include "sandsync/detail/workspace/stage/update.hpp"
#include "sandsync/detail/workspace/watch/keep_home.hpp"

namespace sandsync::detail::workspace {

/// Makes the scan for a stage; a fleet has one that shares it.
using SnapshotSource =
    std::function<HostSnapshot(const Selection&, const std::function<HostSnapshot()>& scan_own)>;

/// Stages the workspace itself: its history and its working files.
class Stage {
 public:
  Stage(Session& session, const StageOptions& options, Report& report)
      : session_(&session),
        options_(&options),
        report_(&report),
        meter_(session.progress, Phase::config_sync, std::string(label)) {}

  /// False if conflicts stopped it before anything changed.
  bool run(const SnapshotSource& source) {
    auto saved = session_->saved.load();
    known_ = saved.has_value();
    if (saved) state_ = std::move(*saved);
    if (options_->from) source_.emplace(*session_, *options_->from);
    const auto lock = session_->lock_host(DirLock::Kind::shared);
    const auto before = saved_scope(state_, session_->options.runtime_dir);
    scan(source);
    std::optional<bool> done;
    try {
      if (known_)
        done = update({.claim = options_->replace || source_ ? Claim::replace : Claim::keep,
                       .spares_image = !options_->replace});
    } catch (const Error& error) {
      if (error.errc() != Errc::sandbox_lost) throw;
      *report_ = {.warnings = {"the sandbox was lost, so it is staged afresh"}};
    }
    if (!(done ? *done : begin_afresh())) return false;
    meter_.finish();
    warn_of_nested_files(*session_, snapshot_->scope.rules, *report_);
    warn_of_sent(*snapshot_, state_.baseline, false, *report_);
    if (known_) {
      warn_of_released(before, snapshot_->scope, false, *report_);
      warn_of_stranded(state_, before, snapshot_->scope, *report_);
    }
    warn_of_long_paths(snapshot_->found.skipped, *report_);
    warn_of_utf16_rules(*session_, snapshot_->scope.rules, *report_);
    source_ ? source_->warn_of_host_changes(*report_) : warn_of_markers();
    append(report_->skipped, snapshot_->found.skipped);
    append(report_->skipped, snapshot_->found.unreadable);
    return true;
  }

 private:
  static constexpr std::string_view label = "Syncing workspace to sandbox";
  static constexpr std::string_view attempts_name = "attempts";

  void scan(const SnapshotSource& source) {
    auto* const watch = session_->watch;
    auto* const earlier =
        watch != nullptr && watch->earlier_rules ? &*watch->earlier_rules : nullptr;
    const auto from_file = earlier != nullptr ? watched_excludes(session_->host, state_, *report_)
                                              : read_exclude_file(session_->host);
    excludes_from_file_ = from_file.size();
    const auto selection = stage_selection(
        source_ && !known_ ? source_->header().selection : state_.selection_with({}), from_file,
        *options_);
    if (!source_) require_paths(session_->host, selection, *options_);
    session_->repository();  // Found on this thread, which also uses it.
    const auto scan_own = [&] { return scan_host(*session_, state_, selection); };
    // The scan overlaps the first call, which an adapter may expect on the caller's thread.
    auto scanning =
        std::async(known_ ? std::launch::deferred : std::launch::async | std::launch::deferred,
                   [&] { return source ? source(selection, scan_own) : scan_own(); });
    if (!known_) first_look_ = session_->sandbox->inspect(false);
    snapshot_ = scanning.get();
    if (earlier != nullptr) keep_home(*session_, state_, *earlier, *snapshot_, *report_);
    if (source_) {
      snapshot_ = source_->replace(std::move(*snapshot_));
    }
    snapshot_->scope.bounds = session_->path_bounds({&snapshot_->found.entries, &state_.baseline});
    if (source_) return;
    // Work that has yet to come back keeps travelling, although the host's rules ignore it.
    for (const auto& path : state_.spared) {
      if (const Entry* work = find_entry(state_.pending, path);
          work != nullptr && !work->content.is_special())
        snapshot_->scope.spared.push_back(path);
    }
    auto& spared = snapshot_->scope.spared;
    spared = PathSet(std::move(spared)).paths();
  }

  void warn_of_markers() const {
    std::vector<std::string> sent;
    for (const auto& open : OpenConflicts::read(session_->saved.shared(), session_->host).all) {
      const auto& path = open.conflict.path;
      if (open.marked && std::ranges::count(report_->added, path, &Change::path) +
                                 std::ranges::count(report_->modified, path, &Change::path) !=
                             0)
        sent.push_back(path);
    }
    if (!sent.empty())
      report_->warnings.push_back("conflict markers were sent to the sandbox, in " +
                                  name_some(sent));
  }

  /// Whether what a sandbox holds goes, where it is not this workspace's.
  [[nodiscard]] bool replaces_foreign() const {
    return options_->replace || (source_ && !options_->attach && !state_.attached);
  }

  [[nodiscard]] git::SendOptions send_options() const {
    git::SendOptions send{.depth = options_->git_depth};
    const auto* repository = top_repository(*session_);
    if (!source_ || repository == nullptr || source_->header().head == git::Head{}) return send;
    require_commit(*repository, source_->header());
    send.head = source_->header().head;
    if (send.depth != 0) send.depth += source_->own_commits(*repository);
    return send;
  }

  /// Replacing would discard the work of a sandbox that is only spelt differently.
  void refuse_other_id(const std::string& token) const {
    const auto ids = other_ids(session_->options, [&](const Dir& folder) {
      return is_same_family(token, load_state(folder).value_or(State{}).marker.token);
    });
    if (ids.empty()) return;
    fail(Errc::not_empty, session_->options.sandbox_dir,
         "was staged from this directory under another id; to go on with it, give " +
             in_quotes(ids.front()) + " as WorkspaceOptions::sandbox_id");
  }

  bool begin_afresh() {
    const auto& folder = session_->saved.folder();
    // The old state stays on disk until a new one is whole; these say which markers are ours.
    auto ours = read_note(folder, attempts_name);
    const auto old_token = state_.marker.token;
    const auto is_attempt = [&](const std::string& token) {
      return std::ranges::count(ours, token) != 0;
    };
    const auto is_ours = [&](const std::string& token) {
      return is_same_family(token, old_token) || is_attempt(token);
    };
    std::erase_if(state_.pending,
                  [](const Entry& entry) { return entry.content.mark != Mark::foreign; });
    auto old_foreign = paths_of(state_.pending);
    State earlier{.history = std::move(state_.history), .nested = std::move(state_.nested)};
    const bool attach = options_->attach || (state_.attached && !options_->replace);
    state_ = {.marker = {.token = token_after(old_token)}, .attached = attach};
    auto inspection = known_ ? session_->sandbox->inspect(false) : first_look_;
    const auto refuse_foreign = [&] {
      if (!inspection || !inspection->occupied || is_ours(inspection->token) || options_->attach ||
          replaces_foreign())
        return;
      report_->warnings.clear();  // It is not staged afresh after all.
      refuse_other_id(inspection->token);
      fail(Errc::not_empty, session_->options.sandbox_dir,
           std::string(
               "holds files that sandsync did not stage; use StageOptions::attach to keep them or "
               "StageOptions::replace to discard them") +
               (known_ ? ", or restore with RestoreOptions::adopt if they are this workspace's"
                       : ""));
    };
    refuse_foreign();
    ours.push_back(state_.marker.token);
    write_note(folder, attempts_name, ours);
    folder.remove_file(PendingUpload::file_name);
    const bool had_extras = folder.has(ExtrasLedger::file_name);
    folder.remove_file(ExtrasLedger::file_name);
    if (!inspection || !inspection->occupied) {
      if (fill()) return true;
      inspection = session_->sandbox->inspect(true);
      refuse_foreign();
    }
    const auto& token = inspection.value().token;
    const bool rolled_back = is_same_family(token, old_token) && !is_attempt(token);
    if (rolled_back && had_extras) {
      report_->warnings.emplace_back(
          "assets are in no revision, so sending them afresh discards this fork's changes to them");
    }
    return update({.claim = attach ? Claim::overlay : Claim::replace,
                   .take_over = true,
                   .is_first = !rolled_back,
                   .rescue = is_ours(token) && !options_->replace,
                   .foreign = rolled_back ? std::optional(std::move(old_foreign)) : std::nullopt,
                   .earlier = rolled_back ? std::move(earlier) : State()});
  }

  HistoryPush plan_history(const git::SendOptions& send) {
    return HistoryPlanner(*session_, state_, snapshot_->scope, send, *report_).run();
  }

  /// Sends everything to an empty directory, for which there is nothing to plan.
  bool fill() {
    const auto push = plan_history(send_options());
    session_->progress.open(Phase::config_sync, std::string(label));
    auto& entries = snapshot_->found.entries;
    meter_.expect(total_size(entries));
    StageRevisions revisions(*session_, state_, *snapshot_, *report_);
    revisions.is_start = true;
    if (source_) source_->provide(entries);
    if (revisions.is_on() && !source_) keeper_.emplace(*session_, snapshot_->scope.selection);
    snapshot_->watcher = keeper_ ? &*keeper_ : nullptr;
    auto receipt = session_->sandbox->fill(state_.marker, *snapshot_, push,
                                           [this](std::uint64_t bytes) { meter_.advance(bytes); });
    snapshot_->watcher = nullptr;
    keeper_.reset();
    if (!receipt) return false;
    report_->added.reserve(entries.size());
    std::erase_if(entries, [&](const Entry& entry) {
      if (entry.content.is_special())
        report_->skipped.push_back(make_skip(entry.path, SkipCode::unreadable));
      if (entry.content.is_special() || !entry.content.exists()) return true;
      report_change(*report_, entry.path, {}, entry.content);
      return false;
    });
    state_.baseline = std::move(entries);
    state_.marker.listing = receipt->listing;
    state_.modes.sandbox = receipt->modes.value_or(KeptModes{});
    SandboxChangeTracker tracker(*session_, state_, report_->warnings);
    tracker.note_stuck_modes(state_.baseline, receipt->mismatches);
    tracker.learn(std::move(receipt->mismatches));
    try {
      if (!source_) revisions.record(state_.baseline);
    } catch (const IoError& error) {
      // The sandbox has the files now, and the host has lost nothing.
      report_->warnings.push_back("no revision was recorded: " + error.message());
    }
    finish(push, revisions, true, true);
    return true;
  }

  bool update(UpdateOptions how) {
    const auto policy = how.on_conflict = options_->on_conflict == OnConflict::markers
                                              ? OnConflict::keep_both
                                              : options_->on_conflict;
    auto send = send_options();
    send.replace = how.take_over ? replaces_foreign() : options_->replace || source_;
    send.attach = !send.replace;
    send.overrule = policy == OnConflict::host;
    // A watch scans the whole tree whenever git's files have changed.
    how.has_only_files =
        session_->watch != nullptr && !session_->watch->host.was_whole && !how.take_over;
    auto push = how.has_only_files ? HistoryPush() : plan_history(send);
    push.wait_for_payloads();
    if (report_refusals(push, policy == OnConflict::sandbox, *report_) &&
        policy != OnConflict::sandbox) {
      offer_history(*session_, state_.marker, push, *report_);
      return false;
    }
    session_->progress.open(Phase::config_sync, std::string(label));
    std::vector<std::string> obsolete;
    for (const auto& [history, plan] : push.repositories) {
      for (const auto& path : plan.obsolete)
        obsolete.push_back(join_path(history.directory(), path));
    }
    how.obsolete = PathSet(std::move(obsolete));
    const bool first = how.take_over;
    StageRevisions revisions(*session_, state_, *snapshot_, *report_);
    revisions.is_start = first;
    revisions.is_image = how.claim == Claim::overlay && !how.rescue;
    if (how.claim != Claim::keep && revisions.is_on()) revisions.synced = state_.baseline;
    const auto* top = push.top();
    if (top != nullptr) revisions.head = top->history.sent_head();
    for (auto& one : push.repositories) save_commits(one, how, send.replace, revisions);
    Update files(*session_, state_, *snapshot_, std::move(how), revisions,
                 source_ ? &*source_ : nullptr, *report_);
    if (!files.run(push, meter_)) {
      if (push.sends()) offer_history(*session_, state_.marker, push, *report_);
      return false;
    }
    if (!source_ && !report_->revision && (first || (top != nullptr && top->plan.moves_head())))
      revisions.record(snapshot_->found.entries);
    if (!files.sent_history()) send_history(*session_, state_.marker, push, *report_);
    snapshot_->found.entries = Manifest();  // Frees its memory before the state is written.
    finish(push, revisions, first, files.changed_state());
    return true;
  }

  /// Takes to the host whatever commits the push moves the sandbox's HEAD away from.
  void save_commits(RepositoryPush& push, const UpdateOptions& how, bool replaces,
                    StageRevisions& revisions) const {
    const auto& directory = push.history.directory();
    const bool sets_aside =
        !push.plan.report.refs_kept.empty() && !revisions.is_image && !push.plan.replaces;
    if (const auto earlier = how.earlier.history_at(directory); !earlier.empty()) {
      revisions.save_commits_since(directory, earlier);
    } else if (!state_.history_at(directory).empty()) {
      if (replaces || sets_aside) revisions.save_commits(push.history);
    } else if (sets_aside || (replaces && !how.take_over)) {
      git::HistoryState hosts;
      git::add_once(hosts.shared, push.history.sent_head().commit);
      revisions.save_commits_since(directory, hosts.serialize());
    }
  }

  /// The git layer's states after the stage. One that got no history keeps its own while it
  /// travels.
  void note_history(const HistoryPush& push) {
    const auto& rules = snapshot_->scope.rules;
    std::erase_if(state_.nested, [&](const auto& saved) {
      return rules.repository_of(saved.first) != saved.first;
    });
    for (const auto& [history, plan] : push.repositories) {
      const auto& directory = history.directory();
      state_.set_history(directory, !source_ ? plan.state
                                    : directory.empty()
                                        ? source_->rebase(plan.state)
                                        : RevisionSource::rebase(history, plan.state));
    }
  }

  /// Saves the state of a stage whose files and history have arrived, if it differs at all.
  void finish(const HistoryPush& push, StageRevisions& revisions, bool first, bool changed) {
    auto& scope = snapshot_->scope;
    report_history(push, *report_);
    keep_merge_bases(*session_, state_, *report_, first);
    const auto earlier = std::pair(state_.history, state_.nested);
    note_history(push);
    if (!changed && !source_ && !state_.marker.saved_step.empty() &&
        std::pair(state_.history, state_.nested) == earlier &&
        scope.selection == state_.selection && excludes_from_file_ == state_.excludes_from_file &&
        scope.spared == state_.spared && scope.rules == state_.rules) {
      return;
    }
    if (source_) {
      const auto sent = state_.baseline;
      source_->rebase(state_, scope);
      revisions.record_copy(source_->header(), sent);
    }
    state_.selection = scope.selection;
    state_.excludes_from_file = excludes_from_file_;
    state_.rules = scope.rules;
    state_.spared = scope.spared;
    state_.blocks.merge(snapshot_->blocks);
    session_->saved.save(state_);
    session_->saved.folder().remove_file(PendingUpload::file_name);
    session_->saved.folder().remove_file(attempts_name);
  }

  Session* session_;
  const StageOptions* options_;
  Report* report_;
  TransferMeter meter_;
  State state_;
  std::size_t excludes_from_file_ = 0;
  bool known_ = false;  ///< Whether there was a saved state.
  std::optional<Inspection> first_look_;
  std::optional<RevisionSource> source_;
  std::optional<HostSnapshot> snapshot_;
  std::optional<FirstStageKeeper> keeper_;
};

inline void stage(Session& session, const StageOptions& options, const SnapshotSource& source,
                  Report& report) {
  if (options.replace && options.attach)
    throw Error(Errc::invalid_argument, "a stage cannot both attach and replace");
  if (options.from && options.assets_only)
    throw Error(Errc::invalid_argument, "a stage of assets alone cannot be from a revision");
  if (options.adopt) adopt(session, options, report);
  try {
    if (!options.assets_only && !options.adopt && !Stage(session, options, report).run(source))
      return;
  } catch (const GitArrived&) {
    report = {};
    if (!Stage(session, options, report).run(source)) return;
  }
  if (options.assets.empty() && options.projects.empty()) return;
  auto remembered = read_note_text(session.saved.folder(), ExtrasLedger::file_name);
  const auto remember = [&] {
    write_note(session.saved.folder(), ExtrasLedger::file_name, {remembered});
  };
  try {
    stage_extras(session.extras_context(), options.assets, options.projects, remembered, report);
  } catch (...) {
    remember();
    throw;
  }
  remember();
}

}  // namespace sandsync::detail::workspace
