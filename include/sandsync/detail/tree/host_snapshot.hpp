#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/tar_reader.hpp"
#include "sandsync/detail/ignore/scope.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/blocks.hpp"
#include "sandsync/detail/tree/copy.hpp"
#include "sandsync/detail/tree/pack.hpp"

namespace sandsync::detail {

using ByteCounter = std::function<void(std::uint64_t)>;

/// The host's side of a stage: one scan, and the ways to send what it found.
class HostSnapshot {
 public:
  /// For a scan that was made already, with `spec` as it stood afterwards.
  HostSnapshot(const Dir& host, Selection selection, const FilterSpec& spec, Scan scanned,
               std::stop_token stop)
      : found(std::move(scanned)),
        scope{.selection = std::move(selection),
              .runtime_dir = spec.runtime_dir,
              .rules = spec.rules,
              .spared = PathSet(std::move(found.spared)).paths()},
        host_(std::make_shared<const Dir>(host.make(""))),
        stop_(std::move(stop)) {}

  static HostSnapshot take(const Dir& host, Selection selection, FilterSpec spec,
                           const std::stop_token& stop) {
    PathFilter filter(std::move(spec));
    auto scanned = scan(host, filter, stop);
    return {host, std::move(selection), filter.spec(), std::move(scanned), stop};
  }

  /// For a tree that is known already. `files` need hold only those that are sent.
  HostSnapshot(const Dir& files, Scope known, Manifest entries, std::stop_token stop)
      : found{.entries = std::move(entries)},
        scope(std::move(known)),
        host_(std::make_shared<const Dir>(files.make(""))),
        stop_(std::move(stop)) {}

  Scan found;
  Scope scope;
  BlockIndex blocks;  ///< Of the large files that were read.
  SentFiles* watcher = nullptr;
  bool keeps_holes = false;  ///< As in `PackOptions`.

  [[nodiscard]] const Dir& host() const { return *host_; }

  /// From now on, this and its copies read the tree only once between them, into a file in
  /// `directory`.
  void share(const std::string& directory) { shared_ = std::make_shared<Shared>(directory); }

  [[nodiscard]] bool is_shared() const { return shared_ != nullptr; }

  /// Writes everything as one archive.
  void pack_all(const Sink& out, const ByteCounter& on_bytes) {
    if (shared_ && !(keeps_holes && has_holes())) return replay(out, on_bytes);
    pack(found.entries, "", out, on_bytes);
    out(tar_end());
    if (watcher != nullptr) watcher->end();
  }

  void copy_all(const Dir& to, const ByteCounter& on_bytes) {
    if (!shared_ || has_holes()) {
      Copier(*host_, to, on_bytes, stop_, watcher).copy(found.entries);
      if (watcher != nullptr) watcher->end();
      return;
    }
    Extractor extractor(to);
    TarReader reader(extractor.handler());
    replay([&](std::string_view bytes) { reader.write(bytes); }, on_bytes);
    reader.finish();
  }

  /// Writes some entries, without the end of an archive, and updates them as `Packer` does.
  void pack(std::span<Entry> entries, std::string prefix, const Sink& out,
            const ByteCounter& on_bytes) {
    BlockHasher hasher;
    const Entry* watched = nullptr;
    const auto end_watch = [&] {
      if (watched != nullptr) blocks[watched->content.digest] = hasher.finish();
    };
    const auto watch = [&](const Entry& entry) -> Sink {
      if (!has_blocks(entry.content)) return {};
      end_watch();
      watched = &entry;
      return [&](std::string_view bytes) { hasher.update(bytes); };
    };
    const PackOptions options{.prefix = std::move(prefix),
                              .on_progress = on_bytes,
                              .watch_large = watch,
                              .stop = stop_,
                              .watcher = watcher,
                              .keeps_holes = keeps_holes};
    Packer(*host_, options, out).write(entries);
    end_watch();
  }

  /// As `hash_entries`; with `in_blocks`, large files get their blocks too.
  void hash(std::vector<Entry*> entries, bool in_blocks) {
    const auto is_large = [&](const Entry* e) { return in_blocks && has_blocks(e->content); };
    for (Entry* entry : entries) {
      if (is_large(entry)) read_or_mark(*entry, [&] { hash_large(*entry); });
    }
    std::erase_if(entries, [](const Entry* entry) { return !entry->content.needs_hash(); });
    hash_entries(*host_, entries, stop_);
  }

 private:
  struct Shared {
    explicit Shared(const std::string& parent) : directory(parent) {}

    TempDir directory;
    std::mutex mutex;
    Fd archive;
    Manifest entries;
    BlockIndex blocks;
  };

  /// Unpacks our own archive into an empty directory, following no link there.
  class Extractor {
   public:
    explicit Extractor(const Dir& to) : root_(&to), walker_(to) {}

    TarHandler handler() {
      return {.begin = [this](const TarEntry& entry) { begin(entry); },
              .data = [this](std::string_view bytes) { write_all(file_, bytes, path_); },
              .end = [this] { end(); }};
    }

   private:
    void begin(const TarEntry& entry) {
      path_ = root_->path(entry.path);
      mtime_ = entry.mtime * nanoseconds_per_second;
      const Dir* parent = walker_.parent_of(entry.path);
      if (parent == nullptr) fail_io("create", path_, ENOTDIR);
      const auto name = base_name(entry.path);
      if (entry.kind == TarKind::symlink) return parent->make_link(name, entry.link);
      if (entry.kind == TarKind::directory) {
        return set_mode(parent->make(name, 0700).fd(), entry.mode, path_);
      }
      file_ = parent->create_file(name);
      set_mode(file_, entry.mode, path_);
    }

    void end() {
      if (file_) set_mtime(std::exchange(file_, {}), mtime_, path_);
    }

    const Dir* root_;
    Walker walker_;
    Fd file_;
    std::string path_;
    std::int64_t mtime_ = 0;
  };

  /// The shared archive must suit every tar, so it would fill them.
  [[nodiscard]] bool has_holes() const {
    Walker walker(*host_);
    return std::ranges::any_of(found.entries, [&](const Entry& entry) {
      if (!has_blocks(entry.content)) return false;
      const auto file = open_unless_refused(walker, entry.path);
      return file && may_have_holes(file->fd);
    });
  }

  void hash_large(Entry& entry) {
    Walker walker(*host_);
    BlockHasher hasher;
    entry = read_entry(walker, entry.path, EntryKind::file, [&](std::string_view bytes) {
      throw_if_stopped(stop_);
      hasher.update(bytes);
    });
    blocks[entry.content.digest] = hasher.finish();
  }

  void pack_shared(const std::string& path) {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->archive) return;
    const auto directory = Dir::open(shared_->directory.path());
    directory.remove_file("archive");
    Fd file = directory.create_file("archive");
    HostSnapshot alone = *this;
    alone.shared_.reset();
    alone.keeps_holes = false;
    alone.pack_all([&](std::string_view bytes) { write_all(file, bytes, path); }, {});
    shared_->entries = std::move(alone.found.entries);
    shared_->blocks = std::move(alone.blocks);
    shared_->archive = std::move(file);
  }

  void replay(const Sink& out, const ByteCounter& on_bytes) {
    const auto path = shared_->directory / "archive";
    pack_shared(path);
    found.entries = shared_->entries;
    blocks = shared_->blocks;
    const auto size = status_of(shared_->archive, path).size;
    read_range(shared_->archive, 0, size, path, [&](std::string_view bytes) {
      throw_if_stopped(stop_);
      out(bytes);
      if (on_bytes) on_bytes(bytes.size());
    });
  }

  std::shared_ptr<const Dir> host_;
  std::stop_token stop_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace sandsync::detail
