#pragma once

#include <libssh2.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/ssh/channels.hpp"
#include "sandsync/detail/ssh/envelope.hpp"
#include "sandsync/detail/ssh/handshake.hpp"
#include "sandsync/detail/ssh/login.hpp"

namespace sandsync::detail {

/// How long a caller will wait.
struct WaitLimit {
  std::stop_token stop{};
  Duration timeout = Duration::max();
  SshClock::time_point deadline = deadline_in(timeout);
};

/// One connection, from dialling to its end. Its own thread logs in and then receives; callers
/// take turns with that thread at the session, under a lock, and never block while they hold it.
class SshConnection {
 public:
  /// `options` must outlive the connection.
  explicit SshConnection(const SshOptions& options)
      : options_(options), thread_([this] { live(); }) {}
  SshConnection(const SshConnection&) = delete;
  SshConnection& operator=(const SshConnection&) = delete;
  ~SshConnection() { loop_.stop(); }

  /// Whether a new call needs a new connection. A refusal that nobody has heard yet is kept for
  /// that call, so that the user is not asked for a password twice.
  [[nodiscard]] bool spent() const {
    const std::scoped_lock lock(mutex_);
    return failure_ && !failure_unreported_;
  }

  /// Calls `attempt(session, channels)` under the lock, and again after each change, until it
  /// returns true. A connection that has ended is `not_started`, once `attempt` has seen all that
  /// it delivered.
  template <class Attempt>
  void until(const WaitLimit& limit, Attempt attempt) {
    std::unique_lock lock(mutex_);
    for (;;) {
      throw_if_stopped(limit.stop);
      if (SshClock::now() >= limit.deadline) throw ssh_timeout(options_.host, limit.timeout);
      if (channels_) {
        const bool done = attempt(*session_, *channels_);
        send();
        if (done) return;
      }
      if (failure_) {
        failure_unreported_ = false;
        std::rethrow_exception(failure_);
      }
      changed_.wait_until(lock, limit.stop, limit.deadline,
                          [this, seen = changes_] { return changes_ != seen; });
    }
  }

  /// For an input's thread, which leaves reporting to the other.
  template <class Attempt>
  bool try_until(const WaitLimit& limit, Attempt attempt) {
    try {
      until(limit, attempt);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  [[nodiscard]] const SshOptions& options() const { return options_; }

  /// Whether the server allows one more channel now.
  bool has_room(const WaitLimit& limit) {
    bool is_full = false;
    until(limit, [&](SshSession& session, SshChannels& channels) {
      is_full = channels.full();
      return is_full || channels.has_spare() || !session.server_is_openssh();
    });
    return !is_full;
  }

  /// For the result of a libssh2 call within an attempt. False for "not yet", and for any other
  /// failure, after which the session cannot be used again.
  bool succeeded(long result) {
    if (result < 0 && result != LIBSSH2_ERROR_EAGAIN) {
      lose(session_->last_error());
      loop_.stop();
    }
    return result >= 0;
  }

  [[nodiscard]] bool ended() const { return failure_ != nullptr; }  ///< Within an attempt only.

  /// Closes a channel without waiting for the server's answer.
  void give_back(LIBSSH2_CHANNEL* channel) {
    const std::scoped_lock lock(mutex_);
    channels_->give_back(channel);
    loop_.wake();
  }

  /// Has the connection's thread open the next channel.
  void wake() { loop_.wake(); }

 private:
  void live() noexcept {
    try {
      log_in();
      serve();
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex_);
      if (channels_ || error.errc() == Errc::not_started) {
        lose(error.message(), error.details());
      } else {
        refuse();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      refuse();
    }
    const std::scoped_lock lock(mutex_);
    if (session_) session_->wire().close();
  }

  void lose(const std::string& cause, const ErrorDetails& details = {}) {
    const std::string what = channels_ ? "lost the connection to " : "cannot connect to ";
    const auto place = in_quotes(options_.host) + " port " + std::to_string(options_.port);
    end(std::make_exception_ptr(Error(Errc::not_started, what + place + ": " + cause, details)));
  }

  void refuse() {
    failure_unreported_ = !channels_;
    end(std::current_exception());
  }

  void end(const std::exception_ptr& failure) {
    if (!failure_) failure_ = failure;
    announce();
  }

  void announce() {
    ++changes_;
    changed_.notify_all();
  }

  void log_in() {
    const auto deadline = deadline_in(options_.connect_timeout);
    auto session = open_ssh_session(loop_, options_, deadline);
    session->on_banner = options_.on_banner;
    SshLogin(loop_, *session, options_, deadline).run();
    session->on_banner = nullptr;
    ::libssh2_keepalive_config(session->get(), 1, 2);
    const std::scoped_lock lock(mutex_);
    session_ = std::move(session);
    channels_.emplace(*session_);
  }

  void serve() {
    auto& wire = session_->wire();
    std::unique_lock lock(mutex_);
    while (!loop_.stopped()) {
      const auto unsent = wire.unsent();
      const bool heard = wire.receive();
      const auto next_step = channels_->advance();
      const auto next_check = std::min(next_step, keep_alive(heard));
      wire.flush();
      if (wire.end()) throw Error(Errc::not_started, *wire.end(), {.output = wire.proxy_output()});
      if (heard || wire.unsent() < unsent) announce();
      wire.watch();
      watching_for_room_ = wire.unsent() != 0;
      lock.unlock();
      loop_.wait(next_check);
      lock.lock();
    }
    if (failure_) return;
    ::libssh2_session_disconnect(session_->get(), "done");
    wire.flush();
  }

  /// libssh2 sends a keepalive only when asked, at most every two seconds, and counts no replies.
  /// The server's time runs from our first question, so that a host that slept gives it a chance.
  /// Returns when to call again.
  SshClock::time_point keep_alive(bool heard) {
    const auto third = options_.silence_timeout / 3;
    const auto now = SshClock::now();
    if (heard) {
      ask_at_ = deadline_in(third);
      give_up_at_.reset();
    }
    if (now < ask_at_) return ask_at_;
    if (!give_up_at_) give_up_at_ = deadline_in(2 * third);
    if (now >= *give_up_at_) {
      throw Error(Errc::not_started, "the server has been silent for " +
                                         std::to_string(options_.silence_timeout.count()) + " ms");
    }
    ::libssh2_keepalive_send(session_->get(), nullptr);
    return now + std::chrono::milliseconds(250);
  }

  /// Sends what an attempt queued, and leaves the rest to the connection's thread.
  void send() {
    auto& wire = session_->wire();
    const auto unsent = wire.unsent();
    wire.flush();
    if (wire.unsent() < unsent && watching_for_room_) announce();
    if (wire.unsent() != 0 && !std::exchange(watching_for_room_, true)) loop_.wake();
  }

  const SshOptions& options_;
  SshLoop loop_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ = 0;
  std::unique_ptr<SshSession> session_;
  std::optional<SshChannels> channels_;  ///< Set once logged in.
  std::exception_ptr failure_;
  bool failure_unreported_ = false;
  bool watching_for_room_ = false;
  SshClock::time_point ask_at_ = deadline_in(options_.silence_timeout / 3);
  std::optional<SshClock::time_point> give_up_at_;
  std::jthread thread_;
};

}  // namespace sandsync::detail
