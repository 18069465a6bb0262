#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

#include "sandsync/protocol/report.hpp"

// Structured bindings of `Skipped` and `Conflict` name the members before `code`, so that
// `auto [path, reason] = skipped` keeps compiling however these types grow.
namespace sandsync {

template <std::size_t Index, class Item>
  requires std::is_same_v<std::remove_cvref_t<Item>, Skipped> ||
           std::is_same_v<std::remove_cvref_t<Item>, Conflict>
constexpr auto&& get(Item&& item) {
  if constexpr (Index == 0) return std::forward<Item>(item).path;
  if constexpr (Index == 1) return std::forward<Item>(item).reason;
  if constexpr (Index == 2) return std::forward<Item>(item).kept_at;
  if constexpr (Index == 3) return std::forward<Item>(item).settled;
}

}  // namespace sandsync

template <>
struct std::tuple_size<sandsync::Skipped> : std::integral_constant<std::size_t, 2> {};
template <>
struct std::tuple_size<sandsync::Conflict> : std::integral_constant<std::size_t, 4> {};
template <std::size_t Index>
struct std::tuple_element<Index, sandsync::Skipped> : std::type_identity<std::string> {};
template <std::size_t Index>
struct std::tuple_element<Index, sandsync::Conflict>
    : std::conditional<Index == 3, bool, std::string> {};
