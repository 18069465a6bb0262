#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync {

/// How a command ended, going by the shell's conventions for its status.
enum class CommandOutcome : std::uint8_t {
  success,
  failure,
  command_not_found,  ///< Status 127.
  permission_denied,  ///< Status 126: the program cannot be run, or its directory entered.
  timeout,
};

constexpr std::string_view to_string(CommandOutcome outcome) {
  switch (outcome) {
    case CommandOutcome::success: return "success";
    case CommandOutcome::failure: return "failure";
    case CommandOutcome::command_not_found: return "command_not_found";
    case CommandOutcome::permission_denied: return "permission_denied";
    case CommandOutcome::timeout: return "timeout";
  }
  return "unknown";
}

struct CommandResult : RunResult {
  CommandOutcome outcome = CommandOutcome::success;
  std::string missing_command{};  ///< After `command_not_found`, if the shell's message names it.
};

/// Output for a person or a model: about `max_bytes` from its two ends, and a line that counts what
/// was left out between them. The result is UTF-8, with no control character but newline and tab.
inline std::string for_display(std::string_view output, std::size_t max_bytes = 16'000) {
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

namespace detail {

/// NAME in the last "sh: 1: NAME: not found" or "bash: NAME: command not found".
inline std::string missing_command_in(std::string_view errors) {
  std::string_view name;
  while (!errors.empty()) {
    auto line = take_until(errors, '\n');
    if (!line.ends_with(": not found") && !line.ends_with(": command not found")) continue;
    line = line.substr(0, line.rfind(':'));
    const auto start = line.rfind(": ");
    name = line.substr(start == std::string_view::npos ? 0 : start + 2);
  }
  return std::string(name);
}

inline CommandResult classify(RunResult run) {
  CommandResult result{std::move(run)};
  if (result.timed_out) {
    result.outcome = CommandOutcome::timeout;
  } else if (result.status == 127) {
    result.outcome = CommandOutcome::command_not_found;
    result.missing_command = missing_command_in(result.err);
  } else if (result.status != 0) {
    result.outcome =
        result.status == 126 ? CommandOutcome::permission_denied : CommandOutcome::failure;
  }
  return result;
}

}  // namespace detail
}  // namespace sandsync
