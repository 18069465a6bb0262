#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/revisions/store.hpp"
#include "sandsync/workspace/options.hpp"

// Keeping a store within its age and its size.
namespace sandsync::detail::revisions {

/// The limits in force. They are remembered, so that a command which names none removes nothing
/// that an earlier one was told to keep.
struct Retention {
  static constexpr std::string_view file_name = "retention";

  std::uint64_t days = 30;
  std::uint64_t bytes = 5'000'000'000;

  /// Nothing if the note is damaged.
  static std::optional<Retention> read(const Dir& folder) {
    return unless_damaged([&] {
      auto texts = read_note(folder, file_name);
      texts.resize(2);
      Retention kept;
      kept.days = parse_number<std::uint64_t>(texts[0]).value_or(kept.days);
      kept.bytes = parse_number<std::uint64_t>(texts[1]).value_or(kept.bytes);
      return kept;
    });
  }

  static std::optional<Retention> update(const Dir& folder, const RevisionOptions& options) {
    auto kept = read(folder);
    if (!options.keep_days && !options.keep_bytes) return kept;
    const auto old = kept.value_or(Retention{});
    kept = {options.keep_days.value_or(old.days), options.keep_bytes.value_or(old.bytes)};
    write_note(folder, file_name, {std::to_string(kept->days), std::to_string(kept->bytes)});
    return kept;
  }

  [[nodiscard]] bool has_expired(std::int64_t seconds, double slack = 1) const {
    const std::int64_t age = now_nanoseconds() / nanoseconds_per_second - seconds;
    return static_cast<double>(age) > static_cast<double>(days) * 86'400 * slack;
  }
};

/// Finds the blobs that some revisions need, a revision at a time.
class LiveBlobs {
 public:
  explicit LiveBlobs(ContentStore& content) : content_(&content) {}

  std::set<Digest> digests;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool can_list(const Header& header) {
    return std::ranges::all_of(header.layers,
                               [&](const Content& layer) { return load(layer).is_whole; });
  }

  /// Adds a revision, unless it needs more and that would pass `limit`.
  bool add(const Header& header, std::uint64_t limit) {
    added_.clear();
    const auto earlier = bytes;
    for (auto layer = header.layers.begin(); layer != header.layers.end(); ++layer) {
      mark(layer->digest);
      for (const Entry* entry : load(*layer).unmarked) {
        const auto hides = [&](const Content& upper) {
          return find_entry(load(upper).entries, entry->path) != nullptr;
        };
        if (std::none_of(layer + 1, header.layers.end(), hides)) mark(entry->content.digest);
      }
    }
    if (header.to_baseline.exists()) {
      mark(header.to_baseline.digest);
      for (const Entry* entry : load(header.to_baseline).unmarked) mark(entry->content.digest);
    }
    if (bytes > limit && bytes != earlier) {
      for (const auto& digest : added_) digests.erase(digest);
      bytes = earlier;
      return false;
    }
    // Neighbours share most layers. What is marked is not looked at again, and the rest is dropped.
    std::erase_if(layers_, [&](const auto& loaded) {
      return std::ranges::count(header.layers, loaded.first, &Content::digest) == 0;
    });
    for (auto& [digest, layer] : layers_) {
      std::erase_if(layer.unmarked,
                    [&](const Entry* entry) { return digests.contains(entry->content.digest); });
    }
    return true;
  }

 private:
  struct Layer {
    Manifest entries;
    std::vector<const Entry*> unmarked;
    bool is_whole = false;
  };

  const Layer& load(const Content& stored) {
    const auto [found, is_new] = layers_.try_emplace(stored.digest);
    auto& layer = found->second;
    if (!is_new) return layer;
    auto entries = load_manifest(stored, *content_);
    layer.is_whole = entries.has_value();
    if (entries) layer.entries = std::move(*entries);
    for (const auto& entry : layer.entries) {
      if (entry.content.has_bytes()) layer.unmarked.push_back(&entry);
    }
    return layer;
  }

  void mark(const Digest& digest) {
    const Blob* blob = content_->find(digest);
    if (blob == nullptr || !digests.insert(digest).second) return;
    added_.push_back(digest);
    bytes += blob->size + BlobIndex::row_size;
    for (const auto& block : content_->blocks_of(*blob)) mark(block);
  }

  ContentStore* content_;
  std::map<Digest, Layer> layers_;
  std::vector<Digest> added_;
};

/// Removes the packs that are no longer needed, and rewrites those that waste room. Gives the
/// commits that hold the content which was left in git.
inline std::set<std::string> sweep(RevisionStore& store, const std::set<Digest>& live,
                                   const Dir& scratch) {
  auto& content = store.content;
  std::set<std::string> commits;
  std::vector<Blob> blobs;
  std::map<std::string, std::uint64_t> used;
  for (const auto& blob : content.index.table().all()) {
    if (!live.contains(blob.digest) || blob.form == Blob::Form::damaged) continue;
    blobs.push_back(blob);
    used[pack_name(blob.pack)] += blob.size;
    if (blob.form != Blob::Form::git) continue;
    const auto reference = content.raw(blob);
    commits.insert(reference.substr(reference.find(' ') + 1));
  }
  // Whole packs go first, which takes no room, and makes some for rewriting the others.
  std::set<std::string> wasteful;
  for (const auto& name : store.folder.names()) {
    if (!name.starts_with("pack-")) continue;
    if (!used.contains(name)) store.folder.remove_file(name);
    if (used[name] < store.folder.status(name).size / 8 * 7) wasteful.insert(name);
  }
  PackWriter pack(content, store.folder, scratch);
  for (const auto& blob : blobs) {
    if (!wasteful.contains(pack_name(blob.pack))) continue;
    content.index.forget(blob.digest);
    pack.add(blob.digest, content.raw(blob), blob.form, blob.from_sandbox);
  }
  pack.commit(Dir::Durability::synced);
  for (auto& blob : blobs) blob = *content.index.table().find(blob.digest);
  content.index.replace(blobs, store.folder);
  for (const auto& name : wasteful) store.folder.remove_file(name);
  return commits;
}

/// Whether pruning is worth its cost. The slack keeps it from happening at every command.
inline bool needs_pruning(RevisionStore& store, const Retention& limits) {
  const auto oldest = static_cast<std::int64_t>(store.summary().oldest_seconds);
  return store.content.index.bytes() > limits.bytes ||
         (oldest != 0 && limits.has_expired(oldest, 1.03));
}

/// Revisions, from the one that is kept longest.
struct RankedRevisions {
  enum class Rank : std::uint8_t { spared, work, saved, ordinary };

  std::vector<std::pair<Rank, Header>> ranked;
  std::vector<RevisionNumber> leaving;  ///< Those that go in any case.

  RankedRevisions(RevisionStore& store, const Retention& limits,
                  const std::set<RevisionNumber>& spared, std::vector<std::string>& warnings) {
    store.read_strictly();
    const auto numbers = store.numbers();
    for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
      const bool is_spared = spared.contains(*number) || number == numbers.rbegin();
      const auto name = store.header_name(*number);
      const auto bytes = store.folder.read(name).value_or("");
      if (Header::is_newer(bytes)) {
        fail(Errc::state_error, store.folder.path(name),
             "was written by a newer release of sandsync, so no revision is removed");
      }
      auto header = unless_damaged([&] { return Header::parse(bytes, name); });
      const auto time = header ? std::chrono::system_clock::to_time_t(header->about.time)
                               : store.folder.status(name).mtime_seconds();
      if (!is_spared && limits.has_expired(time)) {
        leaving.push_back(*number);
      } else if (header) {
        auto rank = header->about.kind == RevisionKind::save ? Rank::saved : Rank::ordinary;
        if (header->holds_work) rank = Rank::work;
        ranked.emplace_back(is_spared ? Rank::spared : rank, std::move(*header));
      } else if (!is_spared) {
        remove_damaged(*number, warnings);
      }
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<Rank, Header>::first);
  }

  void remove_damaged(RevisionNumber number, std::vector<std::string>& warnings) {
    leaving.push_back(number);
    warnings.push_back("revision " + std::to_string(number) + " was damaged, and is removed");
  }
};

/// Removes revisions that are too old, and then the oldest until the rest fit: first ordinary ones,
/// then saved ones, and last those with displaced work. The `spared` ones stay, as the newest
/// does. Warns of each of the last two kinds that goes early, and of damaged ones, which go too.
/// Ordinary ones that are `unwanted` go whatever the limits.
inline void prune(RevisionStore& store, const Retention& limits,
                  const std::set<RevisionNumber>& spared,
                  const std::optional<git::Repository>& repository, const Dir& scratch,
                  std::vector<std::string>& warnings,
                  const std::set<RevisionNumber>& unwanted = {}) {
  using Rank = RankedRevisions::Rank;
  RankedRevisions all(store, limits, spared, warnings);
  const bool is_full = store.content.index.bytes() > limits.bytes;
  LiveBlobs live(store.content);
  std::set<std::string> commits;
  bool fits = true;
  for (const auto& [rank, header] : all.ranked) {
    if (rank == Rank::ordinary && !header.is_start && unwanted.contains(header.about.number)) {
      all.leaving.push_back(header.about.number);
      continue;
    }
    if (fits && rank != Rank::spared && !live.can_list(header)) {
      all.remove_damaged(header.about.number, warnings);
      continue;
    }
    const auto room = is_full && rank > Rank::work ? limits.bytes / 5 * 4 : limits.bytes;
    fits = fits && live.add(header, rank == Rank::spared ? UINT64_MAX : room);
    if (fits) {
      commits.insert(header.head.commit);
      continue;
    }
    all.leaving.push_back(header.about.number);
    if (rank == Rank::ordinary) continue;
    warnings.push_back("revision " + std::to_string(header.about.number) + ", which held " +
                       (rank == Rank::work ? "displaced" : "saved") +
                       " work, was removed early to stay within RevisionOptions::keep_bytes");
  }
  for (const auto number : all.leaving) store.folder.remove_file(store.header_name(number));
  sync_file(store.folder.fd(), store.folder.path());
  store.summarize();
  commits.merge(sweep(store, live.digests, scratch));
  if (repository) store.pins(*repository).keep_only(commits);
}

}  // namespace sandsync::detail::revisions
