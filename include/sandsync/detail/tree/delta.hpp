#pragma once
// A file's new version as pieces of its old one, and the bytes that are new.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sandsync/detail/os/file.hpp"
#include "sandsync/detail/tree/blocks.hpp"

namespace sandsync::detail {

/// Smaller files travel whole, since a delta costs the sandbox several processes.
inline bool is_worth_a_delta(const Content& before, const Content& after) {
  constexpr std::uint64_t smallest = 128 * 1024;
  return before.is_file() && before.hashed && after.is_file() &&
         std::min(before.size, after.size) >= smallest;
}

struct Delta {
  struct Piece {
    std::uint64_t size = 0;
    std::optional<std::uint64_t> old_offset{};  ///< Nothing for new bytes.
  };
  std::vector<Piece> pieces{};

  /// Joins the piece to the last one, if it goes on from that.
  void add(std::uint64_t size, std::optional<std::uint64_t> old_offset = {}) {
    if (size == 0) return;
    if (!pieces.empty()) {
      auto& last = pieces.back();
      if (old_offset ? last.old_offset == *old_offset - last.size : !last.old_offset) {
        last.size += size;
        return;
      }
    }
    pieces.push_back({size, old_offset});
  }

  /// Calls `visit(offset, size)` for each run of new bytes, with its place in the new version.
  template <class Visit>
  void each_new_range(Visit visit) const {
    std::uint64_t at = 0;
    for (const auto& [size, old_offset] : pieces) {
      if (!old_offset) visit(at, size);
      at += size;
    }
  }

  [[nodiscard]] std::uint64_t new_bytes() const {
    std::uint64_t total = 0;
    each_new_range([&](std::uint64_t /*offset*/, std::uint64_t size) { total += size; });
    return total;
  }

  /// Each piece costs the sandbox two processes.
  [[nodiscard]] bool is_worthwhile(std::uint64_t size) const {
    constexpr std::size_t most_pieces = 1024;
    return pieces.size() <= most_pieces && new_bytes() <= size / 2;
  }
};

/// For when both versions are at hand. It finds runs of the old one at any offset, by a rolling
/// hash.
inline Delta delta_between(std::string_view old, std::string_view now) {
  constexpr std::size_t window = 4096;
  constexpr std::size_t shortest_run = 2 * window;
  constexpr std::uint64_t factor = 0x9E3779B97F4A7C15;
  const auto roll = [](std::uint64_t hash, char byte) {
    return hash * factor + static_cast<unsigned char>(byte);
  };
  const auto hash_of = [&](std::string_view bytes) {
    std::uint64_t hash = 0;
    for (const char byte : bytes) hash = roll(hash, byte);
    return hash;
  };
  std::uint64_t oldest_weight = 1;
  for (std::size_t n = 1; n < window; ++n) oldest_weight *= factor;

  Delta delta;
  std::size_t done = 0;
  // Takes the run around those two offsets, and gives its end in `now`.
  const auto take_run = [&](std::size_t from, std::size_t at) {
    const auto ahead = static_cast<std::size_t>(
        std::ranges::mismatch(now.substr(at), old.substr(from)).in1 - now.begin());
    while (at > done && from > 0 && now[at - 1] == old[from - 1]) --at, --from;
    if (ahead - at >= shortest_run) {
      delta.add(at - done);
      delta.add(ahead - at, from);
      done = ahead;
    }
    return ahead;
  };
  auto at = take_run(0, 0);
  std::unordered_map<std::uint64_t, std::size_t> starts;
  for (std::size_t from = 0; at + window <= now.size() && from + window <= old.size();
       from += window)
    starts.emplace(hash_of(old.substr(from, window)), from);
  for (auto hash = hash_of(now.substr(at, window)); at + window <= now.size();) {
    if (const auto found = starts.find(hash); found != starts.end()) {
      at = std::max(take_run(found->second, at), at + 1);
      hash = hash_of(now.substr(at, window));
      continue;
    }
    if (at + window < now.size())
      hash = roll(hash - oldest_weight * static_cast<unsigned char>(now[at]), now[at + window]);
    ++at;
  }
  delta.add(now.size() - done);
  return delta;
}

/// A version that is known only by the digests of its blocks.
struct HashedVersion {
  std::uint64_t size = 0;
  std::uint64_t block = block_size;
  Blocks digests{};

  /// With blocks that are small enough for an edit to cost little, and few enough for a shell.
  static HashedVersion to_ask_for(std::uint64_t size) {
    return {size, std::clamp<std::uint64_t>(std::bit_ceil(size / 20 + 1), 32 * 1024, block_size)};
  }
  [[nodiscard]] std::uint64_t count() const { return (size + block - 1) / block; }
  [[nodiscard]] std::uint64_t size_of(std::uint64_t index) const {
    return std::min(block, size - index * block);
  }
};

/// A version that can be read.
struct OpenVersion {
  const Fd* file = nullptr;
  std::string_view path{};
  std::uint64_t size = 0;
  const Blocks* digests = nullptr;  ///< Those of its blocks, where they are known.
  std::stop_token stop{};

  [[nodiscard]] bool has(std::uint64_t offset, std::uint64_t length, const Digest& digest) const {
    if (offset > size || length > size - offset) return false;
    if (digests != nullptr && digests->size() == block_count(size) && offset % block_size == 0 &&
        length == std::min(block_size, size - offset) && length != 0)
      return (*digests)[offset / block_size] == digest;
    Sha256 hash;
    read_range(*file, offset, length, path, [&](std::string_view bytes) {
      throw_if_stopped(stop);
      hash.update(bytes);
    });
    return hash.finish() == digest;
  }
};

/// Where `other` has each block of `hashed`: as far from its start, or as far from its end. That
/// finds all around one insertion or deletion, and around any number of overwritten ranges.
inline std::vector<std::optional<std::uint64_t>> find_blocks(const HashedVersion& hashed,
                                                             const OpenVersion& other) {
  // Offsets wrap around, and `has` refuses one that lies before the start.
  std::uint64_t likely = 0;
  std::uint64_t unlikely = other.size - hashed.size;
  std::vector<std::optional<std::uint64_t>> found(hashed.digests.size());
  for (std::uint64_t at = 0; at < found.size(); ++at) {
    const auto is_at = [&](std::uint64_t shift) {
      return other.has(at * hashed.block + shift, hashed.size_of(at), hashed.digests[at]);
    };
    if (!is_at(likely)) {
      if (unlikely == likely || !is_at(unlikely)) continue;
      std::swap(likely, unlikely);
    }
    found[at] = at * hashed.block + likely;
  }
  return found;
}

/// For sending, where the old version's bytes are no longer at hand.
inline Delta delta_between(const HashedVersion& old, const OpenVersion& now) {
  Delta delta;
  std::uint64_t done = 0;
  const auto found = find_blocks(old, now);
  for (std::uint64_t at = 0; at < found.size(); ++at) {
    const auto offset = found[at];
    if (!offset || *offset < done) continue;
    delta.add(*offset - done);
    delta.add(old.size_of(at), at * old.block);
    done = *offset + old.size_of(at);
  }
  delta.add(now.size - done);
  return delta;
}

/// The start of the block of `now` in which a shorter version ends. After an append, that is all of
/// the block that need not travel.
inline std::pair<std::uint64_t, std::uint64_t> seam_of(const HashedVersion& now,
                                                       std::uint64_t old_size) {
  return {old_size / now.block * now.block, old_size < now.size ? old_size % now.block : 0};
}

/// For fetching. `seam` is the digest of the range that `seam_of` gives.
inline Delta delta_between(const OpenVersion& old, const HashedVersion& now, const Digest& seam) {
  Delta delta;
  const auto found = find_blocks(now, old);
  const auto [seam_offset, seam_size] = seam_of(now, old.size);
  for (std::uint64_t at = 0; at < found.size(); ++at) {
    const bool has_seam = !found[at] && at * now.block == seam_offset && seam_size != 0 &&
                          old.has(seam_offset, seam_size, seam);
    if (has_seam) delta.add(seam_size, seam_offset);
    delta.add(now.size_of(at) - (has_seam ? seam_size : 0), found[at]);
  }
  return delta;
}

}  // namespace sandsync::detail
