#pragma once

#include <libssh2.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/ssh/known_hosts.hpp"
#include "sandsync/detail/ssh/session.hpp"

namespace sandsync::detail {

/// The status in the error of a handshake for which libssh2 lacks an algorithm.
inline constexpr int no_common_algorithm = LIBSSH2_ERROR_KEX_FAILURE;

/// Those of the comma-separated `names` that libssh2 has. 1.10 would drop the others itself, but
/// with a `memcpy` of overlapping bytes.
inline std::string supported_algorithms(SshSession& session, int method, std::string_view names) {
  const char** list = nullptr;
  const int count = ::libssh2_session_supported_algs(session.get(), method, &list);
  if (count <= 0) return {};
  const std::vector<std::string_view> known(list, list + count);
  ::libssh2_free(session.get(), static_cast<void*>(list));
  std::string kept;
  while (!names.empty()) {
    const auto name = take_until(names, ',');
    if (std::ranges::count(known, name) != 0) kept.append(kept.empty() ? "" : ",").append(name);
  }
  return kept;
}

inline void choose_algorithms(SshSession& session, const std::vector<std::string>& key_types) {
  // libssh2 encrypts 16 bytes at a time, which makes GCM its slowest cipher. CTR costs it about as
  // much as ChaCha20, and lets the server use AES hardware.
  constexpr const char* ciphers =
      "aes128-ctr,aes256-ctr,aes192-ctr,chacha20-poly1305@openssh.com,aes128-gcm@openssh.com,"
      "aes256-gcm@openssh.com";
  constexpr const char* macs =
      "hmac-sha2-256,hmac-sha2-256-etm@openssh.com,hmac-sha2-512,hmac-sha2-512-etm@openssh.com,"
      "hmac-sha1";
  std::string keys;
  for (const auto& type : key_types) {
    keys += keys.empty() ? "" : ",";
    keys += type == "ssh-rsa" ? "rsa-sha2-512,rsa-sha2-256,ssh-rsa" : type;
  }
  const auto prefer = [&](int method, const char* names) {
    const auto usable = supported_algorithms(session, method, names);
    if (!usable.empty() &&
        ::libssh2_session_method_pref(session.get(), method, usable.c_str()) == 0)
      return;
    throw Error(Errc::not_started, "libssh2 has none of the algorithms " + std::string(names));
  };
  prefer(LIBSSH2_METHOD_HOSTKEY, keys.c_str());
  prefer(LIBSSH2_METHOD_CRYPT_CS, ciphers);
  prefer(LIBSSH2_METHOD_CRYPT_SC, ciphers);
  prefer(LIBSSH2_METHOD_MAC_CS, macs);
  prefer(LIBSSH2_METHOD_MAC_SC, macs);
}

/// Connects, exchanges keys, and returns the public key that the server proved to hold.
inline std::string shake_hands(SshSession& session, const SshOptions& options,
                               const std::vector<std::string>& key_types,
                               SshClock::time_point deadline) {
  auto& wire = session.wire();
  if (options.proxy_command.empty()) {
    wire.dial(options.host, options.port, deadline);
  } else {
    wire.start_proxy(options.proxy_command);
  }
  choose_algorithms(session, key_types);
  const int result = session.complete(
      deadline, [&] { return ::libssh2_session_handshake(session.get(), wire.descriptor()); });
  std::size_t size = 0;
  const char* key =
      result == 0 ? ::libssh2_session_hostkey(session.get(), &size, nullptr) : nullptr;
  if (key != nullptr) return {key, size};
  auto cause = session.last_error();
  if (result == LIBSSH2_ERROR_KEX_FAILURE && !libssh2_has_rsa_sha2()) {
    cause +=
        "; a server with only an RSA host key, or only AES-GCM or ChaCha20, needs libssh2 1.11";
  }
  throw Error(Errc::not_started, cause,
              {.output = wire.proxy_output(),
               .status = result == LIBSSH2_ERROR_KEX_FAILURE ? std::optional(no_common_algorithm)
                                                             : std::nullopt});
}

/// A session with a server whose key has been checked. Nobody has logged in yet.
inline std::unique_ptr<SshSession> open_ssh_session(SshLoop& loop, const SshOptions& options,
                                                    SshClock::time_point deadline) {
  const HostTrust trust(options);
  auto key_types = trust.key_types();
  std::optional<Error> rejection;
  while (!key_types.empty()) {
    auto session = std::make_unique<SshSession>(loop);
    std::string key;
    try {
      key = shake_hands(*session, options, key_types, deadline);
      trust.check(key);
      return session;
    } catch (const Error& error) {
      if (error.errc() != Errc::host_key_rejected && rejection) break;
      if (error.errc() != Errc::host_key_rejected || options.host_key_fingerprint.empty()) throw;
      if (!rejection) rejection = error;
    }
    // A fingerprint does not tell its key's type, so the server's other keys get a turn.
    if (std::erase(key_types, ssh_key_type(key)) == 0) break;
  }
  throw Error(*rejection);
}

}  // namespace sandsync::detail
