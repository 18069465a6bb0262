#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/protocol/runner.hpp"

namespace sandsync {

namespace detail {
struct SshOrigin;
}

enum class SshClient : std::uint8_t {
  /// The system's `ssh` where the user's configuration or a failed login calls for it. Options that
  /// are not from `resolve_ssh` always get the built-in client.
  automatic,
  builtin,  ///< libssh2, inside this process.
  openssh,  ///< The system's `ssh`. It knows no callback, and no key or passphrase in memory.
};

/// A private key in OpenSSH or PEM format. Set `file` or `text`.
struct SshKey {
  std::string file{};
  std::string text{};
  std::optional<std::string> passphrase{};
};

/// Asks for a secret; nothing means "do without". The prompt is safe for a terminal. It is called
/// on the connection's own thread, and the time that it takes counts against no deadline of ours.
using SshPrompt = std::function<std::optional<std::string>(const std::string& prompt)>;

/// Where to connect and whom to trust. `resolve_ssh` fills this in from the user's configuration.
struct SshOptions {
  std::string host{};  ///< A name or an address; no alias.
  std::uint16_t port = 22;
  std::string user{};  ///< Default: this process's user.

  /// Tried first: keys that need no prompt. Then the agent, the other keys, and a password.
  std::vector<SshKey> keys{};
  SshPrompt ask_passphrase{};
  SshPrompt ask_password{};  ///< Also answers keyboard-interactive questions.
  bool use_agent = true;
  std::string agent_socket{};     ///< Default: `$SSH_AUTH_SOCK`.
  bool listed_keys_only = false;  ///< Of the agent's keys, offer only those in `keys`.

  /// Default: `~/.ssh/known_hosts` and `/etc/ssh/ssh_known_hosts`.
  std::vector<std::string> known_hosts_files{};
  std::string host_key_alias{};  ///< The name to look up there, in place of host and port.
  /// `SHA256:...`, as `ssh-keygen -l` prints it. When set, this key alone is accepted.
  std::string host_key_fingerprint{};
  /// Trusts a host that no file lists, and adds it to the first file. Never a changed key.
  bool accept_new_host = false;

  /// A program and its arguments, whose input and output stand in for a TCP connection.
  std::vector<std::string> proxy_command{};

  Duration connect_timeout = std::chrono::seconds(30);  ///< For connecting and logging in.
  /// A server that answers no keepalive for this long is given up. At least three seconds.
  Duration silence_timeout = std::chrono::seconds(60);
  /// The most that `exec` holds of a command's output; more is `limit_exceeded`.
  std::size_t max_held_bytes = std::size_t{64} << 20U;

  SshClient client = SshClient::automatic;
  bool use_terminal = false;  ///< Lets the system's `ssh` ask its questions there.
  /// Gets what the server says before the login, made safe for a terminal, on another thread.
  std::function<void(const std::string& text)> on_banner{};
  std::shared_ptr<const detail::SshOrigin> origin{};  ///< Set by `resolve_ssh`.
};

/// Where `resolve_ssh` finds the user's configuration.
struct SshLookup {
  std::string config_file{};    ///< Read in place of `~/.ssh/config`, as by `ssh -F`.
  std::string program = "ssh";  ///< The OpenSSH client.
};

}  // namespace sandsync
