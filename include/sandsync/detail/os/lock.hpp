#pragma once

#include <sys/file.h>

#include <chrono>
#include <thread>

#include "sandsync/detail/os/dir.hpp"

namespace sandsync::detail {

/// An advisory lock on a directory, between processes and between threads. The kernel frees it
/// when its holder dies.
class DirLock {
 public:
  enum class Kind : std::uint8_t { shared, exclusive };

  /// Throws `busy` after waiting for `patience`.
  DirLock(const Dir& directory, Kind kind, Duration patience, const std::stop_token& stop)
      : own_(directory.make("")) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const int operation = (kind == Kind::shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
    while (::flock(own_.fd().get(), operation) != 0) {
      // NFS and some FUSE filesystems cannot lock a directory; the checks before each rename
      // remain.
      if (errno == EBADF || errno == ENOLCK || errno == ENOTSUP || errno == ENOSYS) return;
      if (errno != EWOULDBLOCK && errno != EINTR) fail_io("lock", own_.path());
      throw_if_stopped(stop);
      if (std::chrono::steady_clock::now() >= deadline) {
        fail(Errc::busy, own_.path(), "is in use by another sandsync command");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  DirLock(const DirLock&) = delete;
  DirLock& operator=(const DirLock&) = delete;
  // A child that another thread is starting may hold a copy of the descriptor for a moment.
  ~DirLock() { ::flock(own_.fd().get(), LOCK_UN); }

 private:
  Dir own_;
};

}  // namespace sandsync::detail
