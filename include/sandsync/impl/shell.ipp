#pragma once

#include <string>
#include <string_view>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/shell.hpp"

namespace sandsync {

inline std::string shell_quote(std::string_view text) {
  std::string word = "'";
  for (const char byte : text) {
    if (byte == '\0') detail::fail(Errc::invalid_argument, text, "contains a NUL byte");
    if (byte == '\'') {
      word += "'\\''";
    } else {
      word += byte;
    }
  }
  return word + "'";
}

}  // namespace sandsync
