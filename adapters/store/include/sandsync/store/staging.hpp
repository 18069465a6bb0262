#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/protocol/limits.hpp"
#include "sandsync/protocol/report.hpp"
#include "sandsync/store/store.hpp"

// Staging with no connection to the sandbox. The host calls `put_dir` and later `fetch_outputs`;
// between them, the guest calls `stage_inputs` and `collect_outputs`.
namespace SANDSYNC_NAMESPACE {

struct PutDirOptions {
  std::string name = "workspace";
  std::vector<std::string> exclude{};  ///< gitignore syntax: a bare name matches at any depth.
  std::vector<std::string> protect{};  ///< Paths that travel although `exclude` matches them.
  std::vector<std::string> paths{};    ///< When there are any, only these subtrees travel.
  std::stop_token stop{};
};

struct StageInputsOptions {
  Limits limits{};
  std::stop_token stop{};
};

struct CollectOutputsOptions {
  std::string name = "output";
  /// Globs, each of which must match something. A directory means its contents.
  std::vector<std::string> paths{"."};
  std::vector<std::string> exclude{};
  std::stop_token stop{};
};

struct FetchOutputsOptions {
  /// Globs: `*` stays in a component, `**` recurses, and a directory means its contents. An empty
  /// list allows nothing.
  std::vector<std::string> allowed_paths{"."};
  Limits limits{};
  std::stop_token stop{};
};

/// Host: writes `directory` to `<prefix>/inbox/<name>.tar.gz`. No ignore file is read.
SANDSYNC_DECL Report put_dir(const StoreLocation& location, const std::string& directory,
                             const PutDirOptions& options = {});

/// Guest: unpacks every archive of `<prefix>/inbox` over `directory`, which it creates. The host
/// is trusted, so `.git` and links to anywhere arrive. Throws `not_found` for an empty inbox.
SANDSYNC_DECL Report stage_inputs(const StoreLocation& location, const std::string& directory,
                                  const StageInputsOptions& options = {});

/// Guest: writes paths of `directory` to `<prefix>/outbox/<name>.tar.gz`.
SANDSYNC_DECL Report collect_outputs(const StoreLocation& location, const std::string& directory,
                                     const CollectOutputsOptions& options = {});

/// Host: unpacks every archive of `<prefix>/outbox` over `directory`, which it creates. What is
/// not allowed or not safe is listed under `skipped`. Throws `not_found` for an empty outbox.
SANDSYNC_DECL Report fetch_outputs(const StoreLocation& location, const std::string& directory,
                                   const FetchOutputsOptions& options = {});

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/store_staging.ipp"
#endif
