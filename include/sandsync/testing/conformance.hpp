#pragma once

#include <memory>

#include "sandsync/config.hpp"
#include "sandsync/testing/findings.hpp"
#include "sandsync/transport/transport.hpp"

// Checks an adapter against a real sandbox, with no test framework. A broken adapter is a finding;
// only a relative `sandbox_dir` and a stop request throw.
namespace SANDSYNC_NAMESPACE {
namespace testing {

/// Checks commands, operations in both directions, and a workspace's round trip.
[[nodiscard]] SANDSYNC_DECL ConformanceReport
check_transport(const Transport& transport, const ConformanceOptions& options = {});

// For sandsync's own use.
SANDSYNC_DECL ConformanceReport check_runner(const detail::Adapter& adapter,
                                             const ConformanceOptions& options);

/// Checks `exec`, what `limits` declares, and `exec_stream`, `upload` and `download` where the type
/// has them. Quirks that sandsync copes with, such as banners and cut output, are no failure.
template <Runner R>
[[nodiscard]] ConformanceReport check_runner(R& runner, const ConformanceOptions& options = {}) {
  const std::shared_ptr<R> borrowed(std::shared_ptr<void>(), std::addressof(runner));
  detail::Adapter adapter{detail::AnyRunner(borrowed)};
  if constexpr (FileProvider<R>) adapter.files = detail::file_calls(borrowed);
  return check_runner(adapter, options);
}

}  // namespace testing
}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/conformance.ipp"
#endif
