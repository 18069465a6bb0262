#pragma once

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <exception>
#include <memory>
#include <thread>

#include "sandsync/detail/os/pipe.hpp"
#include "sandsync/detail/os/spawn.hpp"

namespace sandsync::detail {

inline pollfd readable(int fd) { return {.fd = fd, .events = POLLIN, .revents = 0}; }

/// Of a program's time, as `poll` takes it.
inline int milliseconds_left(const ProcessSpec& spec,
                             std::chrono::steady_clock::time_point started) {
  if (!spec.timeout) return -1;
  const auto spent =
      std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - started);
  return static_cast<int>(
      std::clamp<Duration>(*spec.timeout - spent, Duration::zero(), std::chrono::hours(1)).count());
}

inline Error process_timeout(const ProcessSpec& spec) {
  return {Errc::timed_out, in_quotes(spec.argv[0]) + " did not end within " +
                               std::to_string(spec.timeout.value_or(Duration()).count()) + " ms"};
}

inline int reap_status(Child& child, const ProcessSpec& spec) {
  if (const auto status = child.reap()) return *status;
  throw Error(Errc::outcome_unknown, "the exit status of " + in_quotes(spec.argv[0]) +
                                         " was lost; does this program ignore SIGCHLD?");
}

/// One child and the copying of its streams. Input has its own thread, because a source may block.
class ProcessRun {
 public:
  ProcessRun(const ProcessSpec& spec, const ExecStreams& streams)
      : spec_(spec),
        streams_(streams),
        in_(streams.input ? Pipe::open() : Pipe{}),
        out_(streams.out ? Pipe::open() : Pipe{}),
        err_(streams.err ? Pipe::open() : Pipe{}),
        child_(spec, {in_.read.get(), out_.write.get(), err_.write.get()}) {
    if (in_.write) in_.enlarge();
    if (out_.write) out_.enlarge();
    in_.read.reset();
    out_.write.reset();
    err_.write.reset();
    if (in_.write) feeder_ = std::jthread([this] { feed(); });
  }
  ProcessRun(const ProcessRun&) = delete;
  ProcessRun& operator=(const ProcessRun&) = delete;
  /// The child ends before its input is closed, so it never takes a cut stream for a whole one.
  ~ProcessRun() { child_.end(); }

  int wait() {
    const std::stop_callback on_stop(spec_.stop, [this] { interrupted_.raise(); });
    for (;;) {
      std::array<pollfd, 4> fds{readable(out_.read.get()), readable(err_.read.get()),
                                readable(child_.exited_fd()), readable(interrupted_.fd())};
      const int left = milliseconds_left(spec_, started_);
      if (::poll(fds.data(), fds.size(), left) < 0) {
        if (errno == EINTR) continue;
        fail_io("wait for", spec_.argv[0]);
      }
      if (fds[3].revents != 0) {
        throw_if_stopped(spec_.stop);
        feeder_.join();
        std::rethrow_exception(input_error_);
      }
      if (fds[2].revents != 0) return finish();
      if (left == 0) throw process_timeout(spec_);
      if (fds[0].revents != 0 && deliver(out_.read, streams_.out) != 0) child_.take_terminal_back();
      if (fds[1].revents != 0) deliver(err_.read, streams_.err);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Buffer = std::array<char, 256 * 1024>;

  /// Leaves the pages untouched, so that a quiet child costs no memory.
  static std::unique_ptr<Buffer> new_buffer() { return std::make_unique_for_overwrite<Buffer>(); }

  std::size_t deliver(Fd& pipe, const Sink& sink) {
    ssize_t count = 0;
    while ((count = ::read(pipe.get(), buffer_->data(), buffer_->size())) < 0) {
      if (errno != EINTR) fail_io("read the output of", spec_.argv[0]);
    }
    if (count == 0) pipe.reset();
    if (count > 0) sink({buffer_->data(), static_cast<std::size_t>(count)});
    return static_cast<std::size_t>(count);
  }

  /// Takes only what is there already: a background grandchild may hold the pipe for ever.
  void drain(Fd& pipe, const Sink& sink) {
    int left = 0;
    if (!pipe || ::ioctl(pipe.get(), FIONREAD, &left) != 0) return;
    while (left > 0 && pipe) left -= static_cast<int>(deliver(pipe, sink));
  }

  int finish() {
    drain(out_.read, streams_.out);
    drain(err_.read, streams_.err);
    if (feeder_.joinable()) feeder_.join();
    if (input_error_) std::rethrow_exception(input_error_);
    return reap_status(child_, spec_);
  }

  void feed() noexcept {
    // A write raises SIGPIPE in the writing thread alone; blocked, it is dropped with the thread.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
#ifdef F_SETNOSIGPIPE
    ::fcntl(in_.write.get(), F_SETNOSIGPIPE, 1);
#endif
    set_nonblocking(in_.write);
    try {
      const auto buffer = new_buffer();
      while (const auto count = streams_.input(*buffer)) {
        if (!send({buffer->data(), count})) break;
      }
      in_.write.reset();
    } catch (...) {
      input_error_ = std::current_exception();
      interrupted_.raise();
    }
  }

  /// False once the child wants no more.
  [[nodiscard]] bool send(std::string_view bytes) const {
    while (!bytes.empty()) {
      std::array<pollfd, 2> fds{pollfd{.fd = in_.write.get(), .events = POLLOUT, .revents = 0},
                                readable(child_.exited_fd())};
      ::poll(fds.data(), fds.size(), -1);
      if (fds[1].revents != 0) return false;
      const auto count = ::write(in_.write.get(), bytes.data(), bytes.size());
      if (count >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno == EPIPE) {
        return false;
      } else if (errno != EAGAIN && errno != EINTR) {
        fail_io("write to", spec_.argv[0]);
      }
    }
    return true;
  }

  const ProcessSpec& spec_;
  const ExecStreams& streams_;
  Clock::time_point started_ = Clock::now();
  std::unique_ptr<Buffer> buffer_ = new_buffer();
  PollFlag interrupted_;
  Pipe in_;
  Pipe out_;
  Pipe err_;
  Child child_;
  std::exception_ptr input_error_;
  std::jthread feeder_;
};

/// Runs a program to its end and returns its exit status, 128 + N after signal N. The sinks are
/// called on this thread and the source on another; a call of either is never interrupted.
/// Throws `not_started`, `timed_out`, `cancelled` or a stream's own exception, after ending the
/// program's whole process group. What a program leaves in the background otherwise lives on.
inline int run_process(const ProcessSpec& spec, const ExecStreams& streams) {
  throw_if_stopped(spec.stop);
  return ProcessRun(spec, streams).wait();
}

/// A source of `bytes`, which must outlive it.
inline Source source_of(std::string_view bytes) {
  return [bytes](std::span<char> buffer) mutable {
    const auto count = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(count);
    return count;
  };
}

}  // namespace sandsync::detail
