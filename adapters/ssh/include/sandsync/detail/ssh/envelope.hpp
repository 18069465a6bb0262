#pragma once

#include <algorithm>
#include <string>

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
  if (command.size() + escaped.size() + 3 <= (server_is_openssh ? 32'000U : 8'000U)) {
    command += " '" + escaped + "'";
  } else {
    envelope.preamble = escaped + "\n";
  }
  return envelope;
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
