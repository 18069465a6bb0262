#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "sandsync/protocol/operation.hpp"

namespace sandsync::detail {

enum class TarKind : std::uint8_t { file, directory, symlink, hard_link, special };

struct TarEntry {
  std::string path{};
  TarKind kind = TarKind::file;
  Mode mode = 0644;
  std::uint64_t size = 0;  ///< Only a file has content.
  std::int64_t mtime = 0;  ///< Seconds since 1970.
  std::string link{};
};

inline constexpr std::size_t tar_block_size = 512;

/// How many zero bytes follow content of this size.
inline std::size_t tar_padding(std::uint64_t size) {
  return static_cast<std::size_t>((0 - size) % tar_block_size);
}

/// Where a ustar header keeps each value.
namespace tar_field {

struct Field {
  std::size_t offset;
  std::size_t size;
};

inline constexpr Field name{0, 100};
inline constexpr Field mode{100, 8};
inline constexpr Field uid{108, 8};
inline constexpr Field gid{116, 8};
inline constexpr Field size{124, 12};
inline constexpr Field mtime{136, 12};
inline constexpr Field checksum{148, 8};
inline constexpr Field type{156, 1};
inline constexpr Field link{157, 100};
inline constexpr Field magic{257, 8};
inline constexpr Field prefix{345, 155};

}  // namespace tar_field

/// The sum of a header's bytes, with spaces in place of the checksum. Some old programs summed
/// signed bytes.
template <class Byte = unsigned char>
int tar_checksum(const char* header) {
  const auto* bytes = reinterpret_cast<const Byte*>(header);
  int sum = 0;
  for (std::size_t at = 0; at < tar_block_size; ++at) sum += bytes[at];
  for (std::size_t at = 0; at < tar_field::checksum.size; ++at) {
    sum += ' ' - bytes[tar_field::checksum.offset + at];
  }
  return sum;
}

}  // namespace sandsync::detail
