#pragma once
// The updates of a later stage that the sandbox can build from what it already has.
#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

inline void find_copies(std::vector<FileUpdate>& updates, const State& state) {
  constexpr std::uint64_t smallest_copy = 256;
  std::map<Digest, const Entry*> sources;
  for (const auto& update : updates) {
    if (update.needs_bytes() && update.after.is_file() && update.after.size >= smallest_copy) {
      sources.emplace(update.after.digest, nullptr);
    }
  }
  for (const auto& known : state.baseline) {
    const auto source = sources.find(known.content.digest);
    if (source != sources.end() && known.content.is_file() && (known.content.mode & 0400U) != 0 &&
        find_entry(state.pending, known.path) == nullptr) {
      source->second = &known;
    }
  }
  for (auto& update : updates) {
    const auto source = sources.find(update.after.digest);
    if (update.needs_bytes() && update.after.is_file() && source != sources.end())
      update.copy_of = source->second;
  }
}

/// What a revision holds of a file that is small enough to compare in memory.
inline std::optional<std::string> stored_version(Session& session, const FileUpdate& update) {
  constexpr std::uint64_t largest = 24 << 20;
  if (session.options.revisions.off || std::max(update.before.size, update.after.size) > largest)
    return std::nullopt;
  struct Receiver {
    std::string filling;
    std::optional<std::string> whole;
    void begin() { filling.clear(); }
    void append(std::string_view bytes) { filling += bytes; }
    void end(Content& content) {
      content.set_bytes(filling.size(), sha256(filling));
      whole = std::move(filling);
    }
  } receiver;
  receiver.filling.reserve(update.before.size);
  auto& store = session.revisions();
  const revisions::RevisionStore::Lock lock(store);
  store.content.read({update.before}, session.repository(), receiver);
  // Reading forgets a damaged copy.
  if (store.content.find(update.before.digest) == nullptr) return std::nullopt;
  return std::move(receiver.whole);
}

/// Without the old bytes, the digests of a large file's blocks serve, or else that of the whole.
inline Delta delta_for(Session& session, const State& state, const HostSnapshot& snapshot,
                       const FileUpdate& update, const Fd& file) {
  const auto& [before, after] = std::tie(update.before, update.after);
  const auto path = snapshot.host().path(update.entry.path);
  if (const auto old = stored_version(session, update)) {
    std::string now(after.size, '\0');
    read_at(file, now, 0, path);
    return delta_between(*old, now);
  }
  const Blocks* old = blocks_of(state.blocks, before);
  return delta_between(old != nullptr ? HashedVersion{before.size, block_size, *old}
                                      : HashedVersion{before.size, before.size, {before.digest}},
                       {&file, path, after.size, blocks_of(snapshot.blocks, after), session.stop});
}

inline void find_patches(Session& session, const State& state, const HostSnapshot& snapshot,
                         std::vector<FileUpdate>& updates) {
  for (auto& update : updates) {
    if (!update.needs_bytes() || update.copy_of != nullptr ||
        !is_worth_a_delta(update.before, update.after) || !session.sandbox->can_patch())
      continue;
    throw_if_stopped(session.stop);
    const auto size = update.after.size;
    Walker walker(snapshot.host());
    const auto file = open_unless_refused(walker, update.entry.path);
    if (!file || file->status.size != size) continue;
    auto delta = delta_for(session, state, snapshot, update, file->fd);
    // A patch would fill the holes that it writes over.
    std::uint64_t data = 0;
    for (const auto& extent : data_extents(file->fd, size)) data += extent.size;
    if (delta.is_worthwhile(size) && delta.written_bytes() <= data) update.patch = std::move(delta);
  }
}

}  // namespace sandsync::detail::workspace
