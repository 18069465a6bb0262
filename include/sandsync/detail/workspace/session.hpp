#pragma once

#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/inbound/landing.hpp"
#include "sandsync/detail/revisions/prune.hpp"
#include "sandsync/detail/tree/record.hpp"
#include "sandsync/detail/workspace/assets/upload.hpp"
#include "sandsync/detail/workspace/state/host_attributes.hpp"
#include "sandsync/detail/workspace/state/state_dir.hpp"
#include "sandsync/detail/workspace/watch/memory.hpp"

namespace sandsync::detail::workspace {

/// The resources of one command on a workspace: the two sides, and the sandbox's saved state,
/// which it keeps locked. What a command learns and decides is passed along as values instead.
class Session {
 public:
  Session(Endpoint& way, const WorkspaceOptions& resolved, const std::string& given_dir,
          ProgressEmitter& emitter, std::stop_token token, WatchMemory* memory = nullptr)
      : watch(memory),
        endpoint(way),
        options(resolved),
        named_as(given_dir),
        progress(emitter),
        stop(std::move(token)),
        host(Dir::open(options.host_dir)),
        saved(state_folder(options), options.lock_timeout, stop, &lock_warnings,
              watch != nullptr ? &watch->preloaded : nullptr),
        sandbox(endpoint.open_workspace(saved.folder(), options, stop)) {
    if (watch != nullptr) sandbox->yields_to_git = watch->repositories;
  }

  WatchMemory* const watch;  ///< Null unless the command is a round of a watch.
  Endpoint& endpoint;
  const WorkspaceOptions& options;
  const std::string& named_as;  ///< As in `InboundOptions`.
  ProgressEmitter& progress;
  const std::stop_token stop;
  std::vector<std::string> lock_warnings;
  const Dir host;
  const StateDir saved;
  std::unique_ptr<SandboxWorkspace> sandbox;

  /// From now on the sandbox gets a marker under another key, and its real one is left alone.
  void use_guest_marker() {
    guest_ = options;
    guest_.adapter_key += ".guest";
    sandbox = endpoint.open_workspace(saved.folder(), guest_, stop);
  }

  /// Stages share the host directory; whatever writes to it has it alone.
  [[nodiscard]] DirLock lock_host(DirLock::Kind kind) {
    return {host, kind, options.lock_timeout, stop, &lock_warnings};
  }

  /// The repository that the host directory belongs to, if any.
  const std::optional<git::Repository>& repository() {
    if (!looked_for_repository_) repository_ = git::Repository::find(options.host_dir, stop);
    looked_for_repository_ = true;
    return repository_;
  }

  /// The limits on paths that come back. Whatever the host has or had itself is within them.
  [[nodiscard]] PathBounds path_bounds(std::initializer_list<const Manifest*> own) const {
    PathBounds bounds{options.limits.max_path_length, options.limits.max_depth};
    for (const Manifest* entries : own) {
      for (const auto& entry : *entries) {
        if (bounds.allow(entry.path)) continue;
        bounds = {std::max(bounds.length, entry.path.size()),
                  std::max(bounds.depth, depth_of(entry.path))};
      }
    }
    bounds.length = std::min(bounds.length, sandbox->longest_path());
    return bounds;
  }

  /// The repository whose top is `directory`, if the host has one there. Throws `git_failed` for
  /// one that git refuses.
  [[nodiscard]] std::optional<git::Repository> repository_at(const std::string& directory) {
    auto found = directory.empty()
                     ? repository()
                     : git::Repository::with_top(join_path(options.host_dir, directory), stop);
    if (!found || !found->is_top()) return std::nullopt;
    found->held_attributes = HostAttributes(saved.shared(), host).held_below(directory);
    return found;
  }

  [[nodiscard]] std::optional<git::History> open_history(const State& state,
                                                         const std::string& directory) {
    const auto found = repository_at(directory);
    if (!found) return std::nullopt;
    const auto bounds = path_bounds({&state.baseline});
    auto limits = options.limits;
    limits.max_path_length = bounds.length;
    limits.max_depth = bounds.depth;
    return git::History(*found,
                        {directory, directory.empty() ? runtime_name(options.runtime_dir) : "",
                         exchange_owner(options), run().path(), limits},
                        state.history_at(directory));
  }

  [[nodiscard]] ExtrasContext extras_context() const {
    return {endpoint,
            runtime_root(options),
            has_outer_runtime(options) ? options.runtime_dir : options.sandbox_dir,
            runtime_name(options.runtime_dir),
            exchange_owner(options),
            marker_paths(options),
            progress,
            options.limits,
            stop};
  }

  /// Records whose state this is, and what was learned about the way to the sandbox.
  void remember() const {
    write_note(saved.folder(), "about",
               {options.host_dir, options.sandbox_dir, options.sandbox_id});
    sandbox->remember();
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

  /// Tells this sandbox's revisions and conflicts from those of others.
  [[nodiscard]] std::string sandbox_key() const {
    return std::string(base_name(saved.folder().path()));
  }

  revisions::RevisionStore& revisions() {
    auto& store = watch != nullptr ? watch->revisions : revisions_;
    if (!store)
      store =
          std::make_unique<revisions::RevisionStore>(saved.shared(), options.lock_timeout, stop);
    return *store;
  }

  /// Nothing if the remembered limits are damaged.
  std::optional<revisions::Retention> retention() {
    const revisions::RevisionStore::Lock lock(revisions());
    return revisions::Retention::update(revisions().folder, options.revisions);
  }

  /// This command's report may name it, so its own pruning leaves it.
  void spare_revision(RevisionNumber number) { spared_.insert(number); }

  void prune_revisions(std::vector<std::string>& warnings) {
    const auto& given = options.revisions;
    if (given.off || (spared_.empty() && !given.keep_days && !given.keep_bytes)) return;
    auto& store = revisions();
    const revisions::RevisionStore::Lock lock(store);
    if (const auto limits = retention(); !limits) {
      warnings.push_back(in_quotes(store.folder.path(revisions::Retention::file_name)) +
                         " is damaged, so no revision is removed until you give "
                         "RevisionOptions::keep_days and RevisionOptions::keep_bytes again");
    } else if (revisions::needs_pruning(store, *limits)) {
      revisions::prune(store, *limits, spared_, repository(), run(), warnings);
    }
  }

  /// Adds a warning that the next command gives instead, should this one be killed.
  void promise_warning(const std::string& text, Report& report) const {
    auto promised = promised_warnings();
    if (std::ranges::count(promised, text) != 0) return;
    report.warnings.push_back(text);
    promised.push_back(text);
    write_note(saved.folder(), promises_name, promised);
  }

  [[nodiscard]] std::vector<std::string> promised_warnings() const {
    return unless_damaged([&] { return read_note(saved.folder(), promises_name); })
        .value_or(std::vector<std::string>());
  }

  void forget_promises() const { saved.folder().remove_file(promises_name); }

  /// Keeps the versions that lost a conflict, whose bytes are in the spool. Returns where.
  std::string keep_losers(Manifest losers) {
    const auto shelf = run().make(StateDir::discarded_name, 0700);
    Report unseen;
    InboundPolicy policy(shelf, {.destination = Destination::storage});
    land_whole(policy.admit(std::move(losers), {}, spool(), unseen.skipped), unseen);
    return shelf.path();
  }

 private:
  static constexpr std::string_view promises_name = "warnings";

  WorkspaceOptions guest_;
  std::optional<git::Repository> repository_;
  bool looked_for_repository_ = false;
  std::optional<Dir> run_;
  std::optional<Spool> spool_;
  std::unique_ptr<revisions::RevisionStore> revisions_;
  std::set<RevisionNumber> spared_;
};

}  // namespace sandsync::detail::workspace
