#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/protocol/runner.hpp"

namespace sandsync {

struct ObjectInfo {
  std::string key{};
  std::uint64_t size = 0;
};

/// Writes a whole object, of any length, to the sink. It is called once, on the caller's thread.
using ObjectProducer = std::function<void(const Sink&)>;

/// An object store. A key is a relative path in UTF-8; a prefix is a directory of keys, so that
/// `inbox` matches `inbox/a` but neither `inbox2/a` nor the key `inbox`.
///
/// - `put` replaces the object in one step, or throws and leaves no part of the new one.
/// - `get` delivers each byte once, in order, and throws `not_found` for a missing object.
/// - `list_prefix` gives whole keys in byte order.
/// - `copy_prefix` and `delete_prefix` return the number of objects.
///
/// A conduit may also have `size_of`, `presign_get` and `presign_put`, as `Store` does.
template <class C>
concept Conduit = requires(C& conduit, const std::string& key, const ObjectProducer& produce,
                           const Sink& sink, std::stop_token stop) {
  conduit.put(key, produce, stop);
  conduit.get(key, sink, stop);
  { conduit.list_prefix(key, stop) } -> std::convertible_to<std::vector<ObjectInfo>>;
  { conduit.copy_prefix(key, key, stop) } -> std::convertible_to<std::size_t>;
  { conduit.delete_prefix(key, stop) } -> std::convertible_to<std::size_t>;
};

}  // namespace sandsync
