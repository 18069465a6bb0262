#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "sandsync/detail/os/fd.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync::detail {

inline constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

/// What `lstat` says of a path. Times are nanoseconds since 1970.
struct Status {
  EntryKind kind = EntryKind::absent;
  Mode mode = 0;  ///< Permission bits alone: setuid, setgid and sticky bits never travel.
  std::uint64_t size = 0;
  std::int64_t mtime = 0;
  std::int64_t ctime = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t links = 0;

  bool operator==(const Status&) const = default;

  [[nodiscard]] std::int64_t mtime_seconds() const {
    return mtime / nanoseconds_per_second - (mtime % nanoseconds_per_second < 0 ? 1 : 0);
  }
};

inline std::int64_t to_nanoseconds(const timespec& time) {
  constexpr std::int64_t furthest = INT64_MAX / nanoseconds_per_second - 1;
  return std::clamp<std::int64_t>(time.tv_sec, -furthest, furthest) * nanoseconds_per_second +
         time.tv_nsec;
}

inline std::int64_t now_nanoseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

/// The seam for a coarse clock: timestamps are rounded down to this many nanoseconds.
inline std::atomic<std::int64_t> timestamp_grain{1};

inline Status to_status(const struct stat& raw) {
#ifdef __APPLE__
  const auto [mtime, ctime] = std::pair(raw.st_mtimespec, raw.st_ctimespec);
#else
  const auto [mtime, ctime] = std::pair(raw.st_mtim, raw.st_ctim);
#endif
  Status status{.kind = EntryKind::special,
                .mode = static_cast<Mode>(raw.st_mode & 0777U),
                .size = static_cast<std::uint64_t>(raw.st_size),
                .mtime = to_nanoseconds(mtime),
                .ctime = to_nanoseconds(ctime),
                .device = static_cast<std::uint64_t>(raw.st_dev),
                .inode = raw.st_ino,
                .links = raw.st_nlink};
  if (S_ISREG(raw.st_mode)) status.kind = EntryKind::file;
  if (S_ISDIR(raw.st_mode)) status.kind = EntryKind::directory;
  if (S_ISLNK(raw.st_mode)) status.kind = EntryKind::symlink;
  if (const auto grain = timestamp_grain.load(std::memory_order_relaxed); grain > 1) {
    status.mtime -= status.mtime % grain;
    status.ctime -= status.ctime % grain;
  }
  return status;
}

inline Status status_of(const Fd& file, std::string_view path) {
  struct stat raw{};
  if (system_call("stat", [&] { return ::fstat(file.get(), &raw); }) != 0) fail_io("inspect", path);
  return to_status(raw);
}

/// The longest that a filesystem's clock may stay at this timestamp. One without a fraction may
/// come from a filesystem that counts in steps of two seconds.
inline std::int64_t clock_step(std::int64_t timestamp) {
  constexpr std::int64_t longest_tick = 20'000'000;
  return longest_tick + (timestamp % nanoseconds_per_second == 0 ? 2 * nanoseconds_per_second : 0);
}

/// Whether another write could still get this same timestamp.
inline bool is_young(std::int64_t timestamp) {
  return timestamp > now_nanoseconds() - clock_step(timestamp);
}

}  // namespace sandsync::detail
