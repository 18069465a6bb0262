#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/os/fast_paths.hpp"
#include "sandsync/detail/os/holes.hpp"
#include "sandsync/detail/os/status.hpp"

// Operations on open files. Each `path` is only for error messages.
namespace sandsync::detail {

/// Passes up to `size` bytes from `offset` to `sink` in pieces; returns how many there were.
inline std::uint64_t read_range(const Fd& file, std::uint64_t offset, std::uint64_t size,
                                std::string_view path, const Sink& sink) {
  const auto piece = static_cast<std::size_t>(std::min<std::uint64_t>(size, 256 * 1024));
  const auto buffer = std::make_unique_for_overwrite<char[]>(piece);
  std::uint64_t done = 0;
  while (done < size) {
    const auto wanted = static_cast<std::size_t>(std::min<std::uint64_t>(piece, size - done));
    const auto count = read_at(file, {buffer.get(), wanted}, offset + done, path);
    if (count != 0) sink({buffer.get(), count});
    done += count;
    if (count < wanted) break;
  }
  return done;
}

/// Appends a range of `from` to `to`, with its holes; returns how many bytes there were.
inline std::uint64_t copy_range(const Fd& from, std::uint64_t offset, std::uint64_t size,
                                const Fd& to, std::string_view path) {
  const bool is_sparse = size >= smallest_hole && may_have_holes(from);
  const auto done = is_sparse ? 0 : fast::copy_range(from, offset, size, to);
  return done + read_range(from, offset + done, size - done, path, [&](std::string_view bytes) {
           (is_sparse ? write_with_holes : write_all)(to, bytes, path);
         });
}

/// A file that the user named, which may be a link or a pipe; nothing if it does not exist.
inline std::optional<std::string> read_named_file(const std::string& path) {
  const Fd file(system_call("open", [&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file) fail_io("read", path);
  std::string content;
  std::array<char, 16 * 1024> piece{};
  while (content.size() < std::size_t{64} << 20U) {
    const auto count =
        system_call("read", [&] { return ::read(file.get(), piece.data(), piece.size()); });
    if (count < 0) fail_io("read", path);
    if (count == 0) return content;
    content.append(piece.data(), static_cast<std::size_t>(count));
  }
  fail(Errc::limit_exceeded, path, "is too large for a file of keys or settings");
}

/// After a failure to set a mode or a time: whether the filesystem may simply keep none.
inline bool may_lack_attributes(const Fd& file) {
  const int error = errno;
  const bool may =
      (error == EPERM || error == ENOTSUP || error == ENOSYS) && !fast::surely_keeps_modes(file);
  errno = error;
  return may;
}

inline void set_mode(const Fd& file, Mode mode, std::string_view path) {
  if (system_call("chmod", [&] { return ::fchmod(file.get(), mode); }) != 0 &&
      !may_lack_attributes(file)) {
    fail_io("set the mode of", path);
  }
}

/// `mtime` is in nanoseconds.
inline void set_mtime(const Fd& file, std::int64_t mtime, std::string_view path) {
  const auto seconds = Status{.mtime = mtime}.mtime_seconds();
  const std::array<timespec, 2> times{
      timespec{.tv_sec = 0, .tv_nsec = UTIME_OMIT},
      timespec{.tv_sec = seconds, .tv_nsec = mtime - seconds * nanoseconds_per_second}};
  if (system_call("utime", [&] { return ::futimens(file.get(), times.data()); }) != 0 &&
      !may_lack_attributes(file)) {
    fail_io("set the time of", path);
  }
}

inline void sync_file(const Fd& file, std::string_view path) {
  if (system_call("sync", [&] { return fast::sync(file); }) == 0) return;
  // Some filesystems cannot sync a directory at all, and FUSE and NFS none that has been removed.
  if (errno != EINVAL && errno != ENOENT && errno != ESTALE) fail_io("sync", path);
}

/// Makes many files and directories durable with few waits: each by itself while they are few,
/// and a filesystem at a time after that.
class SyncBatch {
 public:
  void add(const Fd& file, std::string_view path) {
    const auto status = status_of(file, path);
    const bool crowded = held_.size() >= few_;
    for (auto& held : held_) {
      if (held.status.device != status.device) continue;
      if (crowded) held.whole_filesystem = true;
      if (crowded || held.status.inode == status.inode) return;
    }
    Fd copy(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
    if (!copy) fail_io("sync", path);
    if (status.kind == EntryKind::file) fast::start_writeback(file);
    held_.push_back({.file = std::move(copy), .path = std::string(path), .status = status});
  }

  void flush() {
    for (const auto& held : std::exchange(held_, {})) {
      if (!held.whole_filesystem) {
        sync_file(held.file, held.path);
      } else if (system_call("sync", [&] { return fast::sync_filesystem(held.file); }) != 0) {
        fail_io("sync", held.path);
      }
    }
  }

 private:
  /// Each holds a descriptor, of which macOS allows only 256 at first.
  static std::size_t most_held() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return std::clamp<rlim_t>(limit.rlim_cur / 10, 1, 96);
  }
  struct Held {
    Fd file;
    std::string path;
    Status status;
    bool whole_filesystem = false;
  };
  std::size_t few_ = most_held();
  std::vector<Held> held_;
};

}  // namespace sandsync::detail
