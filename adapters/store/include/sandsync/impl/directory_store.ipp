#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/store/key.hpp"
#include "sandsync/store/directory_store.hpp"

namespace sandsync::detail {

/// What a store has under `name`. Refuses a link or a special file.
inline Status stored_status(const Dir& directory, std::string_view name) {
  const auto status = directory.status(name);
  if (status.kind == EntryKind::symlink || status.kind == EntryKind::special) {
    fail(Errc::not_confined, directory.path(name),
         "is a link or a special file, which no store holds");
  }
  return status;
}

/// Appends the objects in `directory`, whose key is `prefix`, and in those below it.
inline void list_objects(const Dir& directory, const std::string& prefix,
                         std::vector<ObjectInfo>& objects, const std::stop_token& stop) {
  if (depth_of(prefix) > max_key_depth)
    fail(Errc::limit_exceeded, directory.path(), "is nested too deeply");
  for (const auto& name : directory.names()) {
    throw_if_stopped(stop);
    const auto status = stored_status(directory, name);
    if (status.kind == EntryKind::file && !name.ends_with(partial_suffix)) {
      objects.push_back({.key = join_path(prefix, name), .size = status.size});
    } else if (const auto inner = directory.find(name)) {
      list_objects(*inner, join_path(prefix, name), objects, stop);
    }
    if (objects.size() > max_listed_keys) fail(Errc::limit_exceeded, prefix, "holds too many keys");
  }
}

/// Nothing when the prefix holds no directory.
inline std::optional<Dir> find_prefix(const std::string& root, std::string_view prefix) {
  std::optional<Dir> directory;
  try {
    directory = Dir::open(root);
  } catch (const Error& error) {
    if (error.errc() != Errc::not_found) throw;
  }
  while (directory && !prefix.empty()) {
    const auto name = take_until(prefix, '/');
    stored_status(*directory, name);
    directory = directory->find(name);
  }
  return directory;
}

inline std::optional<Dir::OpenFile> open_object(const std::string& root, const std::string& key,
                                                const std::stop_token& stop) {
  check_key(key);
  throw_if_stopped(stop);
  const auto parent = find_prefix(root, parent_path(key));
  if (!parent) return std::nullopt;
  stored_status(*parent, base_name(key));
  return parent->open_file(base_name(key));
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL DirectoryStore::DirectoryStore(std::string root) : root_(std::move(root)) {
  if (root_.empty() || root_.find('\0') != std::string::npos) {
    detail::fail(Errc::invalid_argument, root_, "cannot be a store's directory");
  }
}

SANDSYNC_DECL void DirectoryStore::put(const std::string& key, const ObjectProducer& produce,
                                       std::stop_token stop) const {
  detail::check_key(key);
  detail::throw_if_stopped(stop);
  auto existing = detail::find_prefix(root_, detail::parent_path(key));
  const auto parent =
      existing ? std::move(*existing) : detail::Dir::create(root_).make(detail::parent_path(key));
  const std::string name(detail::base_name(key));
  // The random part keeps two writers of one key out of each other's file.
  const auto partial = (name.size() <= 200 ? name : "") + "." + detail::random_id() +
                       std::string(detail::partial_suffix);
  const auto file = parent.create_file(partial, 0666);
  try {
    produce([&, path = parent.path(name)](std::string_view bytes) {
      detail::throw_if_stopped(stop);
      detail::write_all(file, bytes, path);
    });
    detail::throw_if_stopped(stop);
    detail::sync_file(file, parent.path(name));
    parent.rename(partial, parent, name);
  } catch (...) {
    ::unlinkat(parent.fd().get(), partial.c_str(), 0);
    throw;
  }
  detail::sync_file(parent.fd(), parent.path());
}

SANDSYNC_DECL void DirectoryStore::get(const std::string& key, const Sink& sink,
                                       std::stop_token stop) const {
  const auto file = detail::open_object(root_, key, stop);
  const auto path = detail::join_path(root_, key);
  if (!file) detail::fail(Errc::not_found, path, "is not an object");
  detail::read_range(file->fd, 0, file->status.size, path, [&](std::string_view bytes) {
    detail::throw_if_stopped(stop);
    sink(bytes);
  });
}

SANDSYNC_DECL std::optional<std::uint64_t> DirectoryStore::size_of(const std::string& key,
                                                                   std::stop_token stop) const {
  const auto file = detail::open_object(root_, key, stop);
  return file ? std::optional(file->status.size) : std::nullopt;
}

SANDSYNC_DECL std::vector<ObjectInfo> DirectoryStore::list_prefix(const std::string& prefix,
                                                                  std::stop_token stop) const {
  const auto base = detail::checked_prefix(prefix);
  detail::throw_if_stopped(stop);
  std::vector<ObjectInfo> objects;
  if (const auto top = detail::find_prefix(root_, base))
    detail::list_objects(*top, base, objects, stop);
  std::ranges::sort(objects, {}, &ObjectInfo::key);
  return objects;
}

SANDSYNC_DECL std::size_t DirectoryStore::copy_prefix(const std::string& from,
                                                      const std::string& to,
                                                      std::stop_token stop) const {
  const detail::PrefixPair pair(from, to);
  const auto objects = list_prefix(pair.from, stop);
  for (const auto& object : objects) {
    put(pair.target_of(object.key), [&](const Sink& sink) { get(object.key, sink, stop); }, stop);
  }
  return objects.size();
}

SANDSYNC_DECL std::size_t DirectoryStore::delete_prefix(const std::string& prefix,
                                                        std::stop_token stop) const {
  const auto base = detail::checked_prefix_to_delete(prefix);
  const auto count = list_prefix(base, stop).size();
  const auto above = detail::find_prefix(root_, detail::parent_path(base));
  if (above && above->find(detail::base_name(base))) above->remove_tree(detail::base_name(base));
  return count;
}

}  // namespace SANDSYNC_NAMESPACE
