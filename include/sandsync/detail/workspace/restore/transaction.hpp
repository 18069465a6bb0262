#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/room.hpp"
#include "sandsync/detail/workspace/change_tracker.hpp"

// A run whose journal is on disk is carried to its end by this command or the next, or else rolled
// back by that one.
namespace sandsync::detail::workspace {

/// Version 1 of `JournalMetadata` stored a conflict's reason alone.
inline ConflictCode code_of_reason(std::string_view reason) {
  for (auto code = static_cast<unsigned>(ConflictCode::obstructed); code != 0; --code) {
    if (text_of(static_cast<ConflictCode>(code)).reason == reason)
      return static_cast<ConflictCode>(code);
  }
  return ConflictCode::unknown;
}

/// Lists a journal's actions as changes, but for those on conflict copies.
inline void report_actions(const Journal& journal, Report& report) {
  for (const auto& action : journal.actions) {
    if (action.path.find(conflict_marker) == std::string::npos)
      report_change(report, action.path, action.before, action.after);
  }
}

/// What the user is told of a command's revisions.
struct Recorded {
  std::optional<RevisionNumber> revision{};
  std::optional<RevisionNumber> displaced{};
  std::vector<std::string> warnings{};
};

/// The attachment of a journal for the host.
struct JournalMetadata {
  enum class Verb : std::uint8_t { restore, undo, other, rollback };

  Verb verb = Verb::restore;
  std::string refs{};  ///< From `git::serialize_plans`.
  std::vector<Conflict> conflicts{};
  Recorded recorded{};  ///< Since version 3.

  [[nodiscard]] bool is_undo() const { return verb == Verb::undo; }

  [[nodiscard]] std::string serialize() const {
    RecordWriter out("errand", 3);
    out.number(static_cast<std::uint64_t>(verb));
    out.text(refs);
    out.number(conflicts.size());
    for (const auto& conflict : conflicts) {
      for (const auto* text : {&conflict.path, &conflict.reason, &conflict.kept_at})
        out.text(*text);
      out.flag(conflict.settled);
      out.number(static_cast<std::uint64_t>(conflict.code));
    }
    out.number(recorded.revision.value_or(0));
    out.number(recorded.displaced.value_or(0));
    out.texts(recorded.warnings);
    return std::move(out).finish();
  }

  static JournalMetadata parse(std::string_view bytes, const std::string& path) {
    RecordReader in(bytes, "errand", 3, path);
    JournalMetadata metadata{.verb = static_cast<Verb>(in.number()), .refs = in.text()};
    metadata.conflicts.resize(in.count());
    for (auto& conflict : metadata.conflicts) {
      conflict = {in.text(), in.text(), in.text(), in.flag()};
      conflict.code = in.version() == 1 ? code_of_reason(conflict.reason)
                                        : static_cast<ConflictCode>(in.number());
    }
    if (in.version() < 3) return metadata;
    for (auto* number : {&metadata.recorded.revision, &metadata.recorded.displaced}) {
      if (const auto stored = in.number()) *number = stored;
    }
    metadata.recorded.warnings = in.texts();
    return metadata;
  }
};

/// Carries a run to its end. The host directory must be locked.
class RestoreTransaction {
 public:
  static constexpr std::string_view left_name = "left";  ///< The paths whose actions were not made.

  RestoreTransaction(const StateDir& saved, const Dir& host, const Dir& run, Journal journal)
      : saved_(&saved),
        host_(&host),
        run_(&run),
        journal_(std::move(journal)),
        metadata_(JournalMetadata::parse(journal_.attachment, run.path(Journal::file_name))) {}

  /// Makes the run durable, with the state that follows it, if any. From here on it is never left
  /// half done for good.
  void commit(Spool& spool, const State* next) const {
    for_each_plan(&git::RefPlan::await_index);
    SyncBatch batch;
    batch.add(spool.file(), run_->path(Spool::file_name));
    if (next != nullptr) {
      const Fd file = run_->create_file(State::file_name);
      write_all(file, next->serialize(), run_->path(State::file_name));
      batch.add(file, run_->path(State::file_name));
    }
    for (auto path = run_->path(); path != saved_->folder().path();
         path.resize(parent_path(path).size())) {
      batch.add(Dir::open(std::string(parent_path(path))).fd(), path);
    }
    batch.flush();
    run_->write(Journal::file_name, journal_.serialize(), Dir::Durability::synced);
  }

  /// Adds to `report`, which lists the changes already, what did not go as planned.
  void finish(Report& report, bool interrupted) const try {
    const auto spool = run_->open_file(Spool::file_name);
    if (!spool) fail(Errc::state_error, run_->path(Spool::file_name), "is missing");
    const auto replaced = run_->make(StateDir::replaced_name, 0700);
    Applier applier(journal_, spool->fd, *host_, &replaced);
    if (interrupted) applier.remove_temporaries();
    const auto leftovers = std::move(applier).run();
    note_leftovers(report, leftovers);
    move_refs(report);
    auto left = leftovers.paths();
    if (!left.empty()) write_note(*run_, left_name, left);
    if (run_->has(State::file_name)) install_state(leftovers.refused);
    if (is_for_undo(left.size())) {
      run_->rename(Journal::file_name, *run_, StateDir::finished_name);
    } else {
      run_->remove_file(Journal::file_name);
    }
    sync_file(run_->fd(), run_->path());
    run_->remove_file(Spool::file_name);
  } catch (const Error& error) {
    if (interrupted) throw;
    throw Error(
        error.errc(),
        "the job is half done; run this command again before you commit, and it is finished "
        "or taken back: " +
            error.message(),
        error.details());
  }

  /// Whether the saved state is still the one from before the run.
  [[nodiscard]] bool can_roll_back() const {
    using enum JournalMetadata::Verb;
    return metadata_.verb != rollback && run_->has(Journal::file_name) &&
           (metadata_.verb != restore || run_->has(State::file_name));
  }

  /// Puts HEAD and the index back, if the run got as far as moving them.
  void roll_back_refs() const {
    for_each_plan([&](const git::RefPlan& plan, const git::Repository& repository) {
      if (repository.head() != (metadata_.is_undo() ? plan.before : plan.after)) return;
      static_cast<void>(metadata_.is_undo() ? plan.apply(repository) : plan.undo(repository));
    });
  }

  /// Lists the changes and conflicts that were planned.
  void describe(Report& report) const {
    append(report.conflicts, metadata_.conflicts);
    if (metadata_.is_undo()) {
      report.warnings.push_back("what the undo takes out is saved in " +
                                in_quotes(run_->path(StateDir::replaced_name)));
    }
    report_actions(journal_, report);
    report.revision = metadata_.recorded.revision;
    report.displaced = metadata_.recorded.displaced;
    append(report.warnings, metadata_.recorded.warnings);
  }

  [[nodiscard]] const JournalMetadata& metadata() const { return metadata_; }

 private:
  /// An undo takes back the last restore that changed a file, HEAD or the index, and only once.
  [[nodiscard]] bool is_for_undo(std::size_t actions_left) const {
    if (metadata_.verb != JournalMetadata::Verb::restore) return metadata_.is_undo();
    if (journal_.actions.size() > actions_left) return true;
    return std::ranges::any_of(git::parse_plans(metadata_.refs),
                               &git::RefPlan::moves_head_or_index);
  }

  void for_each_plan(
      const std::function<void(const git::RefPlan&, const git::Repository&)>& visit) const {
    git::for_each_plan(metadata_.refs, host_->path(), visit);
  }

  void move_refs(Report& report) const {
    for_each_plan([&](const git::RefPlan& plan, const git::Repository& repository) {
      if (metadata_.is_undo() && !plan.undo(repository)) {
        report.warnings.push_back(git::about(
            plan.directory, "the host's HEAD moved during the undo, so only files were put back"));
      } else if (!metadata_.is_undo() && !plan.apply(repository)) {
        report.conflicts.push_back(make_conflict(plan.directory.empty() ? "." : plan.directory,
                                                 ConflictCode::head_moved, plan.rescue_ref));
      }
    });
  }

  void install_state(const std::vector<Skipped>& refused) const {
    const auto& folder = saved_->folder();
    if (!refused.empty())
      run_->write(State::file_name, without(refused).serialize(), Dir::Durability::synced);
    run_->rename(State::file_name, folder, State::file_name);
    sync_file(folder.fd(), folder.path());
    folder.remove_file(PendingUpload::file_name);
  }

  /// The next state, with what the host's filesystem would not take still pending.
  [[nodiscard]] State without(const std::vector<Skipped>& refused) const {
    const auto path = run_->path(State::file_name);
    auto next = State::parse(run_->read(State::file_name).value_or(""), path);
    const auto old = saved_->load().value_or(State{});
    Manifest before;
    Manifest pending;
    for (const auto& refusal : refused) {
      auto origin = refusal.path;
      for (const auto& conflict : metadata_.conflicts) {
        if (conflict.kept_at.empty() || !is_within(refusal.path, conflict.kept_at)) continue;
        origin = join_path(conflict.path, relative_to(refusal.path, conflict.kept_at));
      }
      pending.push_back({origin, next.believed(origin), now_nanoseconds()});
      before.push_back({origin, content_at(old.baseline, origin)});
    }
    sort_manifest(before);
    sort_manifest(pending);
    overlay(next.pending, std::move(pending));
    next.advance(std::move(before));
    return next;
  }

  const StateDir* saved_;
  const Dir* host_;
  const Dir* run_;
  Journal journal_;
  JournalMetadata metadata_;
};

}  // namespace sandsync::detail::workspace
