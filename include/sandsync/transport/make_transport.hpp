#pragma once

#include <memory>
#include <utility>

#include "sandsync/protocol/provider.hpp"
#include "sandsync/transport/process_runner.hpp"
#include "sandsync/transport/transport.hpp"

// The four transports. Each is a `Transport` and adds nothing to it. Each owns its adapter, or
// shares one that is given as a `std::shared_ptr`.
namespace SANDSYNC_NAMESPACE {

/// For an exec call that carries text alone: compressed tar in base64, sized to the call's limits.
template <Runner R>
class Base64TarTransport : public Transport {
 public:
  explicit Base64TarTransport(R runner, TransportOptions options = {})
      : Base64TarTransport(std::make_shared<R>(std::move(runner)), std::move(options)) {}
  explicit Base64TarTransport(std::shared_ptr<R> runner, TransportOptions options = {})
      : Transport(detail::TransportKind::base64, {detail::AnyRunner(std::move(runner))},
                  std::move(options)) {}
};

/// For an exec call with 8-bit clean streams. Reading, compressing, sending and extracting overlap.
template <StreamRunner R>
class StreamTransport : public Transport {
 public:
  explicit StreamTransport(R runner, TransportOptions options = {})
      : StreamTransport(std::make_shared<R>(std::move(runner)), std::move(options)) {}
  explicit StreamTransport(std::shared_ptr<R> runner, TransportOptions options = {})
      : Transport(detail::TransportKind::stream, {detail::AnyRunner(std::move(runner))},
                  std::move(options)) {}
};

/// For a provider with its own upload and download, or one that takes whole operations.
template <class P>
  requires FileProvider<P> || OperationProvider<P>
class NativeTransport : public Transport {
 public:
  explicit NativeTransport(P provider, TransportOptions options = {})
      : NativeTransport(std::make_shared<P>(std::move(provider)), std::move(options)) {}
  explicit NativeTransport(std::shared_ptr<P> provider, TransportOptions options = {})
      : Transport(detail::TransportKind::native, detail::native_adapter(provider),
                  std::move(options)) {}
};

/// For a sandbox that is a directory on this machine, such as a bind mount. Files are copied
/// directly, and no link that the sandbox made can lead a copy out of its roots.
class LocalTransport : public Transport {
 public:
  /// Users' commands run on this machine, with no isolation.
  LocalTransport() : LocalTransport(ProcessRunner()) {}

  /// Users' commands go to `runner`, which must see the directory under the same path.
  template <Runner R>
  explicit LocalTransport(R runner, TransportOptions options = {})
      : LocalTransport(std::make_shared<R>(std::move(runner)), std::move(options)) {}
  template <Runner R>
  explicit LocalTransport(std::shared_ptr<R> runner, TransportOptions options = {})
      : Transport(detail::TransportKind::local, {detail::AnyRunner(std::move(runner))},
                  std::move(options)) {}
};

/// The best transport that the provider's type supports: whole operations, then streams, then
/// upload and download, then text. If a member of a better one is missing or has the wrong
/// signature, the compiler warns; name a transport, such as `Base64TarTransport`, to go without it.
template <class P>
auto make_transport(std::shared_ptr<P> provider, TransportOptions options = {});
template <class P>
  requires detail::HeldByValue<P>
auto make_transport(P provider, TransportOptions options = {});

}  // namespace SANDSYNC_NAMESPACE

#include "sandsync/impl/make_transport.hpp"
