#pragma once

#include <string>
#include <utility>

#include "sandsync/protocol/provider.hpp"
#include "sandsync/testing/findings.hpp"
#include "sandsync/testing/runner_checks.hpp"
#include "sandsync/testing/stream_checks.hpp"
#include "sandsync/testing/transport_checks.hpp"

namespace sandsync::detail {

inline testing::ConformanceReport check_candidate(const Candidate& candidate,
                                                  const testing::ConformanceOptions& options) {
  const auto shell = [&](const std::string& script, const std::stop_token& stop) {
    const auto result =
        candidate.exec({.command = script, .timeout = options.patience, .stop = stop});
    return result.out + result.err;
  };
  Examiner examiner("runner", shell, options);
  const RunnerChecks checks(examiner, candidate);
  if (checks.run_basics()) {
    examiner.in_scratch([&] {
      checks.run_rest();
      if (candidate.exec_stream) StreamChecks(examiner, candidate).run();
      if (candidate.upload) check_file_calls(examiner, candidate);
    });
  }
  throw_if_stopped(options.stop);
  return examiner.report();
}

}  // namespace sandsync::detail

// Checks an adapter against a real sandbox, with no test framework. A broken adapter is a finding;
// only a relative `sandbox_dir` and a stop request throw.
namespace sandsync::testing {

/// Checks `exec`, what `limits` declares, and `exec_stream`, `upload` and `download` where the type
/// has them. Quirks that sandsync copes with, such as banners and cut output, are no failure.
template <Runner R>
[[nodiscard]] ConformanceReport check_runner(R& runner, const ConformanceOptions& options = {}) {
  detail::Candidate candidate;
  candidate.exec = [&](const ExecRequest& request) -> ExecResult { return runner.exec(request); };
  if constexpr (requires { runner.limits(); }) candidate.limits = runner.limits();
  if constexpr (StreamRunner<R>) {
    candidate.exec_stream = [&](const ExecRequest& request, const ExecStreams& streams) -> int {
      return runner.exec_stream(request, streams);
    };
  }
  if constexpr (FileProvider<R>) {
    using Path = const std::string&;
    candidate.upload = [&](Path from, Path to) { runner.upload(from, to); };
    candidate.download = [&](Path from, Path to) { runner.download(from, to); };
  }
  return detail::check_candidate(candidate, options);
}

/// Checks commands, operations in both directions, and a workspace's round trip.
[[nodiscard]] inline ConformanceReport check_transport(const Transport& transport,
                                                       const ConformanceOptions& options = {}) {
  const auto shell = [&](const std::string& script, const std::stop_token& stop) {
    const auto result = transport.run(script, {.timeout = options.patience, .stop = stop});
    return result.out + result.err;
  };
  detail::Examiner examiner("transport", shell, options);
  examiner.in_scratch([&] { detail::TransportChecks(examiner, transport).run(); });
  return examiner.report();
}

}  // namespace sandsync::testing
