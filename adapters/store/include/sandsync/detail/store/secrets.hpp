#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace sandsync::detail {

inline constexpr std::string_view secret_mask = "[hidden]";

inline std::string hide_secrets(std::string text, const std::vector<std::string>& secrets) {
  for (const auto& secret : secrets) {
    if (secret.empty()) continue;
    for (auto at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + secret_mask.size())) {
      text.replace(at, secret.size(), secret_mask);
    }
  }
  return text;
}

/// Hides each run of at least `length` characters of `alphabet`.
inline std::string hide_runs(std::string_view text, std::string_view alphabet, std::size_t length) {
  std::string shown;
  while (!text.empty()) {
    const auto run = text.substr(0, std::max<std::size_t>(text.find_first_not_of(alphabet), 1));
    shown += run.size() >= length ? secret_mask : run;
    text.remove_prefix(run.size());
  }
  return shown;
}

}  // namespace sandsync::detail
