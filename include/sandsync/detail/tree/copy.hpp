#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/tree/pack.hpp"
#include "sandsync/detail/tree/scan.hpp"

namespace sandsync::detail {

/// Copies entries into a tree that has none of them, on several threads, following no link on
/// either side. Missing parents are made. As with `Packer`, each entry is updated to describe
/// exactly what was written.
class Copier {
 public:
  /// `on_progress` is told of bytes as they are copied, from any of the threads.
  Copier(const Dir& from, const Dir& to, std::function<void(std::uint64_t)> on_progress = {},
         std::stop_token stop = {}, SentFiles* watcher = nullptr)
      : from_(&from),
        to_(&to),
        on_progress_(std::move(on_progress)),
        stop_(std::move(stop)),
        watcher_(watcher) {}

  void copy(std::span<Entry> entries) {
    Walker targets(*to_);
    for (const auto& entry : entries) {
      if (!entry.content.is_directory()) continue;
      parent_in(targets, entry.path).make_dir(base_name(entry.path), 0700);
      const Dir* made = targets.find(entry.path);
      if (made == nullptr) fail_io("create the directory", to_->path(entry.path), ENOTDIR);
      set_mode(made->fd(), entry.content.mode, made->path());
    }
    parallel_runs(entries.size(), [&](std::size_t first, std::size_t last) {
      Walker from(*from_);
      Walker to(*to_);
      std::string buffer;
      for (auto& entry : entries.subspan(first, last - first)) {
        if (entry.content.is_file()) copy_file(entry, from, to, buffer);
        if (entry.content.is_link()) copy_link(entry, from, to);
      }
    });
  }

 private:
  static const Dir& parent_in(Walker& walker, std::string_view path) {
    return walker.make(parent_path(path));
  }

  void copy_link(Entry& entry, Walker& from, Walker& to) const {
    std::string target;
    entry = read_entry(from, entry.path, EntryKind::symlink, [&](auto text) { target = text; });
    if (entry.content.exists()) parent_in(to, entry.path).make_link(base_name(entry.path), target);
  }

  void copy_file(Entry& entry, Walker& from, Walker& to, std::string& whole) {
    std::optional<Dir::OpenFile> source;
    read_or_mark(entry, [&] {
      source = from.open_file(entry.path);
      entry = entry_of(std::move(entry.path), source ? source->status : Status{});
    });
    if (!source) return;
    const auto path = to_->path(entry.path);
    const Dir& parent = parent_in(to, entry.path);
    Fd target = can_reflink_ ? parent.clone_file(source->fd, base_name(entry.path)) : Fd();
    // After a reflink it is the copy that is hashed, because the source may have changed since.
    const bool shared = static_cast<bool>(target);
    if (!shared) {
      can_reflink_ = false;
      target = parent.create_file(base_name(entry.path));
    }
    const bool is_sparse = entry.content.size >= smallest_hole && may_have_holes(source->fd);
    const auto limit = shared ? status_of(target, path).size : entry.content.size;
    Sha256 hash;
    const bool is_watched = watcher_ != nullptr && limit <= SentFiles::largest;
    whole.clear();
    const auto size = read_range(shared ? target : source->fd, 0, limit, path, [&](auto bytes) {
      throw_if_stopped(stop_);
      hash.update(bytes);
      if (is_watched) whole += bytes;
      if (!shared) (is_sparse ? write_with_holes : write_all)(target, bytes, path);
      if (on_progress_) on_progress_(bytes.size());
    });
    entry.content.set_bytes(size, hash.finish());
    if (is_watched) watcher_->see(entry, whole);
    set_mode(target, entry.content.mode, path);
    set_mtime(target, entry.mtime, path);
  }

  const Dir* from_;
  const Dir* to_;
  std::function<void(std::uint64_t)> on_progress_;
  std::stop_token stop_;
  SentFiles* watcher_;
  std::atomic<bool> can_reflink_{true};
};

}  // namespace sandsync::detail
