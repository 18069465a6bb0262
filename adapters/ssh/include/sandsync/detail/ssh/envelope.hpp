#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/protocol/runner.hpp"

// What surrounds a script on its way through the user's login shell, and the reader of the marks
// that it leaves in the output. The login shell may be tcsh or fish, so it sees only single-quoted
// words without a quote, a newline, `!` or `\\`: what they all read alike.
namespace sandsync::detail {

/// Runs the script `$0` as the leader of a process group. OpenSSH has made one; Dropbear has not.
inline constexpr std::string_view ssh_launch_script =
    R"sh(kill -0 "-$$" 2>/dev/null || { command -v setsid >/dev/null && exec setsid sh -c "$0" sh "$@"; }
eval "$0")sh";

/// Marks both streams with its process id before the script, and with the status after it. So a
/// profile's output can be told apart, the script can be killed, and a status of 0 is certain.
inline constexpr std::string_view ssh_supervisor_script = R"sh(exec 3>&2 2>/dev/null
printf "\001%s:%s\n" "$1" "$$"
printf "\001%s:%s\n" "$1" "$$" >&3
(exec sh -c "$2" sh "$3" 2>&3 3>&-)
status=$?
printf "\001%s:%s\n" "$1" "$status"
printf "\001%s:%s\n" "$1" "$status" >&3)sh";

/// Runs its first argument, which has a final dot to protect its final newlines.
inline constexpr std::string_view ssh_unescape_script = R"sh(set -- "$(printf %b "$1")"
eval "${1%.}")sh";

/// Takes that argument from standard input. `read` alone never takes more than its line.
inline constexpr std::string_view ssh_read_script = R"sh(IFS= read -r sandsync_line || exit 126
set -- "$sandsync_line"
unset sandsync_line)sh";

/// Ends the process group `$group`.
inline constexpr std::string_view ssh_kill_script = R"sh(: "${group:?}"
kill -TERM "-$group" || kill -TERM "$group"
for _ in 1 2 3; do
  kill -0 "-$group" || exit 0
  sleep 0.1
done
kill -KILL "-$group"
)sh";

inline std::string on_one_line(std::string_view script) {
  std::string line(script);
  std::replace(line.begin(), line.end(), '\n', ';');
  return line;
}

/// What `printf %b` turns back into `script`.
inline std::string escape_for_any_shell(std::string_view script) {
  std::string text;
  for (const char c : script) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\0') throw Error(Errc::invalid_argument, "a command contains a NUL byte");
    if (c == '\n') {
      text += "\\n";
    } else if (byte < ' ' || byte > '~' || c == '\'' || c == '\\' || c == '!') {
      text += "\\0";
      for (const unsigned shift : {6U, 3U, 0U})
        text += static_cast<char>('0' + (byte >> shift & 7));
    } else {
      text += c;
    }
  }
  return text;
}

struct SshEnvelope {
  std::string command{};   ///< For the login shell.
  std::string preamble{};  ///< To send before the input: a script too long for the command.
};

/// `escaped` is from `escape_for_any_shell`, and `mark` is letters and digits.
inline SshEnvelope wrap_for_ssh(const std::string& escaped, const std::string& mark, bool has_input,
                                std::size_t max_command_bytes) {
  const auto argument = (has_input ? "set --; " : "set --; exec </dev/null; ") + escaped + ".";
  const auto start = "exec sh -c '" + on_one_line(ssh_launch_script) + "' '" +
                     on_one_line(ssh_supervisor_script) + "' " + mark + " '";
  auto command = start + on_one_line(ssh_unescape_script) + "' '" + argument + "'";
  if (command.size() <= max_command_bytes) return {.command = std::move(command)};
  return {.command =
              start + on_one_line(ssh_read_script) + ";" + on_one_line(ssh_unescape_script) + "'",
          .preamble = argument + "\n"};
}

/// Passes on what lies between the supervisor's two marks in one stream.
class MarkedStream {
 public:
  MarkedStream(const std::string& mark, Sink sink)
      : mark_("\001" + mark + ":"), sink_(std::move(sink)) {}

  void feed(std::string_view bytes) {
    std::string joined;
    if (!held_.empty()) bytes = joined = std::exchange(held_, {}).append(bytes);
    while (!bytes.empty() && !status_) {
      const auto at = find_mark(bytes);
      pass(bytes.substr(0, at));
      bytes.remove_prefix(at);
      if (bytes.find('\n') == std::string_view::npos && bytes.size() < mark_.size() + 16) {
        held_ = bytes;
        return;
      }
      const auto number = parse_number<int>(take_until(bytes, '\n').substr(mark_.size()));
      if (!number || *number < 0) {
        throw Error(Errc::outcome_unknown, "the SSH server changed a command's output");
      }
      (process_ ? status_ : process_) = number;
    }
  }

  /// For a stream that ended without its second mark.
  void finish() { pass(std::exchange(held_, {})); }

  [[nodiscard]] std::optional<int> process() const { return process_; }
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// The end of what the login shell printed before the script.
  [[nodiscard]] const std::string& banner() const { return banner_; }
  void mute() { sink_ = nullptr; }

 private:
  /// Where a mark starts, or may turn out to start; else the size.
  [[nodiscard]] std::size_t find_mark(std::string_view bytes) const {
    if (const auto at = bytes.find(mark_); at != std::string_view::npos) return at;
    auto at = bytes.size() - std::min(bytes.size(), mark_.size());
    while (!mark_.starts_with(bytes.substr(at))) ++at;
    return at;
  }

  void pass(std::string_view bytes) {
    constexpr std::size_t kept = 1000;
    if (!process_) {
      banner_ += bytes;
      banner_.erase(0, banner_.size() - std::min(banner_.size(), kept));
    } else if (sink_ && !bytes.empty()) {
      sink_(bytes);
    }
  }

  std::string mark_;
  Sink sink_;
  std::string held_;
  std::string banner_;
  std::optional<int> process_;
  std::optional<int> status_;
};

}  // namespace sandsync::detail
