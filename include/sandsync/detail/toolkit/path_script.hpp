#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/ignore/glob.hpp"
#include "sandsync/detail/scripts/toolkit.sh.hpp"
#include "sandsync/toolkit/types.hpp"
#include "sandsync/transport/copy.hpp"

// How the toolkit reaches a user's path under a sandbox's root.
namespace sandsync::detail {

/// A user's path in normal form, relative to the root.
inline std::string relative_to_root(const SandboxOptions& options, std::string_view path) {
  const auto normal = normal_path(path);
  if (!normal) fail(Errc::not_confined, path, "contains '..' or a NUL byte");
  if (!normal->starts_with('/')) return *normal;
  for (const auto& name : {options.root, options.alias}) {
    if (!name.empty() && is_within(*normal, name)) return std::string(relative_to(*normal, name));
  }
  fail(Errc::not_confined, path, "is outside the sandbox's root " + in_quotes(options.root));
}

/// Throws what an exit status of toolkit.sh means.
[[noreturn]] inline void fail_path_script(int status, const std::string& output,
                                          const std::string& path, Errc otherwise) {
  constexpr int first_status = 41;
  constexpr std::array<std::pair<Errc, std::string_view>, 9> causes{{
      {Errc::not_confined, "leaves the sandbox's root through a link"},
      {Errc::not_found, "does not exist in the sandbox"},
      {Errc::invalid_argument, "is not a regular file"},
      {Errc::invalid_argument, "is not a directory"},
      {Errc::limit_exceeded, "is larger than SandboxOptions::max_reply_bytes"},
      {Errc::conflict, "changed while it was being edited"},
      {Errc::invalid_argument, "cannot be searched with that pattern"},
      {Errc::missing_tool, "cannot be used that way, because the sandbox lacks a program"},
      {Errc::git_failed, "is not the top of a repository that git accepts"},
  }};
  const auto subject = in_quotes(path.empty() ? "." : path);
  const ErrorDetails details{.path = path, .output = output, .status = status};
  const auto at = static_cast<std::size_t>(status) - first_status;
  if (at >= causes.size()) throw Error(otherwise, "the sandbox failed on " + subject, details);
  throw Error(causes.at(at).first, subject + " " + std::string(causes.at(at).second), details);
}

/// Confines `path`, and then calls a function of toolkit.sh.
inline std::string path_script(const SandboxOptions& options, std::string_view path,
                               const ShellFunction& function, const Script::Words& arguments) {
  Script script;
  script.call(sh::toolkit::find_in_root, {options.root, relative_to_root(options, path)});
  return script.call(function, arguments).text();
}

/// What a reply may hold, with room for a line before a file's content.
inline std::size_t longest_reply(const SandboxOptions& options) {
  constexpr std::size_t header = 256;
  return std::min(options.max_reply_bytes, SIZE_MAX - header) + header;
}

[[noreturn]] inline void fail_long_reply(const std::string& path) {
  fail(Errc::limit_exceeded, path, "gave a reply larger than SandboxOptions::max_reply_bytes");
}

/// Runs a function that is safe to repeat, and gives its output.
inline std::string run_on_path(const Transport& transport, const SandboxOptions& options,
                               const std::string& path, const ShellFunction& function,
                               const Script::Words& arguments = {},
                               std::optional<std::string_view> input = {}) {
  try {
    return transport.run_repeatable(path_script(options, path, function, arguments),
                                    {input, longest_reply(options), options.stop});
  } catch (const Error& error) {
    if (error.errc() == Errc::limit_exceeded) fail_long_reply(path);
    if (error.errc() != Errc::sandbox_failed || !error.details().status) throw;
    fail_path_script(*error.details().status, error.details().output, path, error.errc());
  }
}

/// What is under a directory, relative to it and in tree order; a `max_depth` of 0 is no limit. It
/// lists `.git` and the runtime directory at any depth, but does not enter them.
inline std::vector<FileInfo> list_working_files(const Transport& transport,
                                                const SandboxOptions& options,
                                                const std::string& path, std::size_t max_depth) {
  std::vector<std::string> exclude{"**/.git/*"};
  if (!options.runtime_dir.empty())
    exclude.push_back("**/" + literal_glob(runtime_name(options.runtime_dir)) + "/*");
  auto files = list_directory(transport, join_path(options.root, relative_to_root(options, path)),
                              {.exclude = std::move(exclude),
                               .max_depth = max_depth,
                               .sandbox_root = options.root,
                               .limits = options.limits,
                               .stop = options.stop});
  constexpr std::size_t bytes_beside_path = 12;
  std::size_t bytes = 0;
  for (const auto& file : files) bytes += file.path.size() + bytes_beside_path;
  if (bytes > longest_reply(options)) fail_long_reply(path);
  return files;
}

}  // namespace sandsync::detail
