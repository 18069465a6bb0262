#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/scan.hpp"
#include "sandsync/toolkit/sandbox.hpp"
#include "sandsync/toolkit/selection.hpp"
#include "sandsync/transport/copy.hpp"
#include "sandsync/transport/make_transport.hpp"

// Each function copies the contents of a directory, with modes and links, into another, which it
// creates if need be. All four follow the same rules. Skipped paths are relative to the source.
namespace sandsync {

/// Relative paths, and the bytes of the files there.
using FileMap = std::map<std::string, std::string>;

struct TreeCopyOptions {
  std::vector<std::string> exclude{};  ///< gitignore syntax, relative to the source.
  std::vector<std::string> include{};  ///< The same; travels although excluded, at any depth.
  FileMap files{};                     ///< Written over the copy, whatever the patterns say.
  /// `USER` or `USER:GROUP`, who gets the target and everything under it.
  std::string owner{};
  /// Deletes what the source lacks, but for excluded paths, `.git` and the runtime directory.
  bool replace = false;
};

namespace detail {

/// Throws one `Error` that lists each path which cannot be a file of the map.
inline void check_file_map(const FileMap& files) {
  std::vector<Problem> problems;
  for (const auto& [path, content] : files) {
    const auto add = [&, name = path](const std::string& cause) {
      problems.push_back({name, in_quotes(name) + " " + cause});
    };
    if (path.empty() || path.starts_with('/') || normal_path(path) != path) {
      add("is not a plain relative path");
      continue;
    }
    for (auto above = parent_path(path); !above.empty(); above = parent_path(above)) {
      if (files.contains(std::string(above))) add("is under the file " + in_quotes(above));
    }
  }
  if (problems.empty()) return;
  throw Error(Errc::invalid_argument, "the file map is not valid", {.problems = problems});
}

inline void write_file_map(const FileMap& files, const Dir& directory) {
  for (const auto& [path, content] : files) {
    write_all(directory.make(parent_path(path)).create_file(base_name(path), 0666), content, path);
  }
}

inline void check_copy_options(const TreeCopyOptions& options) {
  check_file_map(options.files);
  if (options.owner.starts_with('-') || options.owner.find('\0') != std::string::npos) {
    fail(Errc::invalid_argument, options.owner, "is not an owner");
  }
}

inline std::vector<FileInfo> host_tree(const std::string& directory, const std::stop_token& stop) {
  PathFilter everything({.keep_reserved = true});
  std::vector<FileInfo> tree;
  for (auto& entry : scan(Dir::open(directory), everything, stop).entries) {
    tree.push_back({.path = std::move(entry.path), .kind = entry.content.kind});
  }
  return tree;
}

/// The options' patterns as one list of excludes. Only includes make it call `list`.
template <class List>
std::vector<std::string> excludes_of(const TreeCopyOptions& options, List list) {
  if (options.include.empty() || options.exclude.empty()) return options.exclude;
  const Patterns exclude(options.exclude);
  const Patterns include(options.include);
  return exact_excludes(list(), options.exclude, [&](const FileInfo& file) {
    const bool is_directory = file.kind == EntryKind::directory;
    return include.covers(file.path, is_directory) || !exclude.covers(file.path, is_directory);
  });
}

inline void add_counts(OperationResult& total, const OperationResult& part) {
  total.files_transferred += part.files_transferred;
  total.bytes_transferred += part.bytes_transferred;
}

/// One result for a batch, with its skipped paths relative to `source`.
inline OperationResult summed(const SyncResult& result, const std::string& source) {
  OperationResult total;
  for (const auto& operation : result.operations) {
    add_counts(total, operation);
    for (auto skip : operation.skipped) {
      if (is_within(skip.path, source)) skip.path = std::string(relative_to(skip.path, source));
      total.skipped.push_back(std::move(skip));
    }
  }
  return total;
}

/// The host's own files, behind the same interface as a sandbox's.
inline Sandbox<> host_directory(const std::string& path, std::stop_token stop = {}) {
  if (path.empty()) throw Error(Errc::invalid_argument, "a directory's path is empty");
  return {LocalTransport(), {.root = resolve_path(path), .stop = std::move(stop)}};
}

inline OperationResult replace_tree(const std::string& source, const Site& site,
                                    const std::string& target, std::vector<std::string> exclude) {
  auto report = push(site.transport(), source + '/', target,
                     {.replace = true,
                      .exclude = std::move(exclude),
                      .preserve = {".git", site.options().runtime_dir},
                      .limits = site.options().limits,
                      .stop = site.options().stop,
                      .sandbox_root = site.options().root});
  OperationResult result{.skipped = std::move(report.skipped)};
  for (const auto* changes : {&report.added, &report.modified}) {
    for (const auto& change : *changes) {
      if (change.kind != EntryKind::file) continue;
      add_counts(result, {.files_transferred = 1, .bytes_transferred = change.size});
    }
  }
  return result;
}

/// Sends `source`, which may be "", and then the options' files and owner.
inline OperationResult send_tree(const std::string& source, const Site& site,
                                 const std::string& path, const TreeCopyOptions& options) {
  const auto& stop = site.options().stop;
  const auto target = join_path(site.options().root, site.relative(path));
  Roots roots{.sandbox = {site.options().root}};
  std::vector<SandboxSyncOperation> operations;
  const auto add = [&](const std::string& directory, std::vector<std::string> exclude) {
    roots.host.push_back(resolve_path(directory));
    operations.push_back({.files = {{.source_path = roots.host.back(),
                                     .target_path = target,
                                     .kind = Kind::directory,
                                     .exclude = std::move(exclude),
                                     .access = Access::read_write,
                                     .merge = true}}});
  };
  auto exclude = source.empty() ? options.exclude
                                : excludes_of(options, [&] { return host_tree(source, stop); });
  const TempDir spool;
  const Dir files = Dir::create(spool / "files");
  OperationResult replaced;
  if (options.replace) {
    replaced =
        replace_tree(source.empty() ? files.path() : source, site, target, std::move(exclude));
    if (options.files.empty() && options.owner.empty()) return replaced;
  } else if (!source.empty()) {
    add(source, std::move(exclude));
  }
  if (operations.empty() || !options.files.empty()) {
    write_file_map(options.files, files);
    add(files.path(), {});
  }
  if (!options.owner.empty()) {
    operations.back().post_upload = {{"chown -Rh " + shell_quote(options.owner) + " .", target}};
  }
  auto result =
      summed(site.transport().sync_in(confine(std::move(operations), roots), {.stop = stop}),
             roots.host.front());
  add_counts(result, replaced);
  if (options.replace) result.skipped = std::move(replaced.skipped);
  return result;
}

inline OperationResult fetch_tree(const Site& site, const std::string& path,
                                  const std::string& host_dir, std::vector<std::string> exclude,
                                  bool replace) {
  const FileMapping mapping{.source_path = site.directory(path),
                            .target_path = host_dir,
                            .kind = Kind::directory,
                            .exclude = std::move(exclude),
                            .merge = !replace};
  return summed(
      site.transport().sync_out(
          confine<Direction::out>({{.files = {mapping}}}, {{host_dir}, {site.options().root}}),
          {.limits = site.options().limits, .stop = site.options().stop}),
      mapping.source_path);
}

}  // namespace detail

/// With an empty `host_dir`, it writes `options.files` alone.
inline OperationResult copy_to_sandbox(const std::string& host_dir, const Sandbox<>& sandbox,
                                       const std::string& path,
                                       const TreeCopyOptions& options = {}) {
  detail::check_copy_options(options);
  if (host_dir.empty() && options.files.empty()) {
    throw Error(Errc::invalid_argument, "there is neither a directory nor a file to copy");
  }
  return detail::send_tree(host_dir, detail::site_of(sandbox), path, options);
}

/// What the sandbox returns is screened as in any `sync_out`; the result lists what was withheld.
inline OperationResult copy_from_sandbox(const Sandbox<>& sandbox, const std::string& path,
                                         const std::string& host_dir,
                                         const TreeCopyOptions& options = {}) {
  detail::check_copy_options(options);
  const auto& site = detail::site_of(sandbox);
  const auto host = detail::host_directory(host_dir, site.options().stop);
  auto exclude = detail::excludes_of(options, [&] { return site.tree(path, site.any_depth()); });
  auto result =
      detail::fetch_tree(site, path, host.options().root, std::move(exclude), options.replace);
  if (!options.files.empty() || !options.owner.empty()) {
    const TreeCopyOptions rest{.files = options.files, .owner = options.owner};
    detail::add_counts(result, detail::send_tree("", detail::site_of(host), "", rest));
  }
  return result;
}

namespace detail {

inline OperationResult relay_tree(const Sandbox<>& source, const std::string& from,
                                  const Sandbox<>& sandbox, const std::string& to,
                                  const TreeCopyOptions& options) {
  check_copy_options(options);
  const auto target = sandbox.resolve(to);
  const TempDir spool;
  auto fetched = copy_from_sandbox(source, from, spool / "tree",
                                   {.exclude = options.exclude, .include = options.include});
  auto result = copy_to_sandbox(spool / "tree", sandbox, target, options);
  result.skipped = std::move(fetched.skipped);
  return result;
}

}  // namespace detail

/// The tree passes through a temporary directory on the host, and is screened on the way.
inline OperationResult copy_within_sandbox(const Sandbox<>& sandbox, const std::string& from,
                                           const std::string& to,
                                           const TreeCopyOptions& options = {}) {
  return detail::relay_tree(sandbox, from, sandbox, to, options);
}

/// With an empty `from`, it writes `options.files` alone.
inline OperationResult copy_on_host(const std::string& from, const std::string& to,
                                    const TreeCopyOptions& options = {}) {
  return copy_to_sandbox(from, detail::host_directory(to), "", options);
}

}  // namespace sandsync
