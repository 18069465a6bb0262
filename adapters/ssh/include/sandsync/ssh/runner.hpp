#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <utility>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/ssh/call.hpp"
#include "sandsync/ssh/config.hpp"
#include "sandsync/ssh/options.hpp"
#include "sandsync/transport/process_runner.hpp"

namespace sandsync {

/// A `StreamRunner` over one SSH connection, which calls from several threads share. Connecting
/// starts in the background at construction, and again on the first call after a drop.
///
/// A call throws `auth_failed`, `host_key_rejected` or `not_started` when its command certainly did
/// not run, and `outcome_unknown` when the connection ended after the command was sent. A timeout
/// or a stop kills the command's process group, and throws `timed_out` or `cancelled`.
class SshRunner {
 public:
  explicit SshRunner(SshOptions options)
      : options_(checked(std::move(options))),
        connection_(std::make_shared<detail::SshConnection>(options_)) {}

  /// OpenSSH allows ten channels; one is left for killing a command, and one is opened ahead.
  [[nodiscard]] static RunnerLimits limits() {
    return {.has_stdin = true, .max_concurrent_calls = 8};
  }

  ExecResult exec(const ExecRequest& request) {
    return detail::exec_by_stream(*this, request, options_->max_held_bytes);
  }

  int exec_stream(const ExecRequest& request, const ExecStreams& streams) {
    detail::throw_if_stopped(request.stop);
    const auto script = detail::enter(request.cwd, request.env) + request.command;
    const auto live = connection();
    return detail::SshCall(*live, script, streams)
        .run({.stop = request.stop, .timeout = request.timeout.value_or(Duration::max())});
  }

 private:
  static std::shared_ptr<const SshOptions> checked(SshOptions options) {
    const auto require = [](bool holds, std::string_view value, std::string_view cause) {
      if (!holds) detail::fail(Errc::invalid_argument, value, cause);
    };
    const auto& alias = options.host_key_alias;
    const auto& pinned = options.host_key_fingerprint;
    require(detail::is_plain_ssh_name(options.host), options.host, "is not a valid host name");
    require(options.port != 0, options.host, "needs a port from 1 to 65535");
    require(alias.empty() || detail::is_plain_ssh_name(alias), alias, "is not a valid host alias");
    require(pinned.empty() || pinned.starts_with("SHA256:"), pinned,
            "is not a fingerprint of the form SHA256:...");
    require(options.silence_timeout >= std::chrono::seconds(3), "silence_timeout",
            "must be at least three seconds");
    return std::make_shared<const SshOptions>(std::move(options));
  }

  std::shared_ptr<detail::SshConnection> connection() {
    const std::scoped_lock lock(*mutex_);
    if (connection_->spent()) connection_ = std::make_shared<detail::SshConnection>(options_);
    return connection_;
  }

  std::shared_ptr<const SshOptions> options_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  std::shared_ptr<detail::SshConnection> connection_;
};

}  // namespace sandsync
