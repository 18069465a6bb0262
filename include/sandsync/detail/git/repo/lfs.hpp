#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/git/repo/files.hpp"
#include "sandsync/detail/git/repo/pins.hpp"

// Git LFS commits a small pointer, and keeps the file's bytes in a store, under their SHA-256.
namespace sandsync::detail::git {

inline constexpr std::size_t largest_lfs_pointer = 1023;

/// The file that a pointer stands for; nothing for any other text.
inline std::optional<Content> parse_lfs_pointer(std::string_view text) {
  if (text.size() > largest_lfs_pointer ||
      take_until(text, '\n') != "version https://git-lfs.github.com/spec/v1")
    return std::nullopt;
  std::map<std::string_view, std::string_view> fields;
  while (!text.empty()) {
    auto line = take_until(text, '\n');
    const auto key = take_until(line, ' ');
    fields[key] = line;
  }
  const auto raw =
      take_until(fields["oid"], ':') == "sha256" ? from_hex(fields["oid"]) : std::nullopt;
  const auto size = parse_number<std::uint64_t>(fields["size"]);
  Digest digest{};
  if (!raw || raw->size() != digest.size() || !size) return std::nullopt;
  std::ranges::copy(*raw, digest.begin());
  auto content = make_content(EntryKind::file, 0644);
  content.set_bytes(*size, digest);
  return content;
}

/// Where an object lies in a store.
inline std::string lfs_object_path(const Content& object) {
  const auto id = to_hex(object.digest);
  return "objects/" + id.substr(0, 2) + "/" + id.substr(2, 2) + "/" + id;
}

inline std::string lfs_store(const Repository& repository) {
  return setting_path(repository.config().get("lfs.storage").value_or("lfs"),
                      repository.common_dir());
}

/// The objects that the pointers in a range stand for, by their paths in a store. `range` is input
/// for `rev-list`, and `walk` says how that takes it. That option must come after `--stdin`, since
/// an excluded id cancels an earlier `--no-walk`.
inline Manifest lfs_objects(const Git& git, const std::string& range, const char* walk) {
  const auto blobs = git({"rev-list", "--stdin", "--objects", "--no-object-names",
                          "--missing=allow-any", "--filter=object:type=blob",
                          "--filter=blob:limit=" + std::to_string(largest_lfs_pointer + 1),
                          "--filter-provided-objects", walk},
                         range);
  Manifest objects;
  std::string text;
  read_objects(
      git, split(blobs, '\n'),
      [&](std::string_view bytes) { text += bytes.substr(0, largest_lfs_pointer + 1); },
      [&] {
        if (const auto object = parse_lfs_pointer(std::exchange(text, {})))
          objects.push_back({lfs_object_path(*object), *object});
      });
  sort_manifest(objects);
  return objects;
}

/// Adds an object to the host's store, durably. `read` writes bytes that have its digest.
inline void store_lfs_object(const Repository& repository, const Entry& object,
                             const std::function<void(const Sink&)>& read) {
  const auto store = Dir::create(lfs_store(repository));
  const auto temporaries = store.make("tmp");
  const auto name = "sandsync-" + random_id();
  const Fd file = temporaries.create_file(name, 0666);
  read([&](std::string_view bytes) { write_all(file, bytes, temporaries.path(name)); });
  sync_file(file, temporaries.path(name));
  const auto parent = store.make(parent_path(object.path));
  temporaries.rename(name, parent, base_name(object.path));
  sync_file(parent.fd(), parent.path());
}

}  // namespace sandsync::detail::git
