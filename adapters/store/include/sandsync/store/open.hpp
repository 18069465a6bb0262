#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "sandsync/store/directory_store.hpp"
#include "sandsync/store/s3_store.hpp"

namespace sandsync {

/// A store, and a place in it.
struct StoreLocation {
  Store store;
  std::string prefix{};  ///< Without a final slash; "" is the whole store.

  /// The key of `name` in this place.
  [[nodiscard]] std::string key(std::string_view name) const {
    return detail::join_path(prefix, name);
  }
};

/// Whether `address` is meant for `open_store`.
inline bool is_store_address(std::string_view address) {
  return address.starts_with("s3://") || address.starts_with("store:");
}

/// Opens `s3://bucket/prefix`, or `store:/dir`, whose prefix is "". The text is taken literally,
/// with no percent escapes. Nothing is sent or created yet.
inline StoreLocation open_store(std::string_view address,
                                S3Options options = s3_options_from_environment()) {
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

}  // namespace sandsync
