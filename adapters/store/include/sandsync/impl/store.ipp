#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "sandsync/impl/directory_store.ipp"
#include "sandsync/impl/s3_options.ipp"
#include "sandsync/impl/s3_store.ipp"
#include "sandsync/store/store.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL void Store::put(const std::string& key, const Source& source,
                              std::stop_token stop) const {
  const auto drain = [&](const Sink& sink) {
    std::string buffer(std::size_t{256} << 10U, '\0');
    while (const auto count = source(buffer)) sink({buffer.data(), count});
  };
  conduit_->put(key, drain, stop);
}

SANDSYNC_DECL StoreLocation open_store(std::string_view address, S3Options options) {
  if (!is_store_address(address)) {
    throw Error(Errc::invalid_argument, "a store's address is s3://bucket/prefix or store:/dir");
  }
  if (detail::take_until(address, ':') == "store") {
    if (const auto fault = detail::absolute_path_fault(address); !fault.empty()) {
      detail::fail(Errc::invalid_argument, address, fault);
    }
    return {DirectoryStore(detail::normal_path(address).value())};
  }
  address.remove_prefix(2);
  const std::string bucket(detail::take_until(address, '/'));
  if (bucket.find(':') != std::string::npos) {
    throw Error(Errc::invalid_argument, "an s3:// address holds neither credentials nor a port");
  }
  return {S3Store(bucket, std::move(options)), detail::checked_prefix(address)};
}

}  // namespace SANDSYNC_NAMESPACE
