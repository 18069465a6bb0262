#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "sandsync/config.hpp"
#include "sandsync/protocol/runner.hpp"

namespace SANDSYNC_NAMESPACE {
namespace testing {

/// Which half of a call is lost. The caller sees `outcome_unknown` for both, as on a real network.
enum class Loss : std::uint8_t {
  request,  ///< The command does not run.
  reply,    ///< The command runs to its end, and none of its output arrives.
};

struct Faults {
  std::uint64_t fail_call = 0;  ///< The call to lose, counting from 1; 0 for none.
  Loss loss = Loss::request;
  /// Given the call's number, on the calling thread. They may change the sandbox, or throw.
  std::function<void(std::uint64_t)> before_call{};
  std::function<void(std::uint64_t)> after_call{};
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

  [[nodiscard]] RunnerLimits limits() const {
    if constexpr (requires { state_->runner.limits(); }) return state_->runner.limits();
    return {};
  }

  ExecResult exec(const ExecRequest& request) const {
    ExecResult result;
    call([&](bool /*lost*/) { result = state_->runner.exec(request); });
    return result;
  }

  int exec_stream(const ExecRequest& request, const ExecStreams& streams) const
    requires StreamRunner<R>
  {
    int status = 0;
    call([&](bool lost) {
      const Sink drop = [](std::string_view /*bytes*/) {};
      status = state_->runner.exec_stream(
          request, lost ? ExecStreams{.input = streams.input, .out = drop, .err = drop} : streams);
    });
    return status;
  }

 private:
  struct State {
    State(R wrapped, Faults planned) : runner(std::move(wrapped)), faults(std::move(planned)) {}

    R runner;
    Faults faults;
    std::atomic<std::uint64_t> calls{0};
  };

  void call(const std::function<void(bool lost)>& run) const {
    const auto& faults = state_->faults;
    const auto number = ++state_->calls;
    const bool lost = number == faults.fail_call;
    if (faults.before_call) faults.before_call(number);
    if (!lost || faults.loss == Loss::reply) run(lost);
    if (faults.after_call) faults.after_call(number);
    if (lost) throw Error(Errc::outcome_unknown, "call " + std::to_string(number) + " was lost");
  }

  std::shared_ptr<State> state_;
};

}  // namespace testing
}  // namespace SANDSYNC_NAMESPACE
