#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/revisions/pack_writer.hpp"
#include "sandsync/detail/tree/record.hpp"

// A revision's tree is stored as layers that it shares with the revisions before it. A new one adds
// a layer of its changes, which absorbs those that are not more than twice as long. So a tree has
// few layers, and over time a revision costs about its change.
namespace sandsync::detail::revisions {

/// What turns `from` into `to`, with absent entries for deletions.
inline Manifest changes_between(const Manifest& from, const Manifest& to) {
  Manifest changes;
  merge_manifests(from, to, [&](const Entry* old, const Entry* entry) {
    if (entry == nullptr) {
      changes.push_back({.path = old->path});
    } else if (old == nullptr || !same(old->content, entry->content)) {
      changes.push_back(*entry);
    }
  });
  return changes;
}

/// Lays `changes` over a tree, and takes out what they delete, with all that was under it.
inline void apply_changes(Manifest& tree, Manifest changes) {
  overlay(tree, std::move(changes));
  std::string leaf;
  std::erase_if(tree, [&](const Entry& entry) {
    if (!leaf.empty() && is_below(entry.path, leaf)) return true;
    if (!entry.content.is_directory()) leaf = entry.path;
    return !entry.content.exists();
  });
}

inline Content store_manifest(const Manifest& entries, ContentStore& store, PackWriter& pack) {
  RecordWriter out("tree", 1);
  out.manifest(entries);
  const auto bytes = std::move(out).finish();
  store.verify({{.kind = EntryKind::file, .digest = sha256(bytes)}}, {});
  return pack.add_text(bytes);
}

/// Nothing if it is missing or damaged.
inline std::optional<Manifest> load_manifest(const Content& stored, ContentStore& store) {
  const auto bytes = store.read_text(stored);
  if (!bytes) return std::nullopt;
  return RecordReader(*bytes, "tree", 1, to_hex(stored.digest)).manifest();
}

/// A tree, and the layers that it is stored as.
class LayeredTree {
 public:
  /// Nothing if a layer is missing or damaged.
  static std::optional<LayeredTree> load(const std::vector<Content>& layers, ContentStore& store) {
    LayeredTree loaded;
    loaded.stored_ = layers;
    Manifest changes;
    for (const auto& layer : layers) {
      auto entries = load_manifest(layer, store);
      if (!entries) return std::nullopt;
      if (&layer == &layers.front()) {
        loaded.base_size_ = entries->size();
        loaded.entries = std::move(*entries);
      } else {
        overlay(changes, loaded.upper_.emplace_back(std::move(*entries)));
      }
    }
    overlay(loaded.entries, std::move(changes));
    std::erase_if(loaded.entries, [](const Entry& entry) { return !entry.content.exists(); });
    return loaded;
  }

  Manifest entries;

  [[nodiscard]] const std::vector<Content>& layers() const { return stored_; }

  /// The layers of `next`, which differs from this tree by `changes`.
  std::vector<Content> extend(const Manifest& next, Manifest changes, ContentStore& store,
                              PackWriter& pack) && {
    if (changes.empty() && !stored_.empty()) return std::move(stored_);
    for (; !upper_.empty() && 2 * changes.size() >= upper_.back().size(); upper_.pop_back()) {
      overlay(upper_.back(), std::move(changes));
      changes = std::move(upper_.back());
      stored_.pop_back();
    }
    if (2 * changes.size() >= base_size_) return {store_manifest(next, store, pack)};
    stored_.push_back(store_manifest(changes, store, pack));
    return std::move(stored_);
  }

 private:
  std::vector<Content> stored_;
  std::size_t base_size_ = 0;
  std::vector<Manifest> upper_;
};

}  // namespace sandsync::detail::revisions
