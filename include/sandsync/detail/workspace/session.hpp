#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sandsync/detail/copy/backend.hpp"
#include "sandsync/detail/endpoint/local/workspace.hpp"
#include "sandsync/detail/endpoint/shell/workspace.hpp"
#include "sandsync/detail/workspace/assets/extras.hpp"
#include "sandsync/detail/workspace/progress.hpp"
#include "sandsync/detail/workspace/state/state_dir.hpp"

namespace sandsync::detail::workspace {

/// What one stage, restore, diff or undo works with. It holds the lock on the sandbox's state.
class Session {
 public:
  Session(const Backend& transport, const WorkspaceOptions& resolved, ProgressEmitter& progress,
          std::stop_token token)
      : backend(transport),
        options(resolved),
        narrator(progress),
        stop(std::move(token)),
        host(Dir::open(options.host_dir)),
        saved(state_folder(options), options.lock_timeout, stop) {
    open_site(options);
    if (backend.local) return;
    try {
      backend.channel->recall(read_note_text(saved.folder(), "channel"));
    } catch (const Error& error) {
      // It only saves a probe.
      if (error.errc() != Errc::state_error) throw;
    }
  }

  const Backend& backend;
  const WorkspaceOptions& options;
  ProgressEmitter& narrator;
  std::stop_token stop;
  Dir host;
  StateDir saved;
  std::unique_ptr<SandboxWorkspace> site;
  State state;
  Report report;

  /// False if nothing was ever staged.
  bool load() {
    auto loaded = saved.load();
    if (loaded) state = std::move(*loaded);
    return loaded.has_value();
  }

  /// From now on the site keeps a marker of its own, and leaves the sandbox's real one alone.
  void visit_as_guest() {
    guest_ = options;
    guest_.adapter_key += ".guest";
    open_site(guest_);
  }

  /// Stages share the host directory; whatever writes to it has it alone.
  [[nodiscard]] std::unique_ptr<DirLock> lock_host(DirLock::Kind kind) const {
    return std::make_unique<DirLock>(host, kind, options.lock_timeout, stop);
  }

  [[nodiscard]] ExtrasContext extras_context() const {
    return {.backend = backend,
            .runtime_root = runtime_root(options),
            .owner = exchange_owner(options),
            .narrator = narrator,
            .limits = options.limits,
            .stop = stop};
  }

  void exchange(Step step) const {
    const Exchange one{.owner = exchange_owner(options),
                       .scratch = transit_dir(options),
                       .steps = {std::move(step)}};
    backend.channel->exchange({&one, 1}, stop);
  }

  /// Records whose state this is, and what the channel has learned.
  void remember() const {
    write_note(saved.folder(), "about",
               {options.host_dir, options.sandbox_dir, options.sandbox_id});
    if (!backend.local) write_note(saved.folder(), "channel", {backend.channel->learned()});
  }

  /// The run of this command, made on first use.
  const Dir& run() {
    if (!run_) run_ = saved.new_run();
    return *run_;
  }

  Spool& spool() {
    if (!spool_) spool_.emplace(run());
    return *spool_;
  }

  void skip(std::string path, std::string_view reason) {
    report.skipped.push_back({.path = std::move(path), .reason = std::string(reason)});
  }

  /// Keeps the versions that lost a conflict, whose bytes are in the spool. Returns where.
  std::string keep_losers(const Manifest& losers) {
    const auto shelf = run().make(StateDir::discarded_name, 0700);
    Report unseen;
    land(losers, spool(), shelf, unseen);
    for (const auto& [path, reason] : unseen.skipped) {
      fail(Errc::io_error, shelf.path(path), "cannot be saved: " + reason);
    }
    return shelf.path();
  }

 private:
  void open_site(const WorkspaceOptions& where) {
    if (backend.local) {
      site = std::make_unique<LocalWorkspace>(saved.folder(), where, stop);
    } else {
      site = std::make_unique<ShellWorkspace>(*backend.channel, where, stop);
    }
  }

  WorkspaceOptions guest_;
  std::optional<Dir> run_;
  std::optional<Spool> spool_;
};

}  // namespace sandsync::detail::workspace
