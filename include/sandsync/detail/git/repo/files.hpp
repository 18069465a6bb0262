#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/pack.hpp"

// Copying the files of a git directory, following no link.
namespace sandsync::detail::git {

using Visitor = std::function<void(const Dir& parent, const std::string& path, const Status&)>;

/// Visits the file or directory at `path`, which is in `parent`, and then all that is under it.
inline void visit(const Dir& parent, const std::string& path, const Visitor& visitor) {
  const auto status = parent.status(base_name(path));
  if (status.kind != EntryKind::file && status.kind != EntryKind::directory) return;
  visitor(parent, path, status);
  const auto inner =
      status.kind == EntryKind::directory ? parent.find(base_name(path)) : std::nullopt;
  if (!inner) return;
  for (const auto& name : inner->names()) visit(*inner, join_path(path, name), visitor);
}

inline void visit_all(const Dir& root, const Visitor& visitor) {
  for (const auto& name : root.names()) visit(root, name, visitor);
}

/// Replaces `name` in `to` with the first `size` bytes of the file of that name in `from`.
inline void copy_file(const Dir& from, std::string_view name, const Dir& to, std::uint64_t size,
                      Dir::Durability durability = Dir::Durability::cached) {
  const auto file = from.open_file(name);
  if (!file) return;
  // Git passes over names that end like this.
  const auto sibling = "tmp_" + random_id() + ".lock";
  const Fd copy = to.create_file(sibling, (file->status.mode & 0200U) != 0 ? 0666 : 0444);
  copy_range(file->fd, 0, size, copy, to.path(name));
  if (durability == Dir::Durability::synced) sync_file(copy, to.path(name));
  to.rename(sibling, to, name);
}

/// As `copy_file`, but sharing the bytes where it can. That suits files that never change.
inline void link_file(const Dir& from, std::string_view name, const Dir& to, std::uint64_t size) {
  if (from.hard_link(name, to, std::string(name))) {
    if (to.status(name).kind == EntryKind::file) return;
    to.remove_file(name);
  }
  copy_file(from, name, to, size);
}

inline void write_directory_header(const std::string& path, const Sink& sink) {
  std::string header;
  append_tar_header(header, {.path = path, .kind = TarKind::directory, .mode = 0755});
  sink(header);
}

/// Writes what is under `root` as members of a tar archive, under the directory `prefix`.
inline void write_members(const Dir& root, const std::string& prefix, const Sink& sink) {
  write_directory_header(prefix, sink);
  visit_all(root, [&](const Dir& parent, const std::string& path, const Status& status) {
    if (status.kind != EntryKind::file)
      return write_directory_header(join_path(prefix, path), sink);
    std::string header;
    append_tar_header(header, {.path = join_path(prefix, path),
                               .kind = TarKind::file,
                               .mode = 0644,
                               .size = status.size});
    sink(header);
    const auto file = parent.open_file(base_name(path));
    if (!file || read_range(file->fd, 0, status.size, path, sink) != status.size) {
      fail(Errc::io_error, root.path(path), "changed while it was read");
    }
    sink(std::string(tar_padding(status.size), '\0'));
  });
}

}  // namespace sandsync::detail::git
