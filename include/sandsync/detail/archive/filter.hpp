#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <thread>

#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// One direction of one codec. It calls `out` only from the calling thread.
class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  virtual ~Filter() = default;

  virtual void write(std::string_view bytes, const Sink& out) = 0;
  virtual void finish(const Sink& out) = 0;
};

/// The most that a decompressor hands to its sink at once.
inline constexpr std::size_t codec_piece_size = 128 * 1024;

/// One thread a core, up to `most`: each costs memory.
inline unsigned codec_threads(unsigned most) {
  return std::clamp(std::thread::hardware_concurrency(), 1U, most);
}

/// Moves bytes from the front of `bytes` until `buffer` holds `size`; says whether it does.
inline bool fill_from(std::string& buffer, std::size_t size, std::string_view& bytes) {
  const auto taken = bytes.substr(0, size - buffer.size());
  buffer += taken;
  bytes.remove_prefix(taken.size());
  return buffer.size() == size;
}

}  // namespace sandsync::detail
