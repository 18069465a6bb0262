#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "sandsync/detail/os/fd.hpp"
#include "support/test.hpp"

namespace sandsync::test {

/// Listens on a free loopback port, and hands each connection to `serve` on its own thread.
class LoopbackListener {
 public:
  explicit LoopbackListener(std::function<void(detail::Fd)> serve) {
    auto address = loopback(0);
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    BOOST_REQUIRE(::bind(socket_.get(), generic, size) == 0 && ::listen(socket_.get(), 16) == 0 &&
                  ::getsockname(socket_.get(), generic, &size) == 0);
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this, serve = std::move(serve)] {
      while (detail::Fd peer{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        ++connections_;
        serve(std::move(peer));
      }
    });
  }
  LoopbackListener(const LoopbackListener&) = delete;
  LoopbackListener& operator=(const LoopbackListener&) = delete;
  ~LoopbackListener() { refuse(); }

  /// Refuses connections from now on.
  void refuse() const { ::shutdown(socket_.get(), SHUT_RDWR); }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] int connections() const { return connections_; }

  static sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET,
            .sin_port = htons(port),
            .sin_addr = {htonl(INADDR_LOOPBACK)},
            .sin_zero = {}};
  }

 private:
  detail::Fd socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::uint16_t port_ = 0;
  std::atomic<int> connections_ = 0;
  std::jthread thread_;
};

}  // namespace sandsync::test
