#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/tar_header.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/error.hpp"

// What ustar cannot hold is written with GNU's extensions and not with pax, because every tar reads
// those alike: toybox ignores pax's link targets, BusyBox its sizes and times, and bsdtar converts
// its names between character sets.
namespace sandsync::detail {

/// A header at the end of a buffer, which must not grow until `seal`.
class TarHeaderWriter {
 public:
  /// A blank block.
  explicit TarHeaderWriter(std::string& out) {
    out.append(tar_block_size, '\0');
    header_ = &out[out.size() - tar_block_size];
  }

  TarHeaderWriter(std::string& out, char type) : TarHeaderWriter(out) {
    header_[tar_field::type.offset] = type;
    text(tar_field::magic, {"ustar\00000", 8});
    number(tar_field::uid, 0);
    number(tar_field::gid, 0);
  }

  void text(tar_field::Field field, std::string_view value) {
    value.copy(header_ + field.offset, field.size);
  }

  /// Octal where that fits, and base 256 otherwise.
  void number(tar_field::Field field, std::int64_t value) {
    char* const first = header_ + field.offset;
    if (value >= 0 && value >> (3 * (field.size - 1)) == 0) {
      for (auto at = field.size - 1; at-- > 0; value >>= 3) {
        first[at] = static_cast<char>('0' + (value & 7));
      }
      return;
    }
    for (auto at = field.size; at-- > 0; value >>= 8) first[at] = static_cast<char>(value);
    first[0] = static_cast<char>(first[0] | 0x80);
  }

  void seal(Mode mode, std::int64_t size, std::int64_t mtime) {
    number(tar_field::mode, mode & 07777);
    number(tar_field::size, size);
    number(tar_field::mtime, mtime);
    number({tar_field::checksum.offset, 7}, tar_checksum(header_));
    header_[tar_field::checksum.offset + 7] = ' ';
  }

 private:
  char* header_ = nullptr;
};

inline char tar_type(TarKind kind) {
  switch (kind) {
    case TarKind::file: return '0';
    case TarKind::hard_link: return '1';
    case TarKind::symlink: return '2';
    case TarKind::directory: return '5';
    case TarKind::special: break;
  }
  return '6';
}

inline void append_tar_long_text(std::string& out, char type, std::string_view text) {
  TarHeaderWriter header(out, type);
  header.text(tar_field::name, "././@LongLink");
  header.seal(0644, static_cast<std::int64_t>(text.size() + 1), 0);
  out.append(text).append(1 + tar_padding(text.size() + 1), '\0');
}

/// The slash at which a long path divides into ustar's prefix and name, or 0 when there is none.
inline std::size_t tar_prefix_length(std::string_view path) {
  if (path.size() <= tar_field::name.size) return 0;
  const auto slash = path.find('/', path.size() - tar_field::name.size);
  return slash < tar_field::prefix.size && slash + 1 < path.size() ? slash : 0;
}

/// bsdtar strips what looks like the start of a Windows path, on every system.
inline std::string tar_name(const std::string& path) {
  return path.starts_with('\\') || (path.size() > 1 && path[1] == ':') ? "./" + path : path;
}

/// Appends an entry's header, owned by root. A file's content and `tar_padding` come next.
inline void append_tar_header(std::string& out, const TarEntry& entry) {
  const auto name = tar_name(entry.path);
  const std::string_view path = name;
  const std::uint64_t size = entry.kind == TarKind::file ? entry.size : 0;
  if (path.empty() || path.find('\0') != std::string::npos ||
      entry.link.find('\0') != std::string::npos ||
      size > std::uint64_t{std::numeric_limits<std::int64_t>::max()}) {
    fail(Errc::invalid_argument, path, "cannot be stored in a tar archive");
  }
  const std::size_t prefix = tar_prefix_length(path);
  if (entry.link.size() > tar_field::link.size) append_tar_long_text(out, 'K', entry.link);
  const bool long_name = path.size() > tar_field::name.size && prefix == 0;
  if (long_name) append_tar_long_text(out, 'L', path);
  TarHeaderWriter header(out, tar_type(entry.kind));
  header.text(tar_field::prefix, path.substr(0, prefix));
  // A shortened name could end in a slash, which some readers take for a directory.
  header.text(tar_field::name, long_name ? "long-name" : path.substr(prefix == 0 ? 0 : prefix + 1));
  header.text(tar_field::link, entry.link);
  header.seal(entry.mode, static_cast<std::int64_t>(size), entry.mtime);
}

/// Appends the header of a file of which only the parts in `extents` follow, each with an `offset`
/// and a `size`. GNU tar and bsdtar read this, and BusyBox's does not.
template <class Extents>
void append_sparse_tar_header(std::string& out, const TarEntry& entry, Extents extents) {
  extents.push_back({entry.size, 0});  // The file is as long as its last part reaches.
  std::int64_t stored = 0;
  for (const auto& extent : extents) stored += static_cast<std::int64_t>(extent.size);
  auto next = extents.begin();
  // The header has places for 4 parts, and each further block for 21. A flag follows them.
  const auto list = [&](TarHeaderWriter& block, std::size_t at, std::size_t places) {
    const auto flag = at + 24 * places;
    for (; at < flag && next != extents.end(); at += 24, ++next) {
      block.number({at, 12}, static_cast<std::int64_t>(next->offset));
      block.number({at + 12, 12}, static_cast<std::int64_t>(next->size));
    }
    if (next != extents.end()) block.text({flag, 1}, "\1");
  };
  append_tar_long_text(out, 'L', tar_name(entry.path));
  TarHeaderWriter header(out, 'S');
  header.text(tar_field::magic, {"ustar  \0", 8});
  header.text(tar_field::name, "long-name");
  header.number({483, 12}, static_cast<std::int64_t>(entry.size));
  list(header, 386, 4);
  header.seal(entry.mode, stored, entry.mtime);
  while (next != extents.end()) {
    TarHeaderWriter more(out);
    list(more, 0, 21);
  }
}

inline std::string tar_end() { return std::string(2 * tar_block_size, '\0'); }

}  // namespace sandsync::detail
