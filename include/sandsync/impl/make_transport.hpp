#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "sandsync/transport/make_transport.hpp"

namespace sandsync::detail {

template <class P>
auto best_transport(std::shared_ptr<P> provider, TransportOptions options) {
  if constexpr (OperationProvider<P> || (FileProvider<P> && !StreamRunner<P>)) {
    return NativeTransport<P>(std::move(provider), std::move(options));
  } else if constexpr (StreamRunner<P>) {
    return StreamTransport<P>(std::move(provider), std::move(options));
  } else if constexpr (Runner<P>) {
    return Base64TarTransport<P>(std::move(provider), std::move(options));
  } else {
    static_assert(Runner<P>, "a provider needs the member: ExecResult exec(const ExecRequest&)");
    return LocalTransport();
  }
}

/// The member that keeps a runner from a transport that it has begun to support, or "". Only
/// transports better than the one that it gets count.
template <Runner P>
constexpr std::string_view missing_member() {
  using Batch = const std::vector<SandboxSyncOperation>&;
  using Path = const std::string&;
  constexpr bool syncs_in = requires(P& p, Batch all) {
    { p.sync_in(all) } -> std::convertible_to<SyncResult>;
  };
  constexpr bool syncs_out = requires(P& p, Batch all) { p.sync_out(all); };
  constexpr bool uploads = requires(P& p, Path path) { p.upload(path, path); };
  constexpr bool downloads = requires(P& p, Path path) { p.download(path, path); };
  if (OperationProvider<P>) return "";
  if (syncs_in) return "sync_out";
  if (syncs_out || requires { &P::sync_in; } || requires { &P::sync_out; }) return "sync_in";
  if (StreamRunner<P>) return "";
  if (requires { &P::exec_stream; }) return "exec_stream";
  if (uploads) return downloads ? "" : "download";
  return downloads || requires { &P::upload; } || requires { &P::download; } ? "upload" : "";
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

template <class P>
auto make_transport(std::shared_ptr<P> provider, TransportOptions options) {
  return detail::best_transport(std::move(provider), std::move(options));
}

template <class P>
  requires detail::HeldByValue<P>
auto make_transport(P provider, TransportOptions options) {
  return detail::best_transport(std::make_shared<P>(std::move(provider)), std::move(options));
}

template <detail::PointsToRunner P>
auto make_transport(const P& /*pointer*/, const TransportOptions& /*options*/ = {}) {
  static_assert(!detail::PointsToRunner<P>,
                "a transport owns its provider: pass the provider itself, or a std::shared_ptr to "
                "it, and no other pointer or reference");
  return LocalTransport();
}

// A deprecated overload warns at the caller's line, also when this is a system header.
#define SANDSYNC_WARN_OF_MISSING(result, member, parameters)                                     \
  SANDSYNC_MISSING_OVERLOAD(result, member, parameters, std::shared_ptr<P>, std::move(provider)) \
  SANDSYNC_MISSING_OVERLOAD(result, member, parameters, P, std::make_shared<P>(std::move(provider)))
#define SANDSYNC_MISSING_OVERLOAD(result, member, parameters, Held, shared)                        \
  template <class P>                                                                               \
    requires detail::HeldByValue<P> && (detail::missing_member<P>() == (member))                   \
  [[deprecated("the provider lacks the member " result " " member parameters                       \
               ", so a lesser transport is used; add it, or name the transport that you want, as " \
               "in Base64TarTransport(provider)")]] auto                                           \
  make_transport(Held provider, TransportOptions options = {}) {                                   \
    return detail::best_transport(shared, std::move(options));                                     \
  }

SANDSYNC_WARN_OF_MISSING("SyncResult", "sync_in", "(const std::vector<SandboxSyncOperation>&)")
SANDSYNC_WARN_OF_MISSING("SyncResult", "sync_out", "(const std::vector<SandboxSyncOperation>&)")
SANDSYNC_WARN_OF_MISSING("int", "exec_stream", "(const ExecRequest&, const ExecStreams&)")
SANDSYNC_WARN_OF_MISSING("void", "upload", "(const std::string& from, const std::string& to)")
SANDSYNC_WARN_OF_MISSING("void", "download", "(const std::string& from, const std::string& to)")
#undef SANDSYNC_MISSING_OVERLOAD
#undef SANDSYNC_WARN_OF_MISSING

}  // namespace SANDSYNC_NAMESPACE
