#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "arguments.hpp"
#include "files.hpp"
#include "sandsync/workspace/progress.hpp"

namespace sandsync::cli {

/// As `write_to`, but after `stop`, a pipe whose reader has stalled counts as closed.
inline int write_until(const std::stop_token& stop, int fd, std::string_view bytes) {
  struct stat found{};
  if (::fstat(fd, &found) != 0 || (!S_ISFIFO(found.st_mode) && !S_ISSOCK(found.st_mode)))
    return write_to(fd, bytes);
  while (!bytes.empty()) {
    constexpr int patience_ms = 500;
    const bool is_last_wait = stop.stop_requested();
    pollfd writable{.fd = fd, .events = POLLOUT, .revents = 0};
    if (::poll(&writable, 1, patience_ms) <= 0) {
      if (is_last_wait) return EPIPE;
      continue;
    }
    const auto piece = bytes.substr(0, PIPE_BUF);  // So much is sure not to block.
    if (const int error = write_to(fd, piece)) return error;
    bytes.remove_prefix(piece.size());
  }
  return 0;
}

inline bool is_dumb_terminal() {
  const char* name = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  return name != nullptr && std::string_view(name) == "dumb";
}

/// Standard output and error, shared by threads, with progress kept out of the way of other text.
class Console {
 public:
  Console(const OutputArguments& options, std::stop_token stop)
      : stop_(std::move(stop)),
        quiet_(options.quiet),
        bar_(::isatty(STDERR_FILENO) == 1 && !is_dumb_terminal()) {}

  /// Writes bytes as they are. Returns 0, or the `errno` that stopped it.
  int write(int fd, std::string_view bytes) {
    const std::lock_guard lock(mutex_);
    erase_bar();
    return pass_on(fd, bytes);
  }

  /// One line on standard error, escaped.
  void say(std::string_view text) {
    const auto line = "sandsync: " + printable(text) + "\n";
    const std::lock_guard lock(mutex_);
    if (held_) {
      if (held_->find(line) == std::string::npos) *held_ += line;
      return;
    }
    erase_bar();
    pass_on(STDERR_FILENO, line);
  }

  /// While a command draws on the screen, what is said waits, without repeats.
  void hold_messages() {
    const std::lock_guard lock(mutex_);
    held_.emplace();
  }

  void release_messages() {
    const std::lock_guard lock(mutex_);
    pass_on(STDERR_FILENO, std::exchange(held_, std::nullopt).value_or(""));
  }

  /// As `say`, unless `--quiet` was given.
  void note(std::string_view text) {
    if (!quiet_) say(text);
  }

  void progress(const ProgressEvent& event) { progress(to_string(event), event.transfer); }

  /// `text` is escaped already.
  void progress(const std::string& text, const std::optional<TransferProgress>& transfer) {
    const std::lock_guard lock(mutex_);
    // A program that has been lent the terminal may be asking a question there.
    const auto foreground = ::tcgetpgrp(STDERR_FILENO);
    if (quiet_ || pauses_ > 0 || (foreground > 0 && foreground != ::getpgrp())) return;
    if (bar_) {
      draw_bar(text, transfer);
    } else if (is_due(transfer)) {
      pass_on(STDERR_FILENO, text + "\n");
    }
  }

  /// While a user's command or a prompt owns the screen, a bar would overwrite an unfinished line.
  void pause_progress() {
    const std::lock_guard lock(mutex_);
    erase_bar();
    ++pauses_;
  }

  void resume_progress() {
    const std::lock_guard lock(mutex_);
    --pauses_;
  }

 private:
  /// A reader that has gone, or has stalled after a stop, is not waited for again.
  int pass_on(int fd, std::string_view bytes) {
    const int error = closed_.contains(fd) ? EPIPE : write_until(stop_, fd, bytes);
    if (error == EPIPE) closed_.insert(fd);
    return error;
  }

  using Clock = std::chrono::steady_clock;

  /// The end of a transfer always, and otherwise a line a second.
  bool is_due(const std::optional<TransferProgress>& transfer) {
    const auto now = Clock::now();
    const bool ended = transfer && transfer->total != 0 && transfer->percent() == 100;
    if (!ended && now - last_line_ < std::chrono::seconds(1)) return false;
    last_line_ = now;
    return true;
  }

  void draw_bar(const std::string& text, const std::optional<TransferProgress>& transfer) {
    std::string line;
    if (transfer) {
      constexpr std::size_t cells = 20;
      const std::size_t filled = transfer->percent() * cells / 100;
      line = "[" + std::string(filled, '#') + std::string(cells - filled, '.') + "] ";
    }
    line += text;
    // A line that wraps cannot be erased. Bytes never number fewer than the columns they fill.
    winsize size{};
    const bool sized = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    std::size_t length = std::min<std::size_t>(line.size(), sized ? size.ws_col - 1 : 79);
    while (length > 0 && (static_cast<unsigned char>(line[length]) & 0xC0U) == 0x80) --length;
    write_to(STDERR_FILENO, "\r" + line.substr(0, length) + "\x1b[K");
    drawn_ = true;
  }

  void erase_bar() {
    if (std::exchange(drawn_, false)) write_to(STDERR_FILENO, "\r\x1b[K");
  }

  std::mutex mutex_;
  std::stop_token stop_;
  std::set<int> closed_;
  std::optional<std::string> held_;
  bool quiet_;
  bool bar_;
  bool drawn_ = false;
  int pauses_ = 0;
  Clock::time_point last_line_ = Clock::now();
};

}  // namespace sandsync::cli
