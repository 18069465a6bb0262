#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "sandsync/detail/os/fd.hpp"

// Sparse files: runs of zeros that take no room.

namespace sandsync::detail {

/// Shorter runs are not worth keeping as holes.
inline constexpr std::size_t smallest_hole = 16 * 1024;

/// Whether a file takes less room than its size. So does one that its filesystem compresses.
inline bool may_have_holes(const Fd& file) {
  struct stat raw{};
  return ::fstat(file.get(), &raw) == 0 &&
         raw.st_blocks * 512 + static_cast<off_t>(smallest_hole) <= raw.st_size;
}

/// Appends to a file, leaving a hole for each long run of zeros.
inline void write_with_holes(const Fd& file, std::string_view bytes, std::string_view path) {
  const auto is_zero_at = [&](std::size_t at) {
    const auto piece = bytes.substr(at, smallest_hole);
    return piece[0] == '\0' && piece.substr(1) == piece.substr(0, piece.size() - 1);
  };
  while (bytes.size() >= smallest_hole) {
    const bool is_hole = is_zero_at(0);
    auto size = smallest_hole;
    while (size < bytes.size() && is_zero_at(size) == is_hole) size += smallest_hole;
    size = std::min(size, bytes.size());
    if (is_hole) {
      const auto end = ::lseek(file.get(), static_cast<off_t>(size), SEEK_CUR);
      if (end < 0 || system_call("write", [&] { return ::ftruncate(file.get(), end); }) != 0)
        fail_io("write", path);
    } else {
      write_all(file, bytes.substr(0, size), path);
    }
    bytes.remove_prefix(size);
  }
  write_all(file, bytes, path);
}

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// The parts of a file's first `size` bytes that are no holes; all of them if that is unknown. It
/// moves the file's position.
inline std::vector<Extent> data_extents(const Fd& file, std::uint64_t size) {
  std::vector<Extent> extents;
  for (off_t at = 0; static_cast<std::uint64_t>(at) < size;) {
    const auto start = ::lseek(file.get(), at, SEEK_DATA);
    if (start < 0 && errno == ENXIO) break;
    at = start < 0 ? start : ::lseek(file.get(), start, SEEK_HOLE);
    if (at <= start) return {{0, size}};
    const auto offset = std::min(static_cast<std::uint64_t>(start), size);
    extents.push_back({offset, std::min(static_cast<std::uint64_t>(at), size) - offset});
  }
  return extents;
}

}  // namespace sandsync::detail
