#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

namespace sandsync {

struct ViaOptions {
  /// Uploads and replies up to this size stay in the exec call, where they cost less.
  std::size_t inline_bytes = std::size_t{64} << 10U;
  std::chrono::seconds url_lifetime = std::chrono::hours(1);
  /// Told once of each reason for which bytes did not go through the store. Called for one
  /// warning at a time, though not always on the caller's thread.
  std::function<void(const std::string&)> on_warning{};
};

}  // namespace sandsync
