#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "sandsync/testing/conformance.hpp"
#include "sandsync/transport/make_transport.hpp"

namespace sandsync::cli {

struct Connection {
  Transport transport;
  /// Checks the runner beneath the transport, for `doctor --check`.
  std::function<testing::ConformanceReport(const testing::ConformanceOptions&)> check_runner;
  std::string path{};  ///< The target's absolute path in the sandbox.
};

template <Runner R>
Connection connection(const Transport& transport, std::shared_ptr<R> runner) {
  return {transport, [runner](const testing::ConformanceOptions& options) {
            return testing::check_runner(*runner, options);
          }};
}

/// The whole conformance kit.
inline testing::ConformanceReport run_checks(const Connection& connection,
                                             const testing::ConformanceOptions& options) {
  auto checks = connection.check_runner(options);
  for (auto& finding : testing::check_transport(connection.transport, options).findings) {
    checks.findings.push_back(std::move(finding));
  }
  return checks;
}

/// A prefix of which nothing more than text is expected.
struct TextRunner {
  ProcessRunner process;

  [[nodiscard]] ExecResult exec(const ExecRequest& request) const { return process.exec(request); }
  [[nodiscard]] int exec_terminal(const ExecRequest& request,
                                  const TerminalStreams& streams) const {
    return process.exec_terminal(request, streams);
  }
  [[nodiscard]] RunnerLimits limits() const { return process.limits(); }
};

struct ProcessTraits {
  bool is_local = false;   ///< The sandbox's directory is on this machine.
  bool is_binary = false;  ///< The prefix carries raw bytes.
};

inline Connection connect_by_process(const ProcessRunnerOptions& process, ProcessTraits traits,
                                     const TransportOptions& options) {
  if (traits.is_binary || process.prefix.empty()) {
    const auto runner = std::make_shared<ProcessRunner>(process);
    if (traits.is_local) return connection(LocalTransport(runner, options), runner);
    return connection(StreamTransport(runner, options), runner);
  }
  const auto runner = std::make_shared<TextRunner>(TextRunner{ProcessRunner(process)});
  if (traits.is_local) return connection(LocalTransport(runner, options), runner);
  return connection(Base64TarTransport(runner, options), runner);
}

}  // namespace sandsync::cli
