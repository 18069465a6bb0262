#pragma once

#include <unistd.h>

#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "prompt.hpp"
#include "sandsync/ssh.hpp"
#include "session.hpp"
#include "target.hpp"

namespace sandsync::cli {

/// The user's OpenSSH configuration, overridden by the command line.
inline SshOptions ssh_options(const Session& session, const Target& target) {
  const auto& ssh = session.arguments.ssh;
  auto options = resolve_ssh(target.server, {.config_file = ssh.config});
  auto place = options.keys.begin();
  for (const auto& file : ssh.identities) {
    if (::access(file.c_str(), R_OK) != 0) throw io_error("read the key", file);
    place = options.keys.insert(place, {.file = file}) + 1;
  }
  if (!ssh.known_hosts.empty()) options.known_hosts_files = ssh.known_hosts;
  if (ssh.accept_new) options.accept_new_host = true;
  if (ssh.connect_timeout) options.connect_timeout = *ssh.connect_timeout;
  options.host_key_fingerprint = ssh.fingerprint;
  if (ssh.client == "builtin") options.client = SshClient::builtin;
  if (ssh.client == "openssh") options.client = SshClient::openssh;
  options.on_banner = [session](const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) session.console.note(line);
  };
  if (can_ask()) {
    options.use_terminal = true;
    options.ask_password = options.ask_passphrase = [session](const std::string& prompt) {
      session.console.pause_progress();
      auto secret = ask_secret(prompt, session.stop());
      session.console.resume_progress();
      return secret;
    };
  }
  return options;
}

/// An `SshRunner` that reads no configuration and connects nowhere until it is needed.
class DeferredSsh {
 public:
  DeferredSsh(const Session& session, Target target)
      : session_(session), target_(std::move(target)) {
    check_ssh_destination(target_.server);
  }

  SshRunner& open() {
    const std::lock_guard lock(mutex_);
    if (!runner_) runner_.emplace(ssh_options(session_, target_));
    return *runner_;
  }

  [[nodiscard]] static RunnerLimits limits() { return SshRunner::limits(); }
  ExecResult exec(const ExecRequest& request) { return open().exec(request); }
  int exec_stream(const ExecRequest& request, const ExecStreams& streams) {
    return open().exec_stream(request, streams);
  }
  int exec_terminal(const ExecRequest& request, const TerminalStreams& streams) {
    return open().exec_terminal(request, streams);
  }

 private:
  Session session_;
  Target target_;
  std::mutex mutex_;
  std::optional<SshRunner> runner_;
};

}  // namespace sandsync::cli
