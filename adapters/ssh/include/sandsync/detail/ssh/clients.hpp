#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "sandsync/detail/os/fifo_mutex.hpp"
#include "sandsync/detail/ssh/call.hpp"
#include "sandsync/detail/ssh/openssh_call.hpp"
#include "sandsync/detail/ssh/openssh_terminal_call.hpp"
#include "sandsync/detail/ssh/terminal_call.hpp"
#include "sandsync/detail/tree/host_roots.hpp"

namespace sandsync::detail {

/// Chooses between the built-in client and the system's, and keeps the connection of that one.
class SshClients {
 public:
  explicit SshClients(SshOptions options) : options_(std::move(options)) {
    if (options_.on_banner) {
      // Each login, of either client, brings the banner again.
      options_.on_banner = [this, show = options_.on_banner](const std::string& text) {
        const std::scoped_lock lock(banner_mutex_);
        if (banners_.find(text) != std::string::npos) return;
        banners_ += text;
        show(text);
      };
    }
    builtin_options_ = options_;
    const auto beyond = options_.origin ? options_.origin->beyond_builtin : "";
    if (options_.client == SshClient::builtin && !beyond.empty()) {
      fail(Errc::invalid_argument, options_.host,
           "needs the system's ssh, because its configuration has " + beyond);
    }
    uses_openssh_ = options_.client == SshClient::openssh || !beyond.empty() ||
                    (may_change() && !needs_builtin() && is_better_with_openssh());
    // A key of the agent's that only OpenSSH can use must have its turn before a password.
    if (may_change() && options_.use_terminal) builtin_options_.ask_password = nullptr;
    if (!uses_openssh_) connection();
  }

  [[nodiscard]] const SshOptions& options() const { return options_; }

  int run(const std::string& script, const ExecStreams& streams, const WaitLimit& limit) {
    if (const auto builtin = logged_in(limit)) return SshCall(*builtin, script, streams).run(limit);
    return OpenSshCall(options_, script, streams)
        .run([&](bool own) { return master(limit, own); }, limit);
  }

  int run(const std::string& script, const TerminalStreams& streams, const WaitLimit& limit) {
    if (const auto builtin = logged_in(limit))
      return SshTerminalCall(*builtin, streams).run(script, limit);
    return OpenSshTerminalCall(*master(limit), streams).run(script, limit);
  }

 private:
  /// The built-in client's connection, or null if the system's client is to be used.
  std::shared_ptr<SshConnection> logged_in(const WaitLimit& limit) {
    if (uses_openssh_) return nullptr;
    auto builtin = connection();
    try {
      builtin->until(limit,
                     [](SshSession& /*session*/, SshChannels& /*channels*/) { return true; });
      has_logged_in_ = true;
      return builtin;
    } catch (const Error& error) {
      if (!openssh_may_help(error)) throw;
      change_to_openssh(error, limit);
      return nullptr;
    }
  }

  [[nodiscard]] bool may_change() const {
    return options_.client == SshClient::automatic && options_.origin;
  }

  /// Whether the caller has given something that the system's client cannot use.
  [[nodiscard]] bool needs_builtin() const {
    return (!options_.use_terminal && (options_.ask_passphrase || options_.ask_password)) ||
           std::ranges::any_of(options_.keys, [](const SshKey& key) {
             if (key.file.empty()) return true;
             // It cannot reach a pipe of this process, and refuses a key that others may read.
             const auto found = status_through_links(key.file);
             return found.kind != EntryKind::file || key.passphrase ||
                    ((found.mode & 0077U) != 0 && !key.file.ends_with(".pub"));
           });
  }

  [[nodiscard]] bool is_better_with_openssh() const {
    const auto is_beyond_libssh2 = [](const SshKey& key) {
      // Reading a pipe here would leave nothing for the login.
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(key.file, ignored) ||
          ::access(key.file.c_str(), R_OK) != 0)
        return false;
      const auto identity = load_identity(key);
      const auto type = ssh_key_type(identity.public_key);
      return (identity.rsa && !libssh2_has_rsa_sha2()) || type.starts_with("sk-") ||
             type.find("-cert-") != std::string::npos ||
             ::access((key.file + "-cert.pub").c_str(), F_OK) == 0;
    };
    return options_.origin->prefers_openssh ||
           std::ranges::any_of(options_.keys, is_beyond_libssh2) ||
           (options_.host_key_fingerprint.empty() && HostTrust(options_).needs_certificate());
  }

  [[nodiscard]] bool openssh_may_help(const Error& error) const {
    const auto code = error.errc();
    if (!may_change() || has_logged_in_ || code == Errc::cancelled || code == Errc::timed_out)
      return false;
    return code == Errc::auth_failed || error.details().status == no_common_algorithm ||
           error.details().status == key_is_not_listed || is_better_with_openssh();
  }

  void change_to_openssh(const Error& first, const WaitLimit& limit) {
    try {
      master(limit);
      uses_openssh_ = true;
    } catch (const Error& second) {
      if (second.errc() == Errc::cancelled ||
          (second.errc() != first.errc() && second.errc() != Errc::not_started))
        throw;
      auto details = first.details();
      details.output += second.details().output;
      throw Error(first.errc(), first.message(), std::move(details));
    }
  }

  std::shared_ptr<SshConnection> connection() {
    const std::scoped_lock lock(mutex_);
    if (!connection_ || connection_->spent())
      connection_ = std::make_shared<SshConnection>(builtin_options_);
    return connection_;
  }

  std::shared_ptr<OpenSshMaster> master(const WaitLimit& limit, bool own = false) {
    const auto lock = logging_in_.lock(limit.stop);
    if (!master_ || (own && master_->is_the_users()) || master_->is_gone())
      master_ = std::make_shared<OpenSshMaster>(options_, limit, !own);
    return master_;
  }

  std::mutex banner_mutex_;
  std::string banners_;
  SshOptions options_;
  SshOptions builtin_options_;
  std::atomic<bool> uses_openssh_ = false;
  std::atomic<bool> has_logged_in_ = false;  ///< With the built-in client.
  std::mutex mutex_;
  std::shared_ptr<SshConnection> connection_;
  FifoMutex logging_in_;
  std::shared_ptr<OpenSshMaster> master_;
};

}  // namespace sandsync::detail
