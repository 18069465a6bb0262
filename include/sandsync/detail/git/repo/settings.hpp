#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

inline std::string quoted_setting(std::string_view value) {
  std::string text = "\"";
  for (const char byte : value) {
    if (byte == '"' || byte == '\\' || byte == '\n') text += '\\';
    text += byte == '\n' ? 'n' : byte;
  }
  return text + "\"";
}

inline std::string setting_line(std::string_view name, std::string_view value) {
  return "\t" + std::string(name) + " = " + quoted_setting(value) + "\n";
}

inline std::string identity_section(const Identity& identity) {
  return "[user]\n" + setting_line("name", identity.name) + setting_line("email", identity.email);
}

/// The first line of a section, such as `[remote "origin"]`.
inline std::string section_line(const std::string& section, std::string_view name) {
  return "[" + section + " " + quoted_setting(name) + "]\n";
}

/// The least that a repository with this kind of object ids and of refs needs.
inline std::string bare_config(bool sha256, bool reftable = false) {
  return std::string("[extensions]\n") + (sha256 ? "\tobjectformat = sha256\n" : "") +
         (reftable ? "\trefstorage = reftable\n" : "") + "[core]\n" +
         setting_line("repositoryformatversion", sha256 || reftable ? "1" : "0") +
         "\tbare = false\n";
}

/// "" for a remote whose address cannot travel.
inline std::string remote_section(const Repository& repository, const std::string& name) {
  const auto url =
      without_credentials(repository.config().get("remote." + name + ".url").value_or(""));
  if (url.empty()) return {};
  return section_line("remote", name) + setting_line("url", url) +
         setting_line("fetch", "+refs/heads/*:refs/remotes/" + name + "/*");
}

/// The settings of a new clone.
inline std::string sandbox_config(const Repository& repository) {
  const auto& config = repository.config();
  // The working files arrive as the host has them, so they must be read by the host's rules.
  auto text = bare_config(repository.uses_sha256()) +
              setting_line("autocrlf", config.get("core.autocrlf").value_or("false"));
  for (const std::string name : {"eol", "filemode", "symlinks"}) {
    if (const auto value = config.get("core." + name)) text += setting_line(name, *value);
  }
  text += remote_section(repository, "origin");
  // Git then takes the files that the host never fetched for promised, and not for lost.
  if (repository.is_partial()) text += section_line("remote", "origin") + "\tpromisor = true\n";
  return text + identity_section(identity_of(repository));
}

/// The sections that any repository in a sandbox gets, unless it has one of that name.
inline std::vector<std::string> offered_sections(const Repository& repository, const Head& head) {
  const auto& config = repository.config();
  std::vector<std::string> sections;
  const auto remote = config.get("branch." + head.branch() + ".remote").value_or("");
  const auto merge = config.get("branch." + head.branch() + ".merge");
  const auto way = remote_section(repository, remote);
  if (merge && (remote == "." || !way.empty())) {
    add_once(sections, way);
    sections.push_back(section_line("branch", head.branch()) + setting_line("remote", remote) +
                       setting_line("merge", *merge));
  }
  for (const auto& name : config.names_in("submodule")) {
    const auto url = without_credentials(config.get("submodule." + name + ".url").value_or(""));
    if (!url.empty())
      sections.push_back(section_line("submodule", name) + setting_line("url", url));
  }
  return sections;
}

/// What `git lfs install` writes, and one setting more.
inline std::vector<std::string> lfs_sections() {
  return {section_line("filter", "lfs") + setting_line("clean", "git-lfs clean -- %f") +
              setting_line("smudge", "git-lfs smudge -- %f") +
              setting_line("process", "git-lfs filter-process") + "\trequired = true\n",
          "[lfs] # A missing object leaves its pointer, and deletes no file.\n"
          "\tskipdownloaderrors = true\n"};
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
  return joined(repository.private_rules().lines(), '\n') +
         (runtime_dir.empty() ? "" : rule_for(runtime_dir) + "\n");
}

inline std::string sandbox_attributes(const Repository& repository) {
  return read_own_file(
             repository.config().user_file("core.attributesfile", "attributes", repository.top())) +
         "\n" + read_own_file(repository.common_dir() + "/info/attributes");
}

}  // namespace sandsync::detail::git
