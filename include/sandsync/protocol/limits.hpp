#pragma once

#include <cstddef>
#include <cstdint>

namespace sandsync {

/// Bounds on what one restore or download accepts from a sandbox. Passing one refuses the whole
/// transfer with `Errc::limit_exceeded`. But unless you lower the two on paths, a restore only
/// leaves such a path behind.
struct Limits {
  std::uint64_t max_bytes = std::uint64_t{32} << 30U;  ///< File content, once unpacked.
  std::uint64_t max_files = 2'000'000;
  std::size_t max_path_length = 4096;
  std::size_t max_depth = 256;
};

}  // namespace sandsync
