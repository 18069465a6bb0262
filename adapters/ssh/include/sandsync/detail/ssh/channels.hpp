#pragma once

#include <libssh2.h>

#include <array>
#include <chrono>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/ssh/session.hpp"

namespace sandsync::detail {

/// Every read uses this size: libssh2 derives a window adjustment from it, and must come to the
/// same one when a key exchange makes it repeat the call.
using SshBuffer = std::array<char, 256 * 1024>;

/// The channels of one session. One is opened ahead, so that a call costs one round trip.
///
/// Whenever a command exits, Dropbear before 2024.84 closes every channel that has none yet. So on
/// servers other than OpenSSH, a channel is opened ahead only while nothing runs.
class SshChannels {
 public:
  explicit SshChannels(SshSession& session) : session_(session) {}

  /// Null while none is ready. Either way `advance` has work to do.
  LIBSSH2_CHANNEL* take() {
    if (spare_ != nullptr && ::libssh2_channel_eof(spare_) != 0) {
      closing_.push_back(std::exchange(spare_, nullptr));
    }
    wanted_ = spare_ == nullptr;
    if (spare_ != nullptr) busy_.push_back(spare_);
    return std::exchange(spare_, nullptr);
  }

  void give_back(LIBSSH2_CHANNEL* channel) {
    read_nothing(channel);  // A window adjustment that is due must not follow the close.
    closing_.push_back(channel);
    std::erase(busy_, channel);
    exited_by_ = deadline_in(std::chrono::seconds(1));
  }

  /// Has libssh2 read all that the wire holds, and moves opening and closing on. Never blocks.
  /// Returns when to call again if nothing happens.
  SshClock::time_point advance() {
    open_spare();
    // With no channel at all, one is being opened, and that reads the packets.
    if (any() != nullptr && !read_nothing(any())) fail_session();
    const auto closed = std::erase_if(closing_, [](auto* channel) {
      return ::libssh2_channel_free(channel) != LIBSSH2_ERROR_EAGAIN;
    });
    if (closed != 0) refusals_ = 0;
    const auto again = exiting() ? exited_by_ : SshClock::time_point::max();
    open_spare();
    return again;
  }

  [[nodiscard]] bool has_spare() const { return spare_ != nullptr; }

  /// Whether the server will open no more until one has closed. It may refuse once or twice while
  /// it still clears a closed channel away.
  [[nodiscard]] bool full() const { return refusals_ >= 3; }

 private:
  [[nodiscard]] bool exiting() const { return !closing_.empty() && SshClock::now() < exited_by_; }

  [[nodiscard]] bool should_open() const {
    if (spare_ != nullptr || full()) return false;
    return opening_ || session_.server_is_openssh() || any() == nullptr || (wanted_ && !exiting());
  }

  void open_spare() {
    // Enough for 160 MB/s at a round trip of 50 ms; libssh2's default is a quarter of it.
    constexpr unsigned window = 8U << 20U;
    constexpr std::string_view type = "session";
    while (should_open()) {
      spare_ = ::libssh2_channel_open_ex(session_.get(), type.data(), type.size(), window,
                                         LIBSSH2_CHANNEL_PACKET_DEFAULT, nullptr, 0);
      const int error = spare_ != nullptr ? 0 : ::libssh2_session_last_errno(session_.get());
      opening_ = error == LIBSSH2_ERROR_EAGAIN;
      if (opening_) return;
      if (spare_ == nullptr && error != LIBSSH2_ERROR_CHANNEL_FAILURE) fail_session();
      refusals_ = spare_ != nullptr ? 0 : refusals_ + 1;
    }
    if (any() == nullptr) fail_session();
  }

  [[noreturn]] void fail_session() const { throw Error(Errc::not_started, session_.last_error()); }

  [[nodiscard]] LIBSSH2_CHANNEL* any() const {
    if (spare_ != nullptr) return spare_;
    if (!busy_.empty()) return busy_.front();
    return closing_.empty() ? nullptr : closing_.front();
  }

  /// libssh2 has no call that only reads packets, so this asks for a stream that does not exist.
  bool read_nothing(LIBSSH2_CHANNEL* channel) {
    constexpr int no_such_stream = 99;
    const auto result =
        ::libssh2_channel_read_ex(channel, no_such_stream, unused_->data(), unused_->size());
    return result >= 0 || result == LIBSSH2_ERROR_EAGAIN;
  }

  SshSession& session_;
  LIBSSH2_CHANNEL* spare_ = nullptr;
  std::vector<LIBSSH2_CHANNEL*> busy_;
  std::vector<LIBSSH2_CHANNEL*> closing_;
  bool opening_ = false;
  bool wanted_ = false;
  int refusals_ = 0;
  SshClock::time_point exited_by_;  ///< When the commands of closing channels should be gone.
  std::unique_ptr<SshBuffer> unused_ = std::make_unique_for_overwrite<SshBuffer>();
};

}  // namespace sandsync::detail
