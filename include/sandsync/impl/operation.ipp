#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "sandsync/detail/base/path.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync {

inline std::vector<std::string> writable_set(std::span<const SandboxSyncOperation> operations) {
  std::vector<std::string> directories;
  for (const auto& operation : operations) {
    for (const auto& file : operation.files) {
      if (file.access != Access::read_write) continue;
      const auto target = detail::normal_path(file.target_path).value_or(file.target_path);
      const auto path = file.writable_path.value_or(std::string(detail::parent_path(target)));
      directories.push_back(detail::normal_path(path).value_or(path));
    }
  }
  std::sort(directories.begin(), directories.end());
  directories.erase(std::unique(directories.begin(), directories.end()), directories.end());
  return directories;
}

}  // namespace sandsync
