#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/change_tracker.hpp"
#include "sandsync/detail/workspace/restore/histories.hpp"

namespace sandsync::detail::workspace {

/// What to do about a sandbox that has lost its marker.
enum class Adoption : std::uint8_t {
  refuse,
  visit,  ///< Read it, for a result that saves no state.
  keep,
  fork,  ///< Read what is known to be a fork of it, for a revision.
};

enum class Purpose : std::uint8_t {
  restore,
  preview,  ///< What a restore would bring.
  review,   ///< Nothing will land, so what git would run or obey is read too.
  save,     ///< The same, and bytes that a revision has need not be in the spool.
};

struct ObserveOptions {
  std::vector<std::string> only{};
  std::vector<std::string> accept{};
  Adoption adopt = Adoption::refuse;
  Purpose purpose = Purpose::restore;
};

/// The saved rules, with the changes that `entries` make to ignore files.
inline IgnoreRules rules_after(const State& state, const Manifest& entries) {
  auto rules = state.rules;
  for (const auto& entry : entries) {
    if (!is_ignore_file(entry) || entry.content.is_special()) continue;
    const auto text = state.ignore_texts.find(entry.content.digest);
    if (!entry.content.is_file()) {
      rules.set(parent_path(entry.path), "");
    } else if (text != state.ignore_texts.end()) {
      rules.set(parent_path(entry.path), text->second);
    }
  }
  return rules;
}

/// What the sandbox changed and may send back.
struct SandboxWork {
  Scope scope{};
  std::unique_ptr<InboundPolicy> policy{};  ///< Of the workspace, within that scope.
  Manifest changes{};  ///< Selected by the policy; their bytes are in the spool.
  SandboxHistories histories{};
  bool adopted = false;
  bool has_new_listing = false;
};

/// The first step of a restore. Nothing on the host changes, and the state only in memory.
class SandboxObserver {
 public:
  SandboxObserver(Session& session, State& state, const ObserveOptions& how, Report& report)
      : session_(&session),
        state_(&state),
        report_(&report),
        tracker_(session, state, report.warnings),
        how_(&how),
        only_(how.only.begin(), how.only.end()) {}

  SandboxWork run() && {
    const bool takes_all = how_->purpose == Purpose::review || how_->purpose == Purpose::save;
    const auto accept = takes_all ? std::vector<std::string>{"."} : how_->accept;
    survey(how_->adopt);
    tracker_.recover_upload();
    fetch_history();
    session_->progress.open(Phase::restore, label());
    settle_rules();
    found_.policy = std::make_unique<InboundPolicy>(
        session_->host, InboundOptions{.destination = Destination::workspace,
                                       .filter = found_.scope.filter(),
                                       .send_only = state_->selection.send_only,
                                       .preserve = state_->selection.preserve,
                                       .only = only_.empty() ? std::nullopt : std::optional(only_),
                                       .stop = session_->stop,
                                       .named_as = session_->named_as,
                                       .accept = {accept.begin(), accept.end()}});
    fetch_changes();
    found_.histories.fetch_lfs_objects(*session_, *state_, *report_);
    note_unseen_work();
    found_.has_new_listing = found_.adopted || state_->marker.saved_step.empty() ||
                             state_->marker.listing != tracker_.committed();
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::string label() const {
    return how_->purpose == Purpose::restore ? "Restoring workspace from sandbox"
                                             : "Reading changes in sandbox";
  }

  void survey(Adoption adopt) {
    bounds_ = session_->path_bounds({&state_->baseline});
    update_scope();
    auto questions = found_.histories.open(*session_, *state_, *report_);
    if (adopt == Adoption::fork) return visit();
    try {
      if (state_->marker.token.empty()) fail_lost(session_->options.sandbox_dir);
      tracker_.survey(found_.scope,
                      {.with_content = only_.empty(), .questions = std::move(questions)});
    } catch (const Error& error) {
      if (adopt == Adoption::refuse || error.errc() != Errc::sandbox_lost) throw;
      take_over(adopt);
    }
  }

  /// Lists everything under a guest's marker, or under none if there is no room for one.
  void visit() {
    session_->use_guest_marker();
    state_->marker = {.token = random_id()};
    try {
      tracker_.survey(found_.scope, {.take_over = true});
    } catch (const UnwritableMarker&) {
      state_->marker = {};
      tracker_.survey(found_.scope, {});
    }
  }

  /// Nothing proves that this sandbox ever held the baseline, so where it looks older or emptier,
  /// the baseline is not used against the host.
  void take_over(Adoption adopt) {
    const auto there = session_->sandbox->inspect(true).value();
    if (!there.occupied) {
      fail(Errc::sandbox_lost, session_->options.sandbox_dir,
           "is empty, so there is nothing to adopt");
    }
    auto& warnings = report_->warnings;
    const auto old_token = state_->marker.token;
    const bool is_fork =
        is_same_family(there.token, old_token) && there.token != adoption_token(old_token);
    if (is_fork) {
      warnings.emplace_back(
          "the sandbox is an older snapshot or another fork, so nothing is deleted, and each file "
          "that differs is a conflict");
      state_->baseline.clear();
    }
    if (session_->repository() && state_->history.empty()) {
      warnings.emplace_back(
          "no git history is on record for this sandbox, so only its files come back, and not its "
          "commits");
    }
    found_.adopted = true;
    if (adopt == Adoption::visit) {
      visit();
    } else {
      state_->marker = {.token = is_fork ? token_after(old_token) : adoption_token(old_token)};
      tracker_.survey(found_.scope, {.take_over = true});
    }
    const auto missing = state_->missing();
    if (2 * missing.paths().size() <= state_->baseline.size()) return;
    warnings.emplace_back("the sandbox lacks most of what was staged, so nothing is deleted");
    state_->forget(missing);
  }

  void fetch_history() {
    found_.histories.fetch(*session_, *state_, tracker_.has_answers, *report_);
    const PathSet added(found_.histories.newly_tracked());
    has_newly_tracked_ = !added.paths().empty();
    append(state_->tracked, added.paths());
    state_->tracked = PathSet(std::move(state_->tracked)).paths();
    // A file of an image is work once git tracks it.
    for (auto& [path, content, mtime, stamp] : state_->pending) {
      if (content.mark == Mark::foreign && added.reaches_into(path)) content.mark = Mark::none;
    }
  }

  /// Whatever has travelled keeps travelling, so that a new rule cannot hide an edit.
  void update_scope() {
    auto& scope = found_.scope = {state_->selection, runtime_name(session_->options.runtime_dir),
                                  state_->rules, state_->spared, bounds_};
    append(scope.spared, state_->tracked);
    if (!state_->rules.outer.empty() && std::ranges::any_of(state_->pending, is_ignore_file)) {
      const PathFilter before(scope.filter());
      scope.rules = rules_after(*state_, state_->pending);
      const PathFilter after(scope.filter());
      for (const auto& [path, content, mtime, stamp] : state_->baseline) {
        if (!after.check(path, content.is_directory()).travels() &&
            before.check(path, content.is_directory()).travels()) {
          scope.spared.push_back(path);
        }
      }
    }
    filter_.emplace(scope.filter());
  }

  /// Reads the sandbox's ignore files, and looks again at what they no longer ignore.
  void settle_rules() {
    constexpr int most_looks = 8;
    for (int looks = 0; looks < most_looks; ++looks) {
      if (read_ignore_files() || (looks == 0 && has_newly_tracked_)) update_scope();
      const auto was_pruned_in_vain = [&](const Entry& entry) {
        const auto mark = entry.content.mark;
        return (mark == Mark::pruned_file || mark == Mark::pruned_directory) &&
               filter_->check(entry.path, mark == Mark::pruned_directory).travels();
      };
      if (std::ranges::none_of(state_->pending, was_pruned_in_vain)) return;
      tracker_.survey(found_.scope, {.with_content = only_.empty()});
    }
  }

  /// False if no ignore file is pending.
  bool read_ignore_files() {
    Manifest unread;
    bool any = false;
    for (const auto& entry : state_->pending) {
      const auto parent = parent_path(entry.path);
      if (!is_ignore_file(entry) || !state_->rules.repository_of(parent)) continue;
      any = true;
      if (entry.content.is_file() && entry.content.size <= largest_ignore_file &&
          !state_->ignore_texts.contains(entry.content.digest) &&
          (parent.empty() || filter_->check(parent, true).travels())) {
        unread.push_back(entry);
      }
    }
    ContentReader reader(*session_, *state_, ContentReader::Need::all_bytes);
    reader.read(unread);
    for (auto& entry : unread) {
      entry.content.mark = content_at(state_->pending, entry.path).mark;
      if (!reader.is_settled(entry) || entry.content.size > largest_ignore_file) continue;
      state_->ignore_texts[entry.content.digest] = session_->spool().read(entry.content);
    }
    tracker_.learn(std::move(unread));
    return any;
  }

  void fetch_changes() {
    if (!only_.empty() && session_->sandbox->reads_are_cheap()) {
      // A listing may not vouch for a young file, which must not be reported as left out.
      tracker_.identify([&](const Entry& entry) {
        return entry.content.needs_hash() && entry.content.mark == Mark::none &&
               entry.content.size == content_at(state_->baseline, entry.path).size;
      });
    }
    auto& changes = found_.changes;
    std::ranges::copy_if(state_->pending, std::back_inserter(changes), [&](const Entry& entry) {
      return entry.content.mark != Mark::foreign && !found_.histories.has_git_directory(entry.path);
    });
    found_.policy->select(changes, state_->baseline, report_->skipped);
    if (how_->purpose != Purpose::save) refuse_past_lowered_limits();
    TransferMeter meter(session_->progress, Phase::restore, label());
    ContentReader reader(*session_, *state_,
                         how_->purpose == Purpose::save ? ContentReader::Need::unsaved_bytes
                                                        : ContentReader::Need::changed_bytes,
                         &meter);
    reader.read(changes);
    tracker_.learn(changes);
    std::erase_if(changes, [&](Entry& entry) {
      const Entry* still = find_entry(state_->pending, entry.path);
      if (still != nullptr) entry = *still;
      return still == nullptr;
    });
    reader.withhold_unread(changes, report_->skipped);
    // Again, since reading may have shown an entry to be a deletion, or a link.
    found_.policy->select(changes, state_->baseline, report_->skipped);
    for (const auto& [history, objects] : found_.histories.all)
      withhold_stored_forms(*session_, *state_, history, *found_.policy, changes, *report_);
    // What came from the host's own files counts too, since it is written all the same.
    check_file_count(count_with_bytes(changes), session_->options.limits);
    check_byte_count(total_size(changes), session_->options.limits);
    meter.expect(total_size(changes));
    meter.finish();
  }

  /// A limit on paths that the user has lowered refuses everything, as the other limits do.
  void refuse_past_lowered_limits() const {
    const auto& given = session_->options.limits;
    auto lowered = with_any_path(given);
    if (given.max_path_length < Limits{}.max_path_length)
      lowered.max_path_length = given.max_path_length;
    if (given.max_depth < Limits{}.max_depth) lowered.max_depth = given.max_depth;
    for (const auto& skip : report_->skipped) {
      if (skip.code == SkipCode::path_too_long && (only_.empty() || any_covers(only_, skip.path)))
        static_cast<void>(admit_path(skip.path, lowered));
    }
  }

  /// Work of which no path is known.
  void note_unseen_work() {
    auto& left = report_->left_behind;
    if (tracker_.is_partial)
      left.push_back(make_skip(".", SkipCode::unreadable, "not all of it could be listed"));
    for (const auto& entry : state_->pending) {
      const auto suffix = log_suffix(entry.path);
      const auto database = entry.path.substr(0, entry.path.size() - suffix.size());
      if (!suffix.empty() && suffix != "-shm" && entry.content.exists() &&
          entry.content.mark != Mark::foreign && state_->believed(database).is_file() &&
          filter_->check(database, false).travels() && !filter_->check(entry.path, false).travels())
        left.push_back(make_skip(entry.path, SkipCode::not_restored,
                                 "this log does not travel, and may hold rows of its database; "
                                 "close the programs that use that"));
    }
    // An image's own repository is no work.
    if (tracker_.has_repository && found_.histories.top() == nullptr &&
        (found_.adopted || !state_->attached || !state_->has_image_repository))
      left.push_back(make_skip(".git", SkipCode::git_directory, "no history is on record for it"));
  }

  Session* session_;
  State* state_;
  Report* report_;
  SandboxChangeTracker tracker_;
  const ObserveOptions* how_;
  std::vector<PathGlob> only_;
  std::optional<PathFilter> filter_;
  PathBounds bounds_;
  bool has_newly_tracked_ = false;
  SandboxWork found_;
};

}  // namespace sandsync::detail::workspace
