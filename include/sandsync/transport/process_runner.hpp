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

struct ProcessRunnerOptions {
  /// The words before `sh -c SCRIPT`, such as `{"docker", "exec", "-i", "box"}`. With none,
  /// commands run on this machine, with no isolation.
  std::vector<std::string> prefix{};
  RunnerLimits limits{};
  /// The most that `exec` holds of a command's output; more is `limit_exceeded`.
  std::size_t max_held_bytes = std::size_t{64} << 20U;
};

/// Reaches a sandbox through a program on this machine. Calls may overlap. A timeout or a stop
/// ends that program's whole process group, and throws `timed_out` or `cancelled`.
class ProcessRunner {
 public:
  explicit ProcessRunner(ProcessRunnerOptions options = {}) : options_(std::move(options)) {}

  [[nodiscard]] RunnerLimits limits() const { return options_.limits; }

  ExecResult exec(const ExecRequest& request) const {
    ExecResult result;
    const auto hold = [&](std::string& text) {
      return [&](std::string_view bytes) {
        if (result.out.size() + result.err.size() + bytes.size() > options_.max_held_bytes) {
          throw Error(Errc::limit_exceeded, "a command printed more than " +
                                                std::to_string(options_.max_held_bytes) + " bytes");
        }
        text += bytes;
      };
    };
    result.status = exec_stream(
        request, {.input = request.input.empty() ? Source() : detail::source_of(request.input),
                  .out = hold(result.out),
                  .err = hold(result.err)});
    return result;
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
