#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandsync {

/// Bytes made safe for one terminal line: controls and invalid UTF-8 become `\n`, `\t` or `\xNN`.
inline std::string printable(std::string_view bytes);

/// A file that a person saved, without its byte-order mark, and as UTF-8 if that mark says UTF-16.
inline std::string decode_text_file(std::string_view bytes);

/// Such as "310 B" or "1.2 MB".
inline std::string readable_size(std::uint64_t bytes);

/// Such as "2026-01-31T09:30:00Z", as in JSON reports.
inline std::string utc_time(std::chrono::system_clock::time_point time);

}  // namespace sandsync

#include "sandsync/impl/text.ipp"
