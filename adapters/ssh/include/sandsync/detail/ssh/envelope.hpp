#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "sandsync/detail/ssh/envelope.sh.hpp"

namespace sandsync::detail {

/// A script on its way through the user's login shell (see envelope.sh).
struct SshEnvelope {
  std::string command{};   ///< For the login shell.
  std::string preamble{};  ///< To send before the input: a script too long for the command.
};

/// `escaped` is from `escape_script`.
inline SshEnvelope wrap_for_ssh(const std::string& escaped, const std::string& nonce,
                                bool has_input, std::size_t max_command_bytes) {
  auto command =
      command_line({"exec", "sh", "-c", as_program(sh::envelope::lead_group),
                    as_program(sh::envelope::supervise), nonce,
                    as_program(sh::envelope::run_escaped), "sh", has_input ? "input" : "no-input"});
  command.pop_back();
  std::replace(command.begin(), command.end(), '\n', ';');
  const auto argument = " '" + escaped + ".'";
  if (command.size() + argument.size() <= max_command_bytes) return {.command = command + argument};
  return {.command = std::move(command), .preamble = escaped + ".\n"};
}

}  // namespace sandsync::detail
