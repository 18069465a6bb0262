#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/entry.hpp"

namespace sandsync::detail {

/// A digest of the stat data that any write changes. It is never 0.
inline std::uint64_t stamp_of(const Status& status) {
  std::uint64_t stamp = 0;
  for (const auto field : {static_cast<std::uint64_t>(status.ctime),
                           static_cast<std::uint64_t>(status.mtime), status.inode, status.size}) {
    stamp = (stamp ^ field) * 0x9E3779B97F4A7C15U;
    stamp ^= stamp >> 32U;
  }
  return stamp != 0 ? stamp : 1;
}

/// The entry for a path that has just been inspected and is yet to be read. It has no stamp while
/// another write could still leave its stat data unchanged.
inline Entry entry_of(std::string path, const Status& status) {
  return {.path = std::move(path),
          .content = make_content(status.kind, status.mode, status.size),
          .mtime = status.mtime,
          .stamp = is_young(status.ctime) ? 0 : stamp_of(status)};
}

/// Takes the digest from `cached` when its stamp shows that the file is as it was.
inline void reuse_digest(Entry& entry, const Entry* cached) {
  if (cached != nullptr && entry.stamp != 0 && cached->stamp == entry.stamp &&
      cached->content.kind == entry.content.kind && cached->content.hashed) {
    entry.content.set_bytes(cached->content.size, cached->content.digest);
  }
}

/// Reads a file or a link as it is now, passing its bytes to `sink` if there is one, and describes
/// exactly those bytes. The entry is absent if no such thing is there any more.
inline Entry read_entry(Walker& walker, const std::string& path, EntryKind kind,
                        const Sink& sink = {}) {
  thread_local Sha256 hash;
  static_cast<void>(hash.finish());  // An exception may have left it in the middle of a file.
  const auto consume = [&](std::string_view bytes) {
    hash.update(bytes);
    if (sink) sink(bytes);
  };
  Entry entry{.path = path};
  std::uint64_t size = 0;
  if (kind == EntryKind::symlink) {
    const auto status = walker.status(path);
    const auto target = status.kind == kind ? walker.read_link(path) : std::nullopt;
    if (!target) return entry;
    entry = entry_of(path, status);
    consume(*target);
    size = target->size();
  } else {
    const auto file = walker.open_file(path);
    if (!file) return entry;
    entry = entry_of(path, file->status);
    size = read_range(file->fd, 0, file->status.size, path, consume);
  }
  entry.content.set_bytes(size, hash.finish());
  return entry;
}

/// Runs `read`, which fills in `entry`; if the file may not be read, the entry becomes special.
template <class Read>
inline void read_or_mark(Entry& entry, Read read) {
  if (!unless_refused(read)) entry.content = make_content(EntryKind::special);
}

/// Nothing if there is no such file, or it may not be read.
inline std::optional<Dir::OpenFile> open_unless_refused(Walker& walker, const std::string& path) {
  std::optional<Dir::OpenFile> file;
  unless_refused([&] { file = walker.open_file(path); });
  return file;
}

/// Looks at single paths of a host tree. A name counts only if it matches byte for byte, so that a
/// filesystem which folds case never passes one file off as another. Make a new view after
/// changing the tree.
class TreeView {
 public:
  explicit TreeView(const Dir& root) : walker_(root) {}

  Status status(std::string_view path) {
    const auto found = walker_.status(path);
    return found.kind != EntryKind::absent && is_exact(path) ? found : Status{};
  }

  /// What is at `path`, hashed unless `cached` still holds. What may not be read is special.
  Entry look(const std::string& path, const Entry* cached = nullptr) {
    Entry entry{.path = path};
    read_or_mark(entry, [&] {
      entry = entry_of(path, status(path));
      reuse_digest(entry, cached);
      if (entry.content.needs_hash()) entry = read_entry(walker_, path, entry.content.kind);
    });
    return entry;
  }

  /// The paths directly inside a directory. One that may not be listed gets a made-up entry, so
  /// that it never looks empty.
  std::vector<std::string> children(const std::string& directory) {
    std::vector<std::string> paths;
    const auto list = [&] {
      if (const Dir* found = walker_.find(directory)) paths = found->names();
    };
    if (!unless_refused(list)) paths = {"."};
    for (auto& path : paths) path = join_path(directory, path);
    return paths;
  }

  /// The deepest ancestor of `path` that is a directory now; "" for the root.
  std::string_view existing_parent(std::string_view path) {
    path = parent_path(path);
    while (!path.empty() && status(path).kind != EntryKind::directory) path = parent_path(path);
    return path;
  }

  Walker& walker() { return walker_; }

 private:
  bool is_exact(std::string_view path) {
    std::string_view rest = path;
    for (std::size_t depth = 0; !rest.empty(); ++depth) {
      const auto used = path.size() - rest.size();
      const auto directory = path.substr(0, used == 0 ? 0 : used - 1);
      if (depth == levels_.size()) levels_.emplace_back();
      auto& level = levels_[depth];
      const auto name = take_until(rest, '/');
      if (level.directory != directory) {
        const Dir* found = walker_.find(directory);
        if (found == nullptr) return false;
        level = {.directory = std::string(directory), .names = found->names()};
      }
      if (!std::binary_search(level.names.begin(), level.names.end(), name)) return false;
    }
    return true;
  }

  struct Level {
    std::optional<std::string> directory{};
    std::vector<std::string> names{};
  };

  Walker walker_;
  std::vector<Level> levels_;
};

}  // namespace sandsync::detail
