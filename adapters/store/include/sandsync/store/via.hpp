#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "sandsync/detail/copy/backend.hpp"
#include "sandsync/store/via_channel.hpp"
#include "sandsync/transport/transport.hpp"

namespace sandsync {

/// The same transport, with large uploads and replies going through a store: the sandbox moves
/// them with its `curl` or `wget`, by presigned URL, and needs no credentials. Uploads are named
/// by content and stay under `<prefix>/via/sha256`, so that equal ones are stored once.
///
/// If the sandbox cannot use the store, bytes go through `transport` after all, and `on_warning`
/// is told. If the host cannot, that is an error. No error or warning holds a URL.
inline Transport via(const Transport& transport, StoreLocation location, ViaOptions options = {}) {
  auto backend = backend_of(transport);
  const auto sample = location.key("via/sample");
  std::string_view obstacle;
  if (backend.local) {
    obstacle = "the sandbox's files are on this machine";
  } else if (!location.store.presign_get(sample, options.url_lifetime) ||
             !location.store.presign_put(sample, options.url_lifetime)) {
    obstacle = "this kind of store has no URLs";
  } else {
    backend.channel = std::make_shared<detail::ViaChannel>(backend.channel, std::move(location),
                                                           std::move(options));
    return Transport(std::make_shared<detail::Backend>(std::move(backend)));
  }
  if (options.on_warning) options.on_warning(detail::via_fallback_warning(obstacle));
  return transport;
}

}  // namespace sandsync
