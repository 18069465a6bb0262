#pragma once

#include <string>
#include <string_view>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/protocol/text.hpp"

namespace sandsync {

inline std::string printable(std::string_view bytes) {
  std::string shown;
  while (!bytes.empty()) {
    const std::size_t length = detail::utf8_length(bytes);
    const auto character = bytes.substr(0, length == 0 ? 1 : length);
    if (character == "\n") {
      shown += "\\n";
    } else if (character == "\t") {
      shown += "\\t";
    } else if (length == 0 || detail::is_control(character)) {
      for (const char& byte : character) shown += "\\x" + detail::to_hex({&byte, 1});
    } else {
      shown += character;
    }
    bytes.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace sandsync
