#pragma once

#include <stop_token>
#include <string>
#include <utility>

#include "sandsync/detail/toolkit/tree_copy.hpp"
#include "sandsync/toolkit/copy.hpp"
#include "sandsync/transport/make_transport.hpp"

namespace sandsync::detail {

/// The host's own files, behind the same interface as a sandbox's.
inline Sandbox<> host_directory(const std::string& path, std::stop_token stop = {}) {
  if (path.empty()) throw Error(Errc::invalid_argument, "a directory's path is empty");
  return {LocalTransport(), {.root = resolve_path(path), .stop = std::move(stop)}};
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL OperationResult copy_to_sandbox(const std::string& host_dir, const Sandbox<>& sandbox,
                                              const std::string& path,
                                              const TreeCopyOptions& options) {
  detail::check_copy_options(options);
  if (host_dir.empty() && options.files.empty()) {
    throw Error(Errc::invalid_argument, "there is neither a directory nor a file to copy");
  }
  return detail::send_tree(host_dir, sandbox, sandbox.resolve(path), options);
}

SANDSYNC_DECL OperationResult copy_from_sandbox(const Sandbox<>& sandbox, const std::string& path,
                                                const std::string& host_dir,
                                                const TreeCopyOptions& options) {
  detail::check_copy_options(options);
  const auto host = detail::host_directory(host_dir, sandbox.options().stop);
  auto result = detail::fetch_tree(sandbox, path, host_dir, options);
  detail::finish_copy(host, host.options().root, options, result);
  return result;
}

SANDSYNC_DECL OperationResult copy_within_sandbox(const Sandbox<>& sandbox, const std::string& from,
                                                  const std::string& to,
                                                  const TreeCopyOptions& options) {
  return detail::relay_tree(sandbox, from, sandbox, to, options);
}

SANDSYNC_DECL OperationResult copy_on_host(const std::string& from, const std::string& to,
                                           const TreeCopyOptions& options) {
  return copy_to_sandbox(from, detail::host_directory(to), "", options);
}

}  // namespace SANDSYNC_NAMESPACE
