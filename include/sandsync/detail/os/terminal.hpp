#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "sandsync/detail/os/fd.hpp"

namespace sandsync::detail {

/// Each child runs in a process group of its own, which may not use the terminal. This lends it to
/// one that has a question, such as `sudo`. Members may be called from several threads.
class TerminalLoan {
 public:
  /// Whether some child has the terminal now.
  static bool is_lent() { return lent_; }

  /// Whether the terminal is neither this process's nor lent by it.
  static bool is_in_background() {
    const std::lock_guard lock(mutex_);
    const Fd terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
    return terminal && !lent_ && ::tcgetpgrp(terminal.get()) != ::getpgrp();
  }

  /// False while another child has it, or this process is not in the foreground itself.
  bool begin(pid_t group) {
    const std::lock_guard lock(mutex_);
    if (terminal_) return ::tcgetpgrp(terminal_.get()) == group;
    if (lent_.exchange(true)) return false;
    terminal_ = Fd(::open("/dev/tty", O_RDWR | O_CLOEXEC));
    if (terminal_ && ::tcgetpgrp(terminal_.get()) == ::getpgrp() &&
        ::tcgetattr(terminal_.get(), &settings_) == 0 && ::tcsetpgrp(terminal_.get(), group) == 0)
      return true;
    terminal_.reset();
    return lent_ = false;
  }

  /// Takes the terminal back, with the settings that it had. False if it was not lent.
  bool end() noexcept {
    const std::lock_guard lock(mutex_);
    if (!terminal_) return false;
    // From the background, each of these calls would otherwise stop this process.
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
    ::tcsetpgrp(terminal_.get(), ::getpgrp());
    ::tcsetattr(terminal_.get(), TCSANOW, &settings_);
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    terminal_.reset();
    lent_ = false;
    return true;
  }

 private:
  static inline std::atomic<bool> lent_{false};
  static inline std::mutex mutex_;

  Fd terminal_;
  termios settings_{};
};

}  // namespace sandsync::detail
