#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/encoding.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/http/connection.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/http/worktree.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL ServerWorktree::ServerWorktree(SandboxServer server, std::string task,
                                             const ServerWorktreeOptions& options)
    : server_(std::move(server)), task_(std::move(task)) {
  try {
    if (options.create && task_ != "main") server_.create_worktree(task_, options.base_branch);
  } catch (const Error& error) {
    if (error.errc() != Errc::conflict) throw;
  }
  path_ = server_.exec(task_, "pwd -P", {}, options.stop).out;
  if (!detail::absolute_path_fault(path_).empty()) {
    throw Error(Errc::remote_error, "cannot find the worktree of " + detail::in_quotes(task_),
                {.path = task_, .output = path_});
  }
}

SANDSYNC_DECL RunnerLimits ServerWorktree::limits() {
  // The margin is for escaping a command that is not UTF-8.
  return {.has_stdin = false,
          .max_command_bytes = detail::server_limit::command_bytes - 8192,
          .max_output_bytes = detail::server_limit::output_bytes,
          .max_call_time = detail::server_limit::exec_time,
          .max_concurrent_calls = 4};
}

SANDSYNC_DECL ExecResult ServerWorktree::exec(const ExecRequest& request) const {
  if (!request.input.empty()) {
    throw Error(Errc::not_started, "a sandbox server's commands have no standard input");
  }
  constexpr auto longest = detail::server_limit::exec_time;
  const auto script = detail::enter(request.cwd, request.env) + request.command;
  SandboxServer::Execution reply;
  try {
    reply = server_.exec(task_, detail::is_utf8(script) ? script : detail::in_ascii(script),
                         std::clamp(request.timeout.value_or(longest), Duration(1), longest),
                         request.stop);
  } catch (const Error& error) {
    if (error.errc() != Errc::not_found) throw;
    throw Error(Errc::sandbox_lost, "the worktree of " + detail::in_quotes(task_) + " is gone",
                error.details());
  }
  if (reply.timed_out) {
    throw Error(Errc::timed_out, "the sandbox server ended a command that took too long",
                {.output = std::move(reply.err)});
  }
  // The server does not say which signal it was.
  constexpr int killed = 128 + 9;
  return {.status = reply.exit_code < 0 ? killed : reply.exit_code,
          .out = std::move(reply.out),
          .err = std::move(reply.err)};
}

}  // namespace SANDSYNC_NAMESPACE
