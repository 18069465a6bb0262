#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/filter.hpp"
#include "sandsync/detail/tree/entry.hpp"

// Large files are compared in blocks at fixed offsets, which is all that `dd` can do.
namespace sandsync::detail {

inline constexpr std::uint64_t block_size = std::uint64_t{2} << 20U;

inline bool has_blocks(const Content& content) {
  return content.is_file() && content.size >= 4 * block_size;
}

inline std::uint64_t block_count(std::uint64_t size) {
  return (size + block_size - 1) / block_size;
}

using Blocks = std::vector<Digest>;

/// The blocks of large files, by the digest of the whole.
using BlockIndex = std::map<Digest, Blocks>;

/// Hashes each block on another thread while the next one fills, since its caller is busy with the
/// digest of the whole.
class BlockHasher {
 public:
  void update(std::string_view bytes) {
    while (fill_from(filling_, block_size, bytes)) end_block();
  }

  Blocks finish() {
    if (!filling_.empty()) end_block();
    collect();
    return std::exchange(blocks_, {});
  }

 private:
  void collect() {
    if (digest_.valid()) blocks_.push_back(digest_.get());
  }

  void end_block() {
    collect();
    hashing_.swap(filling_);
    filling_.clear();
    digest_ =
        std::async(std::launch::async | std::launch::deferred, [this] { return sha256(hashing_); });
  }

  std::string filling_;
  std::string hashing_;
  Blocks blocks_;
  std::future<Digest> digest_;  // Last, so that its thread ends before the buffers do.
};

/// The indexes at which `now` differs from `before`.
inline std::vector<std::uint64_t> changed_blocks(const Blocks& before, const Blocks& now) {
  std::vector<std::uint64_t> changed;
  for (std::size_t at = 0; at < now.size(); ++at) {
    if (at >= before.size() || before[at] != now[at]) changed.push_back(at);
  }
  return changed;
}

/// Each changed block costs a process and a temporary file, so many of them are not worth it.
inline bool worth_patching(std::size_t changed, std::size_t all) {
  constexpr std::size_t most = 512;
  return changed <= most && changed <= all / 2;
}

}  // namespace sandsync::detail
