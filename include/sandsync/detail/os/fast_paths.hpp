#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>

#include "sandsync/detail/os/fd.hpp"

#ifdef __linux__
#include <sys/ioctl.h>
#endif

// File operations that only Linux has. Each says when it did nothing, and callers then use POSIX.
namespace sandsync::detail::fast {

#ifdef __linux__

/// Makes `to` share the blocks of `from`.
inline bool reflink(const Fd& from, const Fd& to) {
  // FICLONE, spelled out because <linux/fs.h> clashes with <sys/mount.h> in users' programs.
  return ::ioctl(to.get(), _IOW(0x94, 9, int), from.get()) == 0;
}

/// Appends a range of `from` to `to` inside the kernel, and returns how much of it was copied.
inline std::uint64_t copy_range(const Fd& from, std::uint64_t offset, std::uint64_t size,
                                const Fd& to) {
  auto at = static_cast<off64_t>(offset);
  std::uint64_t done = 0;
  while (done < size) {
    const auto count = system_call("write", [&] {
      return ::copy_file_range(from.get(), &at, to.get(), nullptr, size - done, 0);
    });
    if (count <= 0) break;
    done += static_cast<std::uint64_t>(count);
  }
  return done;
}

/// Fails with ENOSYS or EINVAL where the kernel or the filesystem cannot do it.
inline int rename_if_absent(int from_dir, const char* from, int to_dir, const char* to) {
  return ::renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE);
}

/// Starts writing a file out, so that syncing many of them waits for the disk once.
inline void start_writeback(const Fd& file) {
  ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

inline int sync_filesystem(const Fd& file) { return ::syncfs(file.get()); }

#else

inline bool reflink(const Fd&, const Fd&) { return false; }
inline std::uint64_t copy_range(const Fd&, std::uint64_t, std::uint64_t, const Fd&) { return 0; }
inline int rename_if_absent(int, const char*, int, const char*) {
  errno = ENOSYS;
  return -1;
}
inline void start_writeback(const Fd&) {}
inline int sync_filesystem(const Fd&) {
  ::sync();
  return 0;
}

#endif

}  // namespace sandsync::detail::fast
