#pragma once

#include <string_view>

// Paths are bytes, in no particular encoding, with '/' between their components.
namespace sandsync {

/// Whether `name` can be an asset's key, a helper's name, a project's id or an adapter key: one
/// component of at most 200 bytes that means the same on every system.
constexpr bool is_simple_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.size() <= 200 &&
         name.find_first_of(std::string_view("/\\\0", 3)) == std::string_view::npos;
}

}  // namespace sandsync
