#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include "sandsync/detail/workspace/stage/update.hpp"
#include "sandsync/detail/workspace/workspace_git.hpp"

namespace sandsync::detail::workspace {

/// Makes the scan for a stage; a fleet has one that shares it.
using SnapshotSource =
    std::function<HostSnapshot(const Selection&, const std::function<HostSnapshot()>& scan_own)>;

/// Stages the workspace itself: its history and its working files.
class Stage {
 public:
  Stage(Session& session, const StageOptions& options, const SnapshotSource& source)
      : session_(&session),
        state_(&session.state),
        options_(&options),
        known_(session.load()),
        lock_(session.lock_host(DirLock::Kind::shared)),
        git_(session),
        snapshot_(make_snapshot(source)),
        meter_(session.narrator, Phase::config_sync, std::string(label)) {}

  /// False if conflicts stopped it before anything changed.
  bool run() {
    std::optional<bool> done;
    try {
      if (known_) done = update({.claim = options_->replace ? Claim::replace : Claim::keep});
    } catch (const Error& error) {
      if (error.errc() != Errc::sandbox_lost) throw;
      session_->report = {.warnings = {"the sandbox was lost, so it is staged afresh"}};
    }
    if (!(done ? *done : begin_afresh())) return false;
    meter_.finish();
    if (const auto& name = session_->options.runtime_dir; has_entry(session_->host, name)) {
      session_->skip(name, "it has the name of the runtime directory");
    }
    auto& skipped = session_->report.skipped;
    for (const auto* list : {&snapshot_.found.skipped, &snapshot_.found.unreadable}) {
      skipped.insert(skipped.end(), list->begin(), list->end());
    }
    return true;
  }

 private:
  static constexpr std::string_view label = "Syncing workspace to sandbox";
  static constexpr std::string_view attempts_name = "attempts";

  HostSnapshot make_snapshot(const SnapshotSource& source) {
    const auto selection = choose(state_->selection, *options_);
    for (const auto& path : options_->paths.empty() ? options_->paths : selection.paths) {
      if (Walker(session_->host).status(path).kind != EntryKind::absent) continue;
      fail(Errc::not_found, session_->host.path(path), "does not exist, so it cannot be sent");
    }
    const auto scan_own = [&] { return scan_host(*session_, git_.repository(), selection); };
    const auto scan = [&] { return source ? source(selection, scan_own) : scan_own(); };
    if (known_) return scan();
    // The scan overlaps the first call, which an adapter may expect on the caller's thread.
    auto scanning = std::async(std::launch::async | std::launch::deferred, scan);
    first_look_ = session_->site->inspect(false);
    return scanning.get();
  }

  bool begin_afresh() {
    const auto& folder = session_->saved.folder();
    // The old state stays on disk until a new one is whole; these say which markers are ours.
    auto ours = read_note(folder, attempts_name);
    const auto is_ours = [&, old = state_->marker.token](const std::string& token) {
      return !token.empty() && (token == old || std::count(ours.begin(), ours.end(), token) != 0);
    };
    const bool attach = options_->attach || (state_->attached && !options_->replace);
    const auto old_token = state_->marker.token;
    auto old_foreign = foreign_paths();
    *state_ = {.marker = {.token = random_id()}, .attached = attach};
    auto inspection = known_ ? session_->site->inspect(false) : first_look_;
    const auto refuse_foreign = [&] {
      if (inspection && inspection->occupied && !is_ours(inspection->token) && !options_->attach &&
          !options_->replace) {
        fail_occupied();
      }
    };
    refuse_foreign();
    ours.push_back(state_->marker.token);
    write_note(folder, attempts_name, ours);
    folder.remove_file(PendingUpload::file_name);
    folder.remove_file("extras");
    if (!inspection || !inspection->occupied) {
      if (fill()) return true;
      inspection = session_->site->inspect(true);
      refuse_foreign();
    }
    const auto& token = inspection.value().token;
    const bool rolled_back = !token.empty() && token == old_token;
    return update({.claim = attach ? Claim::overlay : Claim::replace,
                   .take_over = true,
                   .rescue = is_ours(token) && !options_->replace,
                   .foreign = rolled_back ? std::optional(std::move(old_foreign)) : std::nullopt});
  }

  [[nodiscard]] PathSet foreign_paths() const {
    std::vector<std::string> paths;
    for (const auto& entry : state_->pending) {
      if (entry.content.mark == Mark::foreign) paths.push_back(entry.path);
    }
    return PathSet(std::move(paths));
  }

  [[noreturn]] void fail_occupied() const {
    fail(Errc::not_empty, session_->options.sandbox_dir,
         std::string("holds files that sandsync did not stage; use --attach to keep them or "
                     "--replace to discard them") +
             (known_ ? ", or restore with --adopt if they are this workspace's" : ""));
  }

  bool fill() {
    git_.plan_stage(snapshot_.scope.selection, {.depth = options_->git_depth});
    session_->narrator.open(Phase::config_sync, std::string(label));
    auto& entries = snapshot_.found.entries;
    meter_.expect(total_size(entries));
    auto receipt = session_->site->fill(state_->marker.token, snapshot_, git_.load(),
                                        [this](std::uint64_t bytes) { meter_.advance(bytes); });
    if (!receipt) return false;
    session_->report.added.reserve(entries.size());
    std::erase_if(entries, [&](const Entry& entry) {
      if (entry.content.is_special()) session_->skip(entry.path, unread_reason);
      if (entry.content.is_special() || !entry.content.exists()) return true;
      report_change(session_->report, entry.path, {}, entry.content);
      return false;
    });
    state_->baseline = std::move(entries);
    state_->marker.listing = receipt->listing;
    SandboxChangeTracker(*session_).learn(std::move(receipt->mismatches));
    git_.staged(true);
    save();
    return true;
  }

  bool update(UpdateOptions how) {
    how.on_conflict = options_->on_conflict;
    const auto history = state_->history;
    if (!git_.plan_stage(snapshot_.scope.selection,
                         {.depth = options_->git_depth,
                          .attach = history.empty() && !options_->replace,
                          .replace = options_->replace},
                         options_->on_conflict)) {
      return false;
    }
    session_->narrator.open(Phase::config_sync, std::string(label));
    how.obsolete = git_.obsolete_paths();
    Update files(*session_, snapshot_, meter_, how);
    if (!files.run()) return false;
    snapshot_.found.entries = Manifest();  // Frees its memory before the state is written.
    git_.deliver();
    git_.staged(how.take_over);
    const auto& scope = snapshot_.scope;
    if (files.changed_state() || history != state_->history ||
        scope.selection != state_->selection || scope.spared != state_->spared ||
        scope.rules.has_value() != state_->rules.has_value() ||
        (scope.rules && !same_rules(*scope.rules, *state_->rules))) {
      save();
    }
    return true;
  }

  void save() {
    state_->selection = snapshot_.scope.selection;
    state_->rules = snapshot_.scope.rules;
    state_->spared = snapshot_.scope.spared;
    state_->blocks.merge(snapshot_.blocks);
    session_->saved.save(*state_);
    session_->saved.folder().remove_file(PendingUpload::file_name);
    session_->saved.folder().remove_file(attempts_name);
  }

  Session* session_;
  State* state_;
  const StageOptions* options_;
  bool known_;
  std::unique_ptr<DirLock> lock_;
  std::optional<Inspection> first_look_;
  WorkspaceGit git_;
  HostSnapshot snapshot_;
  TransferMeter meter_;
};

inline void stage(Session& session, const StageOptions& options,
                  const SnapshotSource& source = {}) {
  if (options.replace && options.attach) {
    throw Error(Errc::invalid_argument, "a stage cannot both attach and replace");
  }
  if (!options.assets_only && !Stage(session, options, source).run()) return;
  if (options.assets.empty() && options.projects.empty()) return;
  auto remembered = read_note_text(session.saved.folder(), "extras");
  const auto remember = [&] { write_note(session.saved.folder(), "extras", {remembered}); };
  try {
    stage_extras(session.extras_context(), options.assets, options.projects, remembered,
                 session.report);
  } catch (...) {
    remember();
    throw;
  }
  remember();
}

}  // namespace sandsync::detail::workspace
