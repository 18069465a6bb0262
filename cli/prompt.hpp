#pragma once

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "console.hpp"
#include "files.hpp"

namespace sandsync::cli {

/// Turns a terminal's echo off for its lifetime.
class HiddenInput {
 public:
  explicit HiddenInput(int terminal) : terminal_(terminal) {
    if (::tcgetattr(terminal_, &saved_) != 0) throw io_error("set up", "the terminal");
    auto hidden = saved_;
    hidden.c_lflag &= ~static_cast<tcflag_t>(ECHO);
    if (::tcsetattr(terminal_, TCSANOW, &hidden) != 0) throw io_error("set up", "the terminal");
  }
  HiddenInput(const HiddenInput&) = delete;
  HiddenInput& operator=(const HiddenInput&) = delete;
  HiddenInput(HiddenInput&&) = delete;
  HiddenInput& operator=(HiddenInput&&) = delete;
  ~HiddenInput() {
    ::tcsetattr(terminal_, TCSANOW, &saved_);
    write_to(terminal_, "\n");
  }

 private:
  int terminal_;
  termios saved_{};
};

/// Only with a terminal as standard input, so that a harness never waits on a hidden question.
inline bool can_ask() { return ::isatty(STDIN_FILENO) == 1; }

/// Asks for a line without showing it.
inline std::optional<std::string> ask_secret(const std::string& prompt,
                                             const std::stop_token& stop) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  if (stop.stop_requested()) return std::nullopt;
  const Fd terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  if (!terminal) return std::nullopt;
  try {
    const HiddenInput hidden(terminal.get());
    write_to(terminal.get(), prompt + (prompt.ends_with(' ') ? "" : " "));
    auto line = read_some(terminal.get(), "the terminal", stop);
    if (!line.ends_with('\n')) return std::nullopt;
    line.pop_back();
    return line;
  } catch (const Error&) {
    return std::nullopt;  // The login then fails, and says what it lacked.
  }
}

}  // namespace sandsync::cli
