#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/ignore/filter.hpp"
#include "sandsync/detail/manager/event_log.hpp"
#include "sandsync/detail/manager/owner_registry.hpp"
#include "sandsync/detail/manager/resources.hpp"
#include "sandsync/detail/os/fifo_mutex.hpp"
#include "sandsync/detail/tree/record.hpp"
#include "sandsync/toolkit/copy.hpp"
#include "sandsync/workspace/saved.hpp"
#include "sandsync/workspace/workspace.hpp"

namespace sandsync::detail {

/// What all of a manager's owners share.
struct ManagerContext {
  explicit ManagerContext(ManagerOptions given)
      : options(std::move(given)),
        owners(options.state_dir),
        log(owners.directory(), options.on_event) {}

  void emit(const std::string& owner, const std::string& id, decltype(Event::what) what) {
    log.append({.time = std::chrono::floor<Duration>(options.clock()),
                .owner = owner,
                .sandbox_id = id,
                .what = std::move(what)});
  }

  ManagerOptions options;
  OwnerRegistry owners;
  EventLog log;
};

/// One owner's sandbox. Its other members are called only with `mutex()` locked.
class ManagedSandbox {
 public:
  using Action = std::function<void(const Sandbox<>&, Workspace&)>;

  ManagedSandbox(ManagerContext& context, std::string owner)
      : context_(&context), owner_(std::move(owner)), last_used_(context.options.clock()) {}

  FifoMutex& mutex() { return mutex_; }
  [[nodiscard]] OwnerRecord record() const { return context_->owners.of(owner_); }
  void emit(decltype(Event::what) what) {
    context_->emit(owner_, record().sandbox_id, std::move(what));
  }

  [[nodiscard]] bool is_idle() const {
    const auto unused = std::chrono::floor<Duration>(context_->options.clock() - last_used_);
    return record().state == SandboxState::ready && unused >= context_->options.idle_timeout;
  }

  /// Calls `action` on a staged sandbox. After a loss, it makes a new one and throws instead.
  void use(const Action& action, const std::stop_token& stop) {
    check_alive(stop);
    if (record().state != SandboxState::ready) start(stop);
    throw_if_lost();
    try {
      action(*sandbox_, *workspace_);
      last_used_ = context_->options.clock();
    } catch (const Error& error) {
      last_used_ = context_->options.clock();
      if (!is_lost_after(error, stop)) throw;
      start(stop);
      throw_if_lost();
    }
  }

  Report restore(Workspace& workspace, RestoreOptions options) {
    if (options.assets.empty()) options.assets = stage_options({}).assets;
    auto report = workspace.restore(options);
    emit(Restored{report.added.size() + report.modified.size() + report.deleted.size(),
                  report.conflicts, report.skipped, report.warnings});
    const bool took_all =
        report.left_behind.empty() && options.to_dir.empty() && options.to_ref.empty() &&
        std::ranges::count(report.conflicts, ConflictCode::diverged, &Conflict::code) == 0;
    if (took_all) {
      note_unrestored({});
    } else if (!context_->options.revisions.off) {
      try {
        save(workspace, {.stop = options.stop});
      } catch (const Error& error) {
        report.warnings.push_back("what is left in the sandbox was not saved: " + error.message());
      }
    }
    return report;
  }

  Report save(Workspace& workspace, const CallOptions& options) {
    auto report = workspace.save(options);
    note_unrestored(report.revision);
    return report;
  }

  Report stage(Workspace& workspace, const std::stop_token& stop) {
    const auto options = stage_options(stop);
    auto report = workspace.stage(options);
    if (options.replace || options.from) note_unrestored(options.from);
    return report;
  }

  /// Restores the sandbox and then stops it, unless it turns out to be lost. Throws `conflict`
  /// if work is left behind in it.
  Report restore_and_stop(const std::string& reason, bool discard, const std::stop_token& stop) {
    Report report;
    if (!discard) check_alive(stop);
    if (record().state != SandboxState::ready) return report;
    try {
      if (!discard) report = restore(*workspace_, {.stop = stop});
      if (!report.left_behind.empty()) refuse_to_stop(std::move(report));
    } catch (const Error& error) {
      if (is_lost_after(error, stop)) return report;
      throw;
    }
    destroy(SandboxState::stopped, reason);
    return report;
  }

  [[nodiscard]] StageOptions stage_options(const std::stop_token& stop) const {
    const auto& ask = context_->options.stage_options;
    auto options = ask ? ask(owner_) : StageOptions{};
    if (stop.stop_possible()) options.stop = stop;
    return options;
  }

  /// One that still holds the loser of a conflict, or displaced or saved work, stays.
  void remove_baselines() const {
    const bool has_saved_work = unrestored().has_value();
    note_unrestored({});
    for (const auto& saved : list_saved_state(baselines())) {
      if (saved.sandbox_id == owner_ && !saved.holds_losers && !has_saved_work)
        remove_saved_state(saved);
    }
  }

 private:
  [[nodiscard]] std::string baselines() const {
    return context_->owners.directory().path("workspaces");
  }

  [[nodiscard]] std::string unrestored_name() const {
    return "unrestored-" + to_hex(sha256(owner_)).substr(0, 20);
  }

  /// The last revision of the sandbox that no restore has caught up with.
  [[nodiscard]] std::optional<RevisionNumber> unrestored() const {
    const auto read = [&] {
      return read_note_text(context_->owners.directory(), unrestored_name());
    };
    return parse_number<RevisionNumber>(unless_damaged(read).value_or(""));
  }

  void note_unrestored(std::optional<RevisionNumber> number) const {
    const auto& folder = context_->owners.directory();
    if (!number) return folder.remove_file(unrestored_name());
    write_note(folder, unrestored_name(), {std::to_string(*number)});
  }

  [[noreturn]] void refuse_to_stop(Report report) const {
    report.revision = unrestored();
    std::vector<Problem> problems;
    problems.reserve(report.left_behind.size());
    for (const auto& [path, reason] : report.left_behind)
      problems.push_back({path, in_quotes(path) + ": " + reason});
    throw Error(Errc::conflict,
                "the sandbox of " + in_quotes(owner_) +
                    " was not stopped, because work is left behind in it; take that with "
                    "RestoreOptions::accept, remove it there, or release it with "
                    "ReleaseOptions::discard",
                {.path = owner_, .problems = std::move(problems), .report = std::move(report)});
  }

  /// Stages the last revision of a lost sandbox, if that has more than the host does. Should it be
  /// damaged, the host's files must do.
  void revive(const std::stop_token& stop) {
    auto options = stage_options(stop);
    options.from = unrestored();
    if (!options.from) return;
    try {
      workspace_->stage(options);
      revived_from_ = options.from;
    } catch (const Error& error) {
      if (error.errc() != Errc::state_error && error.errc() != Errc::not_found) throw;
      emit(StateChanged{SandboxState::starting, "it is not revived: " + error.message()});
    }
  }

  /// The saved state goes by the owner, so that what a sandbox did to the ignore rules is still
  /// held against its successors.
  void connect(const Sandbox<>& sandbox) {
    const auto& options = sandbox.options();
    sandbox_.reset();
    workspace_.emplace(sandbox.transport(),
                       WorkspaceOptions{.host_dir = record().assignment.host_dir,
                                        .sandbox_dir = options.root,
                                        .sandbox_id = owner_,
                                        .state_dir = baselines(),
                                        .runtime_dir = options.runtime_dir,
                                        .limits = options.limits,
                                        .on_progress = [this](const auto& step) { emit(step); },
                                        .revisions = context_->options.revisions});
    sandbox_ = sandbox;
  }

  void start(const std::stop_token& stop) {
    const SandboxSpec spec{
        context_->owners.new_id(), owner_,
        check_resources(record().assignment.resources, context_->options.ceilings)};
    set(SandboxState::starting, spec.id, "");
    try {
      connect(context_->options.factory.create(spec));
      revived_from_.reset();
      if (!record().unreported_loss.empty()) revive(stop);
      note_unrestored(revived_from_);
      // After a revival this sends the host's later changes, unless they conflict with its work.
      auto options = stage_options(stop);
      if (revived_from_) options.replace = false;
      const auto report = workspace_->stage(options);
      if (!report.conflicts.empty() && !revived_from_) {
        throw Error(Errc::conflict, "the new sandbox already holds other work", {.report = report});
      }
      set(SandboxState::ready, spec.id, "");
    } catch (const std::exception& error) {
      destroy(record().unreported_loss.empty() ? SandboxState::stopped : SandboxState::lost,
              std::string("it did not start: ") + error.what());
      throw;
    }
    last_used_ = context_->options.clock();
  }

  /// Costs one call while all is well.
  void check_alive(const std::stop_token& stop) {
    if (record().state != SandboxState::ready) return;
    try {
      // A runtime directory outside the workspace says nothing of that.
      if (sandbox_ && !sandbox_->options().runtime_dir.starts_with('/')) {
        auto options = sandbox_->options();
        if (stop.stop_possible()) options.stop = stop;
        if (Sandbox<>(sandbox_->transport(), options).exists(options.runtime_dir)) return;
      }
    } catch (const Error& error) {
      if (error.errc() == Errc::cancelled) throw;
    }
    reconnect(stop);
  }

  bool is_lost_after(const Error& error, const std::stop_token& stop) {
    const auto code = error.errc();
    if (code != Errc::sandbox_lost && code != Errc::not_staged && code != Errc::not_started &&
        code != Errc::outcome_unknown && code != Errc::sandbox_failed) {
      return false;
    }
    try {
      return reconnect(stop);
    } catch (const std::exception&) {
      return false;  // Only the first error says whether the caller's command may have run.
    }
  }

  /// Connects afresh, and says whether the sandbox is lost. Only the provider's word or the staging
  /// marker proves that: one that merely cannot be reached is an error, and is kept.
  bool reconnect(const std::stop_token& stop) {
    const auto found = context_->options.factory.find(record().sandbox_id);
    if (!found) {
      destroy(SandboxState::lost, "the provider no longer has it");
      return true;
    }
    connect(*found);
    try {
      workspace_->diff({.only = {runtime_name(found->options().runtime_dir)}, .stop = stop});
      return false;
    } catch (const Error& error) {
      // Commands must still run in a sandbox that holds too much, since they are the remedy.
      if (error.errc() == Errc::limit_exceeded) return false;
      if (error.errc() != Errc::sandbox_lost && error.errc() != Errc::not_staged) throw;
    }
    destroy(SandboxState::lost, "it no longer holds what was staged" + save_files(*found));
    return true;
  }

  /// A sandbox whose marker is gone may still hold work, and is about to be destroyed.
  std::string save_files(const Sandbox<>& sandbox) const {
    if (!sandbox.exists("") || sandbox.list().empty()) return "";
    const auto path = context_->owners.directory().path("rescued/" + record().sandbox_id);
    copy_from_sandbox(sandbox, "", path, {.exclude = default_excludes().lines(), .replace = true});
    return "; its files are saved in " + in_quotes(path);
  }

  void throw_if_lost() {
    const auto loss = record().unreported_loss;
    if (loss.empty()) return;
    context_->owners.change([&](auto& records) { records.at(owner_).unreported_loss.clear(); });
    throw Error(Errc::sandbox_lost,
                "the sandbox of " + in_quotes(owner_) + " was lost (" + loss +
                    "), and a new one holds " +
                    (revived_from_ ? "revision " + std::to_string(*revived_from_)
                                   : "the last restored state"),
                {.path = owner_});
  }

  void set(SandboxState state, const std::string& id, const std::string& reason) {
    const auto subject = id.empty() ? record().sandbox_id : id;
    context_->owners.change([&](auto& records) {
      auto& own = records.at(owner_);
      own.state = state;
      own.sandbox_id = id;
      if (state == SandboxState::lost && own.unreported_loss.empty()) own.unreported_loss = reason;
    });
    context_->emit(owner_, subject, StateChanged{state, reason});
  }

  /// The record goes first: if the provider then fails, the sandbox is an orphan for the sweep.
  void destroy(SandboxState state, const std::string& reason) {
    const auto id = record().sandbox_id;
    set(state, "", reason);
    workspace_.reset();
    sandbox_.reset();
    try {
      context_->options.factory.stop(id);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the sweep reports it
    }
  }

  ManagerContext* context_;
  std::string owner_;
  FifoMutex mutex_;
  std::chrono::system_clock::time_point last_used_;
  std::optional<Sandbox<>> sandbox_;
  std::optional<Workspace> workspace_;
  std::optional<RevisionNumber> revived_from_;
};

}  // namespace sandsync::detail
