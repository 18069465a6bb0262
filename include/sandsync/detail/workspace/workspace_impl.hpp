#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/scripts/git.sh.hpp"
#include "sandsync/detail/workspace/conflicts/resolve.hpp"
#include "sandsync/detail/workspace/conflicts/status.hpp"
#include "sandsync/detail/workspace/left_behind.hpp"
#include "sandsync/detail/workspace/restore/interrupted.hpp"
#include "sandsync/detail/workspace/restore/restore.hpp"
#include "sandsync/detail/workspace/restore/undo.hpp"
#include "sandsync/detail/workspace/revisions/rewind.hpp"
#include "sandsync/detail/workspace/revisions/save.hpp"
#include "sandsync/detail/workspace/running.hpp"
#include "sandsync/detail/workspace/stage/dry_run.hpp"
#include "sandsync/detail/workspace/stage/stage.hpp"
#include "sandsync/detail/workspace/watch/watch.hpp"
#include "sandsync/transport/transport.hpp"

// What every command on a workspace does before and after its own work.
namespace sandsync::detail::workspace {

/// The other paths have been resolved already.
inline void resolve_outer_runtime(WorkspaceOptions& options, const Endpoint& endpoint) {
  auto& runtime = options.runtime_dir;
  if (const auto fault = absolute_path_fault(runtime); !fault.empty())
    fail(Errc::invalid_argument, runtime, fault);
  const auto here = endpoint.host_path(runtime);
  runtime = normal_path(here.value_or(runtime)).value();
  if (runtime == "/") fail(Errc::invalid_argument, runtime, "cannot be the runtime directory");
  if (is_within(runtime, options.sandbox_dir)) {
    fail(Errc::invalid_argument, runtime,
         "is inside the workspace; for a runtime directory at its top, give the name alone");
  }
  for (const auto* other : {&options.sandbox_dir, &options.host_dir, &options.state_dir}) {
    const bool overlaps = is_within(*other, runtime_root(options)) || is_within(runtime, *other);
    if (!overlaps || (!here && other != &options.sandbox_dir)) continue;
    fail(Errc::invalid_argument, runtime,
         "cannot be the runtime directory, because it and " + in_quotes(*other) +
             " lie one inside the other");
  }
}

/// Checks the options, and gives them with every path absolute and normal.
inline WorkspaceOptions resolve_options(WorkspaceOptions options, const Endpoint& endpoint) {
  auto& host = options.host_dir;
  auto& sandbox = options.sandbox_dir;
  const auto kind =
      host.find('\0') == std::string::npos ? status_through_links(host).kind : EntryKind::absent;
  if (kind == EntryKind::absent) fail(Errc::not_found, host, "does not exist");
  if (kind != EntryKind::directory) fail(Errc::invalid_argument, host, "is not a directory");
  host = resolve_path(host);
  const auto here = sandbox.empty() || sandbox.find('\0') != std::string::npos
                        ? std::nullopt
                        : endpoint.host_path(sandbox);
  if (here) sandbox = *here;
  if (const auto fault = absolute_path_fault(sandbox); !fault.empty()) {
    fail(Errc::invalid_argument, sandbox, fault);
  }
  sandbox = normal_path(sandbox).value();
  if (host == "/" || sandbox == "/") fail(Errc::invalid_argument, "/", "cannot be a workspace");
  for (const auto* name : {&options.runtime_dir, &options.adapter_key}) {
    if (name == &options.runtime_dir && has_outer_runtime(options)) continue;
    if (!is_simple_name(*name) || is_git_alias(*name) ||
        name->find_first_of("*?[\n") != std::string::npos) {
      fail(Errc::invalid_argument, *name, "is not a simple name");
    }
  }
  options.state_dir =
      resolve_path(options.state_dir.empty() ? usual_state_dir() : options.state_dir);
  if (is_within(options.state_dir, host)) {
    fail(Errc::invalid_argument, options.state_dir,
         "cannot hold the state, because it is inside " + in_quotes(host) +
             "; name another with WorkspaceOptions::state_dir");
  }
  if (here && (is_within(sandbox, host) || is_within(host, sandbox))) fail_overlap(sandbox, host);
  if (here && is_within(options.state_dir, sandbox)) fail_overlap(sandbox, options.state_dir);
  if (has_outer_runtime(options)) resolve_outer_runtime(options, endpoint);
  return options;
}

/// The inside of a `Workspace`.
class WorkspaceImpl {
 public:
  WorkspaceImpl(Transport way, const WorkspaceOptions& given)
      : transport(std::move(way)),
        options(resolve_options(given, endpoint_of(transport))),
        named_as_(std::filesystem::absolute(given.host_dir)),
        progress_(options.on_progress) {
    endpoint_of(transport).channel->offer_room(transit_dir(options));
  }

  const Transport transport;
  const WorkspaceOptions options;

  Report stage(const StageOptions& given, const SnapshotSource& source = {},
               WatchMemory* memory = nullptr) {
    check_extras(given.assets, given.projects);
    if (given.adopt &&
        (given.replace || given.attach || given.from || given.assets_only || given.dry_run)) {
      throw Error(
          Errc::invalid_argument,
          "a stage that adopts cannot also replace, attach, be from a revision, send assets "
          "alone or be a dry run");
    }
    if (given.dry_run) return dry_run(options, given);
    if (given.from) require_any_revision();

    return perform(
        {.needs_state = false, .watch = memory}, given.stop, [&](Session& session, Report& report) {
          const ExpectedCommand expected(given.then_run ? session.endpoint.channel.get() : nullptr);
          workspace::stage(session, given, source, report);
          assets_ = with_assets(given.assets);
          if (options.connection)
            write_note(session.saved.folder(), StateDir::connection_name, *options.connection);
          session.saved.folder().remove_file(StateDir::cleaned_name);
          if (memory == nullptr || memory->host.was_whole)
            append(report.warnings, find_left_running(session.endpoint, options, given.stop));
        });
  }

  Report restore(const RestoreOptions& given, WatchMemory* memory = nullptr) {
    return perform(
        {.needs_state = !given.adopt, .is_restore = true, .finds_work = true, .watch = memory},
        given.stop, [&](Session& session, Report& report) {
          saving_a_fork(session, report, [&] {
            workspace::restore(session, given, with_assets(given.assets), report);
          });
          if (given.adopt && given.to_dir.empty() && given.to_ref.empty())
            session.saved.folder().remove_file(StateDir::cleaned_name);
        });
  }

  Report diff(const DiffOptions& given) {
    return perform({.needs_state = !given.adopt}, given.stop,
                   [&](Session& session, Report& report) {
                     (given.since ? diff_since : workspace::diff)(session, given, report);
                     report.left_behind.clear();
                   });
  }

  Report undo(const std::stop_token& stop) { return perform({}, stop, workspace::undo); }

  Report save(const CallOptions& given) {
    return perform({.finds_work = true}, given.stop, [](Session& session, Report& report) {
      saving_a_fork(session, report, [&] { workspace::save(session, report); });
    });
  }

  Report status(const CallOptions& given) {
    return perform({.finds_work = true}, given.stop, [&](Session& session, Report& report) {
      workspace::status(session, report);
      append(report.warnings, find_left_running(session.endpoint, options, given.stop));
    });
  }

  Report watch(const WatchOptions& given) {
    if (!given.restore.to_dir.empty() || !given.restore.to_ref.empty())
      throw Error(Errc::invalid_argument, "a watch restores to the workspace, and nowhere else");
    if (given.stage.dry_run || given.stage.assets_only || given.stage.adopt ||
        given.restore.adopt) {
      throw Error(Errc::invalid_argument,
                  "a watch cannot be a dry run, send assets alone or adopt; do that first");
    }
    check_restore(given.restore, options.host_dir);
    const Watch::Commands commands{
        [&](const auto& how, WatchMemory* memory) { return stage(how, {}, memory); },
        [&](const auto& how, WatchMemory* memory) { return restore(how, memory); },
        [&](const auto& work, WatchMemory* memory) {
          return perform({.watch = memory}, given.stop, work);
        }};
    auto report = Watch(endpoint_of(transport), options, given, commands).run();
    add_open_conflicts(options, report);
    return report;
  }

  Report clean(const CallOptions& given) {
    return perform({}, given.stop, [](Session& session, Report& report) {
      Report found;
      workspace::status(session, found);
      conclude_left_behind(found);
      report.left_behind = found.left_behind;
      if (!found.left_behind.empty()) {
        fail(Errc::conflict, session.options.sandbox_dir,
             "was not cleaned, because it holds work that has not been restored: " +
                 name_some(paths_of(found.left_behind).paths()));
      }
      session.sandbox->clean();
      write_note(session.saved.folder(), StateDir::cleaned_name, {});
      session.saved.folder().remove_file(ExtrasLedger::file_name);
    });
  }

  RunResult run(const std::string& command, RunOptions given) const {
    const auto cwd = given.cwd.value_or("");
    given.cwd = cwd.starts_with('/') ? cwd : join_path(options.sandbox_dir, cwd);
    auto warnings = find_left_running(endpoint_of(transport), options, given.stop);
    RunNote note(options, command, warnings);
    given.env.insert(given.env.begin(), note.variable());
    const auto setup = Script().run(sh::git::trust_workspace, {options.sandbox_dir}).text();
    auto result = endpoint_of(transport).channel->run_after(setup, command, given);
    note.remove();
    result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
    return result;
  }

  Report rewind(const RewindOptions& given) {
    if (!given.to) throw Error(Errc::invalid_argument, "a rewind needs RewindOptions::to");
    require_any_revision();
    return perform(
        {.needs_state = false, .uses_sandbox = false}, given.stop,
        [&](Session& session, Report& report) { workspace::rewind(session, given, report); });
  }

  Report resolve(const ResolveOptions& given) {
    if (!given.take) throw Error(Errc::invalid_argument, "resolving needs ResolveOptions::take");
    return perform({}, given.stop, [&](Session& session, Report& report) {
      if (!session.saved.folder().has(State::file_name)) fail_not_staged(options);
      Resolver(session, report).run(*given.take, given.only);
    });
  }

 private:
  struct Traits {
    bool needs_state = true;
    bool uses_sandbox = true;  ///< Otherwise a sandbox that was never staged stays unknown.
    bool is_restore = false;   ///< It reports as its own what it finishes of an interrupted one.
    bool finds_work = false;   ///< Its report says whether the sandbox may be destroyed.
    WatchMemory* watch = nullptr;
  };

  /// Before a session makes state for a mistyped directory.
  void require_any_revision() const {
    if (has_revisions(options)) return;
    fail(Errc::not_found, options.host_dir,
         "has no revisions; if it was staged, give the same state directory");
  }

  /// A way on, where the fault is in the state directory.
  [[nodiscard]] std::string state_advice(const Error& error) const {
    const auto& path = error.details().path;
    if (!is_within(path, parent_path(state_folder(options)))) return "";
    const bool is_of_revisions =
        is_within(path, revisions_folder(options)) || base_name(path).starts_with("pack-");
    if (error.errc() == Errc::io_error && is_of_revisions)
      return "; put that right, or stage and restore without revisions, with RevisionOptions::off";
    if (is_of_revisions || dynamic_cast<const DamagedRecord*>(&error) == nullptr) return "";
    if (base_name(path) == State::file_name)
      return "; delete it, and take the sandbox's work with RestoreOptions::adopt";
    if (base_name(path) == HeldRules::file_name) {
      return "; it kept back files that a sandbox stopped ignoring. Check that your ignore files "
             "cover your secrets, delete it, and try again";
    }
    return "; delete it, and try again";
  }

  [[nodiscard]] std::string explain(const Error& error) const {
    const bool lacks_marker = error.errc() == Errc::sandbox_lost || error.errc() == Errc::not_empty;
    if (!lacks_marker || error.details().path != options.sandbox_dir ||
        !git::path_exists(join_path(state_folder(options), StateDir::cleaned_name)))
      return error.message() + state_advice(error);
    return in_quotes(options.sandbox_dir) +
           " was cleaned. To go on with it, stage with StageOptions::attach; or restore with "
           "RestoreOptions::adopt, if work has been done there since";
  }

  Report perform(const Traits& traits, const std::stop_token& stop,
                 const std::function<void(Session&, Report&)>& work) {
    Report report;
    try {
      run_session(traits, stop, work, report);
    } catch (const Error& error) {
      auto details = error.details();
      if (traits.finds_work) {
        report.left_behind.push_back(make_skip(".", SkipCode::not_restored, "the command failed"));
        conclude_left_behind(report);
      }
      details.report = std::move(report);
      throw Error(error.errc(), explain(error), std::move(details));
    }
    if (traits.finds_work) conclude_left_behind(report);
    return report;
  }

  void run_session(Traits traits, const std::stop_token& stop,
                   const std::function<void(Session&, Report&)>& work, Report& report) {
    throw_if_stopped(stop);
    if (traits.needs_state && status_through_links(state_folder(options)).kind == EntryKind::absent)
      fail_not_staged(options);
    Session session(endpoint_of(transport), options, named_as_, progress_, stop, traits.watch);
    const auto before = transport.traffic();
    Report finished;
    const auto conclude = [&] {
      tidy(session, traits, report);
      add_finished(report, std::move(finished), traits.is_restore);
      append(report.warnings, session.lock_warnings);
      report.traffic = transport.traffic() - before;
    };
    try {
      finished.warnings = session.promised_warnings();
      add_finished(finished,
                   settle_interrupted(session.saved, session.host, options.lock_timeout, stop),
                   true);
      work(session, report);
      progress_.open(Phase::finalize, "Finalizing sandbox workspace");
    } catch (const Error& error) {
      if (error.errc() == Errc::not_staged) traits.uses_sandbox = false;
      conclude();
      throw;
    }
    conclude();
  }

  /// Its failure changes no outcome, and the next command does it again.
  static void tidy(Session& session, const Traits& traits, Report& report) {
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (const Error& error) {
        if (error.errc() == Errc::cancelled) return;
        report.warnings.push_back("the state directory could not be tidied: " + error.message());
      }
    };
    attempt([&] { session.prune_revisions(report.warnings); });
    attempt([&] {
      session.forget_promises();
      if (traits.uses_sandbox || !session.saved.runs_with(Journal::file_name).empty())
        session.remember();
      session.saved.prune();
    });
  }

  static void add_finished(Report& report, Report finished, bool as_own) {
    const auto prepend = [](auto& list, auto& first) {
      list.insert(list.begin(), first.begin(), first.end());
    };
    if (as_own) {
      prepend(report.added, finished.added);
      prepend(report.modified, finished.modified);
      prepend(report.deleted, finished.deleted);
      prepend(report.conflicts, finished.conflicts);
      finished.conflicts.clear();
      if (!report.revision) report.revision = finished.revision;
      if (!report.displaced) report.displaced = finished.displaced;
    }
    for (const auto& [path, reason, kept_at, settled] : finished.conflicts) {
      finished.warnings.push_back("it met a conflict at " + in_quotes(path) + ": " + reason +
                                  (kept_at.empty() ? "" : "; see " + in_quotes(kept_at)));
    }
    prepend(report.skipped, finished.skipped);
    prepend(report.warnings, finished.warnings);
  }

  /// The assets staged through this object, under those given now.
  [[nodiscard]] std::vector<Asset> with_assets(std::vector<Asset> given) const {
    for (const auto& known : assets_) {
      const auto is_it = [&](const Asset& asset) { return asset.key == known.key; };
      if (std::ranges::none_of(given, is_it)) given.push_back(known);
    }
    return given;
  }

  std::string named_as_;  ///< The host directory before its links were resolved.
  ProgressEmitter progress_;
  std::vector<Asset> assets_;  ///< Used only within a session, whose lock guards it.
};

}  // namespace sandsync::detail::workspace
