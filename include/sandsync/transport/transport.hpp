#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "sandsync/protocol/confine.hpp"
#include "sandsync/protocol/limits.hpp"
#include "sandsync/transport/backend.hpp"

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
