#pragma once

#include <cstdint>
#include <optional>

#include "sandsync/protocol/runner.hpp"

namespace sandsync {

/// The best format that a transport may use. It takes the next one when the sandbox lacks the tool.
enum class Compression : std::uint8_t { automatic, zstd, gzip, none };

struct TransportOptions {
  /// The longest that one of sandsync's own calls may take. By default a text call gets two
  /// minutes, and a stream as long as it needs.
  std::optional<Duration> call_timeout{};
  unsigned retries = 4;   ///< How often a lost call is made again, where that is safe.
  Duration backoff{100};  ///< The pause before the first retry; each later one is twice as long.
  Compression compression = Compression::automatic;
  RunnerLimits limits{};  ///< What is set here replaces what the runner declares.
};

}  // namespace sandsync
