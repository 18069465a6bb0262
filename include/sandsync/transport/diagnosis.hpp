#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sandsync {

/// What a sandbox offers, and what sandsync will use. It is for people: the wording may change.
struct Diagnosis {
  std::vector<std::string> tools{};  ///< Named as `RunnerLimits::tools` takes them.
  std::vector<std::pair<std::string, std::string>> facts{};  ///< Names and values.
  std::vector<std::string> advice{};  ///< Sentences on what would make this sandbox faster.
};

}  // namespace sandsync
