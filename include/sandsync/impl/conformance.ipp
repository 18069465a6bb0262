#pragma once

#include <string>

#include "sandsync/detail/testing/runner_checks.hpp"
#include "sandsync/detail/testing/transport_checks.hpp"
#include "sandsync/testing/conformance.hpp"
#include "sandsync/transport/copy.hpp"

namespace SANDSYNC_NAMESPACE {
namespace testing {

SANDSYNC_DECL ConformanceReport check_runner(const detail::Adapter& adapter,
                                             const ConformanceOptions& options) {
  const auto& runner = adapter.runner;
  const auto shell = [&](const std::string& script, const std::stop_token& stop) {
    const auto result = runner.exec({.command = script, .timeout = options.patience, .stop = stop});
    return result.out + result.err;
  };
  detail::Examiner examiner("runner", shell, options);
  const detail::RunnerChecks checks(examiner, runner);
  if (checks.run_basics()) {
    examiner.in_scratch([&] {
      checks.run_commands();
      checks.run_limits();
      if (runner.has_streams()) {
        detail::check_stream_data(examiner, runner);
        detail::check_stream_callbacks(examiner, runner);
      }
      using Path = const std::string&;
      const Transport text(detail::TransportKind::base64, {runner}, {});
      const detail::FileCalls by_text{
          [&](Path from, Path to, const auto& stop) { push(text, from, to, {.stop = stop}); },
          [&](Path from, Path to, const auto& stop) { pull(text, from, to, {.stop = stop}); }};
      detail::check_file_calls(examiner, adapter.files, by_text, runner.limits());
    });
  }
  detail::throw_if_stopped(options.stop);
  return examiner.report();
}

SANDSYNC_DECL ConformanceReport check_transport(const Transport& transport,
                                                const ConformanceOptions& options) {
  const auto shell = [&](const std::string& script, const std::stop_token& stop) {
    const auto result = transport.run(script, {.timeout = options.patience, .stop = stop});
    return result.out + result.err;
  };
  detail::Examiner examiner("transport", shell, options);
  examiner.in_scratch([&] { detail::TransportChecks(examiner, transport).run(); });
  return examiner.report();
}

}  // namespace testing
}  // namespace SANDSYNC_NAMESPACE
