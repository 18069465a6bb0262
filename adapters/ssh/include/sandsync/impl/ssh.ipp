#pragma once

#include <memory>
#include <utility>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/detail/ssh/clients.hpp"
#include "sandsync/detail/ssh/config.hpp"
#include "sandsync/ssh.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL SshOptions resolve_ssh(std::string_view destination, const SshLookup& lookup) {
  const auto parsed = detail::parse_ssh_destination(destination);
  const auto settings = detail::ssh_settings(lookup, parsed);
  auto options =
      detail::SshSettings(settings.value_or(std::string(detail::default_ssh_settings)), parsed)
          .options(lookup);
  if (!settings) options.origin = nullptr;
  return options;
}

SANDSYNC_DECL void check_ssh_destination(std::string_view destination) {
  detail::parse_ssh_destination(destination);
}

struct SshRunner::State : detail::SshClients {
  using SshClients::SshClients;
};

SANDSYNC_DECL SshRunner::SshRunner(SshOptions options) {
  detail::check_ssh_options(options);
  state_ = std::make_shared<State>(std::move(options));
}

SANDSYNC_DECL ExecResult SshRunner::exec(const ExecRequest& request) {
  return detail::exec_by_stream(*this, request, state_->options().max_held_bytes);
}

SANDSYNC_DECL int SshRunner::exec_stream(const ExecRequest& request, const ExecStreams& streams) {
  detail::throw_if_stopped(request.stop);
  const auto script = detail::enter(request.cwd, request.env) + request.command;
  return state_->run(script, streams,
                     {.stop = request.stop, .timeout = request.timeout.value_or(Duration::max())});
}

SANDSYNC_DECL int SshRunner::exec_terminal(const ExecRequest& request,
                                           const TerminalStreams& streams) {
  detail::throw_if_stopped(request.stop);
  const auto script = detail::enter(request.cwd, request.env) + request.command;
  return state_->run(script, streams,
                     {.stop = request.stop, .timeout = request.timeout.value_or(Duration::max())});
}

}  // namespace SANDSYNC_NAMESPACE
