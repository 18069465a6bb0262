#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/store/conduit.hpp"

namespace SANDSYNC_NAMESPACE {

/// A conduit that keeps each object at `<root>/<key>`; the first `put` creates the root. A sandbox
/// may write there, so it follows no link below the root. Threads and processes may share it.
class DirectoryStore {
 public:
  SANDSYNC_DECL explicit DirectoryStore(std::string root);

  SANDSYNC_DECL void put(const std::string& key, const ObjectProducer& produce,
                         std::stop_token stop = {}) const;
  SANDSYNC_DECL void get(const std::string& key, const Sink& sink, std::stop_token stop = {}) const;
  [[nodiscard]] SANDSYNC_DECL std::optional<std::uint64_t> size_of(const std::string& key,
                                                                   std::stop_token stop = {}) const;
  [[nodiscard]] SANDSYNC_DECL std::vector<ObjectInfo> list_prefix(const std::string& prefix,
                                                                  std::stop_token stop = {}) const;
  SANDSYNC_DECL std::size_t copy_prefix(const std::string& from, const std::string& to,
                                        std::stop_token stop = {}) const;
  SANDSYNC_DECL std::size_t delete_prefix(const std::string& prefix,
                                          std::stop_token stop = {}) const;

 private:
  std::string root_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/directory_store.ipp"
#endif
