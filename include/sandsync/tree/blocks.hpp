#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "sandsync/tree/entry.hpp"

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

class BlockHasher {
 public:
  void update(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, static_cast<std::size_t>(block_size - filled_));
      hash_.update(piece);
      bytes.remove_prefix(piece.size());
      if ((filled_ += piece.size()) == block_size) end_block();
    }
  }

  Blocks finish() {
    if (filled_ != 0) end_block();
    return std::move(blocks_);
  }

 private:
  void end_block() {
    blocks_.push_back(hash_.finish());
    filled_ = 0;
  }

  Sha256 hash_;
  std::uint64_t filled_ = 0;
  Blocks blocks_;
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
