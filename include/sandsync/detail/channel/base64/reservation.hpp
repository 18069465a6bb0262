#pragma once
#include <chrono>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/base64/job.hpp"

namespace sandsync::detail {

/// Lets a short command take one call. The exchange before it makes its job's directory, and the
/// one after it removes that. Members may be called from several threads.
class Reservation {
 public:
  /// Until it is called with false, each exchange makes the directory, or makes sure of it.
  void request(bool is_wanted) {
    const std::lock_guard lock(mutex_);
    wanted_ = !is_wanted ? "" : made_.empty() ? random_id() : made_;
  }

  /// Carries out `steps` through `run`, with whatever is due before and after them. `command` has
  /// the place of commands' jobs.
  void around(std::vector<Step> steps, const JobSpec& command,
              const std::function<void(std::span<const Step>)>& run) {
    std::unique_lock lock(mutex_);
    if (wanted_.empty() && !made_.empty() && !is_fresh())
      removal_ += select_job(command, std::exchange(made_, {})).run(sh::job::ss_discard).text();
    const auto id = wanted_;
    const auto removal = removal_;
    lock.unlock();
    std::string reply;
    if (!removal.empty()) steps.insert(steps.begin(), {.script = removal + ":"});
    if (!id.empty()) {
      steps.push_back({.script = select_job(command, id).run(sh::job::ss_reserve).add(":").text(),
                       .open_reply = collect_reply(reply, least_limit)});
    }
    run(steps);
    lock.lock();
    if (removal_.starts_with(removal)) removal_.erase(0, removal.size());
    if (id.empty() || id != wanted_) return;
    made_ = reply == "reserved\n" ? id : "";
    made_at_ = Clock::now();
  }

  /// The id of the reserved directory, or "". One that is missing cannot be told from one that the
  /// command deleted, so it is used only at once.
  std::string take() {
    const std::lock_guard lock(mutex_);
    wanted_.clear();
    return is_fresh() ? std::exchange(made_, {}) : "";
  }

  void remove_later(Job& job) {
    const std::lock_guard lock(mutex_);
    removal_ += job.leave().text();
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_fresh() const { return Clock::now() - made_at_ < std::chrono::seconds(10); }

  std::mutex mutex_;
  std::string wanted_;
  std::string made_;
  Clock::time_point made_at_;
  std::string removal_;
};

}  // namespace sandsync::detail
