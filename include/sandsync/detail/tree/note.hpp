#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail {

/// A small file that holds a list of texts. A missing one holds none.
inline std::vector<std::string> read_note(const Dir& folder, std::string_view name) {
  const auto bytes = folder.read(name);
  if (!bytes) return {};
  return RecordReader(*bytes, name, 1, folder.path(name)).texts();
}

inline std::string read_note_text(const Dir& folder, std::string_view name) {
  auto texts = read_note(folder, name);
  return texts.empty() ? std::string() : std::move(texts.front());
}

inline void write_note(const Dir& folder, std::string_view name,
                       const std::vector<std::string>& texts) {
  RecordWriter out(name, 1);
  out.texts(texts);
  const auto bytes = std::move(out).finish();
  if (folder.read(name) != bytes) folder.write(name, bytes, Dir::Durability::synced);
}

}  // namespace sandsync::detail
