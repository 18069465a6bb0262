#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "sandsync/detail/git/repo/repository.hpp"

// What a sandbox's repository takes from the host's configuration. Nothing else travels.
namespace sandsync::detail::git {

struct Identity {
  std::string name{};
  std::string email{};
};

inline Identity identity_of(const Repository& repository) {
  const auto get = [&](std::string_view key, const char* fallback) {
    const auto value = repository.config().get(key).value_or("");
    return value.empty() ? fallback : value;
  };
  return {.name = get("user.name", "sandsync"), .email = get("user.email", "sandsync@localhost")};
}

/// A remote's address without its password, query or, unless it is an SSH login, its user name.
/// "" for a remote helper's address, which could hold anything.
inline std::string without_credentials(std::string_view url) {
  const auto scheme_end = url.find("://");
  if (url.find("::") < std::min(scheme_end, url.find('['))) return {};
  if (scheme_end == std::string_view::npos) return std::string(url);
  const auto scheme = url.substr(0, scheme_end + 3);
  auto rest = url.substr(scheme.size());
  std::string login;
  const auto authority = rest.substr(0, rest.find('/'));
  auto at = authority.rfind('@');
  // A colon that no port follows starts a password, with a slash in it that nobody escaped.
  const auto colon = authority.rfind(':');
  if (at == std::string_view::npos && colon != std::string_view::npos &&
      !authority.ends_with(']') && !parse_number<std::uint16_t>(authority.substr(colon + 1))) {
    at = rest.rfind('@');
  }
  if (at != std::string_view::npos) {
    if (scheme.find("ssh") != std::string_view::npos) {
      login = std::string(rest.substr(0, rest.find_first_of(":@"))) + "@";
    }
    rest.remove_prefix(at + 1);
  }
  return std::string(scheme) + login + std::string(rest.substr(0, rest.find_first_of("?#")));
}

inline std::string setting_line(std::string_view name, std::string_view value) {
  auto line = "\t" + std::string(name) + " = \"";
  for (const char byte : value) {
    if (byte == '"' || byte == '\\' || byte == '\n') line += '\\';
    line += byte == '\n' ? 'n' : byte;
  }
  return line + "\"\n";
}

inline std::string identity_section(const Identity& identity) {
  return "[user]\n" + setting_line("name", identity.name) + setting_line("email", identity.email);
}

/// The least that a repository with the host's kind of object ids needs.
inline std::string bare_config(const Repository& repository) {
  const bool sha256 = repository.uses_sha256();
  return std::string(sha256 ? "[extensions]\n\tobjectformat = sha256\n" : "") + "[core]\n" +
         setting_line("repositoryformatversion", sha256 ? "1" : "0") + "\tbare = false\n";
}

inline std::string sandbox_config(const Repository& repository) {
  const auto& config = repository.config();
  // The working files arrive as the host has them, so they must be read by the host's rules.
  auto text = bare_config(repository) +
              setting_line("autocrlf", config.get("core.autocrlf").value_or("false"));
  for (const std::string name : {"eol", "filemode", "symlinks"}) {
    if (const auto value = config.get("core." + name)) text += setting_line(name, *value);
  }
  const auto origin = without_credentials(config.get("remote.origin.url").value_or(""));
  if (!origin.empty()) {
    text += "[remote \"origin\"]\n" + setting_line("url", origin) +
            setting_line("fetch", "+refs/heads/*:refs/remotes/origin/*");
  }
  return text + identity_section(identity_of(repository));
}

/// The ignore rule for a directory at the top.
inline std::string rule_for(std::string_view name) {
  std::string rule = "/";
  for (const char byte : name) {
    if (std::string_view("\\*?[").find(byte) != std::string_view::npos) rule += '\\';
    rule += byte == '\n' ? '?' : byte;
  }
  return rule + "/";
}

inline std::string sandbox_excludes(const Repository& repository, std::string_view runtime_dir) {
  return joined(repository.private_rules().lines(), '\n') + rule_for(runtime_dir) + "\n";
}

inline std::string sandbox_attributes(const Repository& repository) {
  return read_own_file(
             repository.config().user_file("core.attributesfile", "attributes", repository.top())) +
         "\n" + read_own_file(repository.common_dir() + "/info/attributes");
}

}  // namespace sandsync::detail::git
