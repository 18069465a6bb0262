#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>


namespace sandsync::detail {

/// What the probe found in a sandbox: programs by name, and the features `gnu-tar` and `gnu-find`.
struct Tools {
  std::vector<std::string> names{};

  [[nodiscard]] bool has(std::string_view name) const {
    return std::find(names.begin(), names.end(), name) != names.end();
  }
};

}  // namespace sandsync::detail
