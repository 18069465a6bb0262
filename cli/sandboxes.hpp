#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "target.hpp"

// Which sandboxes a command line names.
namespace sandsync::cli {

struct Sandbox {
  Target target{};  ///< With an absolute path.
  Words prefix{};
  std::string id{};    ///< The key of its saved state.
  std::string name{};  ///< Among several: the id that it was given, or its number.
};

/// Whether the report has an entry for each sandbox, however few there are.
inline bool is_fleet(const Arguments& arguments) {
  return arguments.id.empty() && (!arguments.targets_file.empty() || arguments.targets.size() > 1);
}

/// Never empty.
std::vector<Sandbox> sandboxes_of(const Arguments& arguments, const std::stop_token& stop);

Sandbox only_sandbox(const Arguments& arguments, const std::stop_token& stop);

}  // namespace sandsync::cli
