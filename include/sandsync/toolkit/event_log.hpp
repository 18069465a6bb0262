#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/toolkit/event.hpp"

namespace SANDSYNC_NAMESPACE {

/// Up to `most` of the events whose sequence is above `cursor`, from the manager that keeps its
/// state in `state_dir`. Any thread or process may call it, whether or not that manager is running.
SANDSYNC_DECL std::vector<Event> read_events(const std::string& state_dir, std::uint64_t cursor = 0,
                                             std::size_t most = 1000);

namespace json {
/// One line, without its newline, as in a manager's `events.jsonl`.
[[nodiscard]] SANDSYNC_DECL std::string write(const Event& event);
}  // namespace json

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/event_log.ipp"
#endif
