#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/os/pipe.hpp"
#include "sandsync/detail/os/stop.hpp"
#include "sandsync/detail/scripts/watch.sh.hpp"
#include "sandsync/detail/workspace/state/state_dir.hpp"

namespace sandsync::detail::workspace {

/// Finds out, on threads of its own and with no lock, when a restore is worth making. It looks
/// often while the sandbox is busy, seldom while that is idle, and at once when `inotifywait` tells
/// it to.
class SandboxPoller {
 public:
  /// What the sandbox is compared with.
  struct Known {
    Marker marker{};
    Scope scope{};
    std::vector<std::string> repositories{};
  };

  /// Raises `wake` when it has news.
  SandboxPoller(Endpoint& endpoint, const WorkspaceOptions& options, const PollFlag& wake)
      : endpoint_(&endpoint), options_(&options), wake_(&wake) {
    poller_ = std::jthread([this](const std::stop_token& over) { poll(over); });
    // It takes one call for good, and a user's command may take another.
    if (endpoint.channel->calls_at_once() > 2)
      listener_ = std::jthread([this](const std::stop_token& over) { listen(over); });
  }

  [[nodiscard]] bool has_news() const {
    const std::lock_guard lock(mutex_);
    return has_news_;
  }

  /// What it sees from now until `resume` may be the round's own doing.
  void pause() {
    const std::lock_guard lock(mutex_);
    known_.reset();
    ++rounds_;
  }

  void resume(Known known) {
    const std::lock_guard lock(mutex_);
    known_ = std::move(known);
    changed_.notify_all();
  }

  /// A restore that brings nothing counts as a look.
  void note_restore(bool brought_work, Duration time) {
    const std::lock_guard lock(mutex_);
    has_news_ = false;
    if (brought_work) last_work_ = Clock::now();
    if (brought_work) trusts_listener_ = was_told_;
    if (!brought_work) cost_ = std::max(cost_, time);
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Duration shortest_pause() const { return std::max(Duration(100), cost_ / 3); }

  /// Idle, looking takes a sixteenth of the time.
  [[nodiscard]] Duration pause_now() const {
    constexpr Duration still_busy = std::chrono::seconds(10);
    const auto quiet = std::chrono::floor<Duration>(Clock::now() - last_work_) - still_busy;
    const auto idle = std::max(Duration(1000), 15 * cost_);
    return trusts_listener_ ? idle : std::clamp(quiet / 2, shortest_pause(), idle);
  }

  void poll(const std::stop_token& over) {
    constexpr unsigned most_overlaps = 3;
    std::unique_lock lock(mutex_);
    for (unsigned overlaps = 0;;) {
      changed_.wait_for(lock, over, shortest_pause(), [] { return false; });
      changed_.wait_for(lock, over, pause_now() - shortest_pause(),
                        [&] { return is_told_ || overlaps != 0; });
      changed_.wait(lock, over, [&] { return known_ && !has_news_; });
      if (over.stop_requested()) return;
      was_told_ = std::exchange(is_told_, false);
      const auto known = known_.value();
      const auto rounds = rounds_;
      const auto started = Clock::now();
      lock.unlock();
      const auto seen = glance(known, over);
      lock.lock();
      cost_ = std::chrono::ceil<Duration>(Clock::now() - started);
      const bool has_same_git = std::exchange(git_, seen.git) == seen.git;
      if (!seen.has_same_files && has_same_git && rounds != rounds_ && ++overlaps < most_overlaps)
        continue;
      overlaps = 0;
      has_news_ = !seen.has_same_files || !has_same_git;
      if (has_news_) wake_->raise();
    }
  }

  /// A failure counts as a change, so that a restore meets it and reports it.
  [[nodiscard]] Glance glance(const Known& known, const std::stop_token& over) const try {
    const auto folder = Dir::open(state_folder(*options_));
    return endpoint_->open_workspace(folder, *options_, over)
        ->glance(known.marker, known.scope, known.repositories);
  } catch (const std::exception&) {
    return {};
  }

  /// Its command has a time limit, so that it outlives no host for long.
  void listen(const std::stop_token& over) {
    const auto script = Script().run(sh::watch::tell_of_changes,
                                     {options_->sandbox_dir, runtime_name(options_->runtime_dir)});
    std::stop_source end;
    const StopRelay on_over(over, end);
    std::jthread trial;
    const Sink tell = [&](std::string_view /*bytes*/) {
      if (!trial.joinable()) trial = std::jthread([&] { require_overlap(end); });
      const std::lock_guard lock(mutex_);
      is_told_ = true;
      changed_.notify_all();
    };
    while (!end.stop_requested()) {
      try {
        const RunOptions how{
            .timeout = std::chrono::minutes(10), .on_out = tell, .stop = end.get_token()};
        if (!endpoint_->channel->run(script.text(), how).timed_out) return;
      } catch (const std::exception&) {
        sleep_unless_stopped(std::chrono::seconds(10), end.get_token());
      }
    }
  }

  /// An SSH server may allow one session alone, and the listener must not be that one.
  void require_overlap(std::stop_source& end_listening) const try {
    std::stop_source now;
    now.request_stop();
    const GracePeriod patience(now.get_token(), std::chrono::seconds(5));
    std::stop_source either;
    const StopRelay on_late(patience.token(), either);
    const StopRelay on_end(end_listening.get_token(), either);
    const Exchange nothing{.steps = {{.script = ":"}}};
    endpoint_->channel->exchange({&nothing, 1}, either.get_token());
  } catch (const std::exception&) {
    end_listening.request_stop();
  }

  Endpoint* endpoint_;
  const WorkspaceOptions* options_;
  const PollFlag* wake_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Known> known_;
  std::optional<std::string> git_;
  std::uint64_t rounds_ = 0;
  bool has_news_ = false;
  bool is_told_ = false;
  bool was_told_ = false;         ///< To take the last look.
  bool trusts_listener_ = false;  ///< It told of the last work, so there is no need to look often.
  Duration cost_{};
  Clock::time_point last_work_ = Clock::now();

  std::jthread poller_;
  std::jthread listener_;
};

}  // namespace sandsync::detail::workspace
