#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail::workspace {

/// What stays home although a sandbox has since changed the ignore rules or the index. It holds for
/// every sandbox of the host directory.
struct HeldRules {
  static constexpr std::string_view file_name = "withheld";

  std::vector<IgnoreRules> rules{};
  std::vector<std::string> paths{};  ///< Ignored, and tracked only because a sandbox said so.

  static HeldRules read(const Dir& folder) {
    HeldRules held;
    const auto bytes = folder.read(file_name);
    if (!bytes) return held;
    RecordReader in(*bytes, file_name, 1, folder.path(file_name));
    held.paths = in.texts();
    while (in.flag()) held.rules.push_back(in.rules());
    return held;
  }

  /// Adds rules that are being loosened. Past a bound it is the newest that go, since the oldest
  /// are the user's own.
  void hold(const IgnoreRules& loosened) {
    constexpr std::size_t most = 32;
    if (std::ranges::count(rules, loosened) != 0) return;
    if (rules.size() == most) rules.pop_back();
    rules.push_back(loosened);
  }

  void write(const Dir& folder) const {
    RecordWriter out(file_name, 1);
    out.texts(PathSet(paths).paths());
    for (const auto& held : rules) {
      out.flag(true);
      out.rules(held);
    }
    out.flag(false);
    folder.write(file_name, std::move(out).finish(), Dir::Durability::synced);
  }
};

}  // namespace sandsync::detail::workspace
