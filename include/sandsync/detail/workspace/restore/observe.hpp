#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/ignore/path_glob.hpp"
#include "sandsync/detail/workspace/change_tracker.hpp"
#include "sandsync/detail/workspace/workspace_git.hpp"

namespace sandsync::detail::workspace {

inline bool is_ignore_file(const Entry& entry) { return base_name(entry.path) == ignore_file_name; }

/// What to do about a sandbox that has lost its marker.
enum class Adoption : std::uint8_t {
  refuse,
  visit,  ///< Read it, for a result that saves no state.
  keep,
};

/// Gathers what the sandbox changed and may send back, with its bytes in the spool. Nothing on the
/// host changes, and the state only in memory.
class Incoming {
 public:
  Incoming(Session& session, WorkspaceGit& git, const std::vector<std::string>& only)
      : session_(&session),
        state_(&session.state),
        git_(&git),
        tracker_(session),
        only_(only.begin(), only.end()),
        send_only_(state_->selection.send_only),
        preserve_(state_->selection.preserve) {}

  Manifest gather(Adoption adopt) {
    survey(adopt);
    tracker_.recover_upload();
    newly_tracked = git_->receive();
    state_->tracked = PathSet(joined(state_->tracked, newly_tracked)).paths();
    session_->narrator.open(Phase::restore, std::string(label));
    settle_rules();
    if (session_->backend.local && !only_.empty()) {
      // A local listing cannot vouch for a young file, which must not be reported as left out.
      tracker_.identify([&](const Entry& entry) {
        return entry.content.needs_hash() && entry.content.mark == Mark::none &&
               entry.content.size == content_at(state_->baseline, entry.path).size;
      });
    }
    auto changes = select();
    TransferMeter meter(session_->narrator, Phase::restore, std::string(label));
    ContentReader reader(*session_, ContentReader::Need::changed_bytes, &meter);
    reader.read(changes);
    tracker_.learn(changes);
    std::erase_if(changes, [&](Entry& entry) {
      const Entry* still = find_entry(state_->pending, entry.path);
      if (still != nullptr) entry = *still;
      return still == nullptr;
    });
    withhold(changes, session_->report.skipped, [&](const Entry& entry) {
      if (!reader.is_settled(entry)) return std::string(unread_reason);
      return entry.content.exists() ? std::string() : refusal(entry);
    });
    check_limits(changes);
    meter.expect(total_size(changes));
    meter.finish();
    return changes;
  }

  /// Why a change to this path may not come back, or "".
  [[nodiscard]] std::string_view refusal_of(const std::string& path, bool is_directory) {
    if (const auto verdict = filter_->check(path, is_directory); !verdict.travels()) {
      return verdict.reason;
    }
    if (send_only_.covers(path, is_directory)) return "it is only sent";
    if (!risky_) risky_ = git_->risky_paths();
    return risky_->covers(path) ? "the host's git would run or obey it" : "";
  }

  [[nodiscard]] bool is_declared(std::string_view path) const {
    return only_.empty() || std::any_of(only_.begin(), only_.end(),
                                        [&](const PathGlob& glob) { return glob.covers(path); });
  }

  /// Whether a host path must stay, whatever the sandbox did around it.
  [[nodiscard]] bool shelters(const std::string& path, bool is_directory) {
    return !is_declared(path) || preserve_.covers(path, is_directory) ||
           !refusal_of(path, is_directory).empty();
  }

  /// Removes what `only` does not declare, but for the new directories that lead to the rest.
  void keep_declared(Manifest& entries, const Manifest& before,
                     std::vector<Skipped>& skipped) const {
    if (only_.empty()) return;
    std::vector<std::string> paths;
    for (const auto& entry : entries) {
      if (is_declared(entry.path)) paths.push_back(entry.path);
    }
    const PathSet declared(std::move(paths));
    std::string reported;
    std::erase_if(entries, [&](const Entry& entry) {
      const bool leads = declared.reaches_into(entry.path);
      if (declared.contains(entry.path) ||
          (leads && entry.content.is_directory() && !content_at(before, entry.path).exists())) {
        return false;
      }
      if (!reported.empty() && is_below(entry.path, reported)) return true;
      skipped.push_back({entry.path, "not among the declared outputs"});
      if (!leads) reported = entry.path;
      return true;
    });
  }

  /// The saved rules, with the changes that `entries` make to ignore files.
  [[nodiscard]] IgnoreRules rules_after(const Manifest& entries) const {
    auto rules = state_->rules.value();
    for (const auto& entry : entries) {
      if (!is_ignore_file(entry) || entry.content.is_special()) continue;
      const auto text = state_->ignore_texts.find(entry.content.digest);
      if (!entry.content.is_file()) {
        rules.set(parent_path(entry.path), {});
      } else if (text != state_->ignore_texts.end()) {
        rules.set(parent_path(entry.path), pattern_lines(text->second));
      }
    }
    return rules;
  }

  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] bool adopted() const { return adopted_; }
  [[nodiscard]] bool saw_changes() const {
    return adopted_ || state_->marker.listing != tracker_.committed();
  }

  std::vector<std::string> newly_tracked;

 private:
  static constexpr std::string_view label = "Restoring workspace from sandbox";

  void survey(Adoption adopt) {
    update_scope();
    try {
      if (state_->marker.token.empty()) fail_lost(session_->options.sandbox_dir);
      tracker_.survey(scope_, {.with_content = only_.empty()});
    } catch (const Error& error) {
      if (adopt == Adoption::refuse || error.errc() != Errc::sandbox_lost) throw;
      take_over(adopt);
    }
  }

  /// Nothing proves that this sandbox ever held the baseline, so where it looks older or emptier,
  /// the baseline is not used against the host.
  void take_over(Adoption adopt) {
    const auto found = session_->site->inspect(true).value();
    if (!found.occupied) {
      fail(Errc::sandbox_lost, session_->options.sandbox_dir,
           "is empty, so there is nothing to adopt");
    }
    auto& warnings = session_->report.warnings;
    if (!found.token.empty() && found.token == state_->marker.token) {
      warnings.emplace_back(
          "the sandbox is an older snapshot, so nothing is deleted, and each file that differs is "
          "a conflict");
      state_->baseline.clear();
    }
    if (git_->repository() && state_->history.empty()) {
      warnings.emplace_back(
          "no git history is on record for this sandbox, so only its files come back, and not its "
          "commits");
    }
    if (adopt == Adoption::visit) session_->visit_as_guest();
    adopted_ = true;
    state_->marker = {.token = random_id()};
    tracker_.survey(scope_, {.take_over = true});
    const auto is_missing = [&](const Entry& known) {
      const auto now = state_->believed(known.path);
      return !now.exists() || now.mark == Mark::doubtful;
    };
    auto& baseline = state_->baseline;
    if (2 * std::ranges::count_if(baseline, is_missing) <= std::ssize(baseline)) return;
    warnings.emplace_back("the sandbox lacks most of what was staged, so nothing is deleted");
    Manifest present;
    std::remove_copy_if(baseline.begin(), baseline.end(), std::back_inserter(present), is_missing);
    baseline = std::move(present);
    state_->drop_settled();
  }

  /// Whatever has travelled keeps travelling, so that a new rule cannot hide an edit.
  void update_scope() {
    scope_ = {.selection = state_->selection,
              .runtime_dir = session_->options.runtime_dir,
              .rules = state_->rules,
              .spared = joined(state_->spared, state_->tracked)};
    const PathFilter before(scope_.filter());
    if (state_->rules &&
        std::any_of(state_->pending.begin(), state_->pending.end(), is_ignore_file)) {
      scope_.rules = rules_after(state_->pending);
      const PathFilter after(scope_.filter());
      for (const auto& [path, content, mtime, stamp] : state_->baseline) {
        if (!after.check(path, content.is_directory()).travels() &&
            before.check(path, content.is_directory()).travels()) {
          scope_.spared.push_back(path);
        }
      }
    }
    filter_.emplace(scope_.filter());
  }

  /// Reads the sandbox's ignore files, and looks again at what they no longer ignore.
  void settle_rules() {
    constexpr int most_looks = 8;
    for (int looks = 0; looks < most_looks; ++looks) {
      if (read_ignore_files() || (looks == 0 && !newly_tracked.empty())) update_scope();
      const auto was_pruned_in_vain = [&](const Entry& entry) {
        const auto mark = entry.content.mark;
        return (mark == Mark::pruned_file || mark == Mark::pruned_directory) &&
               filter_->check(entry.path, mark == Mark::pruned_directory).travels();
      };
      if (std::none_of(state_->pending.begin(), state_->pending.end(), was_pruned_in_vain)) return;
      tracker_.survey(scope_, {.with_content = only_.empty()});
    }
  }

  /// False if no ignore file is pending.
  bool read_ignore_files() {
    if (!state_->rules) return false;
    Manifest unread;
    bool any = false;
    for (const auto& entry : state_->pending) {
      if (!is_ignore_file(entry)) continue;
      any = true;
      const auto parent = parent_path(entry.path);
      if (entry.content.is_file() && entry.content.size <= largest_ignore_file &&
          !state_->ignore_texts.contains(entry.content.digest) &&
          (parent.empty() || filter_->check(parent, true).travels())) {
        unread.push_back(entry);
      }
    }
    ContentReader reader(*session_, ContentReader::Need::all_bytes);
    reader.read(unread);
    for (auto& entry : unread) {
      entry.content.mark = content_at(state_->pending, entry.path).mark;
      if (!reader.is_settled(entry) || entry.content.size > largest_ignore_file) continue;
      state_->ignore_texts[entry.content.digest] = session_->spool().read(entry.content);
    }
    tracker_.learn(std::move(unread));
    return any;
  }

  std::string refusal(const Entry& entry) {
    const auto& content = entry.content;
    const bool unseen = !content.exists() || content.mark == Mark::doubtful;
    const bool is_directory =
        unseen ? content_at(state_->baseline, entry.path).is_directory()
               : content.is_directory() || content.mark == Mark::pruned_directory;
    if (const auto why = refusal_of(entry.path, is_directory); !why.empty())
      return std::string(why);
    if (!content.exists() && preserve_.covers(entry.path, is_directory)) return "it is preserved";
    if (!content.is_special() || unseen) return {};
    return std::string(content.mark == Mark::none ? special_reason
                                                  : "it was ignored when it was listed");
  }

  Manifest select() {
    Manifest changes;
    std::copy_if(state_->pending.begin(), state_->pending.end(), std::back_inserter(changes),
                 [](const Entry& entry) { return entry.content.mark != Mark::foreign; });
    auto& skipped = session_->report.skipped;
    withhold(changes, skipped, [&](const Entry& entry) { return refusal(entry); });
    keep_declared(changes, state_->baseline, skipped);
    return changes;
  }

  /// Counts what came from the host's own files too, since it is written all the same.
  void check_limits(const Manifest& changes) const {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    for (const auto& entry : changes) {
      if (!entry.content.has_bytes()) continue;
      check_file_count(++files, session_->options.limits);
      check_byte_count(bytes += entry.content.size, session_->options.limits);
    }
  }

  Session* session_;
  State* state_;
  WorkspaceGit* git_;
  SandboxChangeTracker tracker_;
  std::vector<PathGlob> only_;
  Patterns send_only_;
  Patterns preserve_;
  Scope scope_;
  std::optional<PathFilter> filter_;
  std::optional<PathSet> risky_;
  bool adopted_ = false;
};

}  // namespace sandsync::detail::workspace
