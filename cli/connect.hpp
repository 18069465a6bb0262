#pragma once

#include <functional>
#include <string>

#include "sandboxes.hpp"
#include "sandsync/testing/conformance.hpp"
#include "sandsync/transport/transport.hpp"
#include "session.hpp"

namespace sandsync::cli {

struct Connection {
  Transport transport;
  /// Checks the runner beneath the transport, for `doctor --check`.
  std::function<testing::ConformanceReport(const testing::ConformanceOptions&)> check_runner;
  std::string path{};  ///< The target's absolute path in the sandbox.
};

/// From a sandbox's address to its transport.
Connection connect(const Session& session, const Sandbox& sandbox);

}  // namespace sandsync::cli
