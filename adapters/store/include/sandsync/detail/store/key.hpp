#pragma once

#include <string>
#include <string_view>

#include "sandsync/detail/base/encoding.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/path.hpp"

// One set of rules for every store, so that a key that works on one works on all.
namespace sandsync::detail {

/// Ends the name of a file that a directory store is still writing.
inline constexpr std::string_view partial_suffix = ".tmp-partial";
inline constexpr std::size_t max_key_bytes = 1024;
inline constexpr std::size_t max_key_depth = 128;
inline constexpr std::size_t max_listed_keys = 2'000'000;

inline void check_key(std::string_view key) {
  const auto normal = normal_path(key);
  if (!normal || key.starts_with('/')) {
    fail(Errc::not_confined, key, "is not a key: it is absolute, or holds '..' or a NUL byte");
  }
  const auto refuse = [&](std::string_view cause) {
    fail(Errc::invalid_argument, key, "is not a key: " + std::string(cause));
  };
  if (key.empty() || *normal != key) refuse("one of its components is empty or '.'");
  if (key.size() > max_key_bytes) refuse("it is longer than 1024 bytes");
  if (depth_of(key) > max_key_depth) refuse("it has more than 128 components");
  if (key.ends_with(partial_suffix)) refuse("that ending marks unfinished objects");
  if (!is_utf8(key)) refuse("it is not UTF-8");
}

/// `prefix` without a final slash; "" stands for the whole store.
inline std::string checked_prefix(std::string_view prefix) {
  if (prefix.size() > 1 && prefix.ends_with('/')) prefix.remove_suffix(1);
  if (!prefix.empty()) check_key(prefix);
  return std::string(prefix);
}

inline std::string checked_prefix_to_delete(std::string_view prefix) {
  if (prefix.empty()) {
    throw Error(Errc::invalid_argument, "an empty prefix would delete the whole store");
  }
  return checked_prefix(prefix);
}

/// The two ends of a copy, which may not overlap.
struct PrefixPair {
  PrefixPair(std::string_view source, std::string_view target)
      : from(checked_prefix(source)), to(checked_prefix(target)) {
    if (is_within(from, to) || is_within(to, from)) {
      fail(Errc::invalid_argument, to, "overlaps " + in_quotes(from) + ", which is being copied");
    }
  }

  [[nodiscard]] std::string target_of(std::string_view key) const {
    return join_path(to, relative_to(key, from));
  }

  std::string from;
  std::string to;
};

}  // namespace sandsync::detail
