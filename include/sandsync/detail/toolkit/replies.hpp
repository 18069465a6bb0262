#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/limits.hpp"
#include "sandsync/toolkit/types.hpp"

// Parsers of what the toolkit's scripts print. None of it is trusted.
namespace sandsync::detail {

[[noreturn]] inline void fail_reply(std::string_view what) {
  throw Error(Errc::corrupt_data, "the sandbox gave a malformed " + std::string(what));
}

inline SearchResult parse_matches(std::string_view reply, std::size_t most, const Limits& limits) {
  constexpr std::size_t longest_text = 2000;
  SearchResult result;
  std::string path;
  for (;;) {
    auto line = take_until(reply, '\n');
    if (line == "!") break;
    if (line.starts_with("./")) {
      path = line;
      std::replace(path.begin(), path.end(), '\0', '\n');
      path = admit_path(path, limits);
      continue;
    }
    const auto number = parse_number<std::uint64_t>(take_until(line, ':'));
    if (!number || path.empty()) fail_reply("list of matches");
    result.truncated = result.matches.size() == most;
    if (result.truncated) continue;
    result.matches.push_back({path, *number, std::string(line.substr(0, longest_text))});
  }
  result.errors = reply;
  return result;
}

inline std::vector<GitStatusEntry> parse_git_status(std::string_view reply, const Limits& limits) {
  std::vector<GitStatusEntry> entries;
  while (!reply.empty()) {
    const auto record = take_until(reply, '\0');
    if (record.size() < 4 || record[2] != ' ') fail_reply("git status");
    entries.push_back({admit_path(record.substr(3), limits), record[0], record[1]});
    check_file_count(entries.size(), limits);
  }
  return entries;
}

}  // namespace sandsync::detail
