#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/store/via_channel.hpp"
#include "sandsync/store/via.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Transport via(const Transport& transport, StoreLocation location,
                            ViaOptions options) {
  const auto& endpoint = endpoint_of(transport);
  const auto sample = location.key("via/sample");
  std::string_view obstacle;
  if (endpoint.host_path("/")) {
    obstacle = "the sandbox's files are on this machine";
  } else if (!location.store.presign_get(sample, options.url_lifetime) ||
             !location.store.presign_put(sample, options.url_lifetime)) {
    obstacle = "this kind of store has no URLs";
  } else {
    return Transport(endpoint.through(std::make_shared<detail::ViaChannel>(
        endpoint.channel, std::move(location), std::move(options))));
  }
  if (options.on_warning) options.on_warning(detail::via_fallback_warning(obstacle));
  return transport;
}

}  // namespace SANDSYNC_NAMESPACE
