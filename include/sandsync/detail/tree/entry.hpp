#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/base/path_set.hpp"
#include "sandsync/detail/base/report.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync::detail {

/// Why an entry of a sandbox is not taken at face value.
enum class Mark : std::uint8_t {
  none,
  doubtful,  ///< It left the listing, but could not be confirmed absent.
  foreign,   ///< A prepared image had it, and it has not changed since.
  pruned_file,
  pruned_directory,
};

/// What a path holds, as far as syncing cares. A link's bytes are its target. `special` stands for
/// anything that must be left alone (a pipe, an ignored or unreadable path), so that none of those
/// can look like a deletion.
struct Content {
  EntryKind kind = EntryKind::absent;
  bool hashed = false;
  Mode mode = 0;
  Mark mark = Mark::none;
  std::uint64_t size = 0;
  Digest digest{};

  [[nodiscard]] bool exists() const { return kind != EntryKind::absent; }
  [[nodiscard]] bool is_file() const { return kind == EntryKind::file; }
  [[nodiscard]] bool is_directory() const { return kind == EntryKind::directory; }
  [[nodiscard]] bool is_link() const { return kind == EntryKind::symlink; }
  [[nodiscard]] bool is_special() const { return kind == EntryKind::special; }
  [[nodiscard]] bool has_bytes() const { return is_file() || is_link(); }
  [[nodiscard]] bool needs_hash() const { return has_bytes() && !hashed; }

  void set_bytes(std::uint64_t byte_count, const Digest& sum) {
    size = byte_count;
    digest = sum;
    hashed = true;
  }
};

/// Content that has not been read yet. A directory always counts as open to its owner, because one
/// that is not could never be filled.
inline Content make_content(EntryKind kind, unsigned mode = 0, std::uint64_t size = 0) {
  const auto bits = static_cast<Mode>(mode & 0777U);
  switch (kind) {
    case EntryKind::file: return {.kind = kind, .mode = bits, .size = size};
    case EntryKind::symlink: return {.kind = kind, .mode = 0777, .size = size};
    case EntryKind::directory: return {.kind = kind, .mode = static_cast<Mode>(bits | 0700U)};
    default: return {.kind = kind};
  }
}

inline bool same_bytes(const Content& a, const Content& b) {
  return a.kind == b.kind && a.hashed && b.hashed && a.digest == b.digest;
}

/// True only when the two are known to be equal: unread or special content equals nothing.
inline bool same(const Content& a, const Content& b) {
  if (a.kind != b.kind || a.mode != b.mode || a.is_special()) return false;
  return !a.has_bytes() || same_bytes(a, b);
}

/// As `same`, overlooking a directory's mode.
inline bool same_work(const Content& a, const Content& b) {
  return same(a, b) || (a.is_directory() && b.is_directory());
}

struct Entry {
  std::string path{};  ///< Normal, and relative to the tree's root.
  Content content{};
  std::int64_t mtime = 0;  ///< In nanoseconds.
  /// The host's stat cache: while a file's stamp is this one, it holds `content`. 0 proves nothing.
  std::uint64_t stamp = 0;
};

/// Entries in tree order, one for each path.
using Manifest = std::vector<Entry>;

/// Puts entries in tree order. Of several with one path, the last stays.
inline void sort_manifest(Manifest& entries) {
  const auto before = [](const Entry& a, const Entry& b) { return path_less(a.path, b.path); };
  std::stable_sort(entries.begin(), entries.end(), before);
  const auto kept = std::unique(entries.rbegin(), entries.rend(),
                                [](const Entry& a, const Entry& b) { return a.path == b.path; });
  entries.erase(entries.begin(), kept.base());
}

inline std::size_t lower_index(std::span<const Entry> entries, std::string_view path) {
  const auto found = std::partition_point(entries.begin(), entries.end(),
                                          [&](const Entry& e) { return path_less(e.path, path); });
  return static_cast<std::size_t>(found - entries.begin());
}

inline const Entry* find_entry(const Manifest& entries, std::string_view path) {
  const auto at = lower_index(entries, path);
  return at < entries.size() && entries[at].path == path ? &entries[at] : nullptr;
}

inline Entry* find_entry(Manifest& entries, std::string_view path) {
  const auto at = lower_index(entries, path);
  return at < entries.size() && entries[at].path == path ? &entries[at] : nullptr;
}

inline Content content_at(const Manifest& entries, std::string_view path) {
  const Entry* entry = find_entry(entries, path);
  return entry != nullptr ? entry->content : Content{};
}

inline std::span<const Entry> entries_below(std::span<const Entry> entries,
                                            const std::string& directory) {
  entries = entries.subspan(lower_index(entries, directory + '/'));
  const auto end = std::partition_point(entries.begin(), entries.end(), [&](const Entry& entry) {
    return is_below(entry.path, directory);
  });
  return {entries.begin(), end};
}

/// Calls `visit` for each path of either manifest, in order, with null where one lacks it.
template <class Left, class Right, class Visit>
void merge_manifests(Left& left, Right& right, Visit visit) {
  auto a = left.begin();
  auto b = right.begin();
  while (a != left.end() || b != right.end()) {
    const bool both = a != left.end() && b != right.end() && a->path == b->path;
    const bool first =
        !both && a != left.end() && (b == right.end() || path_less(a->path, b->path));
    visit(both || first ? &*a++ : nullptr, both || !first ? &*b++ : nullptr);
  }
}

/// Removes each entry for which `why` gives a code, with everything under it, and lists the topmost
/// ones in `skipped`.
inline void withhold(Manifest& entries, std::vector<Skipped>& skipped,
                     const std::function<std::optional<SkipCode>(const Entry&)>& why) {
  std::vector<bool> dropped(entries.size());
  const std::string* root = nullptr;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto& entry = entries[index];
    if (root == nullptr || !is_below(entry.path, *root)) {
      const auto code = why(entry);
      root = code ? &entry.path : nullptr;
      if (code) skipped.push_back(make_skip(entry.path, *code));
    }
    dropped[index] = root != nullptr;
  }
  std::size_t kept = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (!dropped[index]) std::swap(entries[kept++], entries[index]);
  }
  entries.resize(kept);
}

inline bool is_ignore_file(const Entry& entry) { return base_name(entry.path) == ignore_file_name; }

/// Lays `updates` over `entries`, in place.
inline void overlay(Manifest& entries, Manifest updates) {
  std::size_t fresh = 0;
  for (auto& update : updates) {
    if (Entry* entry = find_entry(entries, update.path)) {
      *entry = std::move(update);
    } else {
      std::swap(updates[fresh++], update);
    }
  }
  auto old = entries.size();
  entries.reserve(old + fresh);
  entries.resize(old + fresh);
  for (auto out = entries.size(); fresh > 0;) {
    const bool take_old = old > 0 && path_less(updates[fresh - 1].path, entries[old - 1].path);
    entries[--out] = std::move(take_old ? entries[--old] : updates[--fresh]);
  }
}

}  // namespace sandsync::detail
