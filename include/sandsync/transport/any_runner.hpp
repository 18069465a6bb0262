#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <utility>

#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// A runner with its type erased. Copies share the runner.
class AnyRunner {
 public:
  template <Runner R>
  explicit AnyRunner(std::shared_ptr<R> runner)
      : exec_(
            [runner](const ExecRequest& request) -> ExecResult { return runner->exec(request); }) {
    if constexpr (StreamRunner<R>) {
      exec_stream_ = [runner](const ExecRequest& request, const ExecStreams& streams) -> int {
        return runner->exec_stream(request, streams);
      };
    }
    if constexpr (requires { RunnerLimits(runner->limits()); }) limits_ = runner->limits();
  }

  template <class R>
    requires(!std::same_as<R, AnyRunner> && Runner<R>)
  explicit AnyRunner(R runner) : AnyRunner(std::make_shared<R>(std::move(runner))) {}

  [[nodiscard]] ExecResult exec(const ExecRequest& request) const { return exec_(request); }

  [[nodiscard]] bool has_streams() const { return static_cast<bool>(exec_stream_); }

  /// Needs `has_streams()`.
  [[nodiscard]] int exec_stream(const ExecRequest& request, const ExecStreams& streams) const {
    return exec_stream_(request, streams);
  }

  [[nodiscard]] const RunnerLimits& limits() const { return limits_; }

 private:
  std::function<ExecResult(const ExecRequest&)> exec_;
  std::function<int(const ExecRequest&, const ExecStreams&)> exec_stream_;
  RunnerLimits limits_;
};

}  // namespace sandsync::detail
