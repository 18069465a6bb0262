#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sandsync/detail/workspace/restore/restore.hpp"
#include "sandsync/detail/workspace/restore/undo.hpp"
#include "sandsync/detail/workspace/stage/stage.hpp"
#include "sandsync/transport/transport.hpp"

// What every command on a workspace does before and after its own work.
namespace sandsync::detail::workspace {

/// Checks the options, and gives them with every path absolute and normal.
inline WorkspaceOptions resolve_options(WorkspaceOptions options, bool is_local) {
  auto& host = options.host_dir;
  auto& sandbox = options.sandbox_dir;
  const auto kind =
      host.find('\0') == std::string::npos ? status_through_links(host).kind : EntryKind::absent;
  if (kind == EntryKind::absent) fail(Errc::not_found, host, "does not exist");
  if (kind != EntryKind::directory) fail(Errc::invalid_argument, host, "is not a directory");
  host = resolve_path(host);
  if (is_local && !sandbox.empty() && sandbox.find('\0') == std::string::npos)
    sandbox = resolve_path(sandbox);
  if (const auto fault = absolute_path_fault(sandbox); !fault.empty()) {
    fail(Errc::invalid_argument, sandbox, fault);
  }
  sandbox = normal_path(sandbox).value();
  if (host == "/" || sandbox == "/") fail(Errc::invalid_argument, "/", "cannot be a workspace");
  for (const auto* name : {&options.runtime_dir, &options.adapter_key}) {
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
             "; name another with --state");
  }
  if (is_local && (is_within(sandbox, host) || is_within(host, sandbox)))
    fail_overlap(sandbox, host);
  if (is_local && is_within(options.state_dir, sandbox)) fail_overlap(sandbox, options.state_dir);
  return options;
}

/// The inside of a `Workspace`.
class WorkspaceImpl {
 public:
  WorkspaceImpl(Transport way, WorkspaceOptions given)
      : transport(std::move(way)),
        options(resolve_options(std::move(given), backend_of(transport).local)),
        narrator_(options.on_progress) {}

  const Transport transport;
  const WorkspaceOptions options;

  Report stage(const StageOptions& given, const SnapshotSource& source = {}) {
    check_extras(given.assets, given.projects);
    return perform(Verb::stage, given.stop, [&](Session& session) {
      workspace::stage(session, given, source);
      assets_ = with_assets(given.assets);
    });
  }

  Report restore(const RestoreOptions& given) {
    return perform(given.adopt ? Verb::adopt : Verb::restore, given.stop, [&](Session& session) {
      workspace::restore(session, given, with_assets(given.assets));
    });
  }

  Report diff(const DiffOptions& given) {
    return perform(given.adopt ? Verb::stage : Verb::other, given.stop,
                   [&](Session& session) { workspace::diff(session, given); });
  }

  Report undo(const std::stop_token& stop) { return perform(Verb::other, stop, workspace::undo); }

 private:
  /// Only a stage and an adoption may start without state; only a restore reports as its own what
  /// it finishes of an interrupted one.
  enum class Verb : std::uint8_t { stage, adopt, restore, other };

  Report perform(Verb verb, const std::stop_token& stop,
                 const std::function<void(Session&)>& work) {
    throw_if_stopped(stop);
    if ((verb == Verb::restore || verb == Verb::other) &&
        status_through_links(state_folder(options)).kind == EntryKind::absent) {
      fail_not_staged(options);
    }
    Session session(backend_of(transport), options, narrator_, stop);
    const auto before = transport.traffic();
    Report finished;
    const auto conclude = [&] {
      add_finished(session.report, std::move(finished),
                   verb == Verb::restore || verb == Verb::adopt);
      session.report.traffic = transport.traffic() - before;
      return std::move(session.report);
    };
    try {
      finished = finish_interrupted(session.saved, session.host, options.lock_timeout, stop);
      work(session);
      narrator_.open(Phase::finalize, "Finalizing sandbox workspace");
    } catch (const Error& error) {
      tidy(session);
      auto details = error.details();
      details.report = conclude();
      throw Error(error.errc(), error.message(), std::move(details));
    }
    tidy(session);
    return conclude();
  }

  /// Its failure changes no outcome, and the next command does it again.
  static void tidy(Session& session) {
    try {
      session.remember();
      session.saved.prune();
    } catch (const Error& error) {
      session.report.warnings.push_back("the state directory could not be tidied: " +
                                        error.message());
    }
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
      if (std::none_of(given.begin(), given.end(), is_it)) given.push_back(known);
    }
    return given;
  }

  ProgressEmitter narrator_;
  std::vector<Asset> assets_;  ///< Used only within a session, whose lock guards it.
};

}  // namespace sandsync::detail::workspace
