#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/revisions/content.hpp"

namespace sandsync::detail::revisions {

/// Collects content that the store lacks in a new pack. Only `commit` needs the store's lock.
class PackWriter {
 public:
  /// The pack is made in `scratch`, which is on the filesystem of the store's `folder`.
  PackWriter(ContentStore& store, const Dir& folder, const Dir& scratch)
      : store_(&store), folder_(&folder), scratch_(&scratch) {}

  [[nodiscard]] bool has(const Digest& digest) const {
    return added_.find(digest) != nullptr || store_->find(digest) != nullptr;
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// `bytes` are what stands for the content in that form.
  void add(const Digest& digest, std::string_view bytes, Blob::Form form, bool from_sandbox) {
    if (has(digest)) return;
    added_.add({digest, id_, size_, static_cast<std::uint32_t>(bytes.size()), form, from_sandbox});
    size_ += bytes.size();
    constexpr std::size_t buffer_size = 256 * 1024;
    if (buffer_.size() + bytes.size() > buffer_size) write(std::exchange(buffer_, {}));
    bytes.size() > buffer_size ? write(bytes) : static_cast<void>(buffer_ += bytes);
  }

  /// Adds the bytes that `produce` writes and digests. A large file goes in blocks, so that an edit
  /// or an append stores only those that changed.
  void add(const std::function<Content(const Sink&)>& produce, bool from_sandbox) {
    std::string block;
    std::string digests;
    const auto end_block = [&] {
      const auto digest = sha256(block);
      add(digest, block, Blob::Form::bytes, from_sandbox);
      digests.append(reinterpret_cast<const char*>(digest.data()), digest.size());
      block.clear();
    };
    const auto content = produce([&](std::string_view bytes) {
      while (!bytes.empty()) {
        if (block.size() == block_size) end_block();
        fill_from(block, block_size, bytes);
      }
    });
    if (!content.hashed) return;
    if (digests.empty()) return add(content.digest, block, Blob::Form::bytes, from_sandbox);
    end_block();
    add(content.digest, digests, Blob::Form::blocks, from_sandbox);
  }

  Content add_text(std::string_view text) {
    Content content{.kind = EntryKind::file};
    content.set_bytes(text.size(), sha256(text));
    add([&](const Sink& sink) { return sink(text), content; }, false);
    return content;
  }

  /// Moves the pack into the store, unless other commands have stored all of it meanwhile.
  void commit(Dir::Durability durability) {
    std::vector<Blob> fresh;
    for (const auto& blob : added_.all()) {
      if (store_->find(blob.digest) == nullptr) fresh.push_back(blob);
    }
    const auto name = pack_name(id_);
    if (fresh.empty()) {
      scratch_->remove_file(name);
    } else {
      write(buffer_);
      const bool synced = durability == Dir::Durability::synced;
      if (synced) sync_file(file_, scratch_->path(name));
      scratch_->rename(name, *folder_, name);
      store_->index.append(fresh, *folder_);
      if (synced) sync_file(store_->index.file(), folder_->path(BlobIndex::file_name));
    }
    *this = PackWriter(*store_, *folder_, *scratch_);
  }

  /// Forgets what was added, and frees its room.
  void abandon() {
    scratch_->remove_file(pack_name(id_));
    *this = PackWriter(*store_, *folder_, *scratch_);
  }

 private:
  void write(std::string_view bytes) {
    if (!file_) file_ = scratch_->create_file(pack_name(id_));
    write_all(file_, bytes, scratch_->path(pack_name(id_)));
  }

  ContentStore* store_;
  const Dir* folder_;
  const Dir* scratch_;
  std::uint64_t id_ = parse_number<std::uint64_t>(random_id(), 16).value_or(0);
  Fd file_;
  std::string buffer_;
  std::uint64_t size_ = 0;
  BlobTable added_;
};

}  // namespace sandsync::detail::revisions
