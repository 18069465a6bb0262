#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <string>

#include "sandsync/detail/os/fd.hpp"

#ifdef __APPLE__
#include <sys/clonefile.h>
#include <sys/mount.h>
#include <sys/sysctl.h>
#else
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#endif

// What Linux and macOS each do in their own way, and POSIX does more slowly or not at all.

namespace sandsync::detail::fast {

/// Creates a file that shares the blocks of `from`, and opens it for reading. Gives none, and
/// leaves none, where that cannot be done.
inline Fd clone(const Fd& from, int to_dir, const char* name);

/// Appends a range of `from` to `to` inside the kernel, and returns how much of it was copied.
inline std::uint64_t copy_range(const Fd& from, std::uint64_t offset, std::uint64_t size,
                                const Fd& to);

/// Fails with ENOSYS, ENOTSUP or EINVAL where the kernel or the filesystem cannot do it.
inline int rename_if_absent(int from_dir, const char* from, int to_dir, const char* to);

/// Starts writing a file out, so that syncing many of them waits for the disk once.
inline void start_writeback(const Fd& file);

/// Waits until the file is on the disk itself, and not only in the disk's cache.
inline int sync(const Fd& file);
inline int sync_filesystem(const Fd& file);

/// Whether the filesystem is of a kind that keeps every mode, so that nobody need try.
inline bool surely_keeps_modes(const Fd& file);

/// When a file was made, as text; "" if the filesystem does not say.
inline std::string birth_time(const Fd& file);

/// Names this run of the kernel, within which inode numbers can be compared; "" if unknown.
inline std::string boot_id();

#ifdef __APPLE__

inline Fd clone(const Fd& from, int to_dir, const char* name) {
  if (::fclonefileat(from.get(), to_dir, name, CLONE_NOOWNERCOPY) != 0) return {};
  Fd file(::openat(to_dir, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file) ::unlinkat(to_dir, name, 0);
  return file;
}

inline std::uint64_t copy_range(const Fd&, std::uint64_t, std::uint64_t, const Fd&) { return 0; }

inline int rename_if_absent(int from_dir, const char* from, int to_dir, const char* to) {
  return ::renameatx_np(from_dir, from, to_dir, to, RENAME_EXCL);
}

inline void start_writeback(const Fd&) {}

inline int sync(const Fd& file) {
  // Network filesystems lack the first.
  return ::fcntl(file.get(), F_FULLFSYNC) == 0 ? 0 : ::fsync(file.get());
}

inline int sync_filesystem(const Fd& file) {
  if (::fsync_volume_np(file.get(), SYNC_VOLUME_FULLSYNC | SYNC_VOLUME_WAIT) == 0) return 0;
  ::sync();
  return sync(file);
}

inline bool surely_keeps_modes(const Fd& file) {
  struct statfs found{};
  if (::fstatfs(file.get(), &found) != 0) return false;
  const std::string_view kind = found.f_fstypename;
  return kind == "apfs" || kind == "hfs";
}

inline std::string birth_time(const Fd& file) {
  struct stat found{};
  if (::fstat(file.get(), &found) != 0) return {};
  return std::to_string(found.st_birthtimespec.tv_sec) + "+" +
         std::to_string(found.st_birthtimespec.tv_nsec);
}

inline std::string boot_id() {
  std::array<char, 64> text{};
  auto size = text.size() - 1;
  ::sysctlbyname("kern.bootsessionuuid", text.data(), &size, nullptr, 0);
  return text.data();
}

#else

inline Fd clone(const Fd& from, int to_dir, const char* name) {
  Fd file(::openat(to_dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  // FICLONE, spelled out because <linux/fs.h> clashes with <sys/mount.h> in users' programs.
  if (!file || ::ioctl(file.get(), _IOW(0x94, 9, int), from.get()) == 0) return file;
  file.reset();
  ::unlinkat(to_dir, name, 0);
  return {};
}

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

inline int rename_if_absent(int from_dir, const char* from, int to_dir, const char* to) {
  return ::renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE);
}

inline void start_writeback(const Fd& file) {
  ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

inline int sync(const Fd& file) { return ::fsync(file.get()); }

inline int sync_filesystem(const Fd& file) { return ::syncfs(file.get()); }

inline bool surely_keeps_modes(const Fd& file) {
  // ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS and ZFS.
  constexpr std::array<std::uint32_t, 7> kinds{0xEF53,     0x58465342, 0x9123683E, 0x01021994,
                                               0x794C7630, 0xF2F52010, 0x2FC12FC1};
  struct statfs found{};
  return ::fstatfs(file.get(), &found) == 0 &&
         std::ranges::count(kinds, static_cast<std::uint32_t>(found.f_type)) != 0;
}

inline std::string birth_time(const Fd& file) {
  struct statx found{};
  if (::statx(file.get(), "", AT_EMPTY_PATH, STATX_BTIME, &found) != 0 ||
      (found.stx_mask & STATX_BTIME) == 0)
    return {};
  return std::to_string(found.stx_btime.tv_sec) + "+" + std::to_string(found.stx_btime.tv_nsec);
}

inline std::string boot_id() {
  const Fd file(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  std::array<char, 64> text{};
  if (!file || ::read(file.get(), text.data(), text.size() - 1) <= 0) return {};
  const std::string_view line = text.data();
  return std::string(line.substr(0, line.find('\n')));
}

#endif

}  // namespace sandsync::detail::fast
