#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/assets/ledger.hpp"
#include "sandsync/detail/workspace/left_behind.hpp"
#include "sandsync/detail/workspace/restore/restore.hpp"
#include "sandsync/detail/workspace/revisions/reading.hpp"

// Commands that read the whole of a sandbox's work, withheld paths included, and change no file of
// the host.
namespace sandsync::detail::workspace {

inline void require_revisions(const WorkspaceOptions& options) {
  if (options.revisions.off)
    throw Error(Errc::invalid_argument,
                "this needs revisions, so it cannot have RevisionOptions::off");
}

/// Nothing says which side of a difference from a fork is the newer. So the baseline forgets those
/// paths, which makes each a conflict later on, and none a deletion.
inline void forget_differences(State& state, Manifest& changes) {
  std::erase_if(state.baseline, [&](const Entry& known) {
    const Entry* change = find_entry(changes, known.path);
    return change != nullptr && !(change->content.is_directory() && known.content.is_directory());
  });
  std::erase_if(changes, [](const Entry& change) { return !change.content.exists(); });
}

/// Records the sandbox as a revision. The state changes only in memory; false if it has no news.
inline bool record_work(Session& session, State& state, bool is_fork, Report& report) {
  const auto earlier = std::pair(state.history, state.nested);
  auto work = observe_sandbox(
      session, state,
      {.adopt = is_fork ? Adoption::fork : Adoption::refuse, .purpose = Purpose::save}, report);
  const bool has_new_work = work.has_new_listing && !work.changes.empty();
  if (is_fork) forget_differences(state, work.changes);
  auto position = SandboxPosition::known(state.history);
  if (const auto* top = work.histories.top()) position.head = top->head();
  for (const auto& one : work.histories.all) {
    const auto outcome = one.keep_apart(session);
    report_outcome(outcome, report);
    state.set_history(outcome.plan.directory, outcome.state);
  }
  report_changes(work.changes, state, report);

  // What was synced before there were revisions, or while they were off, may be only there now.
  auto unsaved = IsRecorded(state.selection).among(state.baseline);
  {
    const Recorder recorder(session, report.warnings);
    TreeView view(session.host);
    std::erase_if(unsaved, [&](const Entry& entry) {
      return !entry.content.has_bytes() || recorder.has(entry.content) ||
             find_entry(state.pending, entry.path) != nullptr ||
             same_bytes(view.look(entry.path, &entry).content, entry.content);
    });
  }
  ContentReader reader(session, state, ContentReader::Need::all_bytes);
  reader.read(unsaved);
  reader.withhold_unread(unsaved, report.skipped);
  overlay(unsaved, std::move(work.changes));
  Recorder recorder(
      session, report.warnings,
      position.head.commit.empty() ? std::nullopt : std::optional(position.head.commit));
  recorder.blocks = {&state.blocks};
  auto header = position.header(RevisionKind::save, state.selection);
  header.holds_work = is_fork;
  report.revision = record_sandbox(recorder, std::move(header), state.baseline, unsaved);
  return has_new_work || std::pair(state.history, state.nested) != earlier;
}

/// Runs a command that takes the sandbox's work. If the sandbox turns out to be a fork, its work is
/// put in a revision before the command fails.
inline void saving_a_fork(Session& session, Report& report, const std::function<void()>& command) {
  try {
    command();
  } catch (const ForkedSandbox&) {
    if (session.options.revisions.off) throw;
    std::string remark;
    try {
      auto state = session.saved.load().value();
      Report saved;
      record_work(session, state, true, saved);
      report.revision = saved.revision;
      append(report.skipped, saved.skipped);
      append(report.warnings, saved.warnings);
      remark = "; revision " + std::to_string(saved.revision.value()) + " holds its work";
      conclude_left_behind(saved);
      auto lacking = paths_of(saved.left_behind).paths();
      if (session.saved.folder().has(ExtrasLedger::file_name))
        lacking.push_back(runtime_root(session.options));
      if (!lacking.empty())
        remark += " except " + name_some(lacking) + ", so copy out what you need";
    } catch (const Error& error) {
      if (error.errc() == Errc::cancelled) throw;
      remark = "; its work could not be saved: " + error.message();
    }
    throw ForkedSandbox(session.options.sandbox_dir, remark);
  }
}

inline void save(Session& session, Report& report) {
  require_revisions(session.options);
  auto state = session.saved.load();
  if (!state) fail_not_staged(session.options);
  const auto tracked = state->tracked;
  // A snapshot from just before a save that found nothing new is no fork.
  if (!record_work(session, *state, false, report)) return;
  // Only a restore may note what the sandbox began to track, since it also guards against that.
  state->tracked = tracked;
  session.saved.save(*state);
  session.saved.folder().remove_file(PendingUpload::file_name);
}

inline void diff_since(Session& session, const DiffOptions& options, Report& report) {
  auto state = session.saved.load();
  if (!state && !options.adopt) fail_not_staged(session.options);
  if (!state) state.emplace();
  const auto since = open_revision(session, options.since.value());
  auto work = observe_sandbox(session, *state,
                              {.only = options.only,
                               .adopt = options.adopt ? Adoption::visit : Adoption::refuse,
                               .purpose = Purpose::review},
                              report);
  if (const auto* top = work.histories.top()) {
    const auto head = top->head();
    report.git = {.base = since.header.head.commit, .head = head.commit, .branch = head.branch()};
  }
  auto now = state->baseline;
  revisions::apply_changes(now, std::move(work.changes));
  auto changes =
      revisions::changes_between(since.tree, IsRecorded(state->selection).among(std::move(now)));
  const std::vector<PathGlob> only(options.only.begin(), options.only.end());
  std::erase_if(changes,
                [&](const Entry& entry) { return !only.empty() && !any_covers(only, entry.path); });
  Manifest old_files;
  Manifest new_files;
  for (const auto& entry : changes) {
    const auto before = content_at(since.tree, entry.path);
    report_change(report, entry.path, before, entry.content);
    if (!PatchWriter::fits(before, entry.content)) continue;
    old_files.push_back({entry.path, before});
    new_files.push_back(entry);
  }
  if (!options.patch) return;

  spool_content(session, since.header.about.number, old_files);
  try_to_spool(session, new_files);
  ContentReader reader(session, *state, ContentReader::Need::all_bytes);
  reader.read(new_files);
  PatchWriter patch(report);
  auto& spool = session.spool();
  for (const auto& change : changes) {
    const auto before = content_at(since.tree, change.path);
    const Entry* read = find_entry(new_files, change.path);
    const auto& after = read != nullptr ? read->content : change.content;
    if (read != nullptr && !reader.is_settled(*read)) {
      report.skipped.push_back(make_skip(change.path, SkipCode::unreadable));
      continue;
    }
    patch.add(
        change.path, before, [&] { return spool.read(before); }, after,
        [&] { return spool.read(after); });
  }
  patch.finish();
}

}  // namespace sandsync::detail::workspace
