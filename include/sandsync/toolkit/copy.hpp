#pragma once

#include <string>

#include "sandsync/config.hpp"
#include "sandsync/toolkit/sandbox.hpp"

// Each function copies the contents of a directory, with modes and links, into another, which it
// creates if need be. All four take the same options. Skipped paths are relative to the source.
namespace SANDSYNC_NAMESPACE {

/// With an empty `host_dir`, it writes `options.files` alone.
SANDSYNC_DECL OperationResult copy_to_sandbox(const std::string& host_dir, const Sandbox<>& sandbox,
                                              const std::string& path,
                                              const TreeCopyOptions& options = {});

/// It withholds what any `pull` would, and the result lists that.
SANDSYNC_DECL OperationResult copy_from_sandbox(const Sandbox<>& sandbox, const std::string& path,
                                                const std::string& host_dir,
                                                const TreeCopyOptions& options = {});

/// The tree passes through a temporary directory on the host, so the same is withheld.
SANDSYNC_DECL OperationResult copy_within_sandbox(const Sandbox<>& sandbox, const std::string& from,
                                                  const std::string& to,
                                                  const TreeCopyOptions& options = {});

/// With an empty `from`, it writes `options.files` alone.
SANDSYNC_DECL OperationResult copy_on_host(const std::string& from, const std::string& to,
                                           const TreeCopyOptions& options = {});

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/tree_copy.ipp"
#endif
