#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "sandsync/toolkit/command.hpp"

namespace sandsync {

inline std::string for_display(std::string_view output, std::size_t max_bytes) {
  if (output.size() > max_bytes) {
    const auto character_start = [&](std::size_t at) {
      const auto continues = [&] { return (static_cast<unsigned char>(output[at]) >> 6U) == 2; };
      for (int step = 0; step < 3 && at > 0 && at < output.size() && continues(); ++step) --at;
      return at;
    };
    const auto head = character_start(max_bytes / 2);
    const auto tail = character_start(output.size() - max_bytes / 2);
    return for_display(output.substr(0, head), SIZE_MAX) + "\n[... " + std::to_string(tail - head) +
           " bytes left out ...]\n" + for_display(output.substr(tail), SIZE_MAX);
  }
  std::string shown;
  while (!output.empty()) {
    const auto end = std::min(output.find_first_of("\n\t"), output.size());
    auto text = output.substr(0, end);
    const auto separator = output.substr(end, 1);
    if (separator == "\n" && text.ends_with('\r')) text.remove_suffix(1);
    shown.append(printable(text)).append(separator);
    output.remove_prefix(end + separator.size());
  }
  return shown;
}

}  // namespace sandsync
