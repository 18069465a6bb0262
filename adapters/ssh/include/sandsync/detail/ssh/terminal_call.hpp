#pragma once

#include <libssh2.h>

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "sandsync/detail/os/stop.hpp"
#include "sandsync/detail/os/terminal_feed.hpp"
#include "sandsync/detail/ssh/call.hpp"

namespace sandsync::detail {

/// One script on a channel that has a terminal. Closing the channel hangs up on it.
class SshTerminalCall {
 public:
  SshTerminalCall(SshConnection& connection, const TerminalStreams& streams)
      : connection_(connection), streams_(streams), size_(size_of(streams.terminal)) {}
  SshTerminalCall(const SshTerminalCall&) = delete;
  SshTerminalCall& operator=(const SshTerminalCall&) = delete;
  ~SshTerminalCall() {
    if (channel_ != nullptr) connection_.give_back(channel_);
  }

  int run(std::string_view script, WaitLimit limit) {
    const StopRelay on_stop(limit.stop, interrupt_);
    limit.stop = interrupt_.get_token();
    open(script, limit);
    start(limit);
    const TerminalFeed feed(streams_, size_,
                            {.type = [this](auto keys, const auto& stop) { type(keys, stop); },
                             .resize = [this](auto size, const auto& stop) { resize(size, stop); },
                             .on_failure = [this] { interrupt_.request_stop(); }});
    try {
      while (const auto count = receive(limit)) {
        if (streams_.out) streams_.out({buffer_->data(), count});
      }
      return wait_for_status(limit);
    } catch (const Error&) {
      feed.throw_if_failed();
      throw;
    }
  }

 private:
  void open(std::string_view script, const WaitLimit& limit) {
    constexpr std::string_view utf8_mode{"\x2A\0\0\0\1\0", 6};  // RFC 8160.
    const auto type = streams_.terminal.type.substr(0, 200);    // libssh2 has little room.
    connection_.until(limit, [&](SshSession& session, SshChannels& channels) {
      if (channel_ == nullptr) {
        command_ = terminal_command(script, session.server_is_openssh());
        channel_ = connection_.ended() ? nullptr : channels.take();
        connection_.wake();
        if (channel_ == nullptr) return false;
      }
      const int result = ::libssh2_channel_request_pty_ex(
          channel_, type.data(), static_cast<unsigned>(type.size()), utf8_mode.data(),
          static_cast<unsigned>(utf8_mode.size()), size_.columns, size_.rows, 0, 0);
      if (result == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED) throw terminal_refused();
      if (result == LIBSSH2_ERROR_EAGAIN && ::libssh2_channel_eof(channel_) != 0)
        throw Error(Errc::not_started, "the SSH server closed a channel before its command");
      return connection_.succeeded(result);
    });
  }

  void start(const WaitLimit& limit) {
    int result = 0;
    once_sent(limit, [&](SshSession& /*session*/, SshChannels& /*channels*/) {
      result = start_command(channel_, command_);
      return result == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED || connection_.succeeded(result);
    });
    if (result < 0) throw command_refused();
  }

  /// 0 at the end.
  std::size_t receive(const WaitLimit& limit) {
    std::size_t size = 0;
    once_sent(limit, [&](SshSession& /*session*/, SshChannels& /*channels*/) {
      bool both_ended = true;
      for (const int stream : {0, SSH_EXTENDED_DATA_STDERR}) {
        const auto count =
            ::libssh2_channel_read_ex(channel_, stream, buffer_->data(), buffer_->size());
        if (connection_.succeeded(count)) size = static_cast<std::size_t>(count);
        if (size != 0) return true;
        both_ended = both_ended && count == 0;
      }
      return both_ended;
    });
    return size;
  }

  int wait_for_status(const WaitLimit& limit) {
    int status = 0;
    once_sent(limit, [&](SshSession& session, SshChannels& /*channels*/) {
      if (!connection_.succeeded(::libssh2_channel_wait_closed(channel_))) return false;
      status = exit_status_of(session, channel_);
      return true;
    });
    return status;
  }

  /// From here on, a lost connection no longer means that the command did not run.
  template <class Attempt>
  void once_sent(const WaitLimit& limit, Attempt attempt) {
    try {
      connection_.until(limit, attempt);
    } catch (const Error& error) {
      if (error.errc() != Errc::not_started) throw;
      throw Error(Errc::outcome_unknown, error.message(), error.details());
    }
  }

  void type(std::string_view keys, const std::stop_token& stop) {
    connection_.try_until({.stop = stop}, [&](SshSession& session, SshChannels& /*channels*/) {
      return write_some(connection_, session, channel_, keys);
    });
  }

  void resize(TerminalSize size, const std::stop_token& stop) {
    connection_.try_until({.stop = stop}, [&](SshSession& /*session*/, SshChannels& /*channels*/) {
      return connection_.ended() || ::libssh2_channel_eof(channel_) != 0 ||
             connection_.succeeded(
                 ::libssh2_channel_request_pty_size_ex(channel_, size.columns, size.rows, 0, 0));
    });
  }

  SshConnection& connection_;
  const TerminalStreams& streams_;
  TerminalSize size_;
  std::string command_;
  std::unique_ptr<SshBuffer> buffer_ = std::make_unique_for_overwrite<SshBuffer>();
  LIBSSH2_CHANNEL* channel_ = nullptr;
  std::stop_source interrupt_;
};

}  // namespace sandsync::detail
