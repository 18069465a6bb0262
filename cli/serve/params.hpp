#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/json/operations.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync::serve {

/// Reads an object of a request into the library's options. A field that is absent leaves its
/// option as it is. Faults, unknown fields among them, are recorded in the message's document.
class Params {
 public:
  explicit Params(const detail::JsonValue& value) : object_(value.object()) {}
  Params(const Params&) = delete;
  Params& operator=(const Params&) = delete;
  Params(Params&&) = delete;
  Params& operator=(Params&&) = delete;
  ~Params() { object_.reject_unknown(); }

  [[nodiscard]] detail::JsonValue optional(const std::string& key) { return object_.optional(key); }
  [[nodiscard]] detail::JsonValue required(const std::string& key) { return object_.required(key); }

  [[nodiscard]] bool flag(const std::string& key) { return optional(key).boolean() == true; }

  /// A required string.
  [[nodiscard]] std::string text(const std::string& key) {
    return detail::json_bytes(object_, key, true).value_or("");
  }

  /// A local sandbox would take a relative one from the engine's own directory.
  [[nodiscard]] std::string sandbox_path(const std::string& key) {
    auto path = text(key);
    if (!path.empty() && !path.starts_with('/')) optional(key).problem("must be an absolute path");
    return path;
  }

  template <class T>
  Params& get(const std::string& key, std::optional<T>& option) {
    if (auto value = read<T>(key)) option = std::move(value);
    return *this;
  }

  template <class T>
  Params& get(const std::string& key, T& option) {
    if (auto value = read<T>(key)) option = std::move(*value);
    return *this;
  }

  /// The position of the field's word among `names`, which are in the order of the enumeration.
  template <class Enum>
  [[nodiscard]] std::optional<Enum> choice(const detail::JsonValue& value,
                                           std::initializer_list<std::string_view> names) {
    const auto word = value.string();
    if (!word) return std::nullopt;
    const auto* found = std::ranges::find(names, *word);
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    std::string all;
    for (const auto name : names) all.append(all.empty() ? "" : ", ").append(name);
    value.problem("must be one of " + all);
    return std::nullopt;
  }

  /// A number, or "start".
  [[nodiscard]] std::optional<RevisionNumber> revision(const std::string& key) {
    const auto value = optional(key);
    if (value.is_string() && value.string() == "start") return start_revision;
    return value.integer(1);
  }

  /// What `read_one(Params&)` makes of each object in an array.
  template <class Read>
  [[nodiscard]] auto each(const std::string& key, const Read& read_one) {
    std::vector<std::invoke_result_t<Read, Params&>> all;
    for (const auto& item : optional(key).array()) {
      Params one(item);
      all.push_back(read_one(one));
    }
    return all;
  }

 private:
  template <class T>
  std::optional<T> read(const std::string& key) {
    if constexpr (std::same_as<T, bool>) {
      return optional(key).boolean();
    } else if constexpr (std::unsigned_integral<T>) {
      constexpr auto most = std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX);
      const auto number = optional(key).integer(0, most);
      return number ? std::optional(static_cast<T>(*number)) : std::nullopt;
    } else if constexpr (std::same_as<T, Duration>) {
      return detail::json_duration(optional(key), 0);
    } else if constexpr (std::same_as<T, std::string>) {
      return detail::json_bytes(object_, key);
    } else {
      auto list = detail::json_bytes_list(object_, key);
      return list.empty() ? std::nullopt : std::optional(std::move(list));
    }
  }

  detail::JsonObject object_;
};

}  // namespace sandsync::serve
