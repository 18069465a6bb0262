#pragma once

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers): POSIX declares its calls here
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>

#include "sandsync/detail/os/pipe.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// A terminal for a child, of which this process is the keyboard and the screen.
class PseudoTerminal {
 public:
  /// Throws `not_started`.
  explicit PseudoTerminal(TerminalSize size) : master_(::posix_openpt(open_flags)) {
    std::array<char, 128> name{};
    if (!master_ || ::fcntl(fd(), F_SETFD, FD_CLOEXEC) != 0 || ::grantpt(fd()) != 0 ||
        ::unlockpt(fd()) != 0 || ::ptsname_r(fd(), name.data(), name.size()) != 0)
      fail();
    path_ = name.data();
    slave_ = Fd(::open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
    termios settings{};
    if (!slave_ || ::tcgetattr(slave_.get(), &settings) != 0) fail();
    settings.c_iflag |= IUTF8;
    ::tcsetattr(slave_.get(), TCSANOW, &settings);
    set_nonblocking(master_);
    resize(size);
  }

  /// For the child to open.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int fd() const { return master_.get(); }

  void resize(TerminalSize size) const {
    winsize window{};
    window.ws_row = size.rows;
    window.ws_col = size.columns;
    ::ioctl(fd(), TIOCSWINSZ, &window);
  }

  /// Waits while the terminal is full. What it refuses is dropped.
  void type(std::string_view keys, const std::stop_token& stop) const {
    while (!keys.empty() && !stop.stop_requested()) {
      const auto count = ::write(fd(), keys.data(), keys.size());
      if (count < 0 && errno != EAGAIN && errno != EINTR) return;
      pollfd room{.fd = fd(), .events = POLLOUT, .revents = 0};
      if (count <= 0) ::poll(&room, 1, 50);
      if (count > 0) keys.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  /// What has been shown since the last call. It does not wait.
  [[nodiscard]] std::string_view read(std::span<char> buffer) const {
    const auto count = ::read(fd(), buffer.data(), buffer.size());
    return {buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
  }

  void hang_up() {
    slave_.reset();
    master_.reset();
  }

 private:
#ifdef __linux__
  static constexpr int open_flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
#else
  static constexpr int open_flags = O_RDWR | O_NOCTTY;
#endif

  [[noreturn]] static void fail() {
    throw Error(Errc::not_started,
                "cannot create a terminal: " + std::generic_category().message(errno));
  }

  Fd master_;
  Fd slave_;  // Held open, so that the terminal outlasts a moment in which no child has it.
  std::string path_;
};

}  // namespace sandsync::detail
