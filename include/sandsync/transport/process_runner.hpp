#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/protocol/runner.hpp"

namespace SANDSYNC_NAMESPACE {

struct ProcessRunnerOptions {
  /// The words before `sh -c SCRIPT`, such as `{"docker", "exec", "-i", "box"}`. With none,
  /// commands run on this machine, with no isolation.
  std::vector<std::string> prefix{};
  RunnerLimits limits{};  ///< Unless these say otherwise, 16 calls may overlap.
  /// The most that `exec` holds of a command's output; more is `limit_exceeded`.
  std::size_t max_held_bytes = std::size_t{64} << 20U;
  /// In place of `prefix` for a command with a terminal, such as `{"docker", "exec", "-it",
  /// "box"}`. With a `prefix` and without this, there can be no terminal.
  std::vector<std::string> terminal_prefix{};
  std::optional<std::string> cwd{};  ///< Where on this machine either prefix is started.
};

/// Reaches a sandbox through a program on this machine. Calls may overlap. A timeout or a stop
/// ends that program's whole process group, and throws `timed_out` or `cancelled`.
class ProcessRunner {
 public:
  SANDSYNC_DECL explicit ProcessRunner(ProcessRunnerOptions options = {});

  [[nodiscard]] RunnerLimits limits() const { return options_.limits; }
  SANDSYNC_DECL ExecResult exec(const ExecRequest& request) const;
  SANDSYNC_DECL int exec_stream(const ExecRequest& request, const ExecStreams& streams) const;
  SANDSYNC_DECL int exec_terminal(const ExecRequest& request, const TerminalStreams& streams) const;

 private:
  ProcessRunnerOptions options_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/process_runner.ipp"
#endif
