#pragma once

#include <string>
#include <vector>

#include "sandsync/detail/ssh/config.hpp"
#include "sandsync/detail/ssh/known_hosts.hpp"

// From `SshOptions` to the command line of the system's client.

namespace sandsync::detail {

/// Text in which the client would otherwise expand tokens.
inline std::string without_tokens(std::string_view text) {
  std::string plain;
  for (const char byte : text) plain.append(byte == '%' ? 2 : 1, byte);
  return plain;
}

/// One word of a setting.
inline std::string ssh_word(std::string_view text) {
  if (text.find('\n') != std::string_view::npos || text.find("${") != std::string_view::npos)
    fail(Errc::invalid_argument, text, "cannot be passed to ssh, which would change it");
  std::string word = "\"";
  for (const char byte : without_tokens(text))
    word.append(byte == '"' || byte == '\\' ? 1 : 0, '\\') += byte;
  return word + '"';
}

class OpenSshFlags {
 public:
  explicit OpenSshFlags(const SshOptions& options)
      : options_(options),
        origin_(options.origin ? *options.origin
                               : SshOrigin{.lookup = {.config_file = "/dev/null"},
                                           .destination = {.host = options.host}}) {}

  [[nodiscard]] const SshOrigin& origin() const { return origin_; }

  [[nodiscard]] bool may_ask() const {
    return options_.use_terminal || !environment("SSH_ASKPASS").empty();
  }

  /// Whether a connection that the user's own `ssh` has made is to the same account, and was
  /// checked in the same way.
  [[nodiscard]] bool may_share() const {
    return !origin_.control_path.empty() && origin_.settings.contains("stricthostkeychecking") &&
           !has_own_trust() && !differs(&SshOptions::host) && !differs(&SshOptions::port) &&
           !differs(&SshOptions::user);
  }

  /// For the connection that all calls share. With a pinned key, `revocations` is the file that
  /// stands in for the known hosts.
  std::vector<std::string> for_master(std::vector<std::string> flags,
                                      const std::string& revocations) && {
    flags_ = std::move(flags);
    for (const char* setting :
         {"ControlPersist=no", "ClearAllForwardings=yes", "PermitLocalCommand=no",
          "RemoteCommand=none", "Tunnel=no", "LogLevel=INFO", "ServerAliveCountMax=2"})
      set(setting);
    // An older client refuses a setting that it does not know.
    if (origin_.settings.contains("forkafterauthentication")) set("ForkAfterAuthentication=no");
    set("ServerAliveInterval=" + seconds(options_.silence_timeout / 3));
    if (!may_ask()) set("BatchMode=yes");
    add_place();
    add_identities();
    add_trust(revocations);
    auto destination = origin_.destination;
    if (differs(&SshOptions::user)) destination.user = options_.user;
    if (differs(&SshOptions::port)) destination.port = options_.port;
    return ssh_command_line(origin_.lookup, destination, std::move(flags_));
  }

 private:
  static std::string seconds(Duration time) {
    constexpr Duration longest = std::chrono::days(1);
    return std::to_string(std::chrono::ceil<std::chrono::seconds>(std::min(time, longest)).count());
  }

  template <class Value>
  [[nodiscard]] bool differs(Value SshOptions::* member) const {
    return options_.*member != origin_.resolved.*member;
  }

  [[nodiscard]] bool has_own_trust() const {
    return !options_.host_key_fingerprint.empty() || differs(&SshOptions::known_hosts_files) ||
           differs(&SshOptions::host_key_alias);
  }

  void set(std::string setting) { flags_.insert(flags_.end(), {"-o", std::move(setting)}); }

  void add_place() {
    if (differs(&SshOptions::host)) set("HostName=" + without_tokens(options_.host));
    if (!differs(&SshOptions::proxy_command)) return;
    auto line = command_line(options_.proxy_command);
    line.pop_back();
    set("ProxyCommand=" + (line.empty() ? "none" : without_tokens(line)));
  }

  void add_identities() {
    for (const auto& key : options_.keys) {
      if (!key.file.empty() &&
          std::ranges::count(origin_.resolved.keys, key.file, &SshKey::file) == 0)
        set("IdentityFile=" + ssh_word(key.file));
    }
    if (options_.listed_keys_only) set("IdentitiesOnly=yes");
    if (!options_.use_agent) set("IdentityAgent=none");
    if (differs(&SshOptions::agent_socket) && !options_.agent_socket.empty())
      set("IdentityAgent=" + ssh_word(options_.agent_socket));
  }

  /// Whatever the configuration says, a changed key is refused, and an unknown one is not asked
  /// about.
  void add_trust(const std::string& revocations) {
    const auto& pinned = options_.host_key_fingerprint;
    set(options_.accept_new_host && pinned.empty() ? "StrictHostKeyChecking=accept-new"
                                                   : "StrictHostKeyChecking=yes");
    set("NoHostAuthenticationForLocalhost=no");
    set("UpdateHostKeys=no");
    if (!has_own_trust()) return;
    if (!options_.host_key_alias.empty()) set("HostKeyAlias=" + options_.host_key_alias);
    set("VerifyHostKeyDNS=no");
    if (origin_.settings.contains("gssapikeyexchange")) set("GSSAPIKeyExchange=no");
    std::string files;
    for (const auto& file : pinned.empty() ? options_.known_hosts_files : std::vector{revocations})
      files += " " + ssh_word(file);
    if (!files.empty()) {
      set("UserKnownHostsFile" + files);
      set("GlobalKnownHostsFile=/dev/null");
    }
    if (!pinned.empty()) {
      // The client passes the offered key's fingerprint, type and text. The command lists that key
      // for every host if the fingerprint is the pinned one, and lists nothing otherwise.
      set("FingerprintHash=sha256");
      set(R"(KnownHostsCommand=/bin/sh -c '[ "$0" != "$1" ] || echo "* $2 $3"' )" +
          pinned.substr(0, pinned.find('=')) + " %f %t %K");
    } else if (origin_.settings.contains("knownhostscommand")) {
      set("KnownHostsCommand=none");
    }
  }

  const SshOptions& options_;
  SshOrigin origin_;
  std::vector<std::string> flags_;
};

}  // namespace sandsync::detail
