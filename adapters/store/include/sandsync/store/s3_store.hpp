#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/store/conduit.hpp"
#include "sandsync/store/s3_options.hpp"

namespace sandsync::detail {
class S3Bucket;
}

namespace SANDSYNC_NAMESPACE {

/// A conduit on one existing bucket of S3 or of a compatible server. Making it sends nothing. Any
/// number of threads may share it. No error holds a credential or a signature.
class S3Store {
 public:
  SANDSYNC_DECL explicit S3Store(std::string bucket,
                                 S3Options options = s3_options_from_environment());

  SANDSYNC_DECL void put(const std::string& key, const ObjectProducer& produce,
                         std::stop_token stop = {}) const;
  /// Resumes after a broken connection; throws `conflict` if the object was replaced meanwhile.
  SANDSYNC_DECL void get(const std::string& key, const Sink& sink, std::stop_token stop = {}) const;
  [[nodiscard]] SANDSYNC_DECL std::optional<std::uint64_t> size_of(const std::string& key,
                                                                   std::stop_token stop = {}) const;
  [[nodiscard]] SANDSYNC_DECL std::vector<ObjectInfo> list_prefix(const std::string& prefix,
                                                                  std::stop_token stop = {}) const;
  SANDSYNC_DECL std::size_t copy_prefix(const std::string& from, const std::string& to,
                                        std::stop_token stop = {}) const;
  SANDSYNC_DECL std::size_t delete_prefix(const std::string& prefix,
                                          std::stop_token stop = {}) const;

  /// A URL that needs no credentials, and is itself one. It lasts from a second to seven days.
  [[nodiscard]] SANDSYNC_DECL std::string presign_get(const std::string& key,
                                                      std::chrono::seconds lifetime) const;
  [[nodiscard]] SANDSYNC_DECL std::string presign_put(const std::string& key,
                                                      std::chrono::seconds lifetime) const;

 private:
  std::shared_ptr<detail::S3Bucket> bucket_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/s3_store.ipp"
#endif
