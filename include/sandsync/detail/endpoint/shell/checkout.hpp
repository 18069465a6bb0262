#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/endpoint/shell/command_batches.hpp"
#include "sandsync/detail/git/repo/pins.hpp"
#include "sandsync/detail/scripts/checkout.sh.hpp"

namespace sandsync::detail {

/// Keeps a first stage from sending content twice. A file whose bytes are just those of an object
/// in the history is left out of the archive, and the sandbox's git writes it.
class Checkout {
 public:
  /// Chooses the files that are worth a look, reading none.
  Checkout(HostSnapshot& snapshot, const HistoryPush& push, std::stop_token stop)
      : snapshot_(&snapshot), push_(&push), stop_(std::move(stop)) {
    // A fleet has one archive for all of its sandboxes.
    if (snapshot.is_shared()) return;
    for (std::size_t n = 0; n < push.repositories.size(); ++n) {
      const auto& [history, plan] = push.repositories[n];
      if (plan.kind != git::PushPlan::Kind::clone) continue;
      const auto& sent = history.sent();
      for (const auto& [path, in_index] : sent.index.entries) {
        Entry* entry = find_entry(snapshot.found.entries, join_path(history.directory(), path));
        const auto mark = sent.marks.find(path);
        if (entry != nullptr && entry->content.is_file() && git::is_regular(in_index) &&
            (mark == sent.marks.end() || !mark->second.skipped))
          files_.push_back({entry, n, in_index});
      }
    }
    keep_worthwhile();
  }

  [[nodiscard]] bool empty() const { return files_.empty(); }

  /// Hashes those files, and updates their entries as `Packer` does.
  void read() {
    parallel_runs(files_.size(), [&](std::size_t first, std::size_t last) {
      Walker walker(snapshot_->host());
      for (auto at = first; at < last; ++at) unless_refused([&] { read(files_[at], walker); });
    });
    std::erase_if(files_, [](const File& file) { return file.source == Source::none; });
  }

  /// After `read`: the whole upload, with the plan under `directory`.
  void write(const std::string& directory, const Sink& out, const ByteCounter& on_bytes) {
    auto& all = snapshot_->found.entries;
    std::vector<bool> is_left_out(all.size());
    std::uint64_t saved = 0;
    for (const auto& file : files_) {
      is_left_out[static_cast<std::size_t>(file.entry - all.data())] = true;
      saved += file.entry->content.size;
    }
    Manifest rest;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!is_left_out[at]) rest.push_back(all[at]);
    }
    snapshot_->pack(rest, "", out, on_bytes);
    for (std::size_t at = 0, next = 0; at < all.size(); ++at) {
      if (!is_left_out[at]) all[at] = std::move(rest[next++]);
    }
    out(plan(directory) + tar_end());
    on_bytes(saved);
    if (snapshot_->watcher != nullptr) snapshot_->watcher->end();
  }

 private:
  enum class Source : std::uint8_t { none, object, lfs };

  struct File {
    Entry* entry = nullptr;
    std::size_t repository = 0;
    std::string_view in_index{};
    Source source = Source::none;
  };

  static std::int64_t seconds_of(const Entry& entry) {
    return Status{.mtime = entry.mtime}.mtime_seconds();
  }

  /// Files get their times back, and each different time costs the sandbox a process. So does git.
  void keep_worthwhile() {
    constexpr std::uint64_t least_for_a_time = 2048;
    constexpr std::size_t most_times = 2000;
    constexpr std::uint64_t least_for_git = 128 * 1024;
    std::map<std::int64_t, std::uint64_t> by_time;
    for (const auto& file : files_) {
      const auto seconds = seconds_of(*file.entry);
      if (seconds > 0 && seconds <= INT32_MAX) by_time[seconds] += file.entry->content.size;
    }
    std::vector<std::uint64_t> sizes;
    sizes.reserve(by_time.size());
    for (const auto& [seconds, size] : by_time) sizes.push_back(size);
    std::ranges::sort(sizes, std::greater());
    const auto least =
        std::max(least_for_a_time, sizes.size() > most_times ? sizes[most_times] + 1 : 0);
    std::erase_if(files_,
                  [&](const File& file) { return by_time[seconds_of(*file.entry)] < least; });
    std::map<std::size_t, std::uint64_t> by_repository;
    for (const auto& file : files_) by_repository[file.repository] += file.entry->content.size;
    std::erase_if(files_,
                  [&](const File& file) { return by_repository[file.repository] < least_for_git; });
  }

  /// The host's store may be damaged, and nothing else would notice.
  static bool has_lfs_object(const git::GitPayload& payload, const Content& content) {
    Walker walker(payload.root());
    const auto stored = read_entry(walker, "lfs/" + git::lfs_object_path(content), EntryKind::file);
    return same_bytes(stored.content, content);
  }

  void read(File& file, Walker& walker) {
    const auto& path = file.entry->path;
    const auto open = walker.open_file(path);
    if (!open) return;
    auto entry = entry_of(path, open->status);
    const auto size = entry.content.size;
    if (seconds_of(entry) != seconds_of(*file.entry) ||
        (size >= smallest_hole && may_have_holes(open->fd)))
      return;
    const auto& [history, plan] = push_->repositories[file.repository];
    Sha256 whole;
    std::optional<BlockHasher> blocks;
    if (has_blocks(entry.content)) blocks.emplace();
    std::uint64_t count = 0;
    const auto object =
        git::blob_id(history.repository().uses_sha256(), size, [&](const Sink& hash) {
          count = read_range(open->fd, 0, size, snapshot_->host().path(path),
                             [&](std::string_view bytes) {
                               throw_if_stopped(stop_);
                               hash(bytes);
                               whole.update(bytes);
                               if (blocks) blocks->update(bytes);
                             });
        });
    if (count != size) return;
    entry.content.set_bytes(size, whole.finish());
    if (object == git::object_of(file.in_index)) {
      file.source = Source::object;
    } else if (history.sent().uses_lfs && has_lfs_object(*plan.payload, entry.content)) {
      file.source = Source::lfs;
    } else {
      return;
    }
    entry.mtime = seconds_of(entry) * nanoseconds_per_second;
    if (blocks) {
      const std::lock_guard lock(mutex_);
      snapshot_->blocks[entry.content.digest] = blocks->finish();
    }
    if (snapshot_->watcher != nullptr && file.source == Source::object)
      snapshot_->watcher->see_object(entry, object);
    *file.entry = std::move(entry);
  }

  /// The members that checkout.sh describes.
  [[nodiscard]] std::string plan(const std::string& directory) const {
    std::map<std::size_t, std::string> lists;
    CommandBatches lines;
    for (const auto& [entry, repository, in_index, source] : files_) {
      const auto& top = push_->repositories[repository].history.directory();
      if (source == Source::object) {
        lists[repository].append(relative_to(entry->path, top)) += '\0';
      } else {
        const auto stored = join_path(top, ".git/lfs/" + git::lfs_object_path(entry->content));
        lines.add_alone("copy_lfs_object " + placed(stored) + ' ' + placed(entry->path));
      }
    }
    std::string archive;
    for (const auto& [repository, paths] : lists) {
      const auto& history = push_->repositories[repository].history;
      const auto number = std::to_string(repository);
      append_bare_repository(archive, join_path(directory, number), history.repository(), paths);
      lines.add_alone("check_out " + placed(history.directory()) + ' ' + number);
    }
    CommandBatches usual_modes;
    for (const auto& [entry, repository, in_index, source] : files_) {
      const auto mode = entry->content.mode;
      const bool is_usual =
          source == Source::object && mode == (git::mode_of(in_index) == "100755" ? 0755 : 0644);
      (is_usual ? usual_modes : lines).add(chmod_command(mode), placed(entry->path));
      lines.add(touch_command(seconds_of(*entry)), placed(entry->path));
    }
    using namespace sh::checkout;
    Script script;
    for (const auto* used :
         {&check_out, &heeds_umask, &copy_lfs_object, &sh::files::try_chmod, &sh::files::try_touch})
      script.define(*used);
    script.add(std::move(lines).function("make_files"))
        .add("make_files || exit\nif heeds_umask; then exit 0; fi\n")
        .add(std::move(usual_modes).function("set_modes"))
        .add("set_modes\n");
    append_tar_file(archive, join_path(directory, "plan"), script.text());
    return archive;
  }

  static void append_bare_repository(std::string& archive, const std::string& at,
                                     const git::Repository& like, const std::string& paths) {
    append_tar_header(archive, {.path = at + "/refs", .kind = TarKind::directory, .mode = 0700});
    append_tar_file(archive, at + "/HEAD", "ref: refs/heads/none\n");
    append_tar_file(archive, at + "/config",
                    like.uses_sha256() ? "[core]\nrepositoryformatversion = 1\n"
                                         "[extensions]\nobjectformat = sha256\n"
                                       : "");
    append_tar_file(archive, at + "/info/attributes",
                    "* -text !eol -ident !filter !working-tree-encoding\n");
    append_tar_file(archive, at + "/paths", paths);
  }

  HostSnapshot* snapshot_;
  const HistoryPush* push_;
  std::stop_token stop_;
  std::vector<File> files_;
  std::mutex mutex_;  ///< Guards the snapshot's blocks.
};

}  // namespace sandsync::detail
