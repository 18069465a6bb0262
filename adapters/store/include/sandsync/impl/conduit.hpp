#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/base/path.hpp"
#include "sandsync/store/conduit.hpp"

namespace sandsync::detail {

/// A conduit of any type. The functions share it, and stand in for the members that it lacks.
struct ErasedConduit {
  using Key = const std::string&;
  using Stop = std::stop_token;
  using Url = std::optional<std::string>;

  std::function<void(Key, const ObjectProducer&, Stop)> put{};
  std::function<void(Key, const Sink&, Stop)> get{};
  std::function<std::vector<ObjectInfo>(Key, Stop)> list_prefix{};
  std::function<std::size_t(Key, Key, Stop)> copy_prefix{};
  std::function<std::size_t(Key, Stop)> delete_prefix{};
  std::function<std::optional<std::uint64_t>(Key, Stop)> size_of{};
  std::function<Url(Key, std::chrono::seconds)> presign_get{};
  std::function<Url(Key, std::chrono::seconds)> presign_put{};

  template <Conduit C>
  explicit ErasedConduit(const std::shared_ptr<C>& held) {
    put = [held](Key key, const ObjectProducer& make, Stop stop) { held->put(key, make, stop); };
    get = [held](Key key, const Sink& sink, Stop stop) { held->get(key, sink, stop); };
    list_prefix = [held](Key prefix, Stop stop) { return held->list_prefix(prefix, stop); };
    copy_prefix = [held](Key from, Key to, Stop stop) { return held->copy_prefix(from, to, stop); };
    delete_prefix = [held](Key prefix, Stop stop) { return held->delete_prefix(prefix, stop); };
    size_of = [held, list = list_prefix](Key key, Stop stop) -> std::optional<std::uint64_t> {
      if constexpr (requires { held->size_of(key, stop); }) return held->size_of(key, stop);
      for (const auto& object : list(std::string(parent_path(key)), stop)) {
        if (object.key == key) return object.size;
      }
      return std::nullopt;
    };
    presign_get = [held](Key key, std::chrono::seconds time) -> Url {
      if constexpr (requires { held->presign_get(key, time); }) return held->presign_get(key, time);
      return std::nullopt;
    };
    presign_put = [held](Key key, std::chrono::seconds time) -> Url {
      if constexpr (requires { held->presign_put(key, time); }) return held->presign_put(key, time);
      return std::nullopt;
    };
  }
};

}  // namespace sandsync::detail
