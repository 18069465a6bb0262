#pragma once

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "sandsync/detail/tree/journal.hpp"
#include "sandsync/detail/tree/view.hpp"

// Finding out that files will not fit, before any of them is written.
namespace sandsync::detail {

/// What some files will take of the filesystem that holds a directory.
class RoomNeeded {
 public:
  explicit RoomNeeded(const Dir& directory) : directory_(directory.path()) {
    struct statvfs found{};
    // Some FUSE filesystems give no size at all.
    if (::fstatvfs(directory.fd().get(), &found) != 0 || found.f_blocks == 0) return;
    free_ = std::uint64_t{::geteuid() == 0 ? found.f_bfree : found.f_bavail} * found.f_frsize;
  }

  void add(const std::string& path, std::uint64_t size) {
    needed_ += size;
    if (size <= largest_size_) return;
    largest_ = path;
    largest_size_ = size;
  }

  /// Throws `io_error` if they do not fit.
  void require() const {
    if (needed_ <= free_) return;
    throw Error(Errc::io_error,
                "there is no room in " + in_quotes(directory_) + ", so nothing was changed: " +
                    std::to_string(needed_) + " bytes are needed and " + std::to_string(free_) +
                    " are free. The largest file is " + in_quotes(largest_) + ", with " +
                    std::to_string(largest_size_) +
                    ". Make room, remove it from the sandbox, or take other paths first with "
                    "RestoreOptions::only",
                {.path = largest_});
  }

 private:
  std::string directory_;
  std::uint64_t free_ = UINT64_MAX;
  std::uint64_t needed_ = 0;
  std::string largest_;
  std::uint64_t largest_size_ = 0;
};

/// What a journal deletes makes no room for it, since all is written before anything goes.
inline void require_room(const Dir& root, const Journal& journal) {
  std::map<std::uint64_t, RoomNeeded> filesystems;
  TreeView view(root);
  for (const auto& action : journal.actions) {
    if (!action.after.is_file()) continue;
    unless_refused([&] {
      const Dir* home = view.walker().find(view.existing_parent(action.path));
      if (home == nullptr) return;
      filesystems.try_emplace(status_of(home->fd(), home->path()).device, *home)
          .first->second.add(action.path, action.after.size);
    });
  }
  for (const auto& [device, room] : filesystems) room.require();
}

}  // namespace sandsync::detail
