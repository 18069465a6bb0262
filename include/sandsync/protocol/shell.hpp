#pragma once

#include <string>
#include <string_view>

namespace sandsync {

/// `text` as one word of a POSIX shell, whatever bytes it holds. Throws on NUL, which no word can.
inline std::string shell_quote(std::string_view text);

}  // namespace sandsync

#include "sandsync/impl/shell.ipp"
