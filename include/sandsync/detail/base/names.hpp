#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/encoding.hpp"
#include "sandsync/protocol/codes.hpp"

// Names that mean something to git or to sandsync.
namespace sandsync::detail {

inline constexpr std::string_view conflict_marker = ".sandsync-conflict-";
inline constexpr std::string_view temporary_prefix = ".sandsync-tmp-";

inline constexpr std::string_view ignore_file_name = ".gitignore";
inline constexpr std::string_view lost_and_found = "lost+found";  ///< A volume's own directory.
inline constexpr std::string_view attributes_name = ".gitattributes";

/// The name at the workspace's top that is sandsync's. With a runtime directory outside, it exists
/// only during a step.
inline std::string runtime_name(const std::string& runtime_dir) {
  return runtime_dir.starts_with('/') ? std::string(temporary_prefix) + "work" : runtime_dir;
}

/// What a filesystem that ignores case may take a character for, where that is ASCII or nothing.
inline std::optional<std::string_view> ascii_form(std::string_view character) {
  constexpr std::u32string_view known =
      U"\u00DF\u0130\u0131\u017F\u1E9E\u212A\uFB00\uFB01\uFB02\uFB03\uFB04\uFB05\uFB06";
  constexpr std::array<std::string_view, known.size()> forms{
      "ss", "i", "i", "s", "ss", "k", "ff", "fi", "fl", "ffi", "ffl", "st", "st"};
  const auto code = code_point(character);
  if (const auto at = known.find(code); at != known.npos) return forms[at];
  const bool skipped_by_hfs = (code >= 0x200C && code <= 0x200F) || code == 0xFEFF ||
                              (code >= 0x202A && code <= 0x202E) ||
                              (code >= 0x206A && code <= 0x206F);
  return skipped_by_hfs ? std::optional<std::string_view>("") : std::nullopt;
}

/// A name as some filesystem may see it: with those forms, and ASCII in lower case.
inline std::string folded(std::string_view name) {
  std::string plain;
  while (!name.empty()) {
    const auto character = name.substr(0, std::max<std::size_t>(utf8_length(name), 1));
    if (character.size() > 1) {
      plain += ascii_form(character).value_or(character);
    } else {
      plain += name[0] >= 'A' && name[0] <= 'Z' ? static_cast<char>(name[0] + 32) : name[0];
    }
    name.remove_prefix(character.size());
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

/// The name that FUSE or NFS gives a file which was deleted while it was open.
inline bool is_deleted_but_open(std::string_view name) {
  return std::ranges::any_of(
      std::array<std::string_view, 2>{".fuse_hidden", ".nfs"}, [&](auto start) {
        return name.starts_with(start) && name.size() >= start.size() + 16 &&
               name.find_first_not_of("0123456789abcdef", start.size()) == std::string_view::npos;
      });
}

/// What SQLite adds to a database's name for the files that belong to it.
inline constexpr std::array<std::string_view, 3> log_suffixes{"-journal", "-shm", "-wal"};

/// Which of those a path ends in, or "".
inline std::string_view log_suffix(std::string_view path) {
  for (const auto suffix : log_suffixes) {
    if (path.size() > suffix.size() && path.ends_with(suffix) &&
        path[path.size() - suffix.size() - 1] != '/')
      return suffix;
  }
  return {};
}

/// The database whose log a path is by its name alone, which takes an extension; or else the path.
inline std::string_view database_of(std::string_view path) {
  const auto stem = path.substr(0, path.size() - log_suffix(path).size());
  return stem.substr(stem.rfind('/') + 1).find('.', 1) != std::string_view::npos ? stem : path;
}

/// The path of which an editor's backup, swap or autosave file is a copy; or else the path itself.
inline std::string edited_path(std::string_view path) {
  auto name = path.substr(path.rfind('/') + 1);
  const std::string directory(path.substr(0, path.size() - name.size()));
  if (name.size() > 1 && name.ends_with('~')) {
    name.remove_suffix(1);
  } else if (name.size() > 2 && name.starts_with('#') && name.ends_with('#')) {
    name = name.substr(1, name.size() - 2);
  } else if (name.size() > 5 && name.starts_with('.') && name.substr(name.size() - 4, 3) == ".sw") {
    name = name.substr(1, name.size() - 5);
  }
  return directory + std::string(name);
}

/// Why a name never travels, if it does not.
inline std::optional<SkipCode> reserved_name(std::string_view name) {
  if (is_git_alias(name)) return SkipCode::git_directory;
  if (name.find(conflict_marker) != std::string_view::npos) return SkipCode::conflict_copy;
  if (name.starts_with(temporary_prefix) || is_deleted_but_open(name))
    return SkipCode::temporary_file;
  return std::nullopt;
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

/// The path that `path` is a conflict copy of, unless it is none, or its name may have been cut.
inline std::optional<std::string> conflict_origin(std::string_view path) {
  constexpr std::size_t longest_whole_name = 251;
  const auto name = path.substr(path.rfind('/') + 1);
  const auto marker = name.rfind(conflict_marker);
  if (marker == 0 || marker == std::string_view::npos || name.size() > longest_whole_name)
    return std::nullopt;
  return std::string(path.substr(0, path.size() - name.size() + marker)).append(log_suffix(path));
}

}  // namespace sandsync::detail
