#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/protocol/limits.hpp"

// The checks on the names and amounts that a sandbox returns.
namespace sandsync::detail {

/// Throws "the sandbox returned more than N WHAT (OPTION)".
[[noreturn]] inline void fail_limit(std::uint64_t limit, std::string_view what,
                                    std::string_view option, std::string_view path = {}) {
  auto message = "refused: the sandbox returned more than " + std::to_string(limit) + " " +
                 std::string(what) + "; the limit is set by " + std::string(option);
  if (!path.empty()) message += ", at " + in_quotes(path.substr(0, 200));
  throw Error(Errc::limit_exceeded, message, {.path = std::string(path)});
}

inline void check_file_count(std::uint64_t count, const Limits& limits) {
  if (count > limits.max_files) fail_limit(limits.max_files, "files", "Limits::max_files");
}

inline void check_byte_count(std::uint64_t count, const Limits& limits) {
  if (count > limits.max_bytes) fail_limit(limits.max_bytes, "bytes", "Limits::max_bytes");
}

/// Bounds the memory that names take: each allowed file has 128 bytes, and all share 16 MiB
/// more.
inline void check_path_bytes(std::uint64_t total, const Limits& limits) {
  constexpr std::uint64_t shared = std::uint64_t{16} << 20U;
  if (total > shared && (total - shared) / 128 > limits.max_files) {
    fail_limit(shared + 128 * limits.max_files, "bytes of names", "Limits::max_files");
  }
}

/// A path from a sandbox in normal form, "" for the root. Throws if it leaves the tree.
inline std::string confined_path(std::string_view raw) {
  auto path = normal_path(raw);
  if (!path || raw.starts_with('/')) {
    fail(Errc::not_confined, raw.substr(0, 200), "came from the sandbox and leaves the tree");
  }
  return std::move(*path);
}

/// The same, but it also throws for a path that passes a limit.
inline std::string admit_path(std::string_view raw, const Limits& limits) {
  auto path = confined_path(raw);
  if (path.size() > limits.max_path_length) {
    fail_limit(limits.max_path_length, "bytes in a path", "Limits::max_path_length", path);
  }
  if (depth_of(path) > limits.max_depth) {
    fail_limit(limits.max_depth, "levels in a path", "Limits::max_depth", path);
  }
  return path;
}

/// For a workspace, whose filter leaves out a path that is too long, so that the rest can come.
inline Limits with_any_path(Limits limits) {
  limits.max_path_length = limits.max_depth = SIZE_MAX;
  return limits;
}

}  // namespace sandsync::detail
