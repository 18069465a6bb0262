#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "paths.hpp"

namespace sandsync::cli {

enum class Scheme : std::uint8_t { local, exec, ssh, http };

/// A TARGET operand, taken apart.
struct Target {
  Scheme scheme = Scheme::local;
  std::string text{};    ///< As it was typed.
  std::string path{};    ///< As it was typed for a local target; otherwise absolute and normal.
  std::string server{};  ///< `[user@]host[:port]` for SSH, and the base URL of a sandbox server.
  std::string task{};    ///< Of a sandbox server; `path` then starts at its worktree.
};

[[noreturn]] inline void refuse_target(std::string_view text, std::string_view cause) {
  throw Error(Errc::invalid_argument, "the target " + in_quotes(text) + " " + std::string(cause),
              {.path = std::string(text)});
}

inline std::string remote_path(std::string_view text, std::string_view path) {
  if (!path.starts_with('/')) refuse_target(text, "needs an absolute path, such as /work");
  const auto normal = normal_path(path);
  if (!normal) refuse_target(text, "has '..' in its path");
  return *normal;
}

/// `login` is `[user@]host[:port]`.
inline Target ssh_target(const std::string& text, std::string_view login, std::string_view path) {
  if (const auto at = login.rfind('@'); at != std::string_view::npos && login.find(':') < at) {
    refuse("a target cannot hold a password; use a key, or type it when asked");
  }
  if (login.empty()) refuse_target(text, "names no host");
  return {.scheme = Scheme::ssh,
          .text = text,
          .path = remote_path(text, path),
          .server = std::string(login)};
}

inline Target http_target(const std::string& text, std::string base_url, std::string_view path) {
  if (base_url.find('@') != std::string::npos) refuse("a target cannot hold a user or a password");
  if (base_url.ends_with("//")) refuse_target(text, "names no host");
  if (path.starts_with('/')) path.remove_prefix(1);
  const auto task = take_until(path, '/');
  if (task.empty()) refuse_target(text, "names no task; write http://host:port/TASK");
  return {.scheme = Scheme::http,
          .text = text,
          .path = remote_path(text, "/" + std::string(path)),
          .server = std::move(base_url),
          .task = std::string(task)};
}

inline Target parse_target(const std::string& text) {
  const std::string_view view = text;
  const auto mark = view.find_first_of(":/");
  if (view.starts_with('~')) refuse_target(text, "starts with a '~' that no shell expanded");
  if (mark == std::string_view::npos && view != "." && view != "..") {
    refuse_target(text, "is unclear: write ./" + text + " for a directory here, or " + text +
                            ":/path for an SSH host");
  }
  if (mark == std::string_view::npos || view[mark] == '/') return {.text = text, .path = text};

  const auto scheme = view.substr(0, mark);
  const auto rest = view.substr(mark + 1);
  if (scheme == "s3" || scheme == "store") {
    refuse("a store runs no commands: it can be the TARGET of push and pull, or follow --via");
  }
  if (scheme == "exec") {
    return {.scheme = Scheme::exec, .text = text, .path = remote_path(text, rest)};
  }
  if (!rest.starts_with("//")) {
    const auto colon = view.substr(0, view.find('/')).rfind(':');
    const auto login = view.substr(0, colon);
    if (login.find(':') != std::string_view::npos && !login.ends_with(']')) {
      refuse("a port is written ssh://host:port/path, and an IPv6 address [::1]:/path");
    }
    return ssh_target(text, login, view.substr(colon + 1));
  }
  const auto server = rest.substr(2, rest.find('/', 2) - 2);
  const auto path = rest.substr(2 + server.size());
  if (scheme == "ssh") return ssh_target(text, server, path);
  if (scheme == "http" || scheme == "https") {
    return http_target(text, text.substr(0, text.size() - path.size()), path);
  }
  refuse_target(text, "has an unknown scheme; 'sandsync stage --help' lists the forms");
}

}  // namespace sandsync::cli
