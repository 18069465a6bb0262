#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "sandsync/protocol/error.hpp"

namespace sandsync {

constexpr std::string_view to_string(Errc code) {
  switch (code) {
    case Errc::invalid_argument: return "invalid_argument";
    case Errc::not_confined: return "not_confined";
    case Errc::not_found: return "not_found";
    case Errc::not_staged: return "not_staged";
    case Errc::not_empty: return "not_empty";
    case Errc::sandbox_lost: return "sandbox_lost";
    case Errc::missing_tool: return "missing_tool";
    case Errc::not_started: return "not_started";
    case Errc::outcome_unknown: return "outcome_unknown";
    case Errc::timed_out: return "timed_out";
    case Errc::cancelled: return "cancelled";
    case Errc::command_failed: return "command_failed";
    case Errc::sandbox_failed: return "sandbox_failed";
    case Errc::corrupt_data: return "corrupt_data";
    case Errc::limit_exceeded: return "limit_exceeded";
    case Errc::io_error: return "io_error";
    case Errc::state_error: return "state_error";
    case Errc::busy: return "busy";
    case Errc::conflict: return "conflict";
    case Errc::git_failed: return "git_failed";
    case Errc::auth_failed: return "auth_failed";
    case Errc::host_key_rejected: return "host_key_rejected";
    case Errc::remote_error: return "remote_error";
  }
  return "unknown";
}

inline const std::error_category& error_category() {
  static const struct final : std::error_category {
    [[nodiscard]] const char* name() const noexcept override { return "sandsync"; }
    [[nodiscard]] std::string message(int code) const override {
      return std::string(to_string(static_cast<Errc>(code)));
    }
  } category;
  return category;
}

inline std::error_code make_error_code(Errc code) {
  return {static_cast<int>(code), error_category()};
}

namespace detail {

inline std::string describe_error(std::string text, const ErrorDetails& details) {
  const char* separator = ": ";
  for (const auto& problem : details.problems) {
    text += std::exchange(separator, "; ") + problem.message;
  }
  constexpr std::size_t shown = 2000;
  std::string_view output = details.output;
  output = output.substr(0, output.find_last_not_of(" \r\n") + 1);
  if (output.size() > shown) output.remove_prefix(output.size() - shown);
  for (separator = ": "; !output.empty();) {
    const auto line = output.substr(0, output.find_first_of("\r\n"));
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    const auto start = line.find_first_not_of(" \t");
    if (start != std::string_view::npos)
      text.append(std::exchange(separator, " | ")).append(line.substr(start));
  }
  return printable(text);
}

}  // namespace detail

inline Error::Error(Errc code, std::string message, ErrorDetails details)
    : std::runtime_error(detail::describe_error(message, details)),
      code_(code),
      message_(std::make_shared<const std::string>(std::move(message))),
      details_(std::make_shared<const ErrorDetails>(std::move(details))) {}

}  // namespace sandsync
