#pragma once

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <stop_token>
#include <string_view>

#include "console.hpp"
#include "errors.hpp"

// The user's terminal, for `run --tty`.
namespace sandsync::cli {

inline Terminal this_terminal() {
  Terminal terminal{.size = [] {
    winsize size{};
    if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
      return TerminalSize{};
    return TerminalSize{.rows = size.ws_row, .columns = size.ws_col};
  }};
  const char* type = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  if (type != nullptr && *type != '\0') terminal.type = type;
  return terminal;
}

/// For its lifetime, every key goes to the command and sandsync says nothing. Afterwards the
/// terminal is as it was, even if the command died in the middle of drawing.
class LentTerminal {
 public:
  /// The mode is put back at `stop` too, since further signals end the process at once.
  LentTerminal(Console& console, int screen, const std::stop_token& stop)
      : console_(console),
        screen_(screen),
        saved_(enter_raw_mode()),
        on_stop_(stop, [this] { leave_raw_mode(); }) {
    console_.hold_messages();
  }
  LentTerminal(const LentTerminal&) = delete;
  LentTerminal& operator=(const LentTerminal&) = delete;
  LentTerminal(LentTerminal&&) = delete;
  LentTerminal& operator=(LentTerminal&&) = delete;
  ~LentTerminal() {
    constexpr std::string_view reset =
        "\033[0m\033[?25h\033[?7h"                                 // Colours, cursor and wrapping.
        "\033[?1l\033>\033[>4m\033[<u\033[?2004l"                  // Keys and paste.
        "\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1004l"  // Mouse and focus.
        "\0337\033[r\0338"  // The scrolling region, whose reset moves the cursor.
        "\033[?1049l";      // The alternate screen. Where it was left already, that cursor is used.
    if (::isatty(screen_) == 1) {
      if (saw_escape_) console_.write(screen_, reset);
      if (in_line_) console_.write(screen_, "\r\n");
    }
    leave_raw_mode();
    console_.release_messages();
  }

  /// Takes note of the command's output.
  void notice(std::string_view bytes) {
    if (bytes.find('\033') != std::string_view::npos) saw_escape_ = true;
    if (!bytes.empty()) in_line_ = !bytes.ends_with('\n');
  }

 private:
  static termios enter_raw_mode() {
    termios saved{};
    if (::tcgetattr(STDIN_FILENO, &saved) != 0) throw io_error("set up", "the terminal");
    auto raw = saved;
    ::cfmakeraw(&raw);
    if (::tcsetattr(STDIN_FILENO, TCSANOW, &raw) != 0) throw io_error("set up", "the terminal");
    return saved;
  }

  void leave_raw_mode() const { ::tcsetattr(STDIN_FILENO, TCSANOW, &saved_); }

  Console& console_;
  int screen_;
  termios saved_;
  std::stop_callback<std::function<void()>> on_stop_;
  bool saw_escape_ = false;
  bool in_line_ = false;
};

}  // namespace sandsync::cli
