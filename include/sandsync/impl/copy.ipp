#pragma once

#include "sandsync/detail/copy/copy_job.hpp"
#include "sandsync/transport/copy.hpp"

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
}  // namespace sandsync

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Report push(const Transport& transport, const std::string& host_path,
                          const std::string& sandbox_path, const CopyOptions& options) {
  return detail::CopyJob(backend_of(transport), host_path, sandbox_path, options).push();
}

SANDSYNC_DECL Report pull(const Transport& transport, const std::string& sandbox_path,
                          const std::string& host_path, const CopyOptions& options) {
  return detail::CopyJob(backend_of(transport), host_path, sandbox_path, options).pull();
}

SANDSYNC_DECL Diagnosis diagnose(const Transport& transport, const std::string& sandbox_dir,
                                 const std::stop_token& stop) {
  const auto& backend = backend_of(transport);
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

}  // namespace SANDSYNC_NAMESPACE
