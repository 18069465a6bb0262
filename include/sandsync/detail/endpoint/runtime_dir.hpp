#pragma once

#include <string>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/base/encoding.hpp"
#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/workspace/options.hpp"

// Where sandsync keeps its own files in a sandbox.

namespace sandsync::detail {

inline bool has_outer_runtime(const WorkspaceOptions& options) {
  return options.runtime_dir.starts_with('/');
}

inline std::string runtime_path(const WorkspaceOptions& options) {
  return has_outer_runtime(options) ? options.runtime_dir
                                    : options.sandbox_dir + '/' + options.runtime_dir;
}

inline std::string runtime_root(const WorkspaceOptions& options) {
  return runtime_path(options) + '/' + options.adapter_key;
}

/// Holds the marker and the listings. Several workspaces may share a runtime directory outside.
inline std::string own_dir(const WorkspaceOptions& options) {
  return runtime_root(options) + "/.sync" +
         (has_outer_runtime(options) ? "-" + to_hex(sha256(options.sandbox_dir)).substr(0, 12)
                                     : "");
}

inline std::string transit_dir(const WorkspaceOptions& options) {
  return own_dir(options) + "/transit";
}

/// The marker, and its copy that outlives a `git clean`.
inline std::vector<std::string> marker_paths(const WorkspaceOptions& options) {
  return {own_dir(options) + "/marker",
          options.sandbox_dir + "/.git/sandsync-" + options.adapter_key};
}

inline std::string exchange_owner(const WorkspaceOptions& options) {
  const auto place = has_outer_runtime(options) ? own_dir(options) : runtime_root(options);
  return to_hex(sha256(options.host_dir + '\0' + options.sandbox_id + '\0' + place)).substr(0, 12);
}

}  // namespace sandsync::detail
