#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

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
inline std::string for_display(std::string_view output, std::size_t max_bytes = 16'000);

}  // namespace sandsync

#include "sandsync/impl/command.ipp"
