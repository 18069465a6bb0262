#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "sandsync/detail/copy/download.hpp"
#include "sandsync/detail/copy/upload.hpp"
#include "sandsync/transport/copy_options.hpp"

namespace sandsync::detail {

/// A sandbox path that a user gave, in normal form, and what no link may lead it out of.
inline std::pair<std::string, SandboxRoots> locate_in_sandbox(const std::string& path,
                                                              const std::string& root) {
  const auto normal = [](const std::string& given) {
    if (const auto fault = absolute_path_fault(given); !fault.empty())
      fail(Errc::invalid_argument, given, fault);
    return *normal_path(given);
  };
  const auto there = normal(path);
  if (!root.empty()) return {there, {.roots = {normal(root)}}};
  return {there, {.roots = {path.ends_with('/') ? there : std::string(parent_path(there))}}};
}

/// Checks the options of a push or a pull. The paths and the kind are left to the caller.
inline CopySpec spec_for(const std::string& host_path, const CopyOptions& options) {
  throw_if_stopped(options.stop);
  if (host_path.empty() || host_path.find('\0') != std::string::npos)
    fail(Errc::invalid_argument, host_path, "is not a path");
  CopySpec spec{{.exclude = options.exclude,
                 .follow_symlinks = options.follow_symlinks,
                 .merge = !options.replace},
                options.keep};
  for (const auto& path : options.preserve) {
    const auto normal = normal_path(path);
    if (!normal || normal->empty() || path.starts_with('/'))
      fail(Errc::invalid_argument, path, "is not a path inside the target");
    spec.preserve.push_back(*normal);
  }
  return spec;
}

/// Tells `on_progress` of the bytes so far, one call at a time. `total` is 0 if it is unknown.
inline TransferControl control_for(const CopyOptions& options, std::uint64_t total) {
  if (!options.on_progress) return {.stop = options.stop};
  const auto shared = std::make_shared<std::pair<std::mutex, std::uint64_t>>();
  const auto on_bytes = [shared, total, &options](std::uint64_t bytes) {
    const std::lock_guard lock(shared->first);
    const auto done = shared->second += bytes;
    options.on_progress(total == 0 ? done : std::min(done, total), total);
  };
  return {.on_bytes = on_bytes, .stop = options.stop};
}

inline Report push(Endpoint& endpoint, const std::string& host_path,
                   const std::string& sandbox_path, const CopyOptions& options) {
  auto spec = spec_for(host_path, options);
  auto [there, roots] = locate_in_sandbox(sandbox_path, options.sandbox_root);
  spec.source_path = resolve_path(host_path);
  const auto kind = status_through_links(spec.source_path).kind;
  const bool is_file = kind != EntryKind::directory;
  if (kind == EntryKind::absent) fail(Errc::not_found, host_path, "does not exist");
  if (is_file && host_path.ends_with('/'))
    fail(Errc::invalid_argument, host_path, "is not a directory");
  if (!is_file && there == "/") fail(Errc::invalid_argument, "/", "is the filesystem's root");

  const auto inside = is_file ? join_path(there, base_name(host_path)) : there;
  const auto states = endpoint.inspect(roots, {there, inside}, options.stop);
  const bool goes_inside =
      is_file && (states[0].kind == EntryKind::directory || sandbox_path.ends_with('/'));
  const auto& state = states[goes_inside ? 1 : 0];
  if (goes_inside && !states[0].outside) roots.roots = {there};
  spec.kind = is_file ? Kind::file : Kind::directory;
  spec.target_path = goes_inside ? inside : there;
  ProblemList problems;
  auto items =
      prepare_upload(endpoint, {&spec, 1}, {&state, 1}, HostRoots(), problems, options.stop);
  auto& item = items[0];

  Report report{.skipped = item.source.skipped()};
  Manifest old;
  if (state.kind == EntryKind::file) {
    old.push_back({.path = CopyItem::file_name, .content = make_content(EntryKind::file)});
  } else if (state.kind == EntryKind::directory) {
    old = plan_over_existing(endpoint,
                             {roots,
                              there,
                              {.exclude = spec.exclude, .keep_reserved = true},
                              0,
                              options.limits,
                              options.stop},
                             spec, item, report);
  }
  endpoint.upload({.roots = roots,
                   .items = items,
                   .control = control_for(options, total_size(item.source.entries()))});
  for (const auto& entry : item.source.entries()) {
    const auto before = content_at(old, entry.path);
    if (before.is_directory() && entry.content.is_directory()) continue;
    report_change(report, is_file ? std::string(base_name(item.target)) : entry.path, before,
                  entry.content);
  }
  return report;
}

inline Report pull(Endpoint& endpoint, const std::string& sandbox_path,
                   const std::string& host_path, const CopyOptions& options) {
  auto spec = spec_for(host_path, options);
  auto [there, roots] = locate_in_sandbox(sandbox_path, options.sandbox_root);
  const auto states = endpoint.inspect(roots, {there}, options.stop);
  const auto here = resolve_path(host_path);
  const bool is_file = states[0].kind != EntryKind::directory;
  const bool goes_inside = is_file && (host_path.ends_with('/') ||
                                       status_through_links(here).kind == EntryKind::directory);
  spec.kind = is_file ? Kind::file : Kind::directory;
  spec.source_path = there;
  spec.target_path =
      join_path(std::filesystem::absolute(host_path).string(), goes_inside ? base_name(there) : "");
  // Links that are followed stay in the source, and those on the host in the target.
  if (!is_file) roots.roots = {there};
  DownloadBatch download({spec}, {here}, control_for(options, 0));
  download.fetch_all(endpoint, roots, states, options.limits);
  auto report = download.land(0);
  if (is_file && !report.skipped.empty())
    report.warnings.push_back(in_quotes(there) + " was not copied: " + report.skipped[0].reason);
  return report;
}

}  // namespace sandsync::detail
