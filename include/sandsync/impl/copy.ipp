#pragma once

#include <string>
#include <vector>

#include "sandsync/detail/copy/push_pull.hpp"
#include "sandsync/transport/copy.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Report push(const Transport& transport, const std::string& host_path,
                          const std::string& sandbox_path, const CopyOptions& options) {
  const auto before = transport.traffic();
  auto report = detail::push(endpoint_of(transport), host_path, sandbox_path, options);
  report.traffic = transport.traffic() - before;
  return report;
}

SANDSYNC_DECL Report pull(const Transport& transport, const std::string& sandbox_path,
                          const std::string& host_path, const CopyOptions& options) {
  const auto before = transport.traffic();
  auto report = detail::pull(endpoint_of(transport), sandbox_path, host_path, options);
  report.traffic = transport.traffic() - before;
  return report;
}

SANDSYNC_DECL std::vector<FileInfo> list_directory(const Transport& transport,
                                                   const std::string& sandbox_path,
                                                   const ListOptions& options) {
  using namespace detail;
  auto& endpoint = endpoint_of(transport);
  const auto [there, roots] = locate_in_sandbox(sandbox_path, options.sandbox_root);
  const FilterSpec filter{.exclude = options.exclude, .keep_reserved = true, .as_found = true};
  Scan found;
  try {
    found = endpoint.list({roots, there, filter, options.max_depth, options.limits, options.stop});
  } catch (const Error& error) {
    // Asking why only now saves a call.
    if (error.errc() == Errc::cancelled || error.errc() == Errc::outcome_unknown) throw;
    ProblemList problems;
    check_source(problems, there, endpoint.inspect(roots, {there}, options.stop)[0],
                 Kind::directory);
    problems.throw_if_any("nothing was listed");
    throw;
  }
  for (const auto& directory : found.unreadable)
    fail(Errc::sandbox_failed, join_path(there, directory.path), "may not be read");
  check_file_count(found.entries.size(), options.limits);
  std::vector<FileInfo> files;
  for (const auto& [path, content, mtime, stamp] : found.entries) {
    files.push_back({admit_path(path, options.limits), content.kind, content.size, content.mode});
  }
  return files;
}

SANDSYNC_DECL Diagnosis diagnose(const Transport& transport, const std::string& sandbox_dir,
                                 const std::stop_token& stop) {
  auto& endpoint = endpoint_of(transport);
  if (sandbox_dir.empty()) return endpoint.diagnose("", stop);
  const auto [there, roots] = detail::locate_in_sandbox(sandbox_dir, "/");
  auto diagnosis = endpoint.diagnose(there, stop);
  const auto kind = endpoint.inspect(roots, {there}, stop)[0].kind;
  const char* state = kind == EntryKind::directory ? "exists" : "is not a directory";
  diagnosis.facts.emplace_back("directory",
                               kind == EntryKind::absent ? "does not exist yet" : state);
  return diagnosis;
}

}  // namespace SANDSYNC_NAMESPACE
