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

/// What some files will take of each filesystem that they go to.
class RoomNeeded {
 public:
  void add(const Dir& directory, const std::string& path, std::uint64_t size) {
    const auto device = status_of(directory.fd(), directory.path()).device;
    auto& disk = disks_.try_emplace(device, directory).first->second;
    disk.needed += size;
    if (size <= disk.largest_size) return;
    disk.largest = path;
    disk.largest_size = size;
  }

  /// What a journal deletes makes no room for it, since all is written before anything goes.
  void add(const Dir& root, const Journal& journal) {
    TreeView view(root);
    for (const auto& action : journal.actions) {
      if (!action.after.is_file()) continue;
      unless_refused([&] {
        if (const Dir* home = view.walker().find(view.existing_parent(action.path)))
          add(*home, action.path, action.after.size);
      });
    }
  }

  /// Throws `io_error` if they do not fit.
  void require(std::string_view advice) const {
    for (const auto& [device, disk] : disks_) {
      if (disk.needed <= disk.free) continue;
      throw Error(Errc::io_error,
                  "there is no room in " + in_quotes(disk.directory) +
                      ", so nothing was changed: " + std::to_string(disk.needed) +
                      " bytes are needed and " + std::to_string(disk.free) +
                      " are free. The largest file is " + in_quotes(disk.largest) + ", with " +
                      std::to_string(disk.largest_size) + ". " + std::string(advice),
                  {.path = disk.largest});
    }
  }

 private:
  struct Disk {
    explicit Disk(const Dir& on) : directory(on.path()) {
      struct statvfs found{};
      // Some FUSE filesystems give no size at all.
      if (::fstatvfs(on.fd().get(), &found) != 0 || found.f_blocks == 0) return;
      free = std::uint64_t{::geteuid() == 0 ? found.f_bfree : found.f_bavail} * found.f_frsize;
    }

    std::string directory;
    std::uint64_t free = UINT64_MAX;
    std::uint64_t needed = 0;
    std::string largest;
    std::uint64_t largest_size = 0;
  };

  std::map<std::uint64_t, Disk> disks_;
};

inline constexpr std::string_view room_advice_for_download =
    "Make room, or remove it from the sandbox. A restore can also take other paths first, with "
    "RestoreOptions::only";

inline void require_room(const Dir& root, const Journal& journal) {
  RoomNeeded room;
  room.add(root, journal);
  room.require("Make room, and try again");
}

}  // namespace sandsync::detail
