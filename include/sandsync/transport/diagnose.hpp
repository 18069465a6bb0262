#pragma once

#include <stop_token>
#include <string>

#include "sandsync/transport/transport.hpp"

namespace sandsync {

namespace detail {

/// Whether the filesystem of a directory, or of its nearest existing ancestor, shares blocks.
inline std::string reflink_support(const std::string& path) {
  const auto directory = nearest_directory(resolve_path(path));
  if (::access(directory.c_str(), W_OK) != 0) return "unknown: the directory is not writable";
  const TempDir scratch(directory);
  const Dir inside = Dir::open(scratch.path());
  const Fd original = inside.create_file("original");
  write_all(original, std::string(4096, 'x'), scratch.path());
  return fast::reflink(original, inside.create_file("copy")) ? "yes" : "no";
}

inline std::string describe_directory(const Sight& sight) {
  if (sight.kind == EntryKind::absent) return "does not exist yet";
  return sight.kind == EntryKind::directory ? "exists" : "is not a directory";
}

}  // namespace detail

/// Probes the sandbox afresh, and looks at `sandbox_dir` if one is given. It leaves nothing behind.
/// Throws `missing_tool` for a sandbox that cannot work.
inline Diagnosis diagnose(const Transport& transport, const std::string& sandbox_dir = {},
                          const std::stop_token& stop = {}) {
  const auto& backend = detail::backend_of(transport);
  const auto fault = detail::absolute_path_fault(sandbox_dir);
  if (!sandbox_dir.empty() && !fault.empty()) {
    detail::fail(Errc::invalid_argument, sandbox_dir, fault);
  }
  Diagnosis diagnosis;
  if (backend.local) {
    diagnosis.facts = {{"transport", "local"},
                       {"copying threads", std::to_string(detail::worker_count())}};
  } else {
    diagnosis = backend.channel->diagnose(stop);
  }
  if (sandbox_dir.empty()) return diagnosis;
  const auto sight =
      detail::survey(backend, {.roots = {"/"}}, {*detail::normal_path(sandbox_dir)}, stop)[0];
  diagnosis.facts.emplace_back("directory", detail::describe_directory(sight));
  if (backend.local) diagnosis.facts.emplace_back("reflinks", detail::reflink_support(sandbox_dir));
  return diagnosis;
}

}  // namespace sandsync
