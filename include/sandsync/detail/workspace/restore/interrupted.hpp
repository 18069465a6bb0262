#pragma once

#include <algorithm>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "sandsync/detail/workspace/restore/transaction.hpp"

// What an earlier command left half done on the host. None of this calls the sandbox.
namespace sandsync::detail::workspace {

/// The actions that take back as much of a journal as was carried out. A path that has changed
/// since is left alone.
inline Journal invert_started(const Journal& started, const Dir& run, const Dir& host,
                              Spool& spool) {
  const auto replaced = run.make(StateDir::replaced_name, 0700);
  Walker shelf(replaced);
  TreeView view(host);
  Journal journal{.attachment =
                      JournalMetadata{.verb = JournalMetadata::Verb::rollback}.serialize()};
  for (std::size_t n = 0; n < started.actions.size(); ++n) {
    const auto& action = started.actions[n];
    const auto copy =
        view.look(join_path(parent_path(action.path), Applier::copy_name(started, n)));
    if (copy.content.is_file() && same_bytes(copy.content, action.after))
      journal.actions.push_back(make_action(copy, {.path = copy.path}, spool));
    const auto now = view.look(action.path);
    const bool was_cleared = !now.content.exists() && action.before.exists() &&
                             action.before.is_directory() != action.after.is_directory();
    if (same(now.content, action.before) || !(was_cleared || same_work(now.content, action.after)))
      continue;
    Entry earlier{.path = action.path, .content = action.before};
    if (action.before.has_bytes()) {
      earlier = spool.add(shelf, action.path, action.before.kind);
      earlier.content.mode = action.before.mode;
      if (!earlier.content.exists()) continue;  // The user made the same change.
    }
    journal.actions.push_back(make_action(now, earlier, spool));
  }
  std::ranges::sort(journal.actions, path_less, &Action::path);
  return journal;
}

/// Takes back a run whose journal was abandoned. It can be repeated.
inline void roll_back(const StateDir& saved, const Dir& host, const Dir& run, Report& report) {
  for (const auto name : {Spool::file_name, State::file_name}) run.remove_file(name);
  const auto started = unless_damaged([&] {
    return Journal::parse(run.read(StateDir::abandoned_name).value_or(""),
                          run.path(StateDir::abandoned_name));
  });
  if (!started) {
    // The saved state is from before it, so the next restore finds what is still to do.
    static_cast<void>(run.make(StateDir::discarded_name, 0700));
    report.warnings.push_back(
        "the journal of an interrupted command is damaged, so that stays half done; what it "
        "replaced is in " +
        in_quotes(run.path(StateDir::replaced_name)));
    return run.remove_file(StateDir::abandoned_name);
  }
  Applier(*started, run.fd(), host, nullptr).remove_temporaries();
  const auto own_run = saved.new_run();
  Spool spool(own_run);
  auto journal = invert_started(*started, run, host, spool);
  if (!journal.actions.empty()) {
    const RestoreTransaction transaction(saved, host, own_run, std::move(journal));
    transaction.commit(spool, nullptr);
    transaction.finish(report, true);
  }
  run.remove_file(StateDir::abandoned_name);
}

/// Finishes a run, or else abandons it. Returns what that did.
inline Report finish_or_abandon(const StateDir& saved, const Dir& host, const Dir& run) {
  const auto abandon = [&] { run.rename(Journal::file_name, run, StateDir::abandoned_name); };
  auto journal = unless_damaged([&] { return Journal::read(run); });
  if (!journal) return abandon(), Report{};
  const RestoreTransaction transaction(saved, host, run, std::move(*journal));
  const auto verb = transaction.metadata().verb;
  const std::string name = verb == JournalMetadata::Verb::restore ? "restore"
                           : verb == JournalMetadata::Verb::undo  ? "undo"
                           : verb == JournalMetadata::Verb::other ? "rewind or resolve"
                                                                  : "rollback";
  Report report;
  try {
    if (verb != JournalMetadata::Verb::rollback) transaction.describe(report);
    transaction.finish(report, true);
    report.warnings.push_back("an interrupted " + name + " was finished first");
    return report;
  } catch (const Error& error) {
    if (!transaction.can_roll_back()) throw;
    transaction.roll_back_refs();
    abandon();
    return {.warnings = {"an interrupted " + name +
                         " could not be finished, and was taken back: " + error.message()}};
  }
}

/// Leaves no run half done, so that none blocks the command which follows. Returns what that did.
inline Report settle_interrupted(const StateDir& saved, const Dir& host, Duration patience,
                                 const std::stop_token& stop) {
  Report report;
  const auto unfinished = saved.runs_with(Journal::file_name);
  if (unfinished.empty() && saved.runs_with(StateDir::abandoned_name).empty()) return report;
  const DirLock lock(host, DirLock::Kind::exclusive, patience, stop);
  // Each command settles these first, so there is at most one.
  for (const auto& run : unfinished) report = finish_or_abandon(saved, host, run);
  for (const auto& run : saved.runs_with(StateDir::abandoned_name))
    roll_back(saved, host, run, report);
  return report;
}

}  // namespace sandsync::detail::workspace
