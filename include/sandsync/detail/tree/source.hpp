#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/copy.hpp"
#include "sandsync/detail/tree/host_roots.hpp"
#include "sandsync/detail/tree/pack.hpp"

namespace sandsync::detail {

/// Follows and stops one transfer.
struct TransferControl {
  /// Told of bytes of content as they move, from any thread. A retry counts them again.
  std::function<void(std::uint64_t)> on_bytes{};
  std::stop_token stop{};
  bool keeps_holes = false;  ///< As in `PackOptions`.
};

/// A file or a tree on this machine, as a copy of it will look. Something that should travel and
/// may not be read is an error, because a copy without it could replace one that has it.
class SourceTree {
 public:
  /// The tree's one entry is the file, under `name`.
  static SourceTree file(HostRoots bounds, const std::string& path, std::string name) {
    SourceTree tree(std::move(bounds), path, EntryKind::file);
    tree.add_file(tree.path_, std::move(name), tree.bounds_.status(tree.path_));
    return tree;
  }

  /// The filter judges a link before it is followed. One that leaves `bounds` is `not_confined`.
  static SourceTree directory(HostRoots bounds, const std::string& path, FilterSpec spec,
                              bool follow_links, const std::stop_token& stop) {
    SourceTree tree(std::move(bounds), path, EntryKind::directory);
    PathFilter filter(std::move(spec));
    if (!filter.spec().keep_reserved &&
        tree.bounds_.status(join_path(tree.path_, ".git")).kind != EntryKind::absent) {
      tree.skipped_.push_back(make_skip(".git", SkipCode::git_directory));
    }
    tree.add_directory(tree.path_, "", filter, stop);
    for (std::size_t n = 0; follow_links && n < tree.pieces_.size(); ++n) {
      tree.follow_links_of(n, filter, stop);
    }
    return tree;
  }

  [[nodiscard]] const std::string& path() const { return path_; }  ///< With links resolved.
  [[nodiscard]] bool is_directory() const { return root_.is_directory(); }
  [[nodiscard]] Mode mode() const { return root_.mode; }
  [[nodiscard]] const std::vector<Skipped>& skipped() const { return skipped_; }

  /// What a copy will hold or, after `pack` or `copy_to`, exactly what it holds.
  [[nodiscard]] Manifest entries() const {
    Manifest all;
    for (const auto& piece : pieces_) {
      for (const auto& entry : piece.entries) {
        if (!entry.content.exists()) continue;
        all.push_back(entry);
        all.back().path = piece.name_of(entry);
      }
    }
    if (pieces_.size() > 1) sort_manifest(all);
    return all;
  }

  void hash(const std::stop_token& stop) {
    for (auto& piece : pieces_) {
      std::vector<Entry*> unread;
      for (auto& entry : piece.entries) {
        if (entry.content.needs_hash()) unread.push_back(&entry);
      }
      hash_entries(bounds_.open(piece.root), unread, stop);
      require_whole(piece);
    }
  }

  /// Writes tar entries, without the end marker, with their names under `prefix`.
  void pack(const std::string& prefix, const Sink& out, const TransferControl& control) {
    for (auto& piece : pieces_) {
      const auto name = join_path(prefix, piece.name);
      const Dir root = bounds_.open(piece.root);
      Packer(root,
             {.prefix = name,
              .on_progress = control.on_bytes,
              .stop = control.stop,
              .sole_name = piece.is_file ? name : "",
              .keeps_holes = control.keeps_holes},
             out)
          .write(piece.entries);
      require_whole(piece);
    }
  }

  /// The same as a whole archive.
  void pack_archive(const Sink& out, const TransferControl& control) {
    pack("", out, control);
    out(tar_end());
  }

  /// Copies into `to`, which is empty. `spare` is another empty directory on its filesystem.
  void copy_to(const Dir& to, const Dir& spare, const TransferControl& control) {
    for (auto& piece : pieces_) {
      const Dir from = bounds_.open(piece.root);
      const Dir home = piece.is_file ? spare.make("") : to.make(piece.name);
      Copier(from, home, control.on_bytes, control.stop).copy(piece.entries);
      require_whole(piece);
      if (!piece.is_file) continue;
      spare.rename(piece.entries[0].path, to.make(parent_path(piece.name)), base_name(piece.name));
    }
  }

 private:
  /// The top of the tree, or what one link leads to.
  struct Piece {
    std::string root{};  ///< The resolved directory that `entries` are relative to.
    std::string name{};  ///< Its place in the copy.
    bool is_file = false;
    Manifest entries{};

    [[nodiscard]] std::string name_of(const Entry& entry) const {
      return is_file ? name : join_path(name, entry.path);
    }
  };

  SourceTree(HostRoots bounds, const std::string& path, EntryKind kind)
      : bounds_(std::move(bounds)), path_(bounds_.resolve(path)) {
    const auto status = status_through_links(path_);
    if (status.kind == EntryKind::absent) fail(Errc::not_found, path, "does not exist");
    if (status.kind != kind) {
      fail(Errc::invalid_argument, path,
           kind == EntryKind::file ? "is not a regular file" : "is not a directory");
    }
    root_ = make_content(kind, status.mode);
  }

  void add_file(const std::string& real, std::string name, const Status& status) {
    pieces_.push_back({.root = std::string(parent_path(real)),
                       .name = std::move(name),
                       .is_file = true,
                       .entries = {entry_of(std::string(base_name(real)), status)}});
  }

  void add_directory(const std::string& real, const std::string& name, PathFilter& filter,
                     const std::stop_token& stop) {
    // The filter's paths are relative to the top, so behind a link it judges after the scan.
    PathFilter everything({.keep_reserved = true});
    auto found = scan(bounds_.open(real), name.empty() ? filter : everything, stop);
    if (!name.empty()) {
      withhold(found.entries, found.skipped, [&](const Entry& entry) {
        const auto path = join_path(name, entry.path);
        return filter.check(path, entry.content.is_directory()).skip;
      });
    }
    for (const auto& directory : found.unreadable) {
      if (find_entry(found.entries, directory.path) == nullptr) continue;
      fail(Errc::io_error, join_path(real, directory.path), "is " + directory.reason);
    }
    for (auto& skip : found.skipped) {
      skip.path = join_path(name, skip.path);
      skipped_.push_back(std::move(skip));
    }
    pieces_.push_back({.root = real, .name = name, .entries = std::move(found.entries)});
  }

  void follow_links_of(std::size_t n, PathFilter& filter, const std::stop_token& stop) {
    // By index, since following a link adds a piece.
    for (std::size_t at = 0; at < pieces_[n].entries.size(); ++at) {
      const Entry link = pieces_[n].entries[at];
      if (!link.content.is_link()) continue;
      const auto content =
          follow(join_path(pieces_[n].root, link.path), pieces_[n].name_of(link), filter, stop);
      pieces_[n].entries[at].content = content;
    }
  }

  /// Returns what takes the link's place in its own piece: a directory, or nothing.
  Content follow(const std::string& link, const std::string& name, PathFilter& filter,
                 const std::stop_token& stop) {
    const auto status = status_through_links(link);
    if (const auto code = reason_to_skip(status, name, filter)) {
      skipped_.push_back(make_skip(name, *code));
      return {};
    }
    const auto real = bounds_.resolve(link);
    if (status.kind == EntryKind::file) {
      add_file(real, name, status);
      return {};
    }
    add_directory(real, name, filter, stop);
    return make_content(EntryKind::directory, status.mode);
  }

  [[nodiscard]] std::optional<SkipCode> reason_to_skip(const Status& target, std::string_view name,
                                                       const PathFilter& filter) const {
    if (target.kind == EntryKind::absent) return SkipCode::dangling_link;
    if (target.kind == EntryKind::special) return SkipCode::special_file;
    if (target.kind == EntryKind::file) return {};
    for (auto above = name; !above.empty();) {
      above = parent_path(above);
      const auto holder = status_through_links(join_path(path_, above));
      if (holder.device == target.device && holder.inode == target.inode)
        return SkipCode::link_loop;
    }
    return filter.check(name, true).skip;
  }

  static void require_whole(const Piece& piece) {
    for (const auto& entry : piece.entries) {
      if (entry.content.is_special()) fail_io("read", join_path(piece.root, entry.path), EACCES);
      if (piece.is_file && !entry.content.exists()) {
        fail_io("read", join_path(piece.root, entry.path), ENOENT);
      }
    }
  }

  HostRoots bounds_;
  std::string path_;
  Content root_;
  std::vector<Piece> pieces_;
  std::vector<Skipped> skipped_;
};

/// The bytes of the regular files among `entries`.
inline std::uint64_t file_bytes(const Manifest& entries) {
  std::uint64_t total = 0;
  for (const auto& entry : entries) total += entry.content.is_file() ? entry.content.size : 0;
  return total;
}

}  // namespace sandsync::detail
