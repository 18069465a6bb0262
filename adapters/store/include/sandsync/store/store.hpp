#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/impl/conduit.hpp"
#include "sandsync/store/s3_options.hpp"

namespace SANDSYNC_NAMESPACE {

/// Holds any conduit. Copies share it.
class Store {
 public:
  template <class C>
    requires(!std::same_as<C, Store> && Conduit<C>)
  Store(C conduit)
      : conduit_(std::make_shared<detail::ErasedConduit>(std::make_shared<C>(std::move(conduit)))) {
  }

  void put(const std::string& key, const ObjectProducer& produce, std::stop_token stop = {}) const {
    conduit_->put(key, produce, stop);
  }
  SANDSYNC_DECL void put(const std::string& key, const Source& source,
                         std::stop_token stop = {}) const;
  void get(const std::string& key, const Sink& sink, std::stop_token stop = {}) const {
    conduit_->get(key, sink, stop);
  }
  [[nodiscard]] std::vector<ObjectInfo> list_prefix(const std::string& prefix,
                                                    std::stop_token stop = {}) const {
    return conduit_->list_prefix(prefix, stop);
  }
  std::size_t copy_prefix(const std::string& from, const std::string& to,
                          std::stop_token stop = {}) const {
    return conduit_->copy_prefix(from, to, stop);
  }
  std::size_t delete_prefix(const std::string& prefix, std::stop_token stop = {}) const {
    return conduit_->delete_prefix(prefix, stop);
  }
  /// Nothing when there is no such object.
  [[nodiscard]] std::optional<std::uint64_t> size_of(const std::string& key,
                                                     std::stop_token stop = {}) const {
    return conduit_->size_of(key, stop);
  }
  /// A URL that lets its holder read the object; nothing when the conduit has no URLs.
  [[nodiscard]] std::optional<std::string> presign_get(const std::string& key,
                                                       std::chrono::seconds lifetime) const {
    return conduit_->presign_get(key, lifetime);
  }
  /// The same for writing it with one HTTP PUT.
  [[nodiscard]] std::optional<std::string> presign_put(const std::string& key,
                                                       std::chrono::seconds lifetime) const {
    return conduit_->presign_put(key, lifetime);
  }

 private:
  std::shared_ptr<const detail::ErasedConduit> conduit_;
};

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
SANDSYNC_DECL StoreLocation open_store(std::string_view address, S3Options options);

/// The same with `s3_options_from_environment`, which a directory does not need.
inline StoreLocation open_store(std::string_view address) {
  return open_store(address,
                    address.starts_with("s3://") ? s3_options_from_environment() : S3Options{});
}

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/store.ipp"
#endif
