#pragma once

#include "support/loopback_listener.hpp"

namespace sandsync::test {

/// An HTTP server for what MinIO cannot be made to say. `reply` gets a request's head, and gives
/// the status line's end and any headers, and the body.
class ReplyingServer {
 public:
  using Reply = std::pair<std::string, std::string>;

  explicit ReplyingServer(std::function<Reply(const std::string& head)> reply)
      : listener_([reply = std::move(reply)](detail::Fd peer) {
          std::string head;
          for (char byte = 0; !head.ends_with("\r\n\r\n") && ::read(peer.get(), &byte, 1) == 1;)
            head += byte;
          const auto [status, body] = reply(head);
          const auto text = "HTTP/1.1 " + status + "\r\nConnection: close\r\nContent-Length: " +
                            std::to_string(body.size()) + "\r\n\r\n" +
                            (head.starts_with("HEAD") ? "" : body);
          ::send(peer.get(), text.data(), text.size(), MSG_NOSIGNAL);
          std::array<char, 4096> rest{};
          while (::read(peer.get(), rest.data(), rest.size()) > 0) {
          }
        }) {}

  [[nodiscard]] std::string port() const { return std::to_string(listener_.port()); }
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + port(); }

 private:
  LoopbackListener listener_;
};

}  // namespace sandsync::test
