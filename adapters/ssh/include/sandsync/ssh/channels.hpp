#pragma once

#include <libssh2.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/ssh/session.hpp"

namespace sandsync::detail {

/// Every read uses this size: libssh2 derives a window adjustment from it, and must come to the
/// same one when a key exchange makes it repeat the call.
using SshBuffer = std::array<char, 256 * 1024>;

/// The channels of one session. One is always opened ahead, so that a call costs one round trip.
class SshChannels {
 public:
  explicit SshChannels(SshSession& session) : session_(session) {}

  /// Null while none is ready.
  LIBSSH2_CHANNEL* take() {
    if (spare_ != nullptr) busy_.push_back(spare_);
    return std::exchange(spare_, nullptr);
  }

  void give_back(LIBSSH2_CHANNEL* channel) {
    closing_.push_back(channel);
    std::erase(busy_, channel);
  }

  /// Has libssh2 read all that the wire holds, and moves opening and closing on. Never blocks.
  void advance() {
    open_spare();
    read_packets();
    const auto closed = std::erase_if(closing_, [](auto* channel) {
      return ::libssh2_channel_free(channel) != LIBSSH2_ERROR_EAGAIN;
    });
    if (closed != 0) refusals_ = 0;
    open_spare();
  }

 private:
  /// A server may refuse once or twice while it still clears a closed channel away.
  static constexpr int most_refusals = 3;

  /// Whether the server will open no more until one has closed.
  [[nodiscard]] bool full() const { return refusals_ >= most_refusals; }

  void open_spare() {
    // Enough for 160 MB/s at a round trip of 50 ms; libssh2's default is a quarter of it.
    constexpr unsigned window = 8U << 20U;
    constexpr std::string_view type = "session";
    while (spare_ == nullptr && !full()) {
      spare_ = ::libssh2_channel_open_ex(session_.get(), type.data(), type.size(), window,
                                         LIBSSH2_CHANNEL_PACKET_DEFAULT, nullptr, 0);
      const int error = spare_ != nullptr ? 0 : ::libssh2_session_last_errno(session_.get());
      if (error == LIBSSH2_ERROR_EAGAIN) return;
      if (error != 0 && error != LIBSSH2_ERROR_CHANNEL_FAILURE) break;
      refusals_ = error == 0 ? 0 : refusals_ + 1;
    }
    if (spare_ != nullptr || (full() && any() != nullptr)) return;
    throw Error(Errc::not_started, session_.last_error());
  }

  [[nodiscard]] LIBSSH2_CHANNEL* any() const {
    if (spare_ != nullptr) return spare_;
    if (!busy_.empty()) return busy_.front();
    return closing_.empty() ? nullptr : closing_.front();
  }

  /// libssh2 has no call that only reads packets, so this asks for a stream that does not exist.
  /// With no channel at all, one is being opened, and that reads them.
  void read_packets() {
    constexpr int no_such_stream = 99;
    auto* channel = any();
    if (channel == nullptr) return;
    const auto result =
        ::libssh2_channel_read_ex(channel, no_such_stream, unused_->data(), unused_->size());
    if (result < 0 && result != LIBSSH2_ERROR_EAGAIN) {
      throw Error(Errc::not_started, session_.last_error());
    }
  }

  SshSession& session_;
  LIBSSH2_CHANNEL* spare_ = nullptr;
  std::vector<LIBSSH2_CHANNEL*> busy_;
  std::vector<LIBSSH2_CHANNEL*> closing_;
  int refusals_ = 0;
  std::unique_ptr<SshBuffer> unused_ = std::make_unique_for_overwrite<SshBuffer>();
};

}  // namespace sandsync::detail
