#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/record.hpp"
#include "sandsync/detail/tree/spool.hpp"

namespace sandsync::detail {

/// One path's change. It is made only while the path still holds `before`.
struct Action {
  std::string path{};
  Content before{};
  Content after{};
  std::uint64_t offset = 0;             ///< Where the new bytes are in the spool.
  std::optional<std::int64_t> mtime{};  ///< Without one, the file gets the current time.
  std::uint64_t stamp = 0;  ///< Of `before`, which saves hashing it again. It is not stored.
};

/// A new file keeps its time and one whose bytes stay keeps the host's. Any other gets the current
/// time, so that build tools notice it.
inline Action make_action(const Entry& before, const Entry& after, const Spool& spool) {
  Action action{
      .path = after.path, .before = before.content, .after = after.content, .stamp = before.stamp};
  if (after.content.has_bytes()) action.offset = spool.offset_of(after.content);
  if (!before.content.exists()) action.mtime = after.mtime;
  if (same_bytes(before.content, after.content)) action.mtime = before.mtime;
  return action;
}

/// Everything needed to change a tree, given the spool beside it: no sandbox is involved.
struct Journal {
  static constexpr std::string_view file_name = "journal";

  std::string id = random_id().substr(0, 8);  ///< Names its temporaries and conflict copies.
  std::vector<Action> actions{};              ///< In tree order.
  std::string attachment{};                   ///< Whatever else its owner must finish.

  [[nodiscard]] std::string serialize() const {
    RecordWriter out(file_name, 1);
    out.text(id);
    out.text(attachment);
    out.number(actions.size());
    for (const auto& action : actions) {
      out.text(action.path);
      out.content(action.before);
      out.content(action.after);
      out.number(action.offset);
      out.flag(action.mtime.has_value());
      out.number(static_cast<std::uint64_t>(action.mtime.value_or(0)));
    }
    return std::move(out).finish();
  }

  static Journal parse(std::string_view bytes, const std::string& path) {
    RecordReader in(bytes, file_name, 1, path);
    Journal journal{.id = in.text()};
    journal.attachment = in.text();
    journal.actions.resize(in.count());
    for (auto& action : journal.actions) {
      action = {.path = in.text(), .before = in.content(), .after = in.content()};
      action.offset = in.number();
      const bool timed = in.flag();
      const auto mtime = static_cast<std::int64_t>(in.number());
      if (timed) action.mtime = mtime;
    }
    return journal;
  }

  static Journal read(const Dir& directory) {
    return parse(directory.read(file_name).value_or(""), directory.path(file_name));
  }
};

/// Lists a change under `added`, `modified` or `deleted`.
inline void report_change(Report& report, const std::string& path, const Content& before,
                          const Content& after) {
  const auto& shown = after.exists() ? after : before;
  auto& changed = after.exists() ? report.modified : report.deleted;
  (before.exists() ? changed : report.added)
      .push_back({.path = path, .kind = shown.kind, .size = shown.size});
}

}  // namespace sandsync::detail
