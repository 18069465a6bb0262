#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/protocol/runner.hpp"

namespace SANDSYNC_NAMESPACE {
namespace testing {

/// What becomes of a call that is lost. The caller always sees `outcome_unknown`, as on a real
/// network.
enum class Loss : std::uint8_t {
  request,  ///< The command does not run.
  reply,    ///< The command runs to its end, and none of its output arrives.
  delayed,  ///< The request is held, as by a gateway that answers 502, until `deliver_held`.
};

struct Faults {
  std::uint64_t fail_call = 0;  ///< The call to lose, counting from 1; 0 for none.
  Loss loss = Loss::request;
  /// Given the call's number, on the calling thread. They may change the sandbox, or throw.
  std::function<void(std::uint64_t)> before_call{};
  std::function<void(std::uint64_t)> after_call{};
  bool hold_copies = false;  ///< A copy of every call is held too, so that it can arrive twice.
};

/// Wraps a runner and loses one of its calls. Raise `fail_call` until `calls()` stays below it to
/// try every point of failure. It has streams if `R` has, and none of a provider's own transfers.
/// Copies share the runner and the count.
template <Runner R>
class FaultyRunner {
 public:
  explicit FaultyRunner(R runner, Faults faults = {})
      : state_(std::make_shared<State>(std::move(runner), std::move(faults))) {}

  /// Starts counting afresh, with other faults. No call may be in progress.
  void reset(Faults faults = {}) {
    state_->faults = std::move(faults);
    state_->calls = 0;
  }

  [[nodiscard]] std::uint64_t calls() const { return state_->calls; }

  /// How many requests are held. They outlast a `reset`.
  [[nodiscard]] std::size_t held() const {
    const std::lock_guard lock(state_->mutex);
    return state_->held.size();
  }

  /// Lets one of them arrive, with nobody to hear its reply. The oldest is 0.
  void deliver_held(std::size_t index = 0) const {
    std::unique_lock lock(state_->mutex);
    const auto request = std::move(state_->held.at(index));
    state_->held.erase(state_->held.begin() + static_cast<std::ptrdiff_t>(index));
    lock.unlock();
    state_->runner.exec(request);
  }

  [[nodiscard]] RunnerLimits limits() const {
    if constexpr (requires { state_->runner.limits(); }) return state_->runner.limits();
    return {};
  }

  ExecResult exec(const ExecRequest& request) const {
    ExecResult result;
    call([&](bool /*lost*/) { result = state_->runner.exec(request); },
         [&] { hold(request, request.input); });
    return result;
  }

  int exec_stream(const ExecRequest& request, const ExecStreams& streams) const
    requires StreamRunner<R>
  {
    int status = 0;
    std::string input;
    std::string_view unread;
    auto given = streams;
    const auto keep = [&] {
      std::string buffer(std::size_t{1} << 16U, '\0');
      while (const auto count = streams.input ? streams.input(buffer) : 0)
        input.append(buffer, 0, count);
      hold(request, input);
      unread = input;
      given.input = [&](std::span<char> into) {
        const auto count = unread.copy(into.data(), into.size());
        unread.remove_prefix(count);
        return count;
      };
    };
    const auto run = [&](bool lost) {
      if (lost) given.out = given.err = [](std::string_view /*bytes*/) {};
      status = state_->runner.exec_stream(request, given);
    };
    call(run, keep);
    return status;
  }

 private:
  struct State {
    State(R wrapped, Faults planned) : runner(std::move(wrapped)), faults(std::move(planned)) {}

    R runner;
    Faults faults;
    std::atomic<std::uint64_t> calls{0};
    std::mutex mutex;
    std::vector<ExecRequest> held;
  };

  void hold(const ExecRequest& request, const std::string& input) const {
    const std::lock_guard lock(state_->mutex);
    state_->held.push_back({request.command, request.cwd, request.env, input, request.timeout});
  }

  void call(const std::function<void(bool lost)>& run, const std::function<void()>& keep) const {
    const auto& faults = state_->faults;
    const auto number = ++state_->calls;
    const bool lost = number == faults.fail_call;
    if (faults.before_call) faults.before_call(number);
    if (faults.hold_copies || (lost && faults.loss == Loss::delayed)) keep();
    if (!lost || faults.loss == Loss::reply) run(lost);
    if (faults.after_call) faults.after_call(number);
    if (lost) throw Error(Errc::outcome_unknown, "call " + std::to_string(number) + " was lost");
  }

  std::shared_ptr<State> state_;
};

}  // namespace testing
}  // namespace SANDSYNC_NAMESPACE
