#pragma once

#include <libssh2.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/ssh/connection.hpp"
#include "sandsync/detail/ssh/envelope.hpp"

namespace sandsync::detail {

/// 128 + N for a signal as SSH names it (RFC 4254), with Linux's numbers; 255 for another name.
inline int status_after_signal(std::string_view name) {
  constexpr std::array<std::string_view, 15> names{"HUP",  "INT",  "QUIT", "ILL",  "TRAP",
                                                   "ABRT", "BUS",  "FPE",  "KILL", "USR1",
                                                   "SEGV", "USR2", "PIPE", "ALRM", "TERM"};
  const auto* found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? 255 : 129 + static_cast<int>(found - names.begin());
}

// These three are for use within an attempt.

/// libssh2's result.
inline int start_command(LIBSSH2_CHANNEL* channel, const std::string& command) {
  const int result = ::libssh2_channel_process_startup(channel, "exec", 4, command.data(),
                                                       static_cast<unsigned>(command.size()));
  if (result == LIBSSH2_ERROR_EAGAIN && ::libssh2_channel_eof(channel) != 0)
    throw Error(Errc::outcome_unknown, "the SSH server closed a channel as its command started");
  return result;
}

/// Removes from `bytes` what there is room for. True once that is all.
inline bool write_some(SshConnection& connection, SshSession& session, LIBSSH2_CHANNEL* channel,
                       std::string_view& bytes) {
  if (connection.ended() || session.wire().unsent() > sizeof(SshBuffer)) return false;
  while (!bytes.empty()) {
    const auto count = ::libssh2_channel_write(channel, bytes.data(), bytes.size());
    if (!connection.succeeded(count) || count == 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

/// Of a channel that has closed.
inline int exit_status_of(SshSession& session, LIBSSH2_CHANNEL* channel) {
  char* signal = nullptr;
  ::libssh2_channel_get_exit_signal(channel, &signal, nullptr, nullptr, nullptr, nullptr, nullptr);
  const int status =
      signal != nullptr ? status_after_signal(signal) : ::libssh2_channel_get_exit_status(channel);
  session.release(signal);
  return status;
}

/// One script on one channel. Output is delivered on the calling thread; input has a thread of its
/// own, because a source may block.
class SshCall {
 public:
  SshCall(SshConnection& connection, std::string_view script, const ExecStreams& streams)
      : connection_(connection),
        script_(script),
        input_(streams.input),
        streams_{MarkedStream(nonce_, guarded(streams.out)),
                 MarkedStream(nonce_, guarded(streams.err))} {}
  SshCall(const SshCall&) = delete;
  SshCall& operator=(const SshCall&) = delete;
  ~SshCall() { close(); }

  /// The script's status. If the caller gives up first, the script's process group is ended.
  int run(WaitLimit limit) {
    const std::stop_callback on_stop(limit.stop, [this] { interrupt_.request_stop(); });
    limit.stop = interrupt_.get_token();
    try {
      const int status = carry_out(limit);
      if (input_error_) std::rethrow_exception(input_error_);
      return status;
    } catch (const Error& error) {
      abort();
      if (input_error_ && error.errc() == Errc::cancelled) std::rethrow_exception(input_error_);
      if (error.errc() != Errc::not_started || !may_have_run_ || stream_failed_) throw;
      throw Error(Errc::outcome_unknown, error.message(), error.details());
    } catch (...) {
      abort();
      throw;
    }
  }

 private:
  /// Notes that an exception is the caller's own, to be passed on as it is.
  Sink guarded(const Sink& sink) {
    if (!sink) return {};
    return [this, &sink](std::string_view bytes) {
      stream_failed_ = true;
      sink(bytes);
      stream_failed_ = false;
    };
  }

  int carry_out(const WaitLimit& limit) {
    start(limit);
    if (input_ || !envelope_.preamble.empty()) feeder_ = std::jthread([this] { feed(); });
    while (!ended_ && !(streams_[0].status() && streams_[1].status())) receive(limit);
    const int status = streams_[0].status() ? *streams_[0].status() : status_without_mark(limit);
    close();
    return status;
  }

  void start(const WaitLimit& limit) {
    connection_.until(limit, [&](SshSession& session, SshChannels& channels) {
      if (channel_ == nullptr) {
        channel_ = connection_.ended() ? nullptr : channels.take();
        connection_.wake();
        if (channel_ == nullptr) return false;
        envelope_ =
            put_in_envelope(script_, nonce_, input_ != nullptr, session.server_is_openssh());
        may_have_run_ = envelope_.preamble.empty();
      }
      ended_ = true;  // Should it throw.
      const int result = start_command(channel_, envelope_.command);
      ended_ = false;
      if (result != LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED) return connection_.succeeded(result);
      may_have_run_ = false;
      throw command_refused();
    });
  }

  /// Delivers the next output of each stream. They share a window, so neither may be left unread.
  void receive(const WaitLimit& limit) {
    std::array<std::size_t, 2> sizes{};
    connection_.until(limit, [&](SshSession& /*session*/, SshChannels& /*channels*/) {
      bool both_ended = true;
      for (const int stream : {0, SSH_EXTENDED_DATA_STDERR}) {
        auto& buffer = (*buffers_)[stream];
        const auto count =
            ::libssh2_channel_read_ex(channel_, stream, buffer.data(), buffer.size());
        if (connection_.succeeded(count)) sizes[stream] = static_cast<std::size_t>(count);
        both_ended = both_ended && count == 0;
      }
      // Dropbear and OpenSSH send the end only after the last byte of both streams.
      ended_ = both_ended;
      return ended_ || sizes[0] + sizes[1] != 0;
    });
    for (const int stream : {0, 1})
      streams_[stream].write({(*buffers_)[stream].data(), sizes[stream]});
  }

  /// libssh2 reports a status of 0 when none came, so only the supervisor's mark can mean success.
  int status_without_mark(const WaitLimit& limit) {
    for (auto& stream : streams_) stream.finish();
    int status = 0;
    connection_.until(limit, [&](SshSession& session, SshChannels& /*channels*/) {
      if (::libssh2_channel_wait_closed(channel_) == LIBSSH2_ERROR_EAGAIN) return false;
      status = exit_status_of(session, channel_);
      return true;
    });
    if (!streams_[0].process() && !streams_[1].process()) {
      may_have_run_ = false;
      throw shell_did_not_start(streams_[0].noise() + streams_[1].noise(), status);
    }
    if (status != 0) return status;
    throw Error(Errc::outcome_unknown, "a command over SSH ended without a status");
  }

  void feed() noexcept {
    try {
      const WaitLimit limit{.stop = interrupt_.get_token()};
      if (!send(envelope_.preamble, limit)) return;
      may_have_run_ = true;
      if (!input_) return;
      const auto buffer = std::make_unique_for_overwrite<SshBuffer>();
      while (const auto count = input_(*buffer)) {
        if (!send({buffer->data(), count}, limit)) return;
      }
      connection_.try_until(limit, [&](SshSession& /*session*/, SshChannels& /*channels*/) {
        return connection_.succeeded(::libssh2_channel_send_eof(channel_));
      });
    } catch (...) {
      input_error_ = std::current_exception();
      stream_failed_ = true;
      interrupt_.request_stop();
    }
  }

  bool send(std::string_view bytes, const WaitLimit& limit) {
    return connection_.try_until(limit, [&](SshSession& session, SshChannels& /*channels*/) {
      return write_some(connection_, session, channel_, bytes);
    });
  }

  /// libssh2 1.10 cannot send a signal, so a second call kills the command. That comes first: the
  /// script must not take a cut input for a whole one.
  void abort() noexcept {
    interrupt_.request_stop();
    try {
      if (channel_ != nullptr && !ended_) kill({.timeout = std::chrono::milliseconds(800)});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that led here is the one to report
    }
    close();
  }

  void kill(const WaitLimit& limit) {
    for (auto& stream : streams_) stream.mute();
    while (!ended_ && !streams_[0].process()) receive(limit);
    const int group = streams_[0].process().value_or(0);
    if (group <= 1 || ended_ || streams_[0].status()) return;
    const ExecStreams none;
    if (connection_.has_room(limit)) {
      SshCall(connection_, script_to_end(group), none).carry_out(limit);
      return;
    }
    // The server allows no further channel, as under `MaxSessions 1`.
    auto options = connection_.options();
    options.ask_password = options.ask_passphrase = nullptr;
    options.on_banner = nullptr;
    SshConnection second(options);
    SshCall(second, script_to_end(group), none).carry_out({.timeout = std::chrono::seconds(5)});
  }

  void close() noexcept {
    interrupt_.request_stop();
    if (feeder_.joinable()) feeder_.join();
    if (channel_ != nullptr) connection_.give_back(std::exchange(channel_, nullptr));
  }

  SshConnection& connection_;
  std::string script_;
  const Source& input_;
  std::string nonce_ = random_id();
  std::array<MarkedStream, 2> streams_;
  std::unique_ptr<std::array<SshBuffer, 2>> buffers_ =
      std::make_unique_for_overwrite<std::array<SshBuffer, 2>>();
  Envelope envelope_;
  LIBSSH2_CHANNEL* channel_ = nullptr;
  bool ended_ = false;
  std::atomic<bool> may_have_run_ = false;
  std::atomic<bool> stream_failed_ = false;
  std::stop_source interrupt_;
  std::exception_ptr input_error_;
  std::jthread feeder_;
};

}  // namespace sandsync::detail
