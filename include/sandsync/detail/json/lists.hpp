#pragma once

#include <string_view>

#include "sandsync/protocol/report.hpp"

// What reports and events both list. `json` is a `json::Writer`, whose definitions include this
// file.
namespace sandsync::detail {

inline std::string_view json_name(EntryKind kind) {
  switch (kind) {
    case EntryKind::absent: return "absent";
    case EntryKind::file: return "file";
    case EntryKind::directory: return "directory";
    case EntryKind::symlink: return "symlink";
    case EntryKind::special: break;
  }
  return "special";
}

/// An array with one object for each item, whose fields `write_item(json, item)` adds.
void write_objects(auto& json, const auto& items, const auto& write_item) {
  json.begin_array();
  for (const auto& item : items) {
    write_item(json.begin_object(), item);
    json.end();
  }
  json.end();
}

inline constexpr auto write_skip = [](auto& json, const Skipped& skip) {
  json.bytes_field("path", skip.path).field("reason", skip.reason);
  json.field("code", to_string(skip.code));
};

inline constexpr auto write_conflict = [](auto& json, const Conflict& conflict) {
  json.bytes_field("path", conflict.path).field("reason", conflict.reason);
  if (!conflict.kept_at.empty()) json.bytes_field("kept_at", conflict.kept_at);
  json.field("settled", conflict.settled).field("code", to_string(conflict.code));
};

}  // namespace sandsync::detail
