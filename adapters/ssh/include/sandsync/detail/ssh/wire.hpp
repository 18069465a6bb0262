#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/os/spawn.hpp"

namespace sandsync::detail {

using SshClock = std::chrono::steady_clock;

/// The moment `wait` from now. A wait too long for the clock is cut to ten years.
inline SshClock::time_point deadline_in(Duration wait) {
  return SshClock::now() + std::min<Duration>(wait, std::chrono::years(10));
}

/// The event loop of one connection's thread. Other threads may call `wake` and `stop`.
class SshLoop {
 public:
  [[nodiscard]] asio::io_context& context() { return context_; }

  void wake() {
    asio::post(context_, [] {});
  }
  void stop() { context_.stop(); }
  [[nodiscard]] bool stopped() const { return context_.stopped(); }

  /// Returns after one event, or at `deadline`.
  void wait(SshClock::time_point deadline) { context_.run_one_until(deadline); }

  /// As `wait`, but the deadline and a stop are errors.
  void wait_for_answer(SshClock::time_point deadline) {
    if (stopped()) throw Error(Errc::cancelled, "cancelled");
    if (SshClock::now() >= deadline) throw Error(Errc::not_started, "no answer came in time");
    wait(deadline);
  }

 private:
  asio::io_context context_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
};

/// A non-blocking byte stream with a queue in each direction: TCP, a local socket, or the input
/// and output of a proxy program. Failures to open it are `not_started`.
class SshWire {
 public:
  explicit SshWire(SshLoop& loop) : loop_(loop), socket_(loop.context()) {}

  void dial(const std::string& host, std::uint16_t port, SshClock::time_point deadline) {
    const auto endpoints = resolve(host, port, deadline);
    for (std::size_t left = endpoints.size(); left > 0; --left) {
      try {
        // An address that swallows packets must leave time for the others.
        const auto now = SshClock::now();
        connect(endpoints[endpoints.size() - left],
                now + (deadline - now) / static_cast<int>(left));
        // libssh2 does not set this, and without it each small packet can wait 40 ms for an ACK.
        std::error_code ignored;
        static_cast<void>(socket_.set_option(asio::ip::tcp::no_delay(true), ignored));
        return;
      } catch (const Error&) {
        if (left == 1 || loop_.stopped()) throw;
      }
    }
  }

  void dial_local(const std::string& path, SshClock::time_point deadline) {
    connect(asio::local::stream_protocol::endpoint(path), deadline);
  }

  void start_proxy(const std::vector<std::string>& command) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
      throw Error(Errc::not_started, std::generic_category().message(errno));
    }
    const Fd theirs(ends[1]);
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
    socket_.assign({AF_UNIX, 0}, ends[0]);
    socket_.non_blocking(true);
    auto errors = Pipe::open();
    set_nonblocking(errors.read);
    proxy_.emplace(ProcessSpec{.argv = command},
                   StandardFds{theirs.get(), theirs.get(), errors.write.get()});
    proxy_errors_ = std::move(errors.read);
  }

  /// Queues bytes for `flush`.
  void put(std::string_view bytes) { outbox_ += bytes; }
  [[nodiscard]] std::size_t unsent() const { return outbox_.size(); }

  /// Sends as much as the socket takes.
  void flush() {
    if (outbox_.empty()) return;
    std::error_code error;
    const auto count = socket_.write_some(asio::buffer(outbox_), error);
    // After a failure, reading finds the end, once it has delivered what came before it.
    outbox_.erase(0, error && error != asio::error::would_block ? std::string::npos : count);
  }

  /// Reads once, if all that came before has been taken. False when nothing came.
  bool receive() {
    if (!inbox_.empty() || end_) return false;
    std::error_code error;
    inbox_ = {buffer_->data(), socket_.read_some(asio::buffer(*buffer_), error)};
    if (error == asio::error::eof) {
      end_ = "the other side closed the connection";
    } else if (error && error != asio::error::would_block && error != asio::error::interrupted) {
      end_ = error.message();
    }
    read_proxy_errors();
    return !inbox_.empty();
  }

  std::string_view take(std::size_t most) {
    const auto bytes = inbox_.substr(0, most);
    inbox_.remove_prefix(bytes.size());
    return bytes;
  }

  /// Why nothing more will come, once that is so.
  [[nodiscard]] const std::optional<std::string>& end() const { return end_; }
  [[nodiscard]] const std::string& proxy_output() const { return proxy_output_; }
  [[nodiscard]] int descriptor() { return socket_.native_handle(); }

  /// Makes the loop's next wait end when there is something to receive or room to flush.
  void watch() {
    watch(Socket::wait_read, reading_);
    if (!outbox_.empty()) watch(Socket::wait_write, writing_);
  }

  /// Sends what is queued, and waits until there is something to take.
  void converse(SshClock::time_point deadline) {
    for (flush(); !receive() && inbox_.empty(); flush()) {
      if (end_) throw Error(Errc::not_started, *end_, {.output = proxy_output_});
      watch();
      loop_.wait_for_answer(deadline);
    }
  }

  void close() {
    std::error_code ignored;
    static_cast<void>(socket_.close(ignored));
    proxy_.reset();
  }

 private:
  using Socket = asio::generic::stream_protocol::socket;
  using Endpoint = asio::generic::stream_protocol::endpoint;
  using Buffer = std::array<char, 256 * 1024>;

  // Handlers hold their results through shared pointers, since they may outlive a wait that threw.
  std::vector<Endpoint> resolve(const std::string& host, std::uint16_t port,
                                SshClock::time_point deadline) {
    using asio::ip::tcp;
    std::error_code not_numeric;
    const auto address = asio::ip::make_address(host, not_numeric);
    if (!not_numeric) return {tcp::endpoint(address, port)};
    using Answer = std::pair<std::error_code, tcp::resolver::results_type>;
    const auto answer = std::make_shared<std::optional<Answer>>();
    tcp::resolver resolver(loop_.context());
    resolver.async_resolve(host, std::to_string(port), tcp::resolver::numeric_service,
                           [answer](auto error, auto found) { answer->emplace(error, found); });
    while (!*answer) loop_.wait_for_answer(deadline);
    const auto& [error, found] = **answer;
    if (error) throw Error(Errc::not_started, error.message());
    std::vector<Endpoint> endpoints;
    for (const auto& entry : found) endpoints.emplace_back(entry.endpoint());
    return endpoints;
  }

  void connect(const Endpoint& endpoint, SshClock::time_point deadline) {
    const auto answer = std::make_shared<std::optional<std::error_code>>();
    std::error_code error;
    static_cast<void>(socket_.close(error));
    static_cast<void>(socket_.open(endpoint.protocol(), error));
    if (error) throw Error(Errc::not_started, error.message());
    ::fcntl(descriptor(), F_SETFD, FD_CLOEXEC);
    socket_.async_connect(endpoint, [answer](auto result) { *answer = result; });
    while (!*answer) loop_.wait_for_answer(deadline);
    if (**answer) throw Error(Errc::not_started, (*answer)->message());
    socket_.non_blocking(true);
  }

  void watch(Socket::wait_type event, const std::shared_ptr<bool>& watching) {
    if (std::exchange(*watching, true)) return;
    socket_.async_wait(event, [watching](auto) { *watching = false; });
  }

  void read_proxy_errors() {
    if (!proxy_errors_) return;
    std::array<char, 4096> text{};
    for (int turn = 0; turn < 16; ++turn) {
      const auto count = ::read(proxy_errors_.get(), text.data(), text.size());
      if (count <= 0) return;
      keep_tail(proxy_output_, {text.data(), static_cast<std::size_t>(count)});
    }
  }

  SshLoop& loop_;
  std::optional<Child> proxy_;
  Fd proxy_errors_;
  std::string proxy_output_;
  Socket socket_;
  std::shared_ptr<bool> reading_ = std::make_shared<bool>();
  std::shared_ptr<bool> writing_ = std::make_shared<bool>();
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::string_view inbox_;
  std::string outbox_;
  std::optional<std::string> end_;
};

}  // namespace sandsync::detail
