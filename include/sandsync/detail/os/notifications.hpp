#pragma once

#ifdef __linux__
#include <sys/inotify.h>
#endif

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/os/fd.hpp"

namespace sandsync::detail {

/// The kernel's word of changes in the directories of a tree. Paths are relative to that.
class Notifications {
 public:
  struct Event {
    std::string path{};
    bool is_directory = false;
  };

  struct Batch {
    std::vector<Event> events{};
    bool overflowed = false;  ///< The kernel dropped some.
  };

  /// Readable while there are events; negative after a failure.
  [[nodiscard]] int fd() const { return fd_.get(); }

  /// Why some changes go untold; "" if none does.
  [[nodiscard]] const std::string& failure() const { return failure_; }

#ifdef __linux__
  explicit Notifications(std::string root) : root_(std::move(root)) {
    fd_ = Fd(system_call("notify", [] { return ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC); }));
    if (!fd_) give_up(errno == EMFILE ? "raise fs.inotify.max_user_instances" : "", errno);
  }

  /// May be called from several threads.
  void watch(const std::string& directory) {
    constexpr std::uint32_t mask = IN_CREATE | IN_DELETE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB |
                                   IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR |
                                   IN_DONT_FOLLOW | IN_EXCL_UNLINK;
    const auto path = join_path(root_, directory);
    const std::lock_guard lock(mutex_);
    if (!fd_) return;
    const int id =
        system_call("notify", [&] { return ::inotify_add_watch(fd_.get(), path.c_str(), mask); });
    if (id >= 0) {
      directories_[id] = directory;
    } else if (errno != ENOENT && errno != ENOTDIR && errno != EACCES) {
      give_up(errno == ENOSPC ? "raise fs.inotify.max_user_watches" : "", errno);
    }
  }

  /// Does not wait. An event about the tree's own directory has the path "".
  Batch read() {
    Batch batch;
    constexpr std::size_t most_at_once = 20'000;
    for (std::array<char, 16 * 1024> buffer{}; fd_ && batch.events.size() < most_at_once;) {
      const auto count = ::read(fd_.get(), buffer.data(), buffer.size());
      if (count <= 0) break;
      for (std::string_view rest(buffer.data(), static_cast<std::size_t>(count)); !rest.empty();) {
        inotify_event event{};
        std::memcpy(&event, rest.data(), sizeof event);
        auto name = rest.substr(sizeof event, event.len);
        rest.remove_prefix(sizeof event + event.len);
        add(event, take_until(name, '\0'), batch);
      }
    }
    return batch;
  }

 private:
  void add(const inotify_event& event, std::string_view name, Batch& batch) {
    batch.overflowed = batch.overflowed || (event.mask & IN_Q_OVERFLOW) != 0;
    const auto directory = directories_.find(event.wd);
    if (directory == directories_.end()) return;
    batch.events.push_back(
        {join_path(directory->second, name), name.empty() || (event.mask & IN_ISDIR) != 0});
    if ((event.mask & IN_IGNORED) != 0) directories_.erase(directory);
  }

  /// Frees the watches, which other programs need too.
  void give_up(const std::string& advice, int error) {
    failure_ = advice.empty() ? std::generic_category().message(error)
                              : "the limit on them is too low; " + advice;
    fd_.reset();
  }

  std::string root_;
  std::mutex mutex_;
  std::map<int, std::string> directories_;
#else
  explicit Notifications(const std::string& /*root*/) { failure_ = "they are only used on Linux"; }
  void watch(const std::string& /*directory*/) {}
  Batch read() { return {}; }

 private:
#endif
  Fd fd_;
  std::string failure_;
};

}  // namespace sandsync::detail
