#pragma once

#include <string>
#include <vector>

#include "sandsync/detail/manager/event_log.hpp"
#include "sandsync/toolkit/event_log.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL std::vector<Event> read_events(const std::string& state_dir, std::uint64_t cursor,
                                             std::size_t most) {
  const auto directory = detail::Dir::open(state_dir);
  const auto path = directory.path(detail::event_file_name);
  const auto file = directory.open_file(detail::event_file_name);
  if (!file) detail::fail(Errc::not_found, path, "does not exist");
  return detail::EventLines(file->fd, path).after(cursor, most);
}

SANDSYNC_DECL std::string json::write(const Event& event) { return detail::event_line(event); }

}  // namespace SANDSYNC_NAMESPACE
