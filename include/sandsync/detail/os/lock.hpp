#pragma once

#include <sys/file.h>

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"

namespace sandsync::detail {

/// Which directories this process has locked. A filesystem may have no locks, or count all of a
/// process's as one.
class LocksOfThisProcess {
 public:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static LocksOfThisProcess& get() {
    static auto* const locks = new LocksOfThisProcess;  // A static object may hold one at exit.
    return *locks;
  }

  [[nodiscard]] bool try_lock(const Key& key, bool is_exclusive) {
    const std::lock_guard lock(mutex_);
    const auto [found, is_free] = held_.try_emplace(key, Holders{.is_exclusive = is_exclusive});
    if (!is_free && (is_exclusive || found->second.is_exclusive)) return false;
    ++found->second.count;
    return true;
  }

  void unlock(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = held_.find(key);
    if (--found->second.count == 0) held_.erase(found);
  }

 private:
  struct Holders {
    bool is_exclusive = false;
    unsigned count = 0;
  };

  std::mutex mutex_;
  std::map<Key, Holders> held_;
};

/// An advisory lock on a directory, between processes and between threads. The kernel frees it
/// when its holder dies.
class DirLock {
 public:
  enum class Kind : std::uint8_t { shared, exclusive };

  /// Throws `busy` after waiting for `patience`. Where the filesystem has no locks, it holds only
  /// within this process, and says so in `warnings`.
  DirLock(const Dir& directory, Kind kind, Duration patience, const std::stop_token& stop,
          std::vector<std::string>* warnings = nullptr)
      : own_(directory.make("")) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const auto status = status_of(own_.fd(), own_.path());
    key_ = {status.device, status.inode};
    int error = 0;
    while ((error = try_lock(kind)) == EWOULDBLOCK) {
      throw_if_stopped(stop);
      if (std::chrono::steady_clock::now() >= deadline) {
        fail(Errc::busy, own_.path(), "is in use by another sandsync command");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    if (error != 0 && !means_no_locks(error)) fail_io("lock", own_.path(), error);
    if (error == 0 || warnings == nullptr) return;
    warnings->push_back(in_quotes(own_.path()) +
                        " is on a filesystem without locks, so run only one sandsync process on it "
                        "at a time");
  }

  DirLock(const DirLock&) = delete;
  DirLock& operator=(const DirLock&) = delete;

  ~DirLock() {
    // A child that another thread is starting may hold a copy of the descriptor for a moment.
    ::flock(own_.fd().get(), LOCK_UN);
    LocksOfThisProcess::get().unlock(key_);
  }

 private:
  static bool means_no_locks(int error) {
    return error == EBADF || error == ENOLCK || error == ENOTSUP || error == ENOSYS ||
           error == EINVAL;
  }

  /// Gives the `errno` of the filesystem's lock.
  int try_lock(Kind kind) {
    auto& locks = LocksOfThisProcess::get();
    if (!locks.try_lock(key_, kind == Kind::exclusive)) return EWOULDBLOCK;
    const int operation = (kind == Kind::shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
    const auto lock = [&] { return ::flock(own_.fd().get(), operation); };
    const int error = system_call("lock", lock) == 0 ? 0 : errno;
    if (error != 0 && !means_no_locks(error)) locks.unlock(key_);
    return error;
  }

  Dir own_;
  LocksOfThisProcess::Key key_;
};

}  // namespace sandsync::detail
