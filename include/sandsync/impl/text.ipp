#pragma once

#include <array>
#include <chrono>
#include <ctime>
#include <string>
#include <string_view>

#include "sandsync/detail/base/encoding.hpp"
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

inline std::string decode_text_file(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return detail::utf16_to_utf8(bytes.substr(2), false);
  if (bytes.starts_with("\xFE\xFF")) return detail::utf16_to_utf8(bytes.substr(2), true);
  return std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

inline std::string readable_size(std::uint64_t bytes) {
  if (bytes < 1000) return std::to_string(bytes) + " B";
  constexpr std::array units{" KB", " MB", " GB", " TB"};
  std::size_t unit = 0;
  for (; bytes >= 999'950 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  const auto tenths = (bytes + 50) / 100;
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + units.at(unit);
}

inline std::string utc_time(std::chrono::system_clock::time_point time) {
  const auto seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

}  // namespace sandsync
