#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "sandsync/detail/base/path.hpp"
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

/// Holds any conduit. Copies share it.
class Store {
 public:
  template <class C>
    requires(!std::same_as<C, Store> && Conduit<C>)
  Store(C conduit) : conduit_(std::make_shared<Model<C>>(std::move(conduit))) {}

  void put(const std::string& key, const ObjectProducer& produce, std::stop_token stop = {}) const {
    conduit_->put(key, produce, stop);
  }
  void put(const std::string& key, const Source& source, std::stop_token stop = {}) const {
    const auto drain = [&](const Sink& sink) {
      std::string buffer(std::size_t{256} << 10U, '\0');
      while (const auto count = source(buffer)) sink({buffer.data(), count});
    };
    conduit_->put(key, drain, stop);
  }
  void get(const std::string& key, const Sink& sink, std::stop_token stop = {}) const {
    conduit_->get(key, sink, stop);
  }
  [[nodiscard]] std::vector<ObjectInfo> list_prefix(const std::string& prefix,
                                                    std::stop_token stop = {}) const {
    return conduit_->list_prefix(prefix, stop);
  }
  std::size_t copy_prefix(const std::string& from, const std::string& to,
                          std::stop_token stop = {}) const {
    return conduit_->copy_prefix(from, to, stop);
  }
  std::size_t delete_prefix(const std::string& prefix, std::stop_token stop = {}) const {
    return conduit_->delete_prefix(prefix, stop);
  }
  /// Nothing when there is no such object.
  [[nodiscard]] std::optional<std::uint64_t> size_of(const std::string& key,
                                                     std::stop_token stop = {}) const {
    return conduit_->size_of(key, stop);
  }
  /// A URL that lets its holder read the object; nothing when the conduit has no URLs.
  [[nodiscard]] std::optional<std::string> presign_get(const std::string& key,
                                                       std::chrono::seconds lifetime) const {
    return conduit_->presign_get(key, lifetime);
  }
  /// The same for writing it with one HTTP PUT.
  [[nodiscard]] std::optional<std::string> presign_put(const std::string& key,
                                                       std::chrono::seconds lifetime) const {
    return conduit_->presign_put(key, lifetime);
  }

 private:
  using Key = const std::string&;
  using Url = std::optional<std::string>;

  struct Interface {
    virtual ~Interface() = default;
    virtual void put(Key, const ObjectProducer&, std::stop_token) = 0;
    virtual void get(Key, const Sink&, std::stop_token) = 0;
    virtual std::vector<ObjectInfo> list_prefix(Key, std::stop_token) = 0;
    virtual std::size_t copy_prefix(Key, Key, std::stop_token) = 0;
    virtual std::size_t delete_prefix(Key, std::stop_token) = 0;
    virtual std::optional<std::uint64_t> size_of(Key, std::stop_token) = 0;
    virtual Url presign_get(Key, std::chrono::seconds) = 0;
    virtual Url presign_put(Key, std::chrono::seconds) = 0;
  };

  template <class C>
  struct Model final : Interface {
    explicit Model(C held) : conduit(std::move(held)) {}

    void put(Key key, const ObjectProducer& produce, std::stop_token stop) override {
      conduit.put(key, produce, stop);
    }
    void get(Key key, const Sink& sink, std::stop_token stop) override {
      conduit.get(key, sink, stop);
    }
    std::vector<ObjectInfo> list_prefix(Key prefix, std::stop_token stop) override {
      return conduit.list_prefix(prefix, stop);
    }
    std::size_t copy_prefix(Key from, Key to, std::stop_token stop) override {
      return conduit.copy_prefix(from, to, stop);
    }
    std::size_t delete_prefix(Key prefix, std::stop_token stop) override {
      return conduit.delete_prefix(prefix, stop);
    }
    std::optional<std::uint64_t> size_of(Key key, std::stop_token stop) override {
      if constexpr (requires { conduit.size_of(key, stop); }) {
        return conduit.size_of(key, stop);
      } else {
        for (const auto& object : list_prefix(std::string(detail::parent_path(key)), stop)) {
          if (object.key == key) return object.size;
        }
        return std::nullopt;
      }
    }
    Url presign_get(Key key, std::chrono::seconds lifetime) override {
      if constexpr (requires { conduit.presign_get(key, lifetime); }) {
        return conduit.presign_get(key, lifetime);
      }
      return std::nullopt;
    }
    Url presign_put(Key key, std::chrono::seconds lifetime) override {
      if constexpr (requires { conduit.presign_put(key, lifetime); }) {
        return conduit.presign_put(key, lifetime);
      }
      return std::nullopt;
    }

    C conduit;
  };

  std::shared_ptr<Interface> conduit_;
};

}  // namespace sandsync
