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
  auto done = readable_size(event.transfer->done);
  const auto total = readable_size(event.transfer->total);
  if (const auto unit = done.find(' '); total.ends_with(done.substr(unit))) done.resize(unit);
  return printable(event.label) + ": " + std::to_string(event.transfer->percent()) + "% (" + done +
         "/" + total + ")";
}

}  // namespace sandsync
