#pragma once
// A file's new version as pieces of its old one, and the bytes that are new.
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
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
         std::min(before.size, after.size) >= smallest && before.size >= after.size / 2;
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

  /// How much of a copy of the old version must be written over.
  [[nodiscard]] std::uint64_t written_bytes() const {
    std::uint64_t total = 0;
    for (std::uint64_t at = 0; const auto& [size, old_offset] : pieces) {
      if (old_offset != at) total += size;
      at += size;
    }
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
      // What stays in its place need not be written, so a hole there stays one.
      const bool stays = at < old.size() && old.substr(at, window) == now.substr(at, window);
      at = std::max(take_run(stays ? at : found->second, at), at + 1);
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
  std::vector<std::string>
      starts{};  ///< Hints: the first bytes of each block, where they are known.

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

/// Finds where a version that can be read has the blocks of another: as far from its start, as far
/// from its end, or nearby where their first bytes are.
class BlockFinder {
 public:
  BlockFinder(const HashedVersion& hashed, const OpenVersion& other)
      : hashed_(&hashed), other_(&other), budget_(2 * hashed.size) {}

  /// Is asked for the blocks in order.
  std::optional<std::uint64_t> find(std::uint64_t index) {
    const auto offset = index * hashed_->block;
    // Offsets wrap around, and `has` refuses one that lies before the start.
    const std::array<std::uint64_t, 3> shifts{shift_, 0, other_->size - hashed_->size};
    for (const auto* shift = shifts.data(); shift != shifts.data() + shifts.size(); ++shift) {
      if (std::find(shifts.data(), shift, *shift) != shift || !is_at(index, offset + *shift))
        continue;
      shift_ = *shift;
      return offset + shift_;
    }
    const auto found =
        index < hashed_->starts.size() ? search(index, offset + shift_) : std::nullopt;
    if (found) shift_ = *found - offset;
    return found;
  }

 private:
  [[nodiscard]] bool is_at(std::uint64_t index, std::uint64_t offset) const {
    return other_->has(offset, hashed_->size_of(index), hashed_->digests[index]);
  }

  /// Tries the nearest places first. In repetitive text there are many, so the work is bounded.
  std::optional<std::uint64_t> search(std::uint64_t index, std::uint64_t expected) {
    constexpr std::uint64_t reach = 64 * 1024;
    constexpr std::size_t most_tries = 8;
    const auto& start = hashed_->starts[index];
    if (expected > other_->size || hashed_->size_of(index) < reach / 4) return std::nullopt;
    const auto first = expected - std::min(expected, reach);
    std::string around(2 * reach, '\0');
    around.resize(read_at(*other_->file, around, first, other_->path));
    const auto middle = static_cast<std::size_t>(expected - first);
    auto after = around.find(start, middle);
    auto before = around.rfind(start, middle);
    for (std::size_t tries = 0; tries < most_tries && budget_ >= hashed_->block; ++tries) {
      const bool goes_back = before != std::string::npos &&
                             (after == std::string::npos || middle - before < after - middle);
      const auto at = goes_back ? before : after;
      if (at == std::string::npos) break;
      budget_ -= hashed_->block;
      if (is_at(index, first + at)) return first + at;
      if (!goes_back) after = around.find(start, at + 1);
      if (before == at) before = at == 0 ? std::string::npos : around.rfind(start, at - 1);
    }
    return std::nullopt;
  }

  const HashedVersion* hashed_;
  const OpenVersion* other_;
  std::uint64_t budget_;     ///< The bytes that searches may still hash.
  std::uint64_t shift_ = 0;  ///< Of the last block that was found.
};

/// For sending, where the old version's bytes are no longer at hand.
inline Delta delta_between(const HashedVersion& old, const OpenVersion& now) {
  Delta delta;
  std::uint64_t done = 0;
  BlockFinder finder(old, now);
  for (std::uint64_t at = 0; at < old.digests.size(); ++at) {
    const auto offset = finder.find(at);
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
  BlockFinder finder(now, old);
  const auto [seam_offset, seam_size] = seam_of(now, old.size);
  for (std::uint64_t at = 0; at < now.digests.size(); ++at) {
    const auto found = finder.find(at);
    const bool has_seam = !found && at * now.block == seam_offset && seam_size != 0 &&
                          old.has(seam_offset, seam_size, seam);
    if (has_seam) delta.add(seam_size, seam_offset);
    delta.add(now.size_of(at) - (has_seam ? seam_size : 0), found);
  }
  return delta;
}

}  // namespace sandsync::detail
