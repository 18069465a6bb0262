#pragma once

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/tree/line_diff.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync::detail {

struct PatchSide {
  EntryKind kind = EntryKind::absent;  ///< As in git, only files and links count as present.
  Mode mode = 0644;
  std::string content{};  ///< A link's is its target.
};

/// Git's name for a mode; "" for what git does not track.
inline std::string patch_mode(const PatchSide& side) {
  if (side.kind == EntryKind::symlink) return "120000";
  if (side.kind != EntryKind::file) return "";
  return (side.mode & 0100U) != 0 ? "100755" : "100644";
}

/// A name as git writes it: in C's quotes when it holds anything but plain ASCII.
inline std::string patch_name(std::string_view prefix, std::string_view path) {
  std::string name(prefix);
  for (const char character : path) {
    const auto byte = static_cast<unsigned char>(character);
    if (const auto at = std::string_view("\"\\\t\n").find(character); at != std::string::npos) {
      name += {'\\', "\"\\tn"[at]};
    } else if (byte < ' ' || byte > '~') {
      name += '\\';
      for (const int shift : {6, 3, 0}) name += static_cast<char>('0' + ((byte >> shift) & 7));
    } else {
      name += character;
    }
  }
  return name.size() == prefix.size() + path.size() ? name : '"' + name + '"';
}

inline std::string patch_blob_id(const PatchSide& side) {
  std::string id(20, '\0');
  if (side.kind == EntryKind::absent) return to_hex(id);
  Hasher hash(sha1_algorithm, "SHA-1");
  hash.update("blob " + std::to_string(side.content.size()) + '\0');
  hash.update(side.content);
  hash.finish({reinterpret_cast<unsigned char*>(id.data()), id.size()});
  return to_hex(id);
}

/// The whole content, deflated, in git's base 85.
inline void append_binary_hunk(std::string& patch, const std::string& content) {
  constexpr std::string_view digits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  uLongf size = ::compressBound(content.size());
  std::vector<Bytef> packed(size + 3);  // The last group is filled with zeros.
  const auto* bytes = reinterpret_cast<const Bytef*>(content.data());
  if (::compress2(packed.data(), &size, bytes, content.size(), 1) != Z_OK) throw std::bad_alloc();
  patch += "literal " + std::to_string(content.size()) + "\n";
  for (std::size_t line = 0; line < size; line += 52) {
    const auto length = std::min<std::size_t>(52, size - line);
    patch += digits[9 + length];
    for (auto at = line; at < line + length; at += 4) {
      std::uint32_t group = 0;
      for (auto byte = at; byte < at + 4; ++byte) group = group << 8U | packed[byte];
      std::array<char, 5> text{};
      for (auto place = text.size(); place-- > 0; group /= 85) text[place] = digits[group % 85];
      patch.append(text.data(), text.size());
    }
    patch += '\n';
  }
  patch += '\n';
}

/// The hunks that turn one text into another.
class TextHunks {
 public:
  TextHunks(std::string_view before, std::string_view after)
      : before_(split_lines(before)), after_(split_lines(after)) {
    auto common = common_lines(before_, after_);
    common.push_back({before_.size(), after_.size()});
    LinePair next;
    for (const auto kept : common) {
      if (kept.before != next.before || kept.after != next.after) edits_.push_back({next, kept});
      next = {kept.before + 1, kept.after + 1};
    }
  }

  void append_to(std::string& patch) const {
    for (std::span<const Edit> rest = edits_; !rest.empty();) {
      std::size_t count = 1;
      while (count < rest.size() &&
             rest[count].start.before - rest[count - 1].end.before <= 2 * context) {
        ++count;
      }
      append_hunk(patch, rest.first(count));
      rest = rest.subspan(count);
    }
  }

 private:
  static constexpr std::size_t context = 3;

  struct Edit {
    LinePair start;
    LinePair end;
  };

  static std::string range(std::size_t start, std::size_t end) {
    const auto first = std::to_string(start == end ? start : start + 1);
    return end - start == 1 ? first : first + "," + std::to_string(end - start);
  }

  static void append_lines(std::string& patch, char mark, const Lines& lines, std::size_t start,
                           std::size_t end) {
    for (const auto line : std::span(lines).subspan(start, end - start)) {
      patch += mark;
      patch += line;
      if (!line.ends_with('\n')) patch += "\n\\ No newline at end of file\n";
    }
  }

  void append_hunk(std::string& patch, std::span<const Edit> edits) const {
    const auto start = edits.front().start;
    const auto end = edits.back().end;
    const auto lead = std::min(context, start.before);
    const auto trail = std::min(context, before_.size() - end.before);
    patch += "@@ -" + range(start.before - lead, end.before + trail) + " +" +
             range(start.after - lead, end.after + trail) + " @@\n";
    auto shown = start.before - lead;
    for (const auto& edit : edits) {
      append_lines(patch, ' ', before_, shown, edit.start.before);
      append_lines(patch, '-', before_, edit.start.before, edit.end.before);
      append_lines(patch, '+', after_, edit.start.after, edit.end.after);
      shown = edit.end.before;
    }
    append_lines(patch, ' ', before_, shown, shown + trail);
  }

  Lines before_;
  Lines after_;
  std::vector<Edit> edits_;
};

inline void append_patch_content(std::string& patch, std::string_view path, const PatchSide& before,
                                 const PatchSide& after) {
  if (before.content == after.content) return;
  // Each line costs some tens of bytes to compare, and nobody reads a diff of millions.
  const auto binary = [](const std::string& content) {
    constexpr std::ptrdiff_t most_lines = 1'000'000;
    return content.find('\0') != std::string::npos ||
           std::count(content.begin(), content.end(), '\n') > most_lines;
  };
  if (binary(before.content) || binary(after.content)) {
    patch += "GIT binary patch\n";
    append_binary_hunk(patch, after.content);
    append_binary_hunk(patch, before.content);
    return;
  }
  const auto label = [&](std::string_view prefix, const PatchSide& side) -> std::string {
    if (side.kind == EntryKind::absent) return "/dev/null\n";
    return patch_name(prefix, path) + (path.find(' ') != std::string::npos ? "\t\n" : "\n");
  };
  patch += "--- " + label("a/", before) + "+++ " + label("b/", after);
  TextHunks(before.content, after.content).append_to(patch);
}

/// For two sides of one kind, or of which one is absent and empty.
inline std::string patch_section(std::string_view path, const PatchSide& before,
                                 const PatchSide& after) {
  const auto old_mode = patch_mode(before);
  const auto new_mode = patch_mode(after);
  const bool same_content = before.kind == after.kind && before.content == after.content;
  if (same_content && old_mode == new_mode) return "";
  auto patch = "diff --git " + patch_name("a/", path) + " " + patch_name("b/", path) + "\n";
  if (old_mode.empty()) {
    patch += "new file mode " + new_mode + "\n";
  } else if (new_mode.empty()) {
    patch += "deleted file mode " + old_mode + "\n";
  } else if (old_mode != new_mode) {
    patch += "old mode " + old_mode + "\nnew mode " + new_mode + "\n";
  }
  if (same_content) return patch;
  patch += "index " + patch_blob_id(before) + ".." + patch_blob_id(after);
  patch += old_mode == new_mode ? " " + old_mode + "\n" : "\n";
  append_patch_content(patch, path, before, after);
  return patch;
}

/// A patch for `git apply`, or "" when git would see no difference. Lines of content are as they
/// were in the file, control characters included.
inline std::string file_patch(std::string_view path, const PatchSide& before,
                              const PatchSide& after) {
  const PatchSide absent;
  const auto& from = patch_mode(before).empty() ? absent : before;
  const auto& to = patch_mode(after).empty() ? absent : after;
  if (from.kind == to.kind) return patch_section(path, from, to);
  return patch_section(path, from, absent) + patch_section(path, absent, to);
}

}  // namespace sandsync::detail
