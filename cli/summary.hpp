#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/protocol/report.hpp"
#include "sandsync/protocol/text.hpp"

// Reports as text for a person. Whatever came from a sandbox or a user is escaped.
namespace sandsync::cli {

inline std::string counted(std::uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

inline std::string describe(const Change& change) {
  return change.path + (change.kind == EntryKind::directory ? "/" : "");
}

inline std::string describe(const Conflict& conflict) {
  const auto text = conflict.path + ": " + conflict.reason;
  return conflict.kept_at.empty() ? text : text + "; the other version is in " + conflict.kept_at;
}

inline std::string describe(const Skipped& skipped) { return skipped.path + ": " + skipped.reason; }

inline std::string describe(const ProjectFailure& failure) {
  return "project " + failure.id + ": " + failure.cause;
}

inline std::string describe(const std::string& text) { return text; }

/// One indented line: a label in its column, then the text.
inline std::string row(std::string_view label, std::string_view text) {
  constexpr std::size_t column = 10;
  const auto padding = column - std::min(label.size(), column - 1);
  return "  " + std::string(label) + std::string(padding, ' ') + printable(text) + "\n";
}

inline constexpr std::size_t short_list = 10;
inline constexpr std::size_t whole_list = SIZE_MAX;

/// A row for each of the first `most` items, and a count of the rest.
template <class Item>
std::string rows(std::string_view label, const std::vector<Item>& items, std::size_t most) {
  const std::size_t shown = items.size() - 1 <= most ? items.size() : std::min(items.size(), most);
  std::string text;
  for (std::size_t at = 0; at < shown; ++at) text += row(label, describe(items[at]));
  if (shown == items.size()) return text;
  return text + row(label, "... and " + std::to_string(items.size() - shown) +
                               " more (--verbose lists all)");
}

/// Such as "2 added, 1 modified, 1 conflict".
inline std::string tally(const Report& report) {
  std::string text;
  const auto add = [&](std::size_t count, const std::string& words) {
    if (count != 0) text += (text.empty() ? "" : ", ") + words;
  };
  add(report.added.size(), std::to_string(report.added.size()) + " added");
  add(report.modified.size(), std::to_string(report.modified.size()) + " modified");
  add(report.deleted.size(), std::to_string(report.deleted.size()) + " deleted");
  add(report.conflicts.size(), counted(report.conflicts.size(), "conflict"));
  if (text.empty()) text = "no files changed";
  add(report.skipped.size(), std::to_string(report.skipped.size()) + " skipped");
  return text;
}

/// Such as " (1.2 MB sent, 310 B received, 2 calls)"; empty when there was no call.
inline std::string traffic_note(const Traffic& traffic) {
  if (traffic.calls == 0) return {};
  return " (" + readable_size(traffic.bytes_sent) + " sent, " +
         readable_size(traffic.bytes_received) + " received, " + counted(traffic.calls, "call") +
         ")";
}

inline std::string change_rows(const Report& report, std::size_t most) {
  return rows("added", report.added, most) + rows("modified", report.modified, most) +
         rows("deleted", report.deleted, most);
}

inline std::string git_rows(const Report& report, std::size_t most) {
  if (!report.git) return {};
  const auto& git = *report.git;
  const bool diverged = std::ranges::any_of(report.conflicts, [](const Conflict& conflict) {
    return !conflict.settled && conflict.kept_at.starts_with("refs/sandsync/");
  });
  constexpr std::size_t abbreviated = 12;
  std::string text;
  if (!diverged && !git.base.empty() && !git.head.empty() && git.head != git.base) {
    text = row("git", (git.branch.empty() ? "HEAD" : git.branch) + " " +
                          git.base.substr(0, abbreviated) + ".." + git.head.substr(0, abbreviated));
  }
  return text + rows("kept ref", git.refs_kept, most);
}

/// Whether the user's own rules, or sandsync's housekeeping, left it out.
inline bool is_routine(const Skipped& skipped) {
  using enum SkipCode;
  constexpr std::array codes{excluded,      outside_paths,  ignored,          default_exclude,
                             apple_double,  send_only,      preserved,        not_requested,
                             conflict_copy, temporary_file, runtime_directory};
  return std::ranges::count(codes, skipped.code) != 0;
}

/// Such as "a, b, c and 4 more".
inline std::string first_few(const std::vector<std::string>& names, std::size_t most = 3) {
  std::string text;
  for (std::size_t at = 0; at < std::min(names.size(), most); ++at)
    text += (at == 0 ? "" : ", ") + names[at];
  return names.size() <= most ? text
                              : text + " and " + std::to_string(names.size() - most) + " more";
}

inline std::string unusual_skip_rows(const Report& report, std::size_t most) {
  auto skipped = report.skipped;
  std::erase_if(skipped, is_routine);
  return rows("skipped", skipped, most);
}

/// One line, unless the whole list is wanted.
inline std::string routine_skip_rows(const Report& report, std::size_t most) {
  auto skipped = report.skipped;
  std::erase_if(skipped, [](const Skipped& one) { return !is_routine(one); });
  if (skipped.size() < 2 || most == whole_list) return rows("skipped", skipped, most);
  std::vector<std::string> paths;
  paths.reserve(skipped.size());
  for (auto& one : skipped) paths.push_back(std::move(one.path));
  return row("skipped", first_few(paths) + " (by rule; --verbose says which)");
}

/// Every change with its size, and their total.
inline std::string sized_rows(const Report& report) {
  std::string text;
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;
  const auto add = [&](std::string_view label, const std::vector<Change>& changes, bool travels) {
    constexpr std::size_t column = 8;
    for (const auto& change : changes) {
      const bool counts = travels && change.kind == EntryKind::file;
      auto size = counts ? readable_size(change.size) : "";
      size.insert(0, column - std::min(size.size(), column), ' ');
      text += row(label, size + "  " + describe(change));
      bytes += counts ? change.size : 0;
      files += counts ? 1 : 0;
    }
  };
  add("added", report.added, true);
  add("modified", report.modified, true);
  add("deleted", report.deleted, false);
  return text + row("total", readable_size(bytes) + " in " + counted(files, "file"));
}

/// Where commits, assets and projects went, and what the rules left out.
inline std::string detail_rows(const Report& report, std::size_t most) {
  std::string text = git_rows(report, most);
  for (const auto& [key, directory] : report.assets) text += row("asset", key + " in " + directory);
  for (const auto& [id, directory] : report.projects) {
    text += row("project", id + " in " + directory);
  }
  if (report.revision) {
    text += row("revision", std::to_string(*report.revision) +
                                (report.displaced ? "; what it replaced is in " +
                                                        std::to_string(*report.displaced)
                                                  : ""));
  } else if (report.displaced) {
    text += row("revision", "what it replaced is in " + std::to_string(*report.displaced));
  }
  return text + routine_skip_rows(report, most);
}

/// A line for each revision, in columns.
inline std::string log_rows(const std::vector<Revision>& revisions) {
  const auto padded = [](std::string text, std::size_t width) {
    text.resize(std::max(text.size() + 2, width), ' ');
    return text;
  };
  const auto line = [&](const std::array<std::string, 7>& cells) {
    return padded(cells[0], 6) + padded(cells[1], 22) + padded(cells[2], 11) + padded(cells[3], 9) +
           padded(cells[4], 16) + padded(cells[5], 14) + cells[6] + "\n";
  };
  if (revisions.empty()) return {};
  auto text = line({"N", "TIME", "KIND", "SIDE", "CHANGES", "COMMIT", "SANDBOX"});
  for (const auto& one : revisions) {
    text += line({std::to_string(one.number), utc_time(one.time), std::string(to_string(one.kind)),
                  one.from_sandbox ? "sandbox" : "host",
                  "+" + std::to_string(one.added) + " ~" + std::to_string(one.modified) + " -" +
                      std::to_string(one.deleted),
                  one.commit.empty() ? "-" : one.commit.substr(0, 12), printable(one.sandbox_id)});
  }
  return text;
}

/// What the user must look at, even under `--quiet`.
inline std::string attention_rows(const Report& report, std::size_t most) {
  return rows("conflict", report.conflicts, std::max(most, 5 * short_list)) +
         rows("failed", report.failed_projects, most) +
         rows("warning", report.warnings, std::max(most, 5 * short_list));
}

}  // namespace sandsync::cli
