#pragma once

#include <poll.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <stop_token>
#include <string_view>
#include <utility>

#include "sandsync/detail/os/process.hpp"
#include "sandsync/detail/os/pseudo_terminal.hpp"
#include "sandsync/detail/os/terminal_feed.hpp"

namespace sandsync::detail {

/// One child that leads a session on a terminal of its own.
class TerminalProcess {
 public:
  TerminalProcess(ProcessSpec spec, const TerminalStreams& streams)
      : streams_(streams),
        size_(size_of(streams.terminal)),
        terminal_(size_),
        spec_(on_terminal(std::move(spec))),
        child_(spec_, {-1, -1, -1}) {}
  TerminalProcess(const TerminalProcess&) = delete;
  TerminalProcess& operator=(const TerminalProcess&) = delete;
  /// An interactive shell ignores a request to end, but passes a hangup on to its jobs.
  ~TerminalProcess() { terminal_.hang_up(); }

  int wait() {
    const std::stop_callback on_stop(spec_.stop, [this] { interrupted_.raise(); });
    const TerminalFeed feed(
        streams_, size_,
        {.type = [this](auto keys, const auto& stop) { terminal_.type(keys, stop); },
         .resize = [this](auto size, const auto& /*stop*/) { terminal_.resize(size); },
         .on_failure = [this] { interrupted_.raise(); }});
    for (;;) {
      std::array<pollfd, 3> fds{readable(terminal_.fd()), readable(child_.exited_fd()),
                                readable(interrupted_.fd())};
      const int left = milliseconds_left(spec_, started_);
      if (::poll(fds.data(), fds.size(), left) < 0 && errno != EINTR)
        fail_io("wait for", spec_.argv[0]);
      throw_if_stopped(spec_.stop);
      feed.throw_if_failed();
      if (fds[1].revents != 0) return finish();
      if (left == 0) throw process_timeout(spec_);
      if (fds[0].revents != 0) deliver();
    }
  }

 private:
  [[nodiscard]] ProcessSpec on_terminal(ProcessSpec spec) const {
    spec.terminal = terminal_.path();
    spec.env.emplace_back("TERM", streams_.terminal.type);
    return spec;
  }

  std::size_t deliver() {
    const auto shown = terminal_.read(buffer_);
    if (!shown.empty() && streams_.out) streams_.out(shown);
    return shown.size();
  }

  /// Takes no more than a terminal can hold: a background grandchild may write for ever.
  int finish() {
    for (std::size_t total = 0; total < std::size_t{256} << 10U;) {
      const auto count = deliver();
      if (count == 0) break;
      total += count;
    }
    return reap_status(child_, spec_);
  }

  const TerminalStreams& streams_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::array<char, 16 * 1024> buffer_{};
  PollFlag interrupted_;
  TerminalSize size_;
  PseudoTerminal terminal_;
  ProcessSpec spec_;
  Child child_;
};

/// As `run_process`, for a program on a new terminal.
inline int run_in_terminal(ProcessSpec spec, const TerminalStreams& streams) {
  throw_if_stopped(spec.stop);
  return TerminalProcess(std::move(spec), streams).wait();
}

}  // namespace sandsync::detail
