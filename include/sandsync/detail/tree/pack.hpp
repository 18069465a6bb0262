#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/tar_writer.hpp"
#include "sandsync/detail/tree/scan.hpp"

namespace sandsync::detail {

/// Adds a file that is already in memory to an archive.
inline void append_tar_file(std::string& out, std::string path, std::string_view bytes,
                            Mode mode = 0600) {
  append_tar_header(out, {.path = std::move(path), .mode = mode, .size = bytes.size()});
  out += bytes;
  out.append(tar_padding(bytes.size()), '\0');
}

/// Sees the bytes of small files as they are read for sending.
class SentFiles {
 public:
  SentFiles() = default;
  SentFiles(const SentFiles&) = delete;
  SentFiles& operator=(const SentFiles&) = delete;
  virtual ~SentFiles() = default;

  static constexpr std::uint64_t largest = 2 << 20;

  /// Called from several threads.
  virtual void see(const Entry& entry, std::string_view bytes) = 0;
  /// The same for a file that was found to be this object of git's.
  virtual void see_object(const Entry& entry, const std::string& object) = 0;
  /// The whole tree has been read.
  virtual void end() = 0;
};

struct PackOptions {
  std::string prefix{};  ///< A directory to put before each name.
  /// Told of the bytes of file content as they are written, a lot at a time.
  std::function<void(std::uint64_t)> on_progress{};
  /// Given the content of a file that is too large for a batch, as it goes by.
  std::function<Sink(const Entry&)> watch_large{};
  std::stop_token stop{};
  std::string sole_name{};  ///< For packing one entry under another name than its own.
  SentFiles* watcher = nullptr;
  bool keeps_holes = false;  ///< Only for a reader that knows GNU's sparse files.
};

/// Writes entries of a tree as tar, without the end marker. Small files are read and hashed on
/// several threads, a bounded batch at a time.
///
/// Each entry is updated to describe exactly what was written, whatever has happened to its file
/// since the scan: absent if it vanished, special if it may not be read. Times are whole seconds.
class Packer {
 public:
  Packer(const Dir& root, PackOptions options, Sink out)
      : root_(&root), options_(std::move(options)), out_(std::move(out)) {}

  void write(std::span<Entry> entries) {
    std::vector<std::span<Entry>> batches;
    std::uint64_t held = 0;
    while (!entries.empty()) {
      throw_if_stopped(options_.stop);
      std::size_t count = 0;
      std::uint64_t size = 0;
      for (; count < entries.size() && size < batch_size; ++count) {
        if (entries[count].content.size > SentFiles::largest) break;
        size += entries[count].content.size + cost_of_opening;
      }
      if (count != 0) batches.push_back(entries.first(count));
      held += size;
      if (count == 0 || count == entries.size() ||
          (batches.size() >= worker_count() && held >= 4 * worker_count() * batch_size)) {
        write_batches(std::exchange(batches, {}));
        held = 0;
      }
      if (count == 0) write_large(entries.front());
      entries = entries.subspan(std::max<std::size_t>(count, 1));
    }
  }

 private:
  static constexpr std::uint64_t batch_size = 256 * 1024;
  static constexpr std::uint64_t cost_of_opening = 1024;

  void write_batches(const std::vector<std::span<Entry>>& batches) {
    buffers_.resize(batches.size());
    std::vector<std::vector<Entry*>> grown(batches.size());
    parallel_for(batches.size(), [&](std::size_t index) {
      Walker walker(*root_);
      buffers_[index].clear();
      for (auto& entry : batches[index]) {
        read_or_mark(entry, [&] {
          if (!append(entry, walker, buffers_[index])) grown[index].push_back(&entry);
        });
      }
    });
    for (std::size_t index = 0; index < batches.size(); ++index) {
      out_(buffers_[index]);
      std::uint64_t size = 0;
      for (const auto& entry : batches[index]) size += entry.content.size;
      for (const Entry* entry : grown[index]) size -= entry->content.size;
      advance(size);
      for (Entry* entry : grown[index]) write_large(*entry);
    }
  }

  /// False for a file that has grown too large for a batch since the scan, or has holes to keep.
  bool append(Entry& entry, Walker& walker, std::string& out) const {
    if (entry.content.is_directory()) {
      append_header(out, entry, TarKind::directory);
    } else if (entry.content.is_link()) {
      std::string target;
      entry = read_entry(walker, entry.path, EntryKind::symlink, [&](auto text) { target = text; });
      if (entry.content.exists()) append_header(out, entry, TarKind::symlink, target);
    } else if (entry.content.is_file()) {
      const auto planned = entry.content.size;
      const auto file = walker.open_file(entry.path);
      if (file && (file->status.size > planned + cost_of_opening ||
                   (options_.keeps_holes && planned > batch_size && may_have_holes(file->fd))))
        return false;
      entry = entry_of(entry.path, file ? file->status : Status{});
      if (file) append_file(entry, file->fd, out);
    }
    return true;
  }

  void append_file(Entry& entry, const Fd& file, std::string& out) const {
    append_header(out, entry, TarKind::file);
    const auto start = out.size();
    const auto size = static_cast<std::size_t>(entry.content.size);
    out.resize(start + size + tar_padding(size));
    // A file that shrinks meanwhile is padded with zeros; its stamp no longer matches, so the next
    // stage sends it again.
    read_or_fail(file, std::span(out).subspan(start, size), entry.path);
    const auto bytes = std::string_view(out).substr(start, size);
    entry.content.set_bytes(size, sha256(bytes));
    if (options_.watcher != nullptr) options_.watcher->see(entry, bytes);
  }

  /// Once a header is written, no failure may pass for a file that was merely skipped.
  void read_or_fail(const Fd& file, std::span<char> buffer, const std::string& path,
                    std::uint64_t offset = 0) const {
    try {
      const auto count = read_at(file, buffer, offset, root_->path(path));
      std::fill(buffer.begin() + static_cast<std::ptrdiff_t>(count), buffer.end(), '\0');
    } catch (const IoError& error) {
      throw Error(Errc::io_error, error.message(), error.details());
    }
  }

  void write_large(Entry& entry) {
    std::optional<Dir::OpenFile> file;
    read_or_mark(entry, [&] {
      file = Walker(*root_).open_file(entry.path);
      entry = entry_of(entry.path, file ? file->status : Status{});
    });
    if (!file) return;
    const auto size = entry.content.size;
    std::vector<Extent> extents{{0, size}};
    std::string piece;
    if (options_.keeps_holes && may_have_holes(file->fd)) {
      extents = data_extents(file->fd, size);
      append_sparse_tar_header(piece, header_for(entry, TarKind::file), extents);
    } else {
      append_header(piece, entry, TarKind::file);
    }
    out_(piece);
    const auto watcher = options_.watch_large ? options_.watch_large(entry) : Sink{};
    Sha256 hash;
    std::uint64_t done = 0;
    std::uint64_t sent = 0;
    const auto go_to = [&](std::uint64_t end, bool is_data) {
      for (; done < end; done += piece.size()) {
        throw_if_stopped(options_.stop);
        piece.resize(static_cast<std::size_t>(std::min(batch_size, end - done)));
        if (is_data) read_or_fail(file->fd, piece, entry.path, done);
        if (!is_data) std::ranges::fill(piece, '\0');
        hash.update(piece);
        if (watcher) watcher(piece);
        if (is_data) out_(piece);
        advance(piece.size());
      }
    };
    for (const auto& extent : extents) {
      go_to(extent.offset, false);
      go_to(extent.offset + extent.size, true);
      sent += extent.size;
    }
    go_to(size, false);
    out_(std::string(tar_padding(sent), '\0'));
    entry.content.set_bytes(size, hash.finish());
  }

  void append_header(std::string& out, Entry& entry, TarKind kind, std::string link = {}) const {
    append_tar_header(out, header_for(entry, kind, std::move(link)));
  }

  TarEntry header_for(Entry& entry, TarKind kind, std::string link = {}) const {
    const auto seconds = Status{.mtime = entry.mtime}.mtime_seconds();
    entry.mtime = seconds * nanoseconds_per_second;
    const auto& name = options_.sole_name;
    return {.path = name.empty() ? join_path(options_.prefix, entry.path) : name,
            .kind = kind,
            .mode = entry.content.mode,
            .size = kind == TarKind::file ? entry.content.size : 0,
            .mtime = seconds,
            .link = std::move(link)};
  }

  void advance(std::uint64_t bytes) const {
    if (options_.on_progress) options_.on_progress(bytes);
  }

  const Dir* root_;
  PackOptions options_;
  Sink out_;
  std::vector<std::string> buffers_;
};

inline std::size_t count_with_bytes(const Manifest& entries) {
  return static_cast<std::size_t>(
      std::ranges::count_if(entries, [](const Entry& entry) { return entry.content.has_bytes(); }));
}

inline std::uint64_t total_size(std::span<const Entry> entries) {
  std::uint64_t total = 0;
  for (const auto& entry : entries) total += entry.content.size;
  return total;
}

}  // namespace sandsync::detail
