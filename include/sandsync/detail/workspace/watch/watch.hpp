#pragma once

#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "sandsync/detail/workspace/watch/news.hpp"
#include "sandsync/detail/workspace/watch/sandbox_poller.hpp"
#include "sandsync/detail/workspace/watch/thinning.hpp"

namespace sandsync::detail::workspace {

/// Keeps both sides in step. Each round is an ordinary stage or restore; this decides when to make
/// which.
class Watch {
 public:
  /// Each takes the workspace's lock.
  struct Commands {
    std::function<Report(const StageOptions&, WatchMemory*)> stage;
    std::function<Report(const RestoreOptions&, WatchMemory*)> restore;
    std::function<Report(const std::function<void(Session&, Report&)>&, WatchMemory*)> other;
  };

  Watch(Endpoint& endpoint, const WorkspaceOptions& options, const WatchOptions& given,
        Commands commands)
      : endpoint_(&endpoint), options_(&options), given_(&given), commands_(std::move(commands)) {}

  /// Gives the report of the last restore.
  Report run() {
    try {
      begin();
    } catch (const Error& error) {
      if (!is_stop(error) || !may_restore_unstaged()) throw;
      return commands_.restore(restore_options(given_->give_up), nullptr);
    }
    try {
      const std::stop_callback on_stop(given_->stop, [this] { wake_.raise(); });
      for (poller_.emplace(*endpoint_, *options_, wake_);;) take_turn();
    } catch (const Error& error) {
      if (!is_stop(error)) throw;
    }
    poller_.reset();
    return end();
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// One side's changes on their way to the other.
  struct Flow {
    Side from = Side::host;
    bool is_due = false;
    NewsFilter news{};
    std::string failure{};  ///< What was last told of one.
  };

  /// A stage that meets a conflict is followed by a restore, which may merge it, and a second
  /// stage.
  enum class Clash : std::uint8_t {
    none,
    needs_restore,  ///< Also while that second stage is to come.
    remains,        ///< The second stage met one too. The next waits until something has changed.
  };

  static constexpr Duration settling_time{25};

  static bool is_diverged(const Conflict& conflict) {
    return !conflict.settled && conflict.code == ConflictCode::diverged;
  }

  /// A stage first goes without the user's policy, since a restore may merge what it would discard.
  [[nodiscard]] StageOptions stage_options(bool follows_restore, std::stop_token stop) const {
    auto options = given_->stage;
    options.stop = std::move(stop);
    options.replace = false;
    options.from.reset();
    if (!follows_restore) options.on_conflict = OnConflict::keep_both;
    if (!owes_extras_) {
      options.assets.clear();
      options.projects.clear();
    }
    return options;
  }

  [[nodiscard]] RestoreOptions restore_options(std::stop_token stop) const {
    auto options = given_->restore;
    options.stop = std::move(stop);
    return options;
  }

  /// Its failure ends the watch, since it is most likely a mistake.
  void begin() {
    memory_.git.follow(options_->host_dir, memory_.repositories, given_->stop);
    memory_.git.has_changed();
    auto options = stage_options(false, given_->stop);
    options.replace = given_->stage.replace;
    options.from = given_->stage.from;
    memory_.repositories.clear();  // Nor does it wait for git.
    const auto started = Clock::now();
    const auto report = stage(options);
    memory_.earlier_rules.emplace();
    memory_.host.was_whole = clash_ != Clash::none;
    plan_scan(started, true);
    follow_state(true);
    sandbox_.is_due = true;
    if (!report) return;
    auto first = *report;
    host_.news.keep_news(first, true);
    thinning_.note(Side::host, first);
    tell({.report = std::move(first)});
  }

  /// Nothing if a conflict calls for a restore first.
  std::optional<Report> stage(const StageOptions& options) {
    host_.is_due = true;  // Until it has succeeded.
    memory_.host.has_changed = false;
    auto report = commands_.stage(options, &memory_);
    append(report.warnings, std::exchange(memory_.host.warnings, {}));
    if (std::ranges::all_of(report.conflicts, &Conflict::settled)) {
      clash_ = Clash::none;
      owes_extras_ = false;
    } else {
      clash_ = clash_ == Clash::needs_restore ? Clash::remains : Clash::needs_restore;
    }
    host_.is_due = clash_ == Clash::needs_restore;
    // A stage that listed the sandbox may have seen work, which the poller then takes for known.
    sandbox_.is_due = sandbox_.is_due || host_.is_due || memory_.surveyed;
    if (clash_ == Clash::needs_restore) return std::nullopt;
    if (std::ranges::any_of(report.conflicts, is_diverged))
      report.warnings.emplace_back("the host's changes wait until the two histories are joined");
    return report;
  }

  void take_turn() {
    wait();
    poller_.value().pause();
    has_failed_ = false;
    const bool restores_first = clash_ == Clash::needs_restore && sandbox_.is_due;
    if (host_.is_due && !restores_first) attempt(host_, &Watch::stage_round);
    if (sandbox_.is_due) attempt(sandbox_, &Watch::restore_round);
    if (!has_failed_) failing_since_.reset();

    if (thinning_.is_due()) thin();
    if (scope_) poller_.value().resume({marker_, *scope_, memory_.repositories});
  }

  /// Until a round is due.
  void wait() {
    constexpr Duration between_looks_at_git{500};
    for (;;) {
      wake_.lower();
      throw_if_stopped(given_->stop);
      settle();
      const auto now = Clock::now();
      if (memory_.git.has_changed() || now >= scan_at_) memory_.host.forget();
      host_.is_due = host_.is_due || memory_.host.has_changed;
      sandbox_.is_due = sandbox_.is_due || poller_.value().has_news();
      const bool is_due = host_.is_due || sandbox_.is_due;
      if (is_due && now >= retry_at_) return;
      const auto until = std::min(is_due ? retry_at_ : scan_at_, now + between_looks_at_git);
      std::array<pollfd, 2> fds{{{wake_.fd(), POLLIN, 0}, {memory_.host.fd(), POLLIN, 0}}};
      ::poll(fds.data(), fds.size(),
             static_cast<int>(std::chrono::ceil<Duration>(until - now).count()));
      // Such as a log that does not travel, and is written all the time.
      if (fds[1].revents != 0 && !memory_.host.collect()) pause_for(Duration(10), given_->stop);
    }
  }

  /// Lets a save or a burst of them end, unless that takes long.
  void settle() {
    memory_.host.collect();
    if (!memory_.host.has_changed) return;
    const auto latest = Clock::now() + 20 * settling_time;
    do {
      pause_for(settling_time, given_->stop);
    } while (memory_.host.collect() && Clock::now() < latest);
  }

  /// The kernel tells of no write through a mapping, a hard link or another machine, so the whole
  /// tree is scanned now and then.
  void plan_scan(Clock::time_point started, bool sent_files) {
    auto cost = Clock::now() - started;
    if (sent_files) cost = std::min<Clock::duration>(cost, Duration(500));
    const bool is_polled = memory_.host.fd() < 0;
    const Duration least(is_polled ? 250 : 10'000);
    scan_at_ = Clock::now() + std::max<Clock::duration>(least, (is_polled ? 10 : 400) * cost);
  }

  /// A round gives its report if it has something to tell.
  void attempt(Flow& flow, std::optional<Report> (Watch::*round)()) {
    std::optional<Report> report;
    try {
      memory_.git.yield_to_git();
      report = (this->*round)();
    } catch (const Error& error) {
      if (is_final(error)) throw;
      return recover(flow, error);
    }
    const bool has_recovered = !std::exchange(flow.failure, {}).empty();
    if (report || has_recovered) tell({.from = flow.from, .report = report.value_or(Report{})});
  }

  std::optional<Report> stage_round() {
    const auto started = Clock::now();
    const bool follows_restore = clash_ == Clash::needs_restore;
    memory_.sends_around_conflicts = follows_restore;
    auto report = stage(stage_options(follows_restore, given_->stop));
    const bool was_whole = memory_.host.was_whole;
    if (clash_ == Clash::none) memory_.host.was_whole = false;  // The history has gone too.
    if (was_whole) plan_scan(started, report && changes_files(*report));
    follow_state(was_whole);
    if (!report) return std::nullopt;
    thinning_.note(Side::host, *report);
    return host_.news.keep_news(*report, was_whole) ? report : std::nullopt;
  }

  std::optional<Report> restore_round() {
    const auto started = Clock::now();
    auto report = commands_.restore(restore_options(given_->stop), &memory_);
    if (memory_.surveyed) scope_ = std::exchange(memory_.surveyed, std::nullopt);
    memory_.preloaded.was_outdated = sandbox_.is_due = false;
    const bool brought_work =
        changes_files(report) || !std::ranges::all_of(report.conflicts, is_diverged);
    if (clash_ == Clash::remains && (brought_work || poller_.value().has_news()))
      host_.is_due = true;
    thinning_.note(Side::sandbox, report);
    const bool is_news = sandbox_.news.keep_news(report, true);
    poller_.value().note_restore(brought_work || is_news,
                                 std::chrono::ceil<Duration>(Clock::now() - started));
    follow_state(false);
    return is_news ? std::optional(std::move(report)) : std::nullopt;
  }

  [[nodiscard]] bool is_stop(const Error& error) const {
    return error.errc() == Errc::cancelled && given_->stop.stop_requested();
  }

  [[nodiscard]] bool is_final(const Error& error) const {
    switch (error.errc()) {
      using enum Errc;
      case cancelled: return is_stop(error);
      case not_found: return status_through_links(options_->host_dir).kind == EntryKind::absent;
      case invalid_argument:
      case not_staged:
      case not_empty:
      case missing_tool:
      case limit_exceeded:
      case state_error:
      case auth_failed:
      case host_key_rejected: return true;
      default: return false;
    }
  }

  /// A git command that ends in a moment is not worth a word.
  void recover(Flow& flow, const Error& error) {
    const bool is_git =
        error.errc() == Errc::busy && error.details().status == GitAtWork::exit_status;
    if (!is_git) memory_.revisions.reset();
    // Only a stage that looks at everything makes a call for certain, and so rebuilds it.
    if (error.errc() == Errc::sandbox_lost) memory_.host.forget();
    const auto now = Clock::now();
    has_failed_ = true;
    if (!failing_since_) failing_since_ = now;
    const auto so_far = std::chrono::floor<Duration>(now - *failing_since_);
    retry_at_ = now + std::clamp(so_far / 2, Duration(100), Duration(is_git ? 1000 : 10'000));
    if (is_git && so_far < std::chrono::seconds(2)) return;
    const bool is_told = error.message() == host_.failure || error.message() == sandbox_.failure;
    flow.failure = error.message();
    if (!is_told) tell({.from = flow.from, .report = error.details().report, .error = error});
  }

  /// Reads the state that a round has saved, ahead of the next one. A sandbox that was rebuilt, new
  /// rules and another command's work each make a round due.
  void follow_state(bool finds_repositories) try {
    auto& [bytes, state, was_outdated] = memory_.preloaded;
    const auto folder = Dir::open(state_folder(*options_));
    bytes = folder.read(State::file_name).value_or("");
    const auto& saved = state.emplace(State::parse(bytes, folder.path(State::file_name)));
    if (!marker_.token.empty() && saved.marker.token != marker_.token) {
      owes_extras_ = sandbox_.is_due = true;
      host_.is_due =
          host_.is_due || !given_->stage.assets.empty() || !given_->stage.projects.empty();
    }
    marker_ = saved.marker;
    const bool has_other_scope =
        scope_ && (scope_->selection != saved.selection || rules_ != saved.rules);
    rules_ = saved.rules;
    sandbox_.is_due = sandbox_.is_due || was_outdated || has_other_scope;
    memory_.repositories = {""};
    for (const auto& [directory, history] : saved.nested) memory_.repositories.push_back(directory);
    if (finds_repositories)
      memory_.git.follow(options_->host_dir, memory_.repositories, given_->stop);
    if (memory_.revisions) preload_revision(*memory_.revisions, base_name(folder.path()));
  } catch (const Error&) {
    memory_.preloaded.state.reset();  // The next round meets the same fault, and reports it.
  }

  static void preload_revision(revisions::RevisionStore& store, std::string_view sandbox_key) {
    const revisions::RevisionStore::Lock lock(store);
    if (const auto last = store.find(store.summary().of(std::string(sandbox_key)).last))
      store.spare_tree = store.take_tree(*last);
  }

  void thin() {
    WatchRound round;
    try {
      round.report =
          commands_.other(std::bind_front(&RevisionThinning::thin, &thinning_), &memory_);
    } catch (const Error& error) {
      if (is_final(error)) throw;
      round.report.warnings.push_back("the state directory could not be tidied: " +
                                      error.message());
    }
    memory_.revisions.reset();
    if (!round.report.warnings.empty()) tell(round);
  }

  /// After a stop in the first stage, a sandbox that was staged before may still hold work. But a
  /// restore goes by the saved lists, and would bring what `replace` and `from` discard.
  [[nodiscard]] bool may_restore_unstaged() const {
    if (given_->stage.replace || given_->stage.from) return false;
    const auto folder = state_folder(*options_);
    if (status_through_links(folder).kind != EntryKind::directory) return false;
    const auto state = load_state(Dir::open(folder));
    return state && choose(state->selection_with({}), given_->stage) == state->selection_with({});
  }

  /// The sandbox's work comes first, since that is what could be lost.
  Report end() {
    // It trusts nothing that was kept, and does not wait for git.
    WatchMemory last{.host = {},
                     .repositories = {},
                     .earlier_rules = memory_.earlier_rules,
                     .sends_around_conflicts = true};
    auto restored = commands_.restore(restore_options(given_->give_up), &last);
    WatchRound round;
    try {
      last.host.forget();
      round.report = commands_.stage(stage_options(true, given_->give_up), &last);
    } catch (const Error& error) {
      round = {.report = error.details().report, .error = error};
    }
    if (round.error || host_.news.keep_news(round.report, true)) tell(round);
    return restored;
  }

  void tell(const WatchRound& round) const {
    if (given_->on_round) given_->on_round(round);
  }

  Endpoint* endpoint_;
  const WorkspaceOptions* options_;
  const WatchOptions* given_;
  Commands commands_;

  WatchMemory memory_;
  RevisionThinning thinning_;
  Marker marker_;
  IgnoreRules rules_;
  std::optional<Scope> scope_;  ///< Of the last restore's listing.

  Flow host_{.from = Side::host};
  Flow sandbox_{.from = Side::sandbox};
  Clash clash_ = Clash::none;
  bool owes_extras_ = true;  ///< Assets and projects.
  bool has_failed_ = false;  ///< In this turn.
  std::optional<Clock::time_point> failing_since_;
  Clock::time_point retry_at_;
  Clock::time_point scan_at_;

  PollFlag wake_;
  std::optional<SandboxPoller> poller_;
};

}  // namespace sandsync::detail::workspace
