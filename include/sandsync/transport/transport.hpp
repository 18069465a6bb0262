#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "sandsync/protocol/confine.hpp"
#include "sandsync/protocol/limits.hpp"
#include "sandsync/transport/backend.hpp"
#include "sandsync/transport/sync_in.hpp"
#include "sandsync/transport/sync_out.hpp"

namespace sandsync {

class Transport;

namespace detail {
inline const Backend& backend_of(const Transport& transport);
}

struct SyncOptions {
  Limits limits{};  ///< On what one `sync_out` accepts from the sandbox.
  std::stop_token stop{};
};

/// A way into one sandbox, with the adapter's type erased. Get one from `make_transport`, or from
/// one of the four named transports. Copies share the adapter, and may be used from several
/// threads.
class Transport {
 public:
  explicit Transport(detail::Backend backend)
      : backend_(std::make_shared<const detail::Backend>(std::move(backend))) {}

  /// Carries out operations in order, from the host to the sandbox, and throws at the first
  /// failure. Every path of the batch is checked, with links resolved, before any byte moves.
  SyncResult sync_in(const Confined<Direction::in>& batch, const SyncOptions& options = {}) const {
    return detail::sync_in(*backend_, batch, options.stop);
  }

  /// The other way. Nothing lands until the whole batch has arrived within the limits. Git
  /// directories, special files and links that lead out are withheld, and listed as skipped.
  SyncResult sync_out(const Confined<Direction::out>& batch,
                      const SyncOptions& options = {}) const {
    return detail::sync_out(*backend_, batch, options.limits, options.stop);
  }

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
  RunResult run(const std::string& command, const RunOptions& options = {}) const {
    return backend_->channel->run(command, options);
  }

  /// What has crossed the provider's calls so far.
  [[nodiscard]] Traffic traffic() const { return backend_->channel->traffic(); }

 private:
  friend const detail::Backend& detail::backend_of(const Transport& transport);

  std::shared_ptr<const detail::Backend> backend_;
};

inline const detail::Backend& detail::backend_of(const Transport& transport) {
  return *transport.backend_;
}

}  // namespace sandsync
