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

// Large files are known by the digests of their blocks, so that an edit need not store or send all.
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

/// Null if they are not known.
inline const Blocks* blocks_of(const BlockIndex& index, const Content& content) {
  const auto found = index.find(content.digest);
  return found != index.end() && found->second.size() == block_count(content.size) ? &found->second
                                                                                   : nullptr;
}

/// Hashes each block on another thread while the next one fills, since its caller is busy with the
/// digest of the whole.
class BlockHasher {
 public:
  explicit BlockHasher(std::uint64_t size = block_size) : size_(size) {}

  void update(std::string_view bytes) {
    while (fill_from(filling_, size_, bytes)) end_block();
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
    const auto policy =
        size_ < block_size ? std::launch::deferred : std::launch::async | std::launch::deferred;
    digest_ = std::async(policy, [this] { return sha256(hashing_); });
  }

  std::uint64_t size_;
  std::string filling_;
  std::string hashing_;
  Blocks blocks_;
  std::future<Digest> digest_;  // Last, so that its thread ends before the buffers do.
};

}  // namespace sandsync::detail
