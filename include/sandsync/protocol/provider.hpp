#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync {

/// A runner that also copies single files, given absolute paths, source first. `upload` may
/// assume that the target's directory exists. A copy fails by throwing, or by returning `false`, a
/// set `std::error_code`, or an `expected` without a value. A returned future is waited for, an
/// awaitable does not compile, and any other result is ignored.
template <class P>
concept FileProvider = Runner<P> && requires(P& provider, const std::string& path) {
  provider.upload(path, path);
  provider.download(path, path);
};

/// A runner that also carries out whole operations: their files, then their commands in order.
/// It creates missing parents, and throws at the first failure.
template <class P>
concept OperationProvider =
    Runner<P> && requires(P& provider, const std::vector<SandboxSyncOperation>& operations) {
      { provider.sync_in(operations) } -> std::convertible_to<SyncResult>;
      { provider.sync_out(operations) } -> std::convertible_to<SyncResult>;
    };

}  // namespace sandsync
