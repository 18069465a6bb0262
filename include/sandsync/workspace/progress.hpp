#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sandsync {

enum class Phase : std::uint8_t { git_sync, config_sync, export_history, restore, finalize };

constexpr std::string_view to_string(Phase phase);

struct TransferProgress {
  std::uint64_t done = 0;  ///< Bytes of content, before compression.
  std::uint64_t total = 0;

  [[nodiscard]] unsigned percent() const {
    if (done >= total) return 100;
    return static_cast<unsigned>(100.0 * static_cast<double>(done) / static_cast<double>(total));
  }
};

/// The opening of a phase, or a step of a transfer within it.
struct ProgressEvent {
  std::uint64_t sequence = 0;  ///< Counts from 1 for each workspace object.
  Phase phase = Phase::git_sync;
  std::string label{};
  /// A transfer reports at most 11 times, and ends at 100%.
  std::optional<TransferProgress> transfer{};
};

/// Called for one event at a time, though not always on the caller's thread.
using ProgressHandler = std::function<void(const ProgressEvent&)>;

/// One line for a person, such as "Syncing workspace to sandbox: 100% (1.2/1.2 MB)".
inline std::string to_string(const ProgressEvent& event);

}  // namespace sandsync

#include "sandsync/impl/progress.ipp"
