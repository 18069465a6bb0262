#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sandsync/protocol/text.hpp"
#include "sandsync/workspace/progress.hpp"

namespace sandsync {

constexpr std::string_view to_string(Phase phase) {
  switch (phase) {
    case Phase::git_sync: return "git_sync";
    case Phase::config_sync: return "config_sync";
    case Phase::export_history: return "export";
    case Phase::restore: return "restore";
    case Phase::finalize: return "finalize";
  }
  return "unknown";
}

inline std::string to_string(const ProgressEvent& event) {
  if (!event.transfer) return printable(event.label);
  const auto megabytes = [](std::uint64_t bytes) {
    const auto tenths = (bytes + 50'000) / 100'000;
    return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
  };
  return printable(event.label) + ": " + std::to_string(event.transfer->percent()) + "% (" +
         megabytes(event.transfer->done) + "/" + megabytes(event.transfer->total) + " MB)";
}

}  // namespace sandsync
