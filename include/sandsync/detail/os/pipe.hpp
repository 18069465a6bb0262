#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>
#include <system_error>

#include "sandsync/detail/os/fd.hpp"

namespace sandsync::detail {

/// A kernel pipe whose ends no child inherits by accident.
struct Pipe {
  Fd read{};
  Fd write{};

  /// Throws `not_started`: pipes are made before the process that needs them.
  static Pipe open() {
    std::array<int, 2> ends{};
#ifdef __APPLE__
    if (::pipe(ends.data()) != 0) fail();
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
#else
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail();
#endif
    Pipe pipe{.read = Fd(ends[0]), .write = Fd(ends[1])};
    // In a host that closed its standard streams, an end could be overwritten by a child's dup2.
    for (Fd* end : {&pipe.read, &pipe.write}) {
      if (end->get() > STDERR_FILENO) continue;
      *end = Fd(::fcntl(end->get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
      if (!*end) fail();
    }
    return pipe;
  }

  /// Asks for a buffer that lets both sides work in long turns. A refusal only costs speed.
  void enlarge() const {
#ifdef F_SETPIPE_SZ
    ::fcntl(write.get(), F_SETPIPE_SZ, 1 << 20);
#endif
  }

 private:
  [[noreturn]] static void fail() {
    throw Error(Errc::not_started,
                "cannot create a pipe: " + std::generic_category().message(errno));
  }
};

inline void set_nonblocking(const Fd& fd) {
  ::fcntl(fd.get(), F_SETFL, ::fcntl(fd.get(), F_GETFL) | O_NONBLOCK);
}

/// An event that `poll` can wait for. It stays raised until it is lowered.
class PollFlag {
 public:
  PollFlag() {
    set_nonblocking(pipe_.read);
    set_nonblocking(pipe_.write);
  }

  void lower() const noexcept {
    for (std::array<char, 256> bytes{}; ::read(fd(), bytes.data(), bytes.size()) > 0;) {
    }
  }

  void raise() const noexcept {
    [[maybe_unused]] const auto ignored = ::write(pipe_.write.get(), "!", 1);
  }
  [[nodiscard]] int fd() const { return pipe_.read.get(); }

 private:
  Pipe pipe_ = Pipe::open();
};

}  // namespace sandsync::detail
