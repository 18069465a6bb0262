#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/os/process.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/shell/command.hpp"
#include "sandsync/shell/words.hpp"

namespace sandsync {
namespace detail {

/// A stream runner's `exec`: holds the output, up to `max_held_bytes`.
template <class R>
ExecResult exec_by_stream(R& runner, const ExecRequest& request, std::size_t max_held_bytes) {
  ExecResult result;
  const auto hold = [&](std::string& text) {
    return [&](std::string_view bytes) {
      if (result.out.size() + result.err.size() + bytes.size() > max_held_bytes) {
        throw Error(Errc::limit_exceeded,
                    "a command printed more than " + std::to_string(max_held_bytes) + " bytes");
      }
      text += bytes;
    };
  };
  result.status = runner.exec_stream(
      request, {.input = request.input.empty() ? Source() : source_of(request.input),
                .out = hold(result.out),
                .err = hold(result.err)});
  return result;
}

}  // namespace detail

struct ProcessRunnerOptions {
  /// The words before `sh -c SCRIPT`, such as `{"docker", "exec", "-i", "box"}`. With none,
  /// commands run on this machine, with no isolation.
  std::vector<std::string> prefix{};
  RunnerLimits limits{};  ///< Unless these say otherwise, 16 calls may overlap.
  /// The most that `exec` holds of a command's output; more is `limit_exceeded`.
  std::size_t max_held_bytes = std::size_t{64} << 20U;
};

/// Reaches a sandbox through a program on this machine. Calls may overlap. A timeout or a stop
/// ends that program's whole process group, and throws `timed_out` or `cancelled`.
class ProcessRunner {
 public:
  explicit ProcessRunner(ProcessRunnerOptions options = {}) : options_(std::move(options)) {
    if (!options_.limits.max_concurrent_calls) options_.limits.max_concurrent_calls = 16;
  }

  [[nodiscard]] RunnerLimits limits() const { return options_.limits; }

  ExecResult exec(const ExecRequest& request) const {
    return detail::exec_by_stream(*this, request, options_.max_held_bytes);
  }

  int exec_stream(const ExecRequest& request, const ExecStreams& streams) const {
    detail::ProcessSpec spec{
        .argv = options_.prefix, .timeout = request.timeout, .stop = request.stop};
    for (auto& word :
         detail::sh_arguments(detail::enter(request.cwd, request.env) + request.command)) {
      spec.argv.push_back(std::move(word));
    }
    return detail::run_process(spec, streams);
  }

 private:
  ProcessRunnerOptions options_;
};

}  // namespace sandsync
