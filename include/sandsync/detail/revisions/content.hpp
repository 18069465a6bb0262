#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/pins.hpp"
#include "sandsync/detail/revisions/index.hpp"
#include "sandsync/detail/tree/blocks.hpp"
#include "sandsync/detail/tree/entry.hpp"

namespace sandsync::detail::revisions {

/// The bytes of files, links and stored trees, by digest. Its members need the store's lock.
class ContentStore {
 public:
  /// What `read` makes of a pack that cannot be read.
  enum class Unreadable : std::uint8_t { is_damage, is_error };

  ContentStore(const Dir& folder, std::stop_token stop,
               Unreadable unreadable = Unreadable::is_damage)
      : folder_(&folder), stop_(std::move(stop)), unreadable_(unreadable) {}

  BlobIndex index;

  void refresh() {
    index.refresh(*folder_);
    pack_sizes_.clear();
    pack_ = std::pair<std::uint64_t, Fd>();
  }

  /// Null unless its pack is there, and long enough. Only reading shows other damage.
  [[nodiscard]] const Blob* find(const Digest& digest) {
    const Blob* blob = index.table().find(digest);
    if (blob == nullptr) return nullptr;
    const auto [size, is_new] = pack_sizes_.try_emplace(blob->pack);
    if (is_new) size->second = folder_->status(pack_name(blob->pack)).size;
    return blob->offset <= size->second && blob->size <= size->second - blob->offset ? blob
                                                                                     : nullptr;
  }

  [[nodiscard]] bool came_from_sandbox(const Content& content) {
    const Blob* blob = content.hashed ? find(content.digest) : nullptr;
    return blob != nullptr && blob->from_sandbox &&
           (blob->form != Blob::Form::bytes || blob->size == content.size);
  }

  /// What the pack holds for a blob, unchecked.
  [[nodiscard]] std::string raw(const Blob& blob) {
    const auto name = pack_name(blob.pack);
    if (!pack_.second || pack_.first != blob.pack) {
      auto file = folder_->open_file(name);
      if (!file) return {};
      pack_ = {blob.pack, std::move(file->fd)};
    }
    std::string bytes;
    read_range(pack_.second, blob.offset, blob.size, folder_->path(name),
               [&](std::string_view piece) { bytes += piece; });
    return bytes;
  }

  [[nodiscard]] Blocks blocks_of(const Blob& blob) {
    const auto bytes = blob.form == Blob::Form::blocks ? stored(blob) : "";
    Blocks blocks(bytes.size() / sizeof(Digest));
    for (std::size_t at = 0; at < blocks.size(); ++at)
      std::memcpy(blocks[at].data(), &bytes[at * sizeof(Digest)], sizeof(Digest));
    return blocks;
  }

  /// Gives each content to `receiver`, which takes bytes as a `Spool` does. Whatever is missing or
  /// damaged does not arrive under its digest, and `find` no longer finds it.
  template <class Receiver>
  void read(const std::vector<Content>& contents, const std::optional<git::Repository>& repository,
            Receiver& receiver) {
    const Sink take = [&](std::string_view bytes) {
      throw_if_stopped(stop_);
      receiver.append(bytes);
    };
    const auto end = [&](const Content& wanted) {
      Content read;
      receiver.end(read);
      if (read.digest != wanted.digest) forget(wanted.digest);
      receiver.begin();
    };
    std::vector<std::string> objects;
    std::vector<const Content*> in_git;
    receiver.begin();
    for (const auto& content : contents) {
      const Blob* blob = find(content.digest);
      if (blob == nullptr) continue;
      if (blob->form == Blob::Form::git) {
        objects.push_back(object_in(stored(*blob)));
        in_git.push_back(&content);
        continue;
      }
      if (blob->form == Blob::Form::bytes) take(stored(*blob));
      for (const auto& digest : blocks_of(*blob)) {
        if (const Blob* block = find(digest)) take(stored(*block));
      }
      end(content);
    }
    auto next = in_git.begin();
    if (repository) git::read_objects(repository->git(), objects, take, [&] { end(**next++); });
    for (; next != in_git.end(); ++next) forget((*next)->digest);
  }

  /// For content that fits in memory.
  [[nodiscard]] std::optional<std::string> read_text(
      const Content& content, const std::optional<git::Repository>& repository = {}) {
    Checker reader{.text = ""};
    read({content}, repository, reader);
    return find(content.digest) != nullptr ? std::move(reader.text) : std::nullopt;
  }

  /// Reads it all, so that `find` then tells the truth, and makes what is sound durable. A very
  /// large file is taken on trust.
  void verify(std::vector<Content> contents, const std::optional<git::Repository>& repository) {
    constexpr std::uint64_t largest = 64 << 20;
    std::erase_if(contents, [&](const Content& content) {
      return content.size > largest || !verified_.insert(content.digest).second;
    });
    Checker checker;
    read(contents, repository, checker);
    std::set<std::uint64_t> packs;
    for (const auto& content : contents) {
      if (const Blob* blob = find(content.digest)) packs.insert(blob->pack);
    }
    SyncBatch batch;
    for (const auto pack : packs) {
      if (const auto file = folder_->open_file(pack_name(pack)))
        batch.add(file->fd, folder_->path(pack_name(pack)));
    }
    batch.flush();
  }

 private:
  struct Checker {
    std::optional<std::string> text{};  ///< Collects the bytes, if it is set.
    Sha256 hash{};

    void begin() {}
    void append(std::string_view bytes) {
      hash.update(bytes);
      if (text) *text += bytes;
    }
    void end(Content& content) { content.digest = hash.finish(); }
  };

  /// A damaged reference must not become a question of its own to git.
  static std::string object_in(std::string_view reference) {
    const auto id = take_until(reference, ' ');
    return !id.empty() && from_hex(id) ? std::string(id) : "damaged";
  }

  [[nodiscard]] std::string stored(const Blob& blob) {
    try {
      return raw(blob);
    } catch (const IoError&) {
      if (unreadable_ == Unreadable::is_error) throw;
      return {};
    }
  }

  /// With the blocks that are at fault. The others may be part of sound files.
  void forget(const Digest& digest) {
    if (const Blob* blob = find(digest)) {
      for (const auto& wanted : blocks_of(*blob)) {
        const Blob* block = find(wanted);
        if (block != nullptr && sha256(stored(*block)) != wanted) index.forget(wanted);
      }
    }
    index.forget(digest);
  }

  const Dir* folder_;
  std::stop_token stop_;
  Unreadable unreadable_;
  std::set<Digest> verified_;
  std::map<std::uint64_t, std::uint64_t> pack_sizes_;
  std::pair<std::uint64_t, Fd> pack_;  ///< The last one that was read.
};

}  // namespace sandsync::detail::revisions
