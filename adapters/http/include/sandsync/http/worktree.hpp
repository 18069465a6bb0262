#pragma once

#include <algorithm>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/http/server.hpp"

namespace sandsync {

namespace detail {

/// A script that is valid UTF-8 and does what `script` does.
inline std::string as_utf8_script(std::string script) {
  if (is_utf8(script)) return script;
  std::string escaped;
  for (std::string_view rest = script; !rest.empty();) {
    const auto length = utf8_length(rest);
    const auto byte = static_cast<unsigned char>(rest[0]);
    if (length == 0) {
      escaped += "\\0" + std::to_string(byte / 64 * 100 + byte / 8 % 8 * 10 + byte % 8);
    } else {
      escaped += byte == '\\' ? "\\\\" : rest.substr(0, length);
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return "eval \"$(printf %b " + shell_quote(escaped) + ")\"";
}

}  // namespace detail

struct ServerWorktreeOptions {
  bool create = true;         ///< When false, a missing worktree is `not_found`.
  std::string base_branch{};  ///< For a new worktree; by default the server's choice.
  std::stop_token stop{};
};

/// One task's worktree on a sandbox server, as a provider for `make_transport`. The task `main` is
/// the server's repository itself. Stage into it with `attach`, which keeps its `.git` file.
class ServerWorktree {
 public:
  /// Finds the worktree, or creates it.
  ServerWorktree(SandboxServer server, std::string task, const ServerWorktreeOptions& options = {})
      : server_(std::move(server)), task_(std::move(task)) {
    if (options.create && task_ != "main") create(options.base_branch);
    path_ = server_.exec(task_, "pwd -P", {}, options.stop).out;
    if (!detail::absolute_path_fault(path_).empty()) {
      throw Error(Errc::remote_error, "cannot find the worktree of " + detail::in_quotes(task_),
                  {.path = task_, .output = path_});
    }
  }

  /// Its absolute directory in the sandbox.
  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] static RunnerLimits limits() {
    // The margin is for `as_utf8_script`.
    return {.has_stdin = false,
            .max_command_bytes = detail::server_limit::command_bytes - 8192,
            .max_output_bytes = detail::server_limit::output_bytes,
            .max_call_time = detail::server_limit::exec_time,
            .max_concurrent_calls = 4};
  }

  /// Throws `sandbox_lost` once the worktree has been deleted.
  ExecResult exec(const ExecRequest& request) const {
    if (!request.input.empty()) {
      throw Error(Errc::not_started, "a sandbox server's commands have no standard input");
    }
    auto reply = call(request);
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

 private:
  void create(const std::string& base_branch) const {
    try {
      server_.create_worktree(task_, base_branch);
    } catch (const Error& error) {
      if (error.errc() != Errc::conflict) throw;
    }
  }

  [[nodiscard]] SandboxServer::Execution call(const ExecRequest& request) const {
    constexpr auto longest = detail::server_limit::exec_time;
    try {
      return server_.exec(
          task_, detail::as_utf8_script(detail::enter(request.cwd, request.env) + request.command),
          std::clamp(request.timeout.value_or(longest), Duration(1), longest), request.stop);
    } catch (const Error& error) {
      if (error.errc() != Errc::not_found) throw;
      throw Error(Errc::sandbox_lost, "the worktree of " + detail::in_quotes(task_) + " is gone",
                  error.details());
    }
  }

  SandboxServer server_;
  std::string task_;
  std::string path_;
};

}  // namespace sandsync
