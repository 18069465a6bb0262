#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/endpoint/shell/listing.hpp"

// Reads what `inspect_workspace` prints.
namespace sandsync::detail {

inline constexpr std::size_t longest_inspection = 8192;

/// "DEVICE:INODE" of an absolute path and of each ancestor; "" for one that does not exist.
inline std::vector<std::string> identities(std::string path) {
  std::vector<std::string> chain;
  for (;; path = std::string(parent_path(path))) {
    struct stat raw{};
    const bool exists = ::stat(path.c_str(), &raw) == 0;
    chain.push_back(exists ? std::to_string(raw.st_dev) + ':' + std::to_string(raw.st_ino) : "");
    if (path == "/") return chain;
  }
}

inline Inspection parse_inspection(std::string_view answer, const WorkspaceOptions& options) {
  const auto next_line = [&] {
    const auto line = take_until(answer, '\n');
    return line.substr(0, line.find('\r'));
  };
  auto first = next_line();
  const auto state = take_until(first, ' ');
  const auto& dir = options.sandbox_dir;
  if (state == "file") fail(Errc::invalid_argument, dir, "is not a directory in the sandbox");
  if (state == "closed") fail(Errc::sandbox_failed, dir, "cannot be entered by the sandbox's user");
  if (state != "missing" && state != "empty" && state != "occupied") fail_listing(state);
  std::vector<std::string> theirs;
  while (!answer.empty()) {
    if (const auto line = next_line(); !line.empty()) theirs.emplace_back(line);
  }
  const auto holds = [](const std::vector<std::string>& chain, const std::string& identity) {
    return std::find(chain.begin(), chain.end(), identity) != chain.end();
  };
  const auto is_inside = [&](const std::string& path) {
    return state != "missing" && !theirs.empty() && holds(identities(path), theirs.front());
  };
  if (is_inside(options.host_dir) || holds(theirs, identities(options.host_dir).front())) {
    fail_overlap(dir, options.host_dir);
  }
  if (is_inside(options.state_dir)) fail_overlap(dir, options.state_dir);
  return {.occupied = state == "occupied", .token = std::string(first)};
}

}  // namespace sandsync::detail
