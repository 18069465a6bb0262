#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/detail/ssh/call.hpp"
#include "sandsync/detail/ssh/config.hpp"
#include "sandsync/ssh.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL SshOptions resolve_ssh(std::string_view destination, const SshLookup& lookup) {
  const auto parsed = detail::parse_ssh_destination(destination);
  return detail::SshSettings(detail::ssh_settings(lookup, parsed), parsed).options(lookup);
}

SANDSYNC_DECL void check_ssh_destination(std::string_view destination) {
  detail::parse_ssh_destination(destination);
}

struct SshRunner::State {
  SshOptions options;
  std::mutex mutex;  ///< Guards `connection`.
  std::shared_ptr<detail::SshConnection> connection;

  std::shared_ptr<detail::SshConnection> connect() {
    const std::scoped_lock lock(mutex);
    if (!connection || connection->spent()) {
      connection = std::make_shared<detail::SshConnection>(options);
    }
    return connection;
  }
};

SANDSYNC_DECL SshRunner::SshRunner(SshOptions options) : state_(std::make_shared<State>()) {
  detail::check_ssh_options(options);
  state_->options = std::move(options);
  state_->connect();
}

SANDSYNC_DECL ExecResult SshRunner::exec(const ExecRequest& request) {
  return detail::exec_by_stream(*this, request, state_->options.max_held_bytes);
}

SANDSYNC_DECL int SshRunner::exec_stream(const ExecRequest& request, const ExecStreams& streams) {
  detail::throw_if_stopped(request.stop);
  const auto script = detail::enter(request.cwd, request.env) + request.command;
  const auto connection = state_->connect();
  return detail::SshCall(*connection, script, streams)
      .run({.stop = request.stop, .timeout = request.timeout.value_or(Duration::max())});
}

}  // namespace SANDSYNC_NAMESPACE
