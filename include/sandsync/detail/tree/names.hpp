#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/limits.hpp"

// Names that mean something to git or to sandsync, and the checks on names from a sandbox.
namespace sandsync::detail {

inline constexpr std::string_view conflict_marker = ".sandsync-conflict-";
inline constexpr std::string_view temporary_prefix = ".sandsync-tmp-";
inline constexpr std::string_view special_reason = "not a file, directory or link";

/// A name as a filesystem that ignores case may see it: ASCII in lower case, without the code
/// points that HFS+ skips.
inline std::string folded(std::string_view name) {
  std::string plain;
  while (!name.empty()) {
    const auto start = name.substr(0, 3);
    const auto between = [&](std::string_view low, std::string_view high) {
      return start >= low && start <= high;
    };
    // NOLINTBEGIN(misc-misleading-bidirectional): these are the code points being looked for
    const bool skipped = between("\xE2\x80\x8C", "\xE2\x80\x8F") || start == "\xEF\xBB\xBF" ||
                         between("\xE2\x80\xAA", "\xE2\x80\xAE") ||
                         between("\xE2\x81\xAA", "\xE2\x81\xAF");
    // NOLINTEND(misc-misleading-bidirectional)
    const char first = name[0];
    if (!skipped) plain += first >= 'A' && first <= 'Z' ? static_cast<char>(first + 32) : first;
    name.remove_prefix(skipped ? start.size() : 1);
  }
  return plain;
}

/// Whether some filesystem takes this name for `.git`.
inline bool is_git_alias(std::string_view name) {
  if (name.empty() || std::string_view(".gG\xE2\xEF").find(name[0]) == std::string_view::npos) {
    return false;
  }
  // NTFS ends a name at a stream's colon or a backslash, and drops trailing dots and spaces.
  auto plain = folded(name.substr(0, name.find_first_of(":\\")));
  plain.erase(plain.find_last_not_of(". ") + 1);
  return plain == ".git" || plain == "git~1";
}

/// Why a name never travels, or "".
inline std::string_view reserved_reason(std::string_view name) {
  if (is_git_alias(name)) return "a git directory";
  if (name.find(conflict_marker) != std::string_view::npos) return "a conflict copy";
  if (name.starts_with(temporary_prefix)) return "a temporary file of sandsync";
  return {};
}

/// A sibling's name for the losing version. The marker goes last, so that a build which globs by
/// extension does not pick the copy up.
inline std::string conflict_name(std::string_view name, std::string_view tag) {
  constexpr std::size_t longest_name = 255;
  auto length = std::min(name.size(), longest_name - conflict_marker.size() - tag.size());
  const auto continues = [&] { return (static_cast<unsigned char>(name[length]) & 0xC0U) == 0x80; };
  while (length > 0 && length < name.size() && continues()) --length;
  return std::string(name.substr(0, length)).append(conflict_marker).append(tag);
}

/// Throws "the sandbox returned more than N WHAT (OPTION)".
[[noreturn]] inline void fail_limit(std::uint64_t limit, std::string_view what,
                                    std::string_view option, std::string_view path = {}) {
  auto message = "refused: the sandbox returned more than " + std::to_string(limit) + " " +
                 std::string(what) + "; the limit is set by " + std::string(option);
  if (!path.empty()) message += ", at " + in_quotes(path.substr(0, 200));
  throw Error(Errc::limit_exceeded, message, {.path = std::string(path)});
}

inline void check_file_count(std::uint64_t count, const Limits& limits) {
  if (count > limits.max_files) fail_limit(limits.max_files, "files", "--max-files (max_files)");
}

inline void check_byte_count(std::uint64_t count, const Limits& limits) {
  if (count > limits.max_bytes) fail_limit(limits.max_bytes, "bytes", "--max-bytes (max_bytes)");
}

/// HostRoots the memory that names take: each allowed file has 128 bytes, and all share 16 MiB
/// more.
inline void check_path_bytes(std::uint64_t total, const Limits& limits) {
  constexpr std::uint64_t shared = std::uint64_t{16} << 20U;
  if (total > shared && (total - shared) / 128 > limits.max_files) {
    fail_limit(shared + 128 * limits.max_files, "bytes of names", "--max-files (max_files)");
  }
}

/// A path from a sandbox in normal form, "" for the root. Throws if it leaves the tree or passes a
/// limit.
inline std::string admit_path(std::string_view raw, const Limits& limits) {
  auto path = normal_path(raw);
  if (!path || raw.starts_with('/')) {
    fail(Errc::not_confined, raw.substr(0, 200), "came from the sandbox and leaves the tree");
  }
  if (path->size() > limits.max_path_length) {
    fail_limit(limits.max_path_length, "bytes in a path", "--max-path-length (max_path_length)",
               *path);
  }
  if (static_cast<std::size_t>(std::count(path->begin(), path->end(), '/')) >= limits.max_depth) {
    fail_limit(limits.max_depth, "levels in a path", "--max-depth (max_depth)", *path);
  }
  return std::move(*path);
}

}  // namespace sandsync::detail
