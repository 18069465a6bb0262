#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "errors.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/workspace/options.hpp"

// The values that options take. Each reader throws `invalid_argument`, naming the option.
namespace sandsync::cli {

[[noreturn]] inline void refuse_value(std::string_view option, std::string_view text,
                                      std::string_view wanted) {
  refuse(std::string(option) + " takes " + std::string(wanted) + ", not " + in_quotes(text));
}

struct Unit {
  std::string_view name;
  double factor;
};

/// A decimal number times its unit, in any letter case, rounded up.
inline std::optional<std::uint64_t> scaled(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  const auto* const last = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `last` bounds it
  const auto [end, error] = std::from_chars(text.data(), last, number, std::chars_format::fixed);
  if (error != std::errc{} || std::signbit(number)) return std::nullopt;
  std::string suffix;
  for (const char byte : std::string_view(end, last)) {
    if (byte != ' ') suffix += static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
  }
  for (const auto& unit : units) {
    const double value = number * unit.factor;
    if (unit.name != suffix || !(value < 1e19)) continue;
    return static_cast<std::uint64_t>(value > 0 && value < 1 ? 1 : std::round(value));
  }
  return std::nullopt;
}

/// As in coreutils, K and KiB are 1024 bytes, and KB is 1000.
inline std::uint64_t size_value(std::string_view option, std::string_view text) {
  static constexpr std::array<Unit, 14> units{{{"", 1},
                                               {"b", 1},
                                               {"k", 0x1p10},
                                               {"kib", 0x1p10},
                                               {"kb", 1e3},
                                               {"m", 0x1p20},
                                               {"mib", 0x1p20},
                                               {"mb", 1e6},
                                               {"g", 0x1p30},
                                               {"gib", 0x1p30},
                                               {"gb", 1e9},
                                               {"t", 0x1p40},
                                               {"tib", 0x1p40},
                                               {"tb", 1e12}}};
  const auto bytes = scaled(text, units);
  const bool part_of_a_byte =
      text.find('.') != std::string_view::npos && text.find_first_of("kKmMgGtT") == text.npos;
  if (!bytes || *bytes == 0 || part_of_a_byte) {
    refuse_value(option, text, "a size above 0, such as 65536, 64K or 2G");
  }
  return *bytes;
}

inline Duration duration_value(std::string_view option, std::string_view text) {
  static constexpr std::array<Unit, 5> units{
      {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}}};
  // Thirty years: a deadline in nanoseconds must not overflow.
  constexpr std::uint64_t longest = 1'000'000'000'000;
  const auto milliseconds = scaled(text, units);
  if (!milliseconds || *milliseconds == 0 || *milliseconds > longest) {
    refuse_value(option, text, "a number of seconds above 0, such as 30, 0.5, 10m or 2h");
  }
  return Duration(*milliseconds);
}

inline std::uint64_t count_value(std::string_view option, std::string_view text,
                                 std::uint64_t least, std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size() || count < least || count > most) {
    refuse_value(option, text,
                 "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return count;
}

inline RevisionNumber revision_value(std::string_view option, std::string_view text) {
  RevisionNumber number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (text == "start") return start_revision;
  if (error != std::errc{} || end != text.data() + text.size() || number == 0)
    refuse_value(option, text, "a number that 'sandsync log' shows, or start");
  return number;
}

/// Splits at the first `=`. `form` is how the help shows it, such as NAME=VALUE.
inline std::pair<std::string, std::string> pair_value(std::string_view option,
                                                      const std::string& text,
                                                      std::string_view form) {
  const auto equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) refuse_value(option, text, form);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace sandsync::cli
