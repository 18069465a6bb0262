#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/ssh/format.hpp"
#include "sandsync/detail/ssh/wire.hpp"

namespace sandsync::detail {

/// A client of ssh-agent. libssh2's own blocks without a deadline, and a forwarded agent often
/// outlives the connection that it speaks through.
class SshAgent {
 public:
  SshAgent(SshLoop& loop, const std::string& socket, SshClock::time_point deadline) : wire_(loop) {
    wire_.dial_local(socket, deadline);
  }

  std::vector<std::string> public_keys(SshClock::time_point deadline) {
    constexpr char request_identities = 11;
    const auto reply = ask(request_identities, "", deadline);
    std::string_view fields = reply;
    std::vector<std::string> keys;
    for (auto count = take_ssh_number(fields); count > 0 && !fields.empty(); --count) {
      keys.emplace_back(take_ssh_string(fields));
      take_ssh_string(fields);  // Its comment.
    }
    return keys;
  }

  /// Signs a login request (RFC 4252, section 7). Empty if the agent refuses.
  std::string sign(std::string_view key, std::string_view login, SshClock::time_point deadline) {
    constexpr char sign_request = 13;
    const auto asks_for = [&](std::string_view algorithm) {
      return login.ends_with(ssh_string(algorithm) + ssh_string(key));
    };
    const unsigned flags =
        (asks_for("rsa-sha2-256") ? 2U : 0U) | (asks_for("rsa-sha2-512") ? 4U : 0U);
    const auto reply =
        ask(sign_request, ssh_string(key) + ssh_string(login) + ssh_number(flags), deadline);
    std::string_view fields = reply;
    auto signature = take_ssh_string(fields);
    take_ssh_string(signature);  // Its algorithm, which libssh2 puts back.
    return std::string(take_ssh_string(signature));
  }

 private:
  /// The reply's fields; empty for a refusal.
  std::string ask(char type, const std::string& fields, SshClock::time_point deadline) {
    wire_.put(ssh_string(type + fields));
    const auto header = read(4, deadline);
    std::string_view digits = header;
    const auto size = take_ssh_number(digits);
    if (size > 256 * 1024) throw Error(Errc::not_started, "the agent's reply is too long");
    const auto reply = read(size, deadline);
    return reply.starts_with(static_cast<char>(type + 1)) ? reply.substr(1) : "";
  }

  std::string read(std::size_t size, SshClock::time_point deadline) {
    std::string bytes;
    while (bytes.size() < size) {
      wire_.converse(deadline);
      bytes += wire_.take(size - bytes.size());
    }
    return bytes;
  }

  SshWire wire_;
};

}  // namespace sandsync::detail
