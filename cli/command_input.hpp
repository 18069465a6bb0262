#pragma once

#include <sys/ioctl.h>
#include <sys/select.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <stop_token>
#include <string_view>

#include "errors.hpp"
#include "sandsync/protocol/runner.hpp"

// What a user's command reads.
namespace sandsync::cli {

/// An `Input`. It uses `select`, because the `poll` of macOS does not work on terminals.
inline std::size_t read_standard_input(std::span<char> buffer, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(STDIN_FILENO, &readable);
    timeval patience{.tv_sec = 0, .tv_usec = 50'000};
    if (::select(STDIN_FILENO + 1, &readable, nullptr, nullptr, &patience) == 0) continue;
    const auto count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno == EIO) break;  // The terminal has gone.
    if (errno != EINTR && errno != EAGAIN) throw io_error("read", "standard input");
  }
  return 0;
}

/// `bytes` must outlive it.
inline Input input_of(std::string_view bytes) {
  return [bytes](std::span<char> buffer, const std::stop_token&) mutable {
    const auto count = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(count);
    return count;
  };
}

/// Whether a pipe or a file on standard input has bytes to give.
inline bool has_input_waiting() {
  int count = 0;
  return ::isatty(STDIN_FILENO) != 1 && ::ioctl(STDIN_FILENO, FIONREAD, &count) == 0 && count > 0;
}

}  // namespace sandsync::cli
