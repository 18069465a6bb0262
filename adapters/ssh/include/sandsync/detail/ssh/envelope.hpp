#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/ssh/envelope.sh.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// A script on its way through the user's login shell; see envelope.sh.
struct Envelope {
  std::string command{};
  std::string preamble{};  ///< To send before the input: a script too long for the command.
};

/// A request must fit in one packet, and Dropbear hangs up on a command of over 9,000 bytes.
inline std::size_t longest_ssh_command(bool server_is_openssh) {
  return server_is_openssh ? 32'000 : 8'000;
}

inline Envelope put_in_envelope(std::string_view script, const std::string& nonce, bool has_input,
                                bool server_is_openssh) {
  Envelope envelope{command_line({"exec", "sh", "-c", as_program(sh::envelope::lead_group),
                                  as_program(sh::envelope::supervise), nonce,
                                  as_program(sh::envelope::run_escaped), "sh",
                                  has_input ? "input" : "no-input"})};
  auto& command = envelope.command;
  command.pop_back();
  std::ranges::replace(command, '\n', ';');
  const auto escaped = escape_script(script) + ".";
  if (command.size() + escaped.size() + 3 <= longest_ssh_command(server_is_openssh)) {
    command += " '" + escaped + "'";
  } else {
    envelope.preamble = escaped + "\n";
  }
  return envelope;
}

/// A script with a terminal has no envelope, and no input that could carry it.
inline std::string terminal_command(std::string_view script, bool server_is_openssh) {
  auto command = "exec " + for_any_shell(script);
  const auto most = longest_ssh_command(server_is_openssh);
  if (command.size() <= most) return command;
  throw Error(Errc::limit_exceeded, "over SSH, a command with a terminal may take " +
                                        std::to_string(most) +
                                        " bytes with its variables, and this one takes " +
                                        std::to_string(command.size()));
}

inline Error terminal_refused() {
  return {Errc::not_started, "the SSH server refused to give the command a terminal"};
}

inline Error command_refused() {
  return {Errc::not_started, "the SSH server refused to run a command"};
}

/// Closing a channel leaves its command running, so another call runs this.
inline std::string script_to_end(int group) {
  return Script().run(sh::process::ss_end, {std::to_string(group), "3"}).text();
}

inline Error shell_did_not_start(std::string output, int status) {
  return {Errc::not_started,
          "the login shell did not start 'sh'",
          {.output = std::move(output), .status = status}};
}

inline Error ssh_timeout(const std::string& host, Duration timeout) {
  return {Errc::timed_out, "a command on " + in_quotes(host) + " did not end within " +
                               std::to_string(timeout.count()) + " ms"};
}

}  // namespace sandsync::detail
