#pragma once

#include <poll.h>

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/os/process.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/ssh/connection.hpp"
#include "sandsync/detail/ssh/openssh.sh.hpp"
#include "sandsync/detail/ssh/openssh_flags.hpp"

namespace sandsync::detail {

/// One connection of the system's client, which calls share through its control socket: the user's
/// own if that is open, and otherwise one that lasts as long as this object.
class OpenSshMaster {
 public:
  /// Logs in, or throws as `SshRunner` says.
  OpenSshMaster(const SshOptions& options, const WaitLimit& limit, bool may_share = true)
      : options_(options) {
    const OpenSshFlags flags(options);
    program_ = flags.origin().lookup.program;
    socket_ = flags.origin().control_path;
    if (may_share && flags.may_share() && !is_gone()) return;
    socket_ = directory_ / "socket";
    if (options.host_key_fingerprint.empty()) {
      if (options.accept_new_host)
        unless_refused([&] { static_cast<void>(HostTrust(options).open_first_file()); });
      if (!log_in({}, limit)) throw failure();
      // The client carries on, and so would trust whichever key comes each time.
      if (read("log").find("Failed to add the host") != std::string::npos) {
        throw Error(Errc::host_key_rejected,
                    "the key of " + in_quotes(options.host) + " is new, and cannot be recorded",
                    details());
      }
      return;
    }
    // A fingerprint does not tell its key's type, so each of the server's keys gets a turn.
    Dir::open(directory_.path()).write("revoked", HostTrust(options).revocations());
    std::optional<Error> rejection;
    for (const char* types :
         {"ssh-ed25519", "ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521",
          "rsa-sha2-512,rsa-sha2-256"}) {
      if (log_in({"-o", std::string("HostKeyAlgorithms=") + types}, limit)) return;
      const auto error = failure();
      if (error.errc() == Errc::host_key_rejected) {
        if (!rejection) rejection = error;
      } else if (error.details().output.find("no matching host key") == std::string::npos) {
        throw Error(error);
      }
    }
    throw Error(rejection.value_or(failure()));
  }

  /// After a client has failed. A master that has lost its connection takes a moment to exit, so
  /// `is_gone` then asks it.
  void doubt() const { is_doubted_ = true; }

  [[nodiscard]] bool is_gone() const {
    if (master_ && !is_doubted_) return has_exited(0);
    const ProcessSpec check{.argv = command_for({"-O", "check"}),
                            .timeout = options_.connect_timeout};
    const bool is_silent = run_process(check, {}) != 0;
    is_doubted_ = is_silent;
    return is_silent;
  }

  [[nodiscard]] bool is_the_users() const { return !master_; }

  /// Held for as long as a call runs.
  [[nodiscard]] std::shared_ptr<const void> use() const { return in_use_; }
  [[nodiscard]] bool is_in_use() const { return in_use_.use_count() > 1; }

  /// The client's command line for one call. Should the socket fail it, it connects nowhere.
  [[nodiscard]] std::vector<std::string> command_for(std::vector<std::string> flags,
                                                     const char* terminal_flag = "-T") const {
    flags.insert(flags.end(),
                 {"-S", without_tokens(socket_), terminal_flag, "-o", "ProxyCommand=false"});
    return ssh_command_line({.config_file = "/dev/null", .program = program_},
                            {.host = options_.host}, std::move(flags));
  }

 private:
  /// A socket's path must be short.
  static std::string temporary_directory() {
    const auto usual = environment("TMPDIR");
    return usual.size() <= 55 && is_alphanumeric(usual, "/._-") ? usual : "";
  }

  [[nodiscard]] bool has_exited(int wait_ms) const {
    pollfd exit{.fd = master_.value().exited_fd(), .events = POLLIN, .revents = 0};
    return ::poll(&exit, 1, wait_ms) > 0;
  }

  [[nodiscard]] std::string read(std::string_view name) const {
    return read_named_file(directory_ / name).value_or("");
  }

  bool log_in(std::vector<std::string> flags, const WaitLimit& limit) {
    const auto directory = Dir::open(directory_.path());
    master_.reset();
    for (const char* name : {"log", "said"}) directory.remove_file(name);
    const Fd said = directory.create_file("said");
    flags.insert(flags.end(), {"-M", "-N", "-T", "-S", socket_, "-E", directory.path("log")});
    ProcessSpec spec{
        .argv = {"sh", "-c", as_program(sh::openssh::tied_to_input), directory.path()}};
    std::ranges::move(
        OpenSshFlags(options_).for_master(std::move(flags), directory.path("revoked")),
        std::back_inserter(spec.argv));
    // It asks for a touch of a security key only where its standard error is the terminal.
    const bool shows_itself = options_.use_terminal && ::isatty(STDERR_FILENO) == 1;
    master_.emplace(
        spec, StandardFds{lifeline_.read.get(), -1, shows_itself ? STDERR_FILENO : said.get()});

    auto deadline = deadline_in(options_.connect_timeout);
    for (shown_ = 0;;) {
      if (TerminalLoan::is_lent()) deadline = deadline_in(options_.connect_timeout);
      const bool exited = has_exited(4);
      const bool is_ready = directory.has("socket");
      const auto text = read("said");
      const auto whole = text.rfind('\n') + 1;
      if (whole > shown_ && !exited && options_.on_banner) {
        options_.on_banner(printable_lines(text.substr(shown_, whole - shown_)));
        shown_ = whole;
      }
      if (exited) return false;
      if (is_ready) break;
      throw_if_stopped(limit.stop);
      if (SshClock::now() >= limit.deadline) throw ssh_timeout(options_.host, limit.timeout);
      if (SshClock::now() >= deadline) throw cannot_connect("no answer came in time");
    }
    master_->take_terminal_back();
    return true;
  }

  [[nodiscard]] ErrorDetails details() const {
    auto output = read("said").erase(0, shown_) + read("log");
    std::erase(output, '\r');
    return {.output = std::move(output)};
  }

  [[nodiscard]] Error cannot_connect(const std::string& cause) const {
    return {Errc::not_started,
            "cannot connect to " + in_quotes(options_.host) + " port " +
                std::to_string(options_.port) + ": " + cause,
            details()};
  }

  /// The client's status is the same for every failure, so its words must tell.
  [[nodiscard]] Error failure() const {
    const auto said = details();
    // A jump host's words come among the banners, which could say anything.
    const auto words = read("log") + (options_.proxy_command.empty() ? "" : read("said"));
    const auto says = [&](std::string_view part) { return words.find(part) != std::string::npos; };
    const bool is_revoked = says("REVOKED HOST KEY DETECTED") || says(" revoked by file ");
    const auto host = in_quotes(options_.host);
    if (says("Host key verification failed.") || is_revoked) {
      const auto& pinned = options_.host_key_fingerprint;
      const std::string cause =
          is_revoked            ? " is revoked"
          : !pinned.empty()     ? " is not the pinned " + pinned
          : says("HAS CHANGED") ? " has changed, so this may be another machine"
                                : " is not known; add it to the known hosts, or use "
                                  "SshOptions::host_key_fingerprint or SshOptions::accept_new_host";
      return {Errc::host_key_rejected,
              "the key of " + host +
                  (options_.proxy_command.empty() ? "" : ", or of a host on the way,") + cause,
              said};
    }
    if (says("Permission denied (") || says("Too many authentication failures"))
      return {Errc::auth_failed, "cannot log in to " + host + " with ssh", said};
    return cannot_connect("ssh failed");
  }

  const SshOptions& options_;
  std::string program_;
  std::string socket_;
  std::size_t shown_ = 0;  ///< Of what the client has said.
  TempDir directory_{temporary_directory()};
  Pipe lifeline_ = Pipe::open();
  std::optional<Child> master_;
  mutable std::atomic<bool> is_doubted_ = false;
  std::shared_ptr<const void> in_use_ = std::make_shared<char>();
};

}  // namespace sandsync::detail
