#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/source.hpp"

// Putting a copy in its place on this machine. `scripts/copy.sh` does the same in a sandbox.
namespace sandsync::detail {

/// A source and where it goes.
struct CopyItem {
  /// The name of the entry of a source that is one file.
  static constexpr const char* file_name = "file";

  SourceTree source;
  std::string target{};
  /// Without one, a new target gets the source's mode and an existing directory keeps its own.
  std::optional<Mode> mode{};
  bool merge = false;
  std::vector<std::string> to_remove{};  ///< Paths in the target that a merge removes first.
  /// When set, a tree arrives as a plain tar at this path, and its target is only made a directory.
  std::string archive{};
  std::optional<std::string>
      writable_path{};  ///< What a provider that mounts should make writable.

  [[nodiscard]] Mode new_mode() const {
    const Mode bits = mode.value_or(source.mode());
    return source.is_directory() ? make_content(EntryKind::directory, bits).mode : bits;
  }
};

inline std::string temporary_name() { return std::string(temporary_prefix) + random_id(); }

/// Builds a copy in a private directory inside `home`, and then renames it into place. Unless it
/// gets to the end, it takes every rename back.
class Placer {
 public:
  Placer(Dir home, CopyItem& item) : home_(std::move(home)), item_(&item) {}
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;

  ~Placer() {
    try {
      for (; !moves_.empty(); moves_.pop_back()) rename(moves_.back().to, moves_.back().from);
      home_.remove_tree(stage_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }

  /// Makes `name` in the home directory the copy, over anything but a directory.
  void place_as(const std::string& name, const TransferControl& control) {
    const Dir copy = build(control);
    if (item_->source.is_directory()) {
      set_mode(copy.fd(), item_->new_mode(), home_.path(name));
      if (home_.status(name).kind != EntryKind::absent) set_aside(name);
      move(fresh(""), name);
    } else {
      if (item_->mode) {
        const auto file = copy.open_file(CopyItem::file_name);
        if (!file) fail_io("create", home_.path(name), ENOENT);
        set_mode(file->fd, *item_->mode, home_.path(name));
      }
      copy.rename(CopyItem::file_name, home_, name);
    }
    commit();
  }

  /// Makes the home directory itself the copy. It may be a mount point, or another user's.
  void fill(const TransferControl& control) {
    const bool brings_own = build(control).has(lost_and_found);
    if (item_->mode) set_mode(home_.fd(), item_->new_mode(), home_.path());
    for (const auto& path : item_->merge ? item_->to_remove : home_.names()) {
      if (path == lost_and_found && !brings_own) continue;
      if (path != stage_ && Walker(home_).status(path).kind != EntryKind::absent) set_aside(path);
    }
    merge("");
    commit();
  }

 private:
  struct Move {
    std::string from;
    std::string to;
  };

  Dir build(const TransferControl& control) {
    const Dir stage = home_.make(stage_, 0700);
    Dir copy = stage.make("new");
    item_->source.copy_to(copy, stage.make("spare"), control);
    return copy;
  }

  void merge(const std::string& directory) {
    const Dir from = enter(fresh(directory));
    const Dir to = enter(directory);
    for (const auto& name : from.names()) {
      const auto path = join_path(directory, name);
      const auto there = to.status(name).kind;
      const bool is_directory = from.status(name).kind == EntryKind::directory;
      if (there == EntryKind::directory && is_directory) {
        merge(path);
        continue;
      }
      if (there == EntryKind::directory && !enter(path).names().empty()) {
        fail(Errc::conflict, home_.path(path), "is a directory, and a file would replace it");
      }
      if (there == EntryKind::directory || (there != EntryKind::absent && is_directory)) {
        set_aside(path);
      } else if (there != EntryKind::absent) {
        keep_until_commit(to, name, path);
      }
      move(fresh(path), path);
    }
  }

  /// By a second name where possible, so that the path never goes missing.
  void keep_until_commit(const Dir& directory, const std::string& name, const std::string& path) {
    const auto kept = std::to_string(moves_.size());
    if (!directory.hard_link(name, enter(stage_), kept)) return set_aside(path);
    moves_.push_back({.from = path, .to = join_path(stage_, kept)});
  }

  void set_aside(const std::string& path) {
    move(path, join_path(stage_, std::to_string(moves_.size())));
  }

  void move(const std::string& from, const std::string& to) {
    rename(from, to);
    moves_.push_back({.from = from, .to = to});
  }

  void rename(std::string_view from, std::string_view to) const {
    enter(parent_path(from)).rename(base_name(from), enter(parent_path(to)), base_name(to));
  }

  void commit() {
    moves_.clear();
    home_.remove_tree(stage_);
  }

  [[nodiscard]] Dir enter(std::string_view relative) const {
    auto found = home_.find(relative);
    if (!found) fail(Errc::busy, home_.path(relative), "vanished while in use");
    return std::move(*found);
  }

  [[nodiscard]] std::string fresh(std::string_view path) const {
    return join_path(stage_ + "/new", path);
  }

  Dir home_;
  CopyItem* item_;
  std::string stage_ = temporary_name();
  std::vector<Move> moves_;  // Relative to the home directory.
};

/// Delivers a item to `real`, which is its target with links resolved.
inline void place(CopyItem& item, const HostRoots& bounds, const std::string& real,
                  const TransferControl& control) {
  if (item.source.is_directory() && bounds.status(real).kind == EntryKind::directory) {
    Placer(bounds.open(real), item).fill(control);
  } else {
    Placer(bounds.make(std::string(parent_path(real))), item)
        .place_as(std::string(base_name(real)), control);
  }
}

}  // namespace sandsync::detail
