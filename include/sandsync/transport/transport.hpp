#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "sandsync/config.hpp"
#include "sandsync/impl/adapter.hpp"
#include "sandsync/protocol/confine.hpp"
#include "sandsync/protocol/limits.hpp"
#include "sandsync/transport/options.hpp"

namespace sandsync::detail {
class Endpoint;
}

namespace SANDSYNC_NAMESPACE {

struct SyncOptions {
  Limits limits{};  ///< On what one `sync_out` accepts from the sandbox.
  std::stop_token stop{};
};

struct ScriptOptions {
  /// Bytes for the script, which reads them once, as `receive COMMAND...`. That runs the command on
  /// them, and fails unless it succeeded and they arrived whole.
  std::optional<std::string_view> input{};
  std::size_t max_output_bytes = std::size_t{64} << 20U;  ///< More is `limit_exceeded`.
  std::stop_token stop{};
};

/// A way into one sandbox, with the adapter's type erased. Get one from `make_transport`, or from
/// one of the four named transports. Copies share the adapter, and may be used from several
/// threads.
class Transport {
 public:
  /// Carries out operations in order, from the host to the sandbox, and throws at the first
  /// failure. Every path of the batch is checked, with links resolved, before any byte moves.
  SANDSYNC_DECL SyncResult sync_in(const Confined<Direction::in>& batch,
                                   const SyncOptions& options = {}) const;

  /// The other way. Nothing lands until the whole batch has arrived within the limits. What could
  /// run on the host or reach past a target is withheld, and listed as skipped.
  SANDSYNC_DECL SyncResult sync_out(const Confined<Direction::out>& batch,
                                    const SyncOptions& options = {}) const;

  template <class Unchecked>
  SyncResult sync_in(const Unchecked& /*batch*/, const SyncOptions& /*options*/ = {}) const {
    static_assert(sizeof(Unchecked) == 0,
                  "sync_in takes confine<Direction::in>(operations, roots)");
    return {};
  }

  template <class Unchecked>
  SyncResult sync_out(const Unchecked& /*batch*/, const SyncOptions& /*options*/ = {}) const {
    static_assert(sizeof(Unchecked) == 0,
                  "sync_out takes confine<Direction::out>(operations, roots)");
    return {};
  }

  /// Runs a command in the sandbox, at most once. Its failure or timeout is a result.
  SANDSYNC_DECL RunResult run(const std::string& command, const RunOptions& options = {}) const;

  /// Runs a POSIX `sh` script that is safe to repeat, again if a call is lost, and returns its
  /// exact output. A status other than 0 throws `sandbox_failed`, with that status and the end of
  /// the script's errors. Descriptors 7 to 9, and names that start with `ss_`, are taken.
  SANDSYNC_DECL std::string run_repeatable(const std::string& script,
                                           const ScriptOptions& options = {}) const;

  /// What has crossed the provider's calls so far.
  [[nodiscard]] SANDSYNC_DECL Traffic traffic() const;

  // For sandsync's own use.
  SANDSYNC_DECL Transport(detail::TransportKind kind, detail::Adapter adapter,
                          TransportOptions options);
  explicit Transport(std::shared_ptr<detail::Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}
  friend detail::Endpoint& endpoint_of(const Transport& transport) { return *transport.endpoint_; }

 private:
  std::shared_ptr<detail::Endpoint> endpoint_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/transport.ipp"
#endif
