#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <thread>

#include "sandsync/detail/git/repo/repository.hpp"
#include "sandsync/detail/os/file.hpp"
#include "sandsync/detail/os/temp.hpp"

namespace sandsync::detail::git {

/// Holds git's `index.lock`. A lock that git takes for us could not be told from the user's after a
/// kill, so we take it ourselves, with our name in it, and have git change a copy of the index. The
/// host directory must be locked: any lock with our name is then a stale one.
class IndexLock {
 public:
  /// Waits a little for another git, such as an editor's. Then it throws `busy`.
  explicit IndexLock(const Repository& repository)
      : repository_(&repository), directory_(Dir::open(repository.git_dir())) {
    remove_stale(repository);
    directory_.write(scratch_, signature, Dir::Durability::synced, 0666);
    for (int tries = 0; !directory_.rename_if_absent(scratch_, directory_, lock_name); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      if (tries < 40) continue;
      directory_.remove_file(scratch_);
      fail(Errc::busy, directory_.path(lock_name),
           "shows that another git is at work; try again when that is done, or remove the file if "
           "none is running");
    }
  }

  IndexLock(const IndexLock&) = delete;
  IndexLock& operator=(const IndexLock&) = delete;

  ~IndexLock() {
    // Past the seam for faults: this must not fail.
    ::unlinkat(directory_.fd().get(), scratch_.c_str(), 0);
    ::unlinkat(directory_.fd().get(), std::string(lock_name).c_str(), 0);
  }

  static void remove_stale(const Repository& repository) {
    const auto directory = Dir::open(repository.git_dir());
    if (directory.status(lock_name).size == signature.size() &&
        directory.read(lock_name) == signature)
      directory.remove_file(lock_name);
    for (const auto& name : directory.names()) {
      if (name.starts_with(scratch_prefix)) directory.remove_file(name);
    }
  }

  /// Runs a git command that changes the index.
  void change(const Args& args, std::string_view input) const {
    if (const auto index = directory_.open_file("index")) {
      const auto path = directory_.path(scratch_);
      const Fd copy = directory_.create_file(scratch_, index->status.mode);
      copy_range(index->fd, 0, index->status.size, copy, path);
      set_mtime(copy, index->status.mtime, path);  // Git trusts no entry as young as its index.
    }
    repository_->git().with("GIT_INDEX_FILE", directory_.path(scratch_))(args, input);
    if (directory_.has(scratch_)) directory_.rename(scratch_, directory_, "index");
  }

 private:
  static constexpr std::string_view lock_name = "index.lock";
  static constexpr std::string_view scratch_prefix = "index.sandsync-";
  static constexpr std::string_view signature = "sandsync holds this lock, or was killed with it\n";

  const Repository* repository_;
  Dir directory_;
  std::string scratch_ = std::string(scratch_prefix) + random_id();
};

}  // namespace sandsync::detail::git
