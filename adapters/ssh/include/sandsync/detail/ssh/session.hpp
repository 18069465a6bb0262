#pragma once

#include <libssh2.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "sandsync/detail/ssh/format.hpp"
#include "sandsync/detail/ssh/wire.hpp"

namespace sandsync::detail {

/// Before 1.11, libssh2 signs and verifies RSA with SHA-1 only.
inline bool libssh2_has_rsa_sha2() { return ::libssh2_version(0x010b00) != nullptr; }

/// A libssh2 session over a wire, for one thread at a time.
///
/// libssh2 never touches the socket: it writes to the wire's queue, which always has room. So it
/// never holds a half-sent packet, which would forbid every call but the one that began it, and
/// calls on different channels can take turns.
class SshSession {
 public:
  explicit SshSession(SshLoop& loop) : wire_(loop) {
    // `libssh2_init` is not thread-safe, but a static's initialiser is.
    static const bool ready = ::libssh2_init(0) == 0;
    if (ready) session_ = ::libssh2_session_init_ex(on_allocate, on_free, on_reallocate, this);
    if (session_ == nullptr) throw Error(Errc::not_started, "libssh2 cannot start");
    ::libssh2_session_set_blocking(session_, 0);
    set_callback(LIBSSH2_CALLBACK_SEND, on_send);
    set_callback(LIBSSH2_CALLBACK_RECV, on_receive);
    set_callback(LIBSSH2_CALLBACK_DISCONNECT, on_disconnect);
  }
  SshSession(const SshSession&) = delete;
  SshSession& operator=(const SshSession&) = delete;
  ~SshSession() {
    // Freeing waits for the server to close each channel, unless reading fails.
    abandoned_ = true;
    ::libssh2_session_free(session_);
  }

  [[nodiscard]] LIBSSH2_SESSION* get() const { return session_; }
  [[nodiscard]] SshWire& wire() { return wire_; }

  /// Repeats a libssh2 call until it no longer would block. A callback may move `deadline`.
  template <class Call>
  int complete(const SshClock::time_point& deadline, Call call) {
    for (;;) {
      const int result = call();
      for (auto block = sizes_.begin(); on_banner && block != sizes_.end(); ++block)
        look_for_banner(block->first);
      if (escaped_) std::rethrow_exception(std::exchange(escaped_, nullptr));
      if (result != LIBSSH2_ERROR_EAGAIN) return result;
      wire_.converse(deadline);
    }
  }

  /// Runs the body of a libssh2 callback. `complete` passes on what it throws.
  template <class Body>
  bool guard(Body body) noexcept {
    try {
      body();
    } catch (...) {
      escaped_ = std::current_exception();
    }
    return !escaped_;
  }

  [[nodiscard]] bool server_is_openssh() const {
    const char* banner = ::libssh2_session_banner_get(session_);
    return banner != nullptr && std::string_view(banner).starts_with("SSH-2.0-OpenSSH");
  }

  /// What the server said when it hung up, if it did.
  [[nodiscard]] const std::optional<std::string>& disconnect_reason() const {
    return disconnect_reason_;
  }

  [[nodiscard]] std::string last_error() const {
    if (disconnect_reason_) return "the server hung up: " + *disconnect_reason_;
    char* text = nullptr;
    ::libssh2_session_last_error(session_, &text, nullptr, 0);
    return text != nullptr ? text : "libssh2 failed";
  }

  /// A copy that libssh2 will own.
  char* give(std::string_view bytes) {
    auto* copy = static_cast<char*>(resize(nullptr, bytes.size()));
    if (copy == nullptr) throw std::bad_alloc();
    bytes.copy(copy, bytes.size());
    return copy;
  }

  void release(void* block) {
    if (on_banner) look_for_banner(block);
    forget(block);
    std::free(block);
  }

  static SshSession& of(void** abstract) { return *static_cast<SshSession*>(*abstract); }

  /// For libssh2's login callbacks: answers one question, or signs one request.
  std::function<std::string(std::string_view question)> answer;

  std::function<void(const std::string&)> on_banner;  ///< Set during the login alone.

 private:
  static constexpr std::size_t overhead = 64;  ///< Counted for each block.

  /// libssh2 1.10 has no call for banners, and 1.11 gives only one. Both hold each packet in a
  /// block of ours, which starts with its type.
  void look_for_banner(void* block) {
    constexpr char banner_type = 53;
    constexpr std::size_t most_after = 512;  // Padding and the MAC.
    const auto size = sizes_.find(block);
    if (size == sizes_.end()) return;
    std::string_view packet(static_cast<const char*>(block), size->second - overhead);
    if (!packet.starts_with(banner_type)) return;
    packet.remove_prefix(1);
    const auto text = take_ssh_string(packet);
    const bool is_whole = packet.size() >= 4 && packet.size() <= most_after &&
                          take_ssh_number(packet) <= packet.size();
    if (!is_whole || text.empty()) return;
    guard([&] {
      if (banners_.emplace(text).second) on_banner(printable_lines(text));
    });
  }

  void forget(void* block) {
    const auto found = sizes_.find(block);
    if (found == sizes_.end()) return;
    held_ -= found->second;
    sizes_.erase(found);
  }

  /// libssh2 keeps every packet that nobody asks for, so its memory needs a bound of ours. The
  /// blocks stay plain `malloc`'s, because 1.11.1 passes some of them straight to `free`.
  void* resize(void* block, std::size_t size) {
    constexpr std::size_t most = std::size_t{256} << 20U;
    if (size > most || held_ + size > most) return nullptr;
    const bool is_new = block == nullptr;
    forget(block);
    void* resized = std::realloc(block, std::max<std::size_t>(size, 1));
    if (resized == nullptr) return nullptr;
    // So that a packet which has arrived only in part is no banner yet.
    if (on_banner && is_new) std::memset(resized, 0xFF, size);
    forget(resized);
    guard([&] { held_ += sizes_[resized] = size + overhead; });
    return resized;
  }

  template <class Function>
  void set_callback(int type, Function* function) {
#if LIBSSH2_VERSION_NUM >= 0x010b01
    ::libssh2_session_callback_set2(session_, type,
                                    reinterpret_cast<libssh2_cb_generic*>(function));
#else
    ::libssh2_session_callback_set(session_, type, reinterpret_cast<void*>(function));
#endif
  }

  static void* on_allocate(std::size_t size, void** self) { return of(self).resize(nullptr, size); }
  static void on_free(void* block, void** self) { of(self).release(block); }
  static void* on_reallocate(void* block, std::size_t size, void** self) {
    return of(self).resize(block, size);
  }

  static ssize_t on_send(libssh2_socket_t /*socket*/, const void* bytes, std::size_t size,
                         int /*flags*/, void** self) {
    const bool queued =
        of(self).guard([&] { of(self).wire_.put({static_cast<const char*>(bytes), size}); });
    return queued ? static_cast<ssize_t>(size) : -ENOMEM;
  }

  static ssize_t on_receive(libssh2_socket_t /*socket*/, void* buffer, std::size_t size,
                            int /*flags*/, void** self) {
    if (of(self).abandoned_) return -ECONNRESET;
    const auto count = of(self).wire_.take(size).copy(static_cast<char*>(buffer), size);
    return count != 0 ? static_cast<ssize_t>(count) : -EAGAIN;
  }

  static void on_disconnect(LIBSSH2_SESSION* /*session*/, int /*reason*/, const char* text,
                            int size, const char* /*language*/, int /*language_size*/,
                            void** self) {
    of(self).guard([&] {
      of(self).disconnect_reason_ =
          text != nullptr ? std::string(text, static_cast<std::size_t>(std::clamp(size, 0, 200)))
                          : "";
    });
  }

  SshWire wire_;
  std::unordered_map<void*, std::size_t> sizes_;
  std::size_t held_ = 0;
  std::set<std::string> banners_;
  bool abandoned_ = false;
  std::exception_ptr escaped_;
  std::optional<std::string> disconnect_reason_;
  LIBSSH2_SESSION* session_ = nullptr;
};

}  // namespace sandsync::detail
