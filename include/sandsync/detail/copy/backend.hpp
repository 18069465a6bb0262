#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "sandsync/detail/channel/exchange.hpp"

namespace sandsync::detail {

/// What a `Transport` is underneath, with the adapter's type erased.
struct Backend {
  using OperationCall =
      std::function<SyncResult(const std::vector<SandboxSyncOperation>&, const std::stop_token&)>;

  /// Reaches the sandbox's shell. When `local` is set, only users' commands go through it.
  std::shared_ptr<Channel> channel{};
  bool local = false;  ///< The sandbox's files are on this machine, and are touched directly.
  OperationCall native_in{};  ///< Set for a provider that takes whole operations.
};

}  // namespace sandsync::detail
