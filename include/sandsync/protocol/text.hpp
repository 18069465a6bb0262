#pragma once

#include <string>
#include <string_view>

namespace sandsync {

/// Bytes made safe for one terminal line: controls and invalid UTF-8 become `\n`, `\t` or `\xNN`.
inline std::string printable(std::string_view bytes);

}  // namespace sandsync

#include "sandsync/impl/text.ipp"
