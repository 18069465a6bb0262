#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/base/report.hpp"
#include "sandsync/detail/ignore/filter.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/protocol/shell.hpp"
#include "sandsync/toolkit/sandbox.hpp"
#include "sandsync/transport/copy.hpp"

// The toolkit's copies, in terms of `push` and `pull`.
namespace sandsync::detail {

/// Throws one `Error` that lists each path which cannot be a file of the map.
inline void check_file_map(const FileMap& files) {
  ProblemList problems;
  for (const auto& [path, content] : files) {
    if (path.empty() || path.starts_with('/') || normal_path(path) != path) {
      problems.add_path(Errc::invalid_argument, path, "is not a plain relative path");
      continue;
    }
    for (auto above = parent_path(path); !above.empty(); above = parent_path(above)) {
      if (!files.contains(std::string(above))) continue;
      problems.add_path(Errc::invalid_argument, path, "is under the file " + in_quotes(above));
    }
  }
  problems.throw_if_any("the file map is not valid");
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

inline CopyOptions copy_options_for(const SandboxOptions& sandbox, const TreeCopyOptions& options) {
  CopyOptions copy{.replace = options.replace,
                   .exclude = options.exclude,
                   .preserve = {".git"},
                   .limits = sandbox.limits,
                   .stop = sandbox.stop,
                   .sandbox_root = sandbox.root,
                   .keep = options.include};
  if (!sandbox.runtime_dir.empty()) copy.preserve.push_back(runtime_name(sandbox.runtime_dir));
  return copy;
}

inline void count_transfer(OperationResult& result, EntryKind kind, std::uint64_t size) {
  if (kind == EntryKind::file || kind == EntryKind::symlink) ++result.files_transferred;
  if (kind == EntryKind::file) result.bytes_transferred += size;
}

/// Writes the options' files over a copy and gives it to their owner, and counts them.
inline void finish_copy(const Sandbox<>& sandbox, const std::string& target,
                        const TreeCopyOptions& options, OperationResult& result) {
  if (options.files.empty() && options.owner.empty()) return;
  const TempDir spool;
  const auto source = resolve_path(spool / "files");
  write_file_map(options.files, Dir::create(source));
  SandboxSyncOperation operation{.files = {{.source_path = source,
                                            .target_path = target,
                                            .kind = Kind::directory,
                                            .access = Access::read_write,
                                            .merge = true}}};
  if (!options.owner.empty()) {
    operation.post_upload = {{"chown -Rh " + shell_quote(options.owner) + " .", target}};
  }
  const auto batch = confine({operation}, {{source}, {sandbox.options().root}});
  for (const auto& sent :
       sandbox.transport().sync_in(batch, {.stop = sandbox.options().stop}).operations) {
    result.files_transferred += sent.files_transferred;
    result.bytes_transferred += sent.bytes_transferred;
  }
}

/// A merging push lists its target. Tight limits on what is copied out must not make that fail.
inline Limits no_less_than_usual(Limits limits) {
  limits.max_files = std::max(limits.max_files, Limits().max_files);
  limits.max_depth = std::max(limits.max_depth, Limits().max_depth);
  limits.max_path_length = std::max(limits.max_path_length, Limits().max_path_length);
  return limits;
}

/// `source` may be "", for no files.
inline OperationResult send_tree(const std::string& source, const Sandbox<>& sandbox,
                                 const std::string& target, const TreeCopyOptions& options) {
  OperationResult result;
  if (!source.empty() || options.replace) {
    const TempDir spool;
    const auto directory = source.empty() ? Dir::create(spool / "empty").path() : source;
    auto copy = copy_options_for(sandbox.options(), options);
    if (!options.replace) copy.limits = no_less_than_usual(copy.limits);
    auto report = push(sandbox.transport(), directory + '/', target, copy);
    result.skipped = std::move(report.skipped);
    append(report.added, report.modified);
    for (const auto& change : report.added) count_transfer(result, change.kind, change.size);
  }
  finish_copy(sandbox, target, options, result);
  return result;
}

/// `source` is an absolute sandbox path, known to be a directory. Returns what was left out.
inline std::vector<Skipped> pull_tree(const Sandbox<>& sandbox, const std::string& source,
                                      const std::string& host_dir, const TreeCopyOptions& options) {
  auto report =
      pull(sandbox.transport(), source, host_dir, copy_options_for(sandbox.options(), options));
  for (const auto& conflict : report.conflicts) {
    auto& skip = report.skipped.emplace_back(make_skip(conflict.path, SkipCode::place_taken));
    if (!conflict.kept_at.empty()) skip.reason += "; it is in " + in_quotes(conflict.kept_at);
  }
  return std::move(report.skipped);
}

/// The counts come from a listing, since a pull reports no file that the host had already. The
/// listing also refuses a source that is no directory.
inline OperationResult fetch_tree(const Sandbox<>& sandbox, const std::string& path,
                                  const std::string& host_dir, const TreeCopyOptions& options) {
  const auto source = sandbox.resolve(path);
  const auto& own = sandbox.options();
  auto unlisted = options.include.empty() ? options.exclude : std::vector<std::string>();
  unlisted.emplace_back("**/.git/*");
  const auto files = list_directory(
      sandbox.transport(), source,
      {.exclude = unlisted, .sandbox_root = own.root, .limits = own.limits, .stop = own.stop});
  OperationResult result{.skipped = pull_tree(sandbox, source, host_dir, options)};
  const PathFilter filter({.exclude = options.exclude, .keep = options.include});
  const auto left_out = paths_of(result.skipped);
  for (const auto& file : files) {
    if (left_out.covers(file.path) || !filter.check(file.path, false).travels()) continue;
    count_transfer(result, file.kind, file.size);
  }
  return result;
}

/// From one sandbox to another, through a temporary directory on the host.
inline OperationResult relay_tree(const Sandbox<>& source, const std::string& from,
                                  const Sandbox<>& sandbox, const std::string& to,
                                  const TreeCopyOptions& options) {
  check_copy_options(options);
  const auto target = sandbox.resolve(to);
  const TempDir spool;
  auto fetched = fetch_tree(source, from, spool / "tree", options);
  auto result = send_tree(spool / "tree", sandbox, target, options);
  result.skipped = std::move(fetched.skipped);
  return result;
}

}  // namespace sandsync::detail
