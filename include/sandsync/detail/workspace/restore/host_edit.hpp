#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/restore/commit.hpp"

namespace sandsync::detail::workspace {

/// A change to the host whose content is on this machine already: a rewind, or the settling of
/// conflicts. It takes the way of a restore, through the policy and a journal, with the host as it
/// is now for a baseline. The host directory stays locked for as long as this lives.
class HostEdit {
 public:
  struct Extras {
    std::optional<git::Head> head{};  ///< Where git's HEAD goes.
    bool trusts_commits = false;      ///< The host's HEAD was there before.
    Manifest removals{};              ///< Conflict copies, as they are now.
  };

  /// The lists of `state` say which paths may change.
  HostEdit(Session& session, RevisionKind kind, State state)
      : session_(&session),
        kind_(kind),
        lock_(session.lock_host(DirLock::Kind::exclusive)),
        state_(std::move(state)) {
    auto snapshot = scan_host(session, state_, state_.selection);
    work_.scope = snapshot.scope;
    skipped = snapshot.found.skipped;
    now_.baseline = host_tree(session, state_, snapshot);
  }

  std::vector<Skipped> skipped;  ///< By the scan of the host.

  [[nodiscard]] const Manifest& tree() const { return now_.baseline; }
  [[nodiscard]] const State& state() const { return state_; }

  /// Takes out of `changes` what may not land whatever its bytes are. An ignored file of the host
  /// is overwritten only with what `was_on_host` itself.
  void select(Manifest& changes, InboundOptions options, bool was_on_host, Report& report) {
    Walker walker(session_->host);
    auto scope = work_.scope;
    for (const auto& entry : changes) {
      if (entry.content.exists() && (was_on_host || !walker.has(entry.path)))
        scope.spared.push_back(entry.path);
    }
    options.destination = Destination::workspace;
    options.filter = scope.filter();
    options.send_only = state_.selection.send_only;
    options.preserve = state_.selection.preserve;
    options.named_as = session_->named_as;
    work_.policy = std::make_unique<InboundPolicy>(session_->host, std::move(options));
    work_.policy->select(changes, tree(), report.skipped);
    std::erase_if(report.skipped,
                  [](const Skipped& skip) { return skip.code == SkipCode::not_requested; });
  }

  /// The bytes of the selected `changes` are in the spool.
  [[nodiscard]] Admitted admit(Manifest changes, Report& report) {
    return work_.policy->admit(std::move(changes), tree(), session_->spool(), report.skipped);
  }

  void carry_out(Manifest changes, const Extras& extras, Report& report) {
    carry_out(admit(std::move(changes), report), extras, report);
  }

  void carry_out(const Admitted& admitted, const Extras& extras, Report& report) {
    auto& session = *session_;
    const auto versions =
        compare_with_host(admitted.entries(), tree(), session.host, *work_.policy);
    Journal journal;
    auto plan = plan_restore(admitted, versions, OnConflict::sandbox, {.tag = journal.id});
    std::erase_if(plan.conflicts, [](const Conflict& conflict) { return conflict.settled; });
    for (const auto& entry : extras.removals) plan.writes.push_back({entry, {.path = entry.path}});
    plan.sort_writes();
    journal.actions = actions_for(session, plan);

    HostChange change{
        .kind = kind_, .selection = work_.scope.selection, .baseline = &state_.baseline};
    change.after = change.before = host_head(session);
    JournalMetadata metadata{.verb = JournalMetadata::Verb::other,
                             .conflicts = std::move(plan.conflicts)};
    if (extras.head && *extras.head != change.before) {
      const auto refs = plan_head(*extras.head, admitted, extras.trusts_commits, report);
      change.after = refs.after;
      change.drops_commits = !refs.kept.empty();
      if (refs.before != refs.after) metadata.refs = git::serialize_plans({refs});
    }
    if (journal.actions.empty() && metadata.refs.empty()) return;
    throw_if_stopped(session.stop);
    require_room(session.host, journal);
    hold_earlier_rules(session, now_, work_, admitted);
    if (!extras.trusts_commits)
      HostAttributes(session.saved.shared(), session.host).hold_against(journal);
    if (session.options.revisions.off) {
      static_cast<void>(session.run().make(StateDir::discarded_name, 0700));
      metadata.recorded.warnings = {"what this replaces or deletes is saved in " +
                                    in_quotes(session.run().path(StateDir::replaced_name))};
    } else {
      change.tree = tree();
      metadata.recorded = record_host_change(session, std::move(change), journal);
    }
    journal.attachment = metadata.serialize();
    const RestoreTransaction transaction(session.saved, session.host, session.run(),
                                         std::move(journal));
    transaction.describe(report);
    transaction.commit(session.spool(), nullptr);
    transaction.finish(report, false);
  }

 private:
  git::RefPlan plan_head(const git::Head& target, const Admitted& admitted, bool trusted,
                         Report& report) {
    const auto& options = session_->options;
    auto& all = work_.histories.all;
    all.push_back({git::FetchedHistory::between(
        session_->repository().value(), target,
        {.key = exchange_owner(options), .scratch = session_->run().path()})});
    const auto& history = all.back().history;
    auto outcome = history.go_there(trusted ? git::FetchedHistory::Check()
                                            : commit_check(*work_.policy, admitted, now_, ""));
    report_outcome(outcome, report);
    return std::move(outcome.plan);
  }

  Session* session_;
  RevisionKind kind_;
  DirLock lock_;
  State state_;
  State now_;  ///< Its baseline is the host's tree.
  SandboxWork work_;
};

}  // namespace sandsync::detail::workspace
