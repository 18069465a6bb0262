#pragma once

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/os/process.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/ssh/options.hpp"

namespace sandsync::detail {

struct LocalAccount {
  std::string name{};
  std::string home{};
};

/// As for OpenSSH, the password database counts; the environment serves a user who is not in it.
inline LocalAccount local_account() {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(64 * 1024);
  if (::getpwuid_r(::getuid(), &entry, buffer.data(), buffer.size(), &found) != 0 ||
      found == nullptr) {
    return {.name = environment("USER"), .home = environment("HOME")};
  }
  return {.name = entry.pw_name, .home = entry.pw_dir};
}

struct SshDestination {
  std::string user{};
  std::string host{};
  std::optional<std::uint16_t> port{};
};

/// What `resolve_ssh` found, so that the system's client can be told only what has changed since.
struct SshOrigin {
  SshLookup lookup{};
  SshDestination destination{};
  SshOptions resolved{};
  std::set<std::string> settings{};  ///< The names of those that are set to something.
  std::string control_path{};
  bool prefers_openssh = false;
  std::string beyond_builtin{};  ///< A setting without which there is no way to the host.
};

/// Names reach `ssh`, a proxy's shell command and known_hosts, so none may be an option, shell
/// syntax or a pattern.
inline bool is_plain_ssh_name(std::string_view name) {
  return !name.empty() && name[0] != '-' && std::ranges::all_of(name, [](char c) {
    return static_cast<unsigned char>(c) >= 0x80 || is_alphanumeric({&c, 1}, "._-+:@%=/");
  });
}

inline void check_ssh_options(const SshOptions& options) {
  const auto require = [](bool holds, std::string_view value, std::string_view cause) {
    if (!holds) fail(Errc::invalid_argument, value, cause);
  };
  const auto& alias = options.host_key_alias;
  const auto& pinned = options.host_key_fingerprint;
  require(is_plain_ssh_name(options.host), options.host, "is not a valid host name");
  require(options.port != 0, options.host, "needs a port from 1 to 65535");
  require(alias.empty() || is_plain_ssh_name(alias), alias, "is not a valid host alias");
  require(pinned.empty() || (pinned.starts_with("SHA256:") && is_alphanumeric(pinned, ":+/=")),
          pinned, "is not a fingerprint of the form SHA256:...");
  if (options.silence_timeout < std::chrono::seconds(3)) {
    throw Error(Errc::invalid_argument,
                "SshOptions::silence_timeout must be at least three seconds");
  }
}

/// `[user@]host[:port]`. An IPv6 address needs brackets only before a port.
inline SshDestination parse_ssh_destination(std::string_view text) {
  const auto refuse = [&](std::string_view cause) { fail(Errc::invalid_argument, text, cause); };
  SshDestination destination;
  auto host = text;
  if (const auto at = host.rfind('@'); at != std::string_view::npos) {
    destination.user = host.substr(0, at);
    host.remove_prefix(at + 1);
    if (!is_plain_ssh_name(destination.user)) refuse("does not have a valid user name");
  }
  const auto colon = host.rfind(':');
  if (colon != std::string_view::npos && (colon == host.find(':') || host[colon - 1] == ']')) {
    destination.port = parse_number<std::uint16_t>(host.substr(colon + 1));
    if (destination.port.value_or(0) == 0) refuse("does not have a port from 1 to 65535");
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_plain_ssh_name(host)) refuse("does not have a valid host name");
  destination.host = host;
  return destination;
}

/// The client's command line for `destination`, with `flags` before the host.
inline std::vector<std::string> ssh_command_line(const SshLookup& lookup,
                                                 const SshDestination& destination,
                                                 std::vector<std::string> flags) {
  flags.insert(flags.begin(), lookup.program);
  if (!lookup.config_file.empty()) flags.insert(flags.end(), {"-F", lookup.config_file});
  if (!destination.user.empty()) flags.insert(flags.end(), {"-l", destination.user});
  if (destination.port) flags.insert(flags.end(), {"-p", std::to_string(*destination.port)});
  flags.insert(flags.end(), {"--", destination.host});
  return flags;
}

/// What `ssh -G` prints; nothing when there is no client.
inline std::optional<std::string> ssh_settings(const SshLookup& lookup,
                                               const SshDestination& destination) {
  std::string out;
  std::string err;
  try {
    const int status = run_process(
        {.argv = ssh_command_line(lookup, destination, {"-G", "-T"}),
         .timeout = std::chrono::seconds(30)},
        {.out = [&](auto text) { out += text; }, .err = [&](auto text) { err += text; }});
    if (status == 0) return out;
  } catch (const Error& error) {
    if (error.errc() != Errc::not_started) throw;
    if (!lookup.config_file.empty()) {
      fail(Errc::missing_tool, lookup.config_file, "needs the ssh program: " + error.message());
    }
    return std::nullopt;
  }
  throw Error(Errc::invalid_argument,
              "cannot read the SSH configuration for " + in_quotes(destination.host),
              {.path = lookup.config_file, .output = err});
}

inline constexpr std::string_view default_ssh_settings =
    "identityfile ~/.ssh/id_ed25519\n"
    "identityfile ~/.ssh/id_ecdsa\n"
    "identityfile ~/.ssh/id_rsa\n";

/// Turns the output of `ssh -G` into options.
class SshSettings {
 public:
  SshSettings(std::string_view text, SshDestination destination)
      : destination_(std::move(destination)) {
    while (!text.empty()) {
      auto line = take_until(text, '\n');
      const auto name = take_until(line, ' ');
      values_[std::string(name)].emplace_back(line);
    }
    options_.host = value("hostname", destination_.host);
    options_.user = value("user", destination_.user.empty() ? account_.name : destination_.user);
    options_.port =
        parse_number<std::uint16_t>(value("port")).value_or(destination_.port.value_or(22));
    options_.host_key_alias = value("hostkeyalias");
  }

  SshOptions options(const SshLookup& lookup) && {
    read_identities();
    read_trust();
    read_proxy(lookup);
    if (const auto seconds = parse_number<int>(value("connecttimeout")); seconds > 0) {
      options_.connect_timeout = std::chrono::seconds(*seconds);
    }
    note_settings();
    origin_.lookup = lookup;
    origin_.destination = destination_;
    origin_.resolved = options_;
    options_.origin = std::make_shared<const SshOrigin>(std::move(origin_));
    return std::move(options_);
  }

 private:
  std::string value(const std::string& name, const std::string& fallback = "") {
    return values_[name].empty() ? fallback : values_[name].front();
  }

  void note_settings() {
    for (const auto& [name, values] : values_) {
      const std::string_view first = values.empty() ? "" : std::string_view(values.front());
      if (!first.empty() && first != "none" && first != "no" && first != "false")
        origin_.settings.insert(name);
    }
    if (origin_.settings.contains("controlpath")) origin_.control_path = value("controlpath");
    if (origin_.settings.contains("proxyusefdpass")) origin_.beyond_builtin = "ProxyUseFdpass";
    for (const char* name : {"bindaddress", "bindinterface", "certificatefile", "controlpath",
                             "hostbasedauthentication", "knownhostscommand", "pkcs11provider",
                             "proxyjump", "revokedhostkeys", "verifyhostkeydns"}) {
      if (origin_.settings.contains(name)) origin_.prefers_openssh = true;
    }
  }

  [[nodiscard]] std::optional<std::string> token(char letter) const {
    const auto& alias = options_.host_key_alias;
    switch (letter) {
      case '%': return "%";
      case 'd': return account_.home;
      case 'h': return options_.host;
      case 'i': return std::to_string(::getuid());
      case 'k': return alias.empty() ? destination_.host : alias;
      case 'n': return destination_.host;
      case 'p': return std::to_string(options_.port);
      case 'r': return options_.user;
      case 'u': return account_.name;
      default: return std::nullopt;
    }
  }

  /// Nothing for text with a token that only OpenSSH knows.
  [[nodiscard]] std::optional<std::string> expand(std::string_view text) const {
    std::string expanded;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const auto part =
          text[at] == '%' && at + 1 < text.size() ? token(text[++at]) : std::string(1, text[at]);
      if (!part) return std::nullopt;
      expanded += *part;
    }
    return expanded;
  }

  /// For a proxy, which nothing can stand in for.
  std::string expand_or_note(const std::string& text) {
    const auto expanded = expand(text);
    if (!expanded) origin_.beyond_builtin = "a token in " + in_quotes(text);
    return expanded.value_or("none");
  }

  [[nodiscard]] std::string from_home(const std::string& path) const {
    return path.starts_with("~/") ? account_.home + path.substr(1) : path;
  }

  void read_identities() {
    for (const auto& name : values_["identityfile"]) {
      const auto expanded = name.find("${") == std::string::npos ? expand(name) : std::nullopt;
      if (!expanded) origin_.prefers_openssh = true;
      // The client lists its default files whether or not they exist.
      auto file = from_home(expanded.value_or(""));
      if (::access(file.c_str(), F_OK) == 0) options_.keys.push_back({.file = std::move(file)});
    }
    options_.listed_keys_only = value("identitiesonly") == "yes";
    const auto agent = value("identityagent", "SSH_AUTH_SOCK");
    if (agent == "SSH_AUTH_SOCK") return;
    options_.agent_socket =
        agent.starts_with('$') ? environment(agent.substr(1).c_str()) : from_home(agent);
    options_.use_agent = agent != "none" && !options_.agent_socket.empty();
  }

  void read_trust() {
    for (const char* name : {"userknownhostsfile", "globalknownhostsfile"}) {
      // The client joins the names with spaces and quotes nothing, so only a word that starts as a
      // path does is taken to start one.
      auto& files = options_.known_hosts_files;
      const auto earlier = files.size();
      const auto joined = value(name);
      for (std::string_view rest = joined; !rest.empty();) {
        const std::string word(take_until(rest, ' '));
        if (files.size() == earlier || word.starts_with('/') || word.starts_with("~/")) {
          files.push_back(word == "none" ? "/dev/null" : from_home(word));
        } else {
          files.back() += " " + word;
        }
      }
    }
    const auto checking = value("stricthostkeychecking");
    options_.accept_new_host = checking == "accept-new" || checking == "false";
  }

  void read_proxy(const SshLookup& lookup) {
    if (const auto command = expand_or_note(value("proxycommand", "none")); command != "none") {
      options_.proxy_command = {"sh", "-c", "exec " + command};
    }
    const auto hops = expand_or_note(value("proxyjump", "none"));
    if (hops == "none") return;
    // Its time counts as the connection's, so there is none for a prompt.
    std::vector<std::string> flags{"-o", "BatchMode=yes", "-W",
                                   "[" + options_.host + "]:" + std::to_string(options_.port)};
    const auto comma = hops.rfind(',');
    if (comma != std::string::npos) flags.insert(flags.end(), {"-J", hops.substr(0, comma)});
    const auto last = comma == std::string::npos ? hops : hops.substr(comma + 1);
    options_.proxy_command = ssh_command_line(lookup, parse_ssh_destination(last), flags);
  }

  SshDestination destination_;
  LocalAccount account_ = local_account();
  std::map<std::string, std::vector<std::string>> values_;
  SshOptions options_;
  SshOrigin origin_;
};

}  // namespace sandsync::detail
