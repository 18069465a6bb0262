#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/channel/probe.hpp"
#include "sandsync/detail/channel/transit_check.hpp"

namespace sandsync::detail {

/// One answer of `ss_report`.
struct JobReport {
  bool gone = false;  ///< No status, and no process that could still write one.
  std::optional<int> status{};
  std::uint64_t out_size = 0;
  std::uint64_t err_size = 0;
  std::string out{};
  std::string err{};
};

/// Gives nothing for a report that is damaged.
inline std::optional<JobReport> parse_report(std::string_view text, const TransitCheck& check) {
  const auto heading = take_line(text);
  const auto decoded = base64_decode(text);
  if (!decoded || heading != "report " + check.of(*decoded)) return std::nullopt;
  std::string_view bytes = *decoded;
  auto fields = take_until(bytes, '\n');
  const auto state = take_until(fields, ' ');
  const auto number = [&] { return parse_number<std::uint64_t>(take_until(fields, ' ')); };
  const auto out_size = number();
  const auto out_count = number();
  const auto err_size = number();
  const auto err_count = number();
  const auto status = parse_number<int>(state);
  if (!out_size || !out_count || !err_size || *out_count > bytes.size() ||
      err_count != bytes.size() - *out_count ||
      (!status && state != "running" && state != "gone")) {
    return std::nullopt;
  }
  return JobReport{.gone = state == "gone",
                   .status = status,
                   .out_size = *out_size,
                   .err_size = *err_size,
                   .out = std::string(bytes.substr(0, *out_count)),
                   .err = std::string(bytes.substr(*out_count))};
}

/// Whether a damaged report is much shorter than it says, as when a provider drops its middle.
inline bool report_is_short(std::string_view text) {
  auto heading = take_line(text);
  take_until(heading, ' ');
  return parse_number<std::size_t>(take_until(heading, ' ')).value_or(0) / 3 > text.size() / 4;
}

}  // namespace sandsync::detail
