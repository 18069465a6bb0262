#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/os/file.hpp"

namespace sandsync::detail {

/// An open directory. A `name` is one component, and no member follows a link, so nothing reached
/// through a `Dir` lies outside it. Absence is an answer; every other failure throws `IoError`.
class Dir {
 public:
  /// Opens a path that the user gave, following its links.
  static Dir open(const std::string& path) {
    Fd fd(system_call("open", [&] { return ::open(path.c_str(), directory_flags); }));
    if (!fd) fail_io("open the directory", path);
    return {std::move(fd), path};
  }

  /// As `open`, creating what is missing.
  static Dir create(const std::string& path, Mode mode = 0777) {
    const auto make = [&] { return ::mkdir(path.c_str(), mode); };
    int result = system_call("mkdir", make);
    if (const auto parent = parent_path(path); result != 0 && errno == ENOENT && !parent.empty()) {
      create(std::string(parent), mode);
      result = system_call("mkdir", make);
    }
    if (result != 0 && errno != EEXIST) fail_io("create the directory", path);
    return open(path);
  }

  [[nodiscard]] const Fd& fd() const { return fd_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path(std::string_view name) const { return join_path(path_, name); }

  /// The directory at a normal relative path; nothing if any component is not a real directory.
  [[nodiscard]] std::optional<Dir> find(std::string_view relative) const {
    auto found = child(relative.empty() ? "." : take_until(relative, '/'));
    while (found && !relative.empty()) found = found->child(take_until(relative, '/'));
    return found;
  }

  /// As `find`, creating what is missing; throws if something else is in the way.
  [[nodiscard]] Dir make(std::string_view relative, Mode mode = 0777) const {
    auto made = make_child(relative.empty() ? "." : take_until(relative, '/'), mode);
    while (!relative.empty()) made = made.make_child(take_until(relative, '/'), mode);
    return made;
  }

  [[nodiscard]] Status status(std::string_view name) const {
    struct stat raw{};
    if (at("stat", name, ::fstatat, &raw, AT_SYMLINK_NOFOLLOW) == 0) return to_status(raw);
    if (errno != ENOENT) fail_io("inspect", path(name));
    return {};
  }

  /// Calls `visit` with each name and its `DT_` type, which may be `DT_UNKNOWN`.
  void for_each_name(const std::function<void(std::string_view, unsigned char)>& visit) const {
    Fd copy = open_at(".", directory_flags);
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(copy ? ::fdopendir(copy.get()) : nullptr,
                                                     ::closedir);
    if (!stream) fail_io("list", path_);
    static_cast<void>(copy.release());
    for (;;) {
      errno = 0;
      const auto* entry = ::readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): own stream
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") visit(name, entry->d_type);
    }
    if (errno != 0 && errno != ENOENT) fail_io("list", path_);
  }

  /// Sorted by bytes.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> found;
    for_each_name([&](std::string_view name, unsigned char /*type*/) { found.emplace_back(name); });
    std::sort(found.begin(), found.end());
    return found;
  }

  [[nodiscard]] bool has(std::string_view name) const {
    return status(name).kind != EntryKind::absent;
  }

  struct OpenFile {
    Fd fd;
    Status status;
  };

  /// Opens a regular file for reading; nothing if something else is there.
  [[nodiscard]] std::optional<OpenFile> open_file(std::string_view name) const {
    // Without O_NONBLOCK, a pipe that took the file's place would block the open for ever.
    Fd file = open_at(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (!file && (errno == ENOENT || errno == ELOOP || errno == ENXIO)) return std::nullopt;
    if (!file) fail_io("read", path(name));
    const auto found = status_of(file, name);
    if (found.kind != EntryKind::file) return std::nullopt;
    return OpenFile{std::move(file), found};
  }

  /// Creates a file that must not exist yet. The umask applies to `mode`.
  [[nodiscard]] Fd create_file(std::string_view name, Mode mode = 0600) const {
    Fd file = open_at(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (!file) fail_io("create", path(name));
    return file;
  }

  /// As `fast::clone`.
  [[nodiscard]] Fd clone_file(const Fd& from, std::string_view name) const {
    return Fd(at("open", name, [&](int dir, const char* text) {
      auto file = fast::clone(from, dir, text);
      errno = 0;
      return file.release();
    }));
  }

  /// Opens one of our own files for reading and writing, creating it if need be.
  [[nodiscard]] Fd open_for_update(std::string_view name) const {
    Fd file = open_at(name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (!file) fail_io("open", path(name));
    return file;
  }

  /// A whole regular file, or nothing. Throws `limit_exceeded` for one larger than `limit`.
  [[nodiscard]] std::optional<std::string> read(std::string_view name,
                                                std::uint64_t limit = UINT64_MAX) const {
    const auto file = open_file(name);
    if (!file) return std::nullopt;
    if (file->status.size > limit) {
      fail(Errc::limit_exceeded, path(name), "is larger than " + std::to_string(limit) + " bytes");
    }
    std::string content(file->status.size, '\0');
    content.resize(read_at(file->fd, content, 0, path(name)));
    return content;
  }

  enum class Durability : std::uint8_t { cached, synced };

  /// Replaces a file in one step. Writers of one name must hold a lock.
  void write(std::string_view name, std::string_view content,
             Durability durability = Durability::cached, Mode mode = 0600) const {
    const auto sibling = std::string(name) + ".new";
    remove_tree(sibling);
    const Fd file = create_file(sibling, mode);
    write_all(file, content, path(name));
    if (durability == Durability::synced) sync_file(file, path(name));
    rename(sibling, *this, name);
    if (durability == Durability::synced) sync_file(fd_, path_);
  }

  /// Writes over the start of a file, which takes no room. False unless there is a regular file
  /// with no other name, which we may write.
  [[nodiscard]] bool overwrite(std::string_view name, std::string_view content) const {
    if (status(name).kind != EntryKind::file) return false;
    const Fd file = open_at(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    const auto found = file ? status_of(file, name) : Status{};
    if (found.kind != EntryKind::file || found.links != 1) return false;
    write_all(file, content, path(name));
    return true;
  }

  [[nodiscard]] std::optional<std::string> read_link(std::string_view name) const {
    std::string target(PATH_MAX, '\0');
    const auto length = at("readlink", name, [&](int dir, const char* text) {
      return static_cast<int>(::readlinkat(dir, text, target.data(), target.size()));
    });
    if (length >= 0) return target.substr(0, static_cast<std::size_t>(length));
    if (errno != ENOENT && errno != EINVAL) fail_io("read the link", path(name));
    return std::nullopt;
  }

  void make_link(std::string_view name, const std::string& target) const {
    const auto link = [&](int dir, auto text) { return ::symlinkat(target.c_str(), dir, text); };
    if (at("symlink", name, link) != 0) fail_io("create the link", path(name));
  }

  /// False if the name is taken. The umask applies to `mode`.
  bool make_dir(std::string_view name, Mode mode = 0777) const {
    if (at("mkdir", name, ::mkdirat, mode) == 0) return true;
    if (errno != EEXIST) fail_io("create the directory", path(name));
    return false;
  }

  /// Gives a file a second name; false if that cannot be done, for whatever reason.
  [[nodiscard]] bool hard_link(std::string_view name, const Dir& to,
                               const std::string& to_name) const {
    return at("link", name, ::linkat, to.fd_.get(), to_name.c_str(), 0) == 0;
  }

  void rename(std::string_view name, const Dir& to, std::string_view to_name) const {
    const std::string target(to_name);
    if (at("rename", name, ::renameat, to.fd_.get(), target.c_str()) == 0) return;
    fail_io("replace", to.path(to_name));
  }

  /// False if the new name is taken.
  [[nodiscard]] bool rename_if_absent(std::string_view name, const Dir& to,
                                      std::string_view to_name) const {
    const std::string target(to_name);
    if (at("rename", name, fast::rename_if_absent, to.fd_.get(), target.c_str()) == 0) return true;
    if (errno == EEXIST) return false;
    if (errno != ENOSYS && errno != ENOTSUP && errno != EINVAL) fail_io("create", to.path(to_name));
    // Without the kernel's help, a file made between this check and the rename is replaced.
    if (to.has(to_name)) return false;
    rename(name, to, to_name);
    return true;
  }

  /// Removes anything but a directory.
  void remove_file(std::string_view name) const {
    if (at("unlink", name, ::unlinkat, 0) != 0 && errno != ENOENT) fail_io("remove", path(name));
  }

  /// False if the directory is not empty, or is no directory.
  bool remove_dir(std::string_view name) const {
    // On FUSE and NFS a deleted file lingers until its closing has been heard of.
    constexpr int most_waits = 20;
    for (int waits = 0;; ++waits) {
      if (at("unlink", name, ::unlinkat, AT_REMOVEDIR) == 0 || errno == ENOENT) return true;
      if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) fail_io("remove", path(name));
      const auto inner = waits < most_waits ? find(name) : std::nullopt;
      if (!inner || !std::ranges::all_of(inner->names(), is_deleted_but_open)) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(25));
    }
  }

  inline void remove_tree(std::string_view name) const;

 private:
  static constexpr int directory_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

  Dir(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  /// Makes a system call whose first arguments are a directory and a name in it.
  int at(const char* operation, std::string_view name, auto call, auto... rest) const {
    if (name.empty() || name == ".." || name.find('/') != std::string_view::npos ||
        name.find('\0') != std::string_view::npos) {
      fail(Errc::not_confined, name, "is not a name inside " + in_quotes(path_));
    }
    const std::string text(name);
    return system_call(operation, [&] { return call(fd_.get(), text.c_str(), rest...); });
  }

  [[nodiscard]] Fd open_at(std::string_view name, int flags, Mode mode = 0) const {
    const auto call = [&](int dir, const char* text) { return ::openat(dir, text, flags, mode); };
    return Fd(at("open", name, call));
  }

  [[nodiscard]] std::optional<Dir> child(std::string_view name) const {
    Fd found = open_at(name, directory_flags | O_NOFOLLOW);
    if (found) return Dir(std::move(found), name == "." ? path_ : path(name));
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) fail_io("enter", path(name));
    return std::nullopt;
  }

  [[nodiscard]] Dir make_child(std::string_view name, Mode mode) const {
    auto found = child(name);
    if (!found) {
      make_dir(name, mode);
      found = child(name);
    }
    if (!found) fail_io("enter", path(name), ENOTDIR);
    return std::move(*found);
  }

  Fd fd_;
  std::string path_;
};

/// Finds the directories of many paths under one root, keeping the last chain open, which makes
/// paths in tree order cheap. A result lasts until the next call.
class Walker {
 public:
  explicit Walker(const Dir& root) : root_(&root) {}

  /// Null if a component is not a real directory.
  const Dir* find(std::string_view relative) {
    std::size_t depth = shared_depth(relative);
    if (depth != 0 && !chain_[depth - 1].directory) {
      while (depth != 0 && !chain_[depth - 1].directory) --depth;
      cut_to(depth);
    }
    const Dir* current = depth == 0 ? root_ : &*chain_[depth - 1].directory;
    relative.remove_prefix(depth == 0 ? 0 : std::min(chain_[depth - 1].end + 1, relative.size()));
    for (; !relative.empty(); ++depth) {
      const auto name = take_until(relative, '/');
      auto next = current->find(name);
      if (!next) return nullptr;
      cut_to(depth);
      current = &extend(name, std::move(*next));
    }
    return current;
  }

  /// As `find`, creating what is missing.
  const Dir& make(std::string_view relative, Mode mode = 0777) {
    const Dir* found = find(relative);
    if (found == nullptr) {
      static_cast<void>(make(parent_path(relative), mode).make(base_name(relative), mode));
      found = find(relative);
    }
    if (found == nullptr) fail_io("enter", root_->path(relative), ENOENT);
    return *found;
  }

  const Dir* parent_of(std::string_view path) { return find(parent_path(path)); }

  Status status(std::string_view path) {
    const Dir* parent = parent_of(path);
    return parent != nullptr ? parent->status(base_name(path)) : Status{};
  }

  /// False also for a path that may not be looked at.
  bool has(std::string_view path) {
    bool found = false;
    unless_refused([&] { found = status(path).kind != EntryKind::absent; });
    return found;
  }

  std::optional<Dir::OpenFile> open_file(std::string_view path) {
    const Dir* parent = parent_of(path);
    return parent != nullptr ? parent->open_file(base_name(path)) : std::nullopt;
  }

  std::optional<std::string> read_link(std::string_view path) {
    const Dir* parent = parent_of(path);
    return parent != nullptr ? parent->read_link(base_name(path)) : std::nullopt;
  }

 private:
  struct Link {
    std::size_t end = 0;  ///< Of its name in `path_`.
    std::optional<Dir> directory{};
  };

  /// How many leading components a path has in common with the chain.
  [[nodiscard]] std::size_t shared_depth(std::string_view relative) const {
    const auto same =
        static_cast<std::size_t>(std::ranges::mismatch(relative, path_).in1 - relative.begin());
    const auto first_other = std::ranges::partition_point(chain_, [&](const Link& link) {
      return link.end <= same && (link.end == relative.size() || relative[link.end] == '/');
    });
    return static_cast<std::size_t>(first_other - chain_.begin());
  }

  void cut_to(std::size_t depth) {
    chain_.resize(depth);
    path_.resize(depth == 0 ? 0 : chain_.back().end);
  }

  /// Only the last few stay open, and now and then one above, so that no depth runs out of
  /// descriptors.
  const Dir& extend(std::string_view name, Dir directory) {
    constexpr std::size_t recent = 16;
    constexpr std::size_t stride = 64;
    path_.append(path_.empty() ? "" : "/").append(name);
    if (chain_.size() >= recent && (chain_.size() - recent + 1) % stride != 0)
      chain_[chain_.size() - recent].directory.reset();
    return chain_.emplace_back(Link{.end = path_.size()}).directory.emplace(std::move(directory));
  }

  const Dir* root_;
  std::string path_;
  std::vector<Link> chain_;
};

inline void Dir::remove_tree(std::string_view name) const {
  Walker walker(*this);
  std::vector<std::pair<std::string, bool>> left;  // Each with whether it has been emptied.
  const auto meet = [&](const Dir& parent, std::string_view last, std::string relative) {
    const auto kind = parent.status(last).kind;
    if (kind == EntryKind::directory) left.emplace_back(std::move(relative), false);
    if (kind != EntryKind::directory && kind != EntryKind::absent) parent.remove_file(last);
  };
  meet(*this, name, std::string(name));
  while (!left.empty()) {
    const auto [relative, is_emptied] = left.back();
    left.back().second = true;
    if (is_emptied) {
      left.pop_back();
      const Dir* parent = walker.parent_of(relative);
      if (parent != nullptr && !parent->remove_dir(base_name(relative)))
        fail_io("remove", path(relative), ENOTEMPTY);
    } else if (const Dir* inner = walker.find(relative)) {
      if ((status_of(inner->fd_, inner->path_).mode & 0700U) != 0700)
        set_mode(inner->fd_, 0700, inner->path_);
      for (const auto& entry : inner->names()) meet(*inner, entry, join_path(relative, entry));
    }
  }
}

/// An absolute path with every link resolved. Its last components need not exist.
inline std::string resolve_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(::realpath(path.c_str(), nullptr), std::free);
  if (real) return real.get();
  if ((errno != ENOENT && errno != ENOTDIR) || path.empty() || path == ".") {
    fail_io("resolve", path);
  }
  const auto trimmed = std::string_view(path).substr(0, path.find_last_not_of('/') + 1);
  const std::string parent(parent_path(trimmed));
  const auto name = base_name(trimmed);
  auto resolved = resolve_path(parent.empty() ? "." : parent);
  if (name == "..") return std::string(parent_path(resolved));
  return name == "." ? resolved : join_path(resolved, name);
}

}  // namespace sandsync::detail
