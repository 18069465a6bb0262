#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <stop_token>
#include <string>
#include <string_view>

#include "arguments.hpp"
#include "errors.hpp"

// Descriptors, and files that the user names on the command line.
namespace sandsync::cli {

/// Owns a file descriptor, which is negative after a failure to open.
class Fd {
 public:
  explicit Fd(int fd) : fd_(fd) {}
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  Fd(Fd&&) = delete;
  Fd& operator=(Fd&&) = delete;
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// Reads what `fd` has, waiting until it has something or `stop` is requested. Empty at the end.
inline std::string read_some(int fd, std::string_view name, const std::stop_token& stop) {
  for (pollfd readable{.fd = fd, .events = POLLIN, .revents = 0}; ::poll(&readable, 1, 100) == 0;) {
    throw_if_stopped(stop);
  }
  std::string bytes(64 * 1024, '\0');
  const auto count = ::read(fd, bytes.data(), bytes.size());
  if (count < 0 && errno == EINTR) return read_some(fd, name, stop);
  if (count < 0) throw io_error("read", name);
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

/// Returns 0, or the `errno` that stopped it.
inline int write_to(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {  // A parent, such as Node, may hand over a non-blocking pipe.
      pollfd writable{.fd = fd, .events = POLLOUT, .revents = 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

/// The bytes of a file, of a pipe such as `<(command)`, or of standard input for `-`.
inline std::string read_input(const std::string& path, const std::stop_token& stop) {
  constexpr std::size_t largest = std::size_t{256} << 20U;
  const Fd file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw io_error("read", path);
  std::string text;
  for (;;) {
    const auto bytes = read_some(file.get(), path, stop);
    if (bytes.empty()) return text;
    text += bytes;
    if (text.size() > largest) fail(Errc::invalid_argument, path, "is larger than 256 MiB");
  }
}

/// A typed file as UTF-8 with `\n` between its lines, however an editor saved it.
inline std::string text_with_unix_lines(std::string_view bytes) {
  std::string text;
  char last = 0;
  for (const char byte : decode_text_file(bytes)) {
    if (byte != '\n' || last != '\r') text += byte == '\r' ? '\n' : byte;
    last = byte;
  }
  return text;
}

/// The patterns of each `--exclude-from`, then each `--exclude`, so that the latter can override.
inline Words exclude_patterns(const StageArguments& stage, const std::stop_token& stop) {
  Words patterns;
  for (const auto& file : stage.exclude_from) {
    const auto text = text_with_unix_lines(read_input(file, stop));
    if (text.find('\0') != std::string::npos) {
      fail(Errc::invalid_argument, file, "holds NUL bytes; save it as UTF-8 text");
    }
    for (std::string_view rest = text; !rest.empty();) {
      const auto line = take_until(rest, '\n');
      const bool is_blank = line.find_first_not_of(' ') == std::string_view::npos;
      if (!is_blank && !line.starts_with('#')) patterns.emplace_back(line);
    }
  }
  patterns.insert(patterns.end(), stage.exclude.begin(), stage.exclude.end());
  return patterns;
}

}  // namespace sandsync::cli
