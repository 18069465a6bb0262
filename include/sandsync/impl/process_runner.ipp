#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/os/terminal_process.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/transport/process_runner.hpp"

namespace sandsync::detail {

inline ProcessSpec behind_prefix(std::vector<std::string> prefix,
                                 const std::optional<std::string>& cwd,
                                 const ExecRequest& request) {
  for (auto& word : sh_arguments(enter(request.cwd, request.env) + request.command))
    prefix.push_back(std::move(word));
  return {.argv = std::move(prefix), .cwd = cwd, .timeout = request.timeout, .stop = request.stop};
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL ProcessRunner::ProcessRunner(ProcessRunnerOptions options)
    : options_(std::move(options)) {
  if (!options_.limits.max_concurrent_calls) options_.limits.max_concurrent_calls = 16;
}

SANDSYNC_DECL ExecResult ProcessRunner::exec(const ExecRequest& request) const {
  return detail::exec_by_stream(*this, request, options_.max_held_bytes);
}

SANDSYNC_DECL int ProcessRunner::exec_stream(const ExecRequest& request,
                                             const ExecStreams& streams) const {
  return detail::run_process(detail::behind_prefix(options_.prefix, options_.cwd, request),
                             streams);
}

SANDSYNC_DECL int ProcessRunner::exec_terminal(const ExecRequest& request,
                                               const TerminalStreams& streams) const {
  if (!options_.prefix.empty() && options_.terminal_prefix.empty()) {
    throw Error(Errc::invalid_argument,
                "a terminal needs a prefix of its own, such as 'docker exec -it box'");
  }
  return detail::run_in_terminal(
      detail::behind_prefix(options_.terminal_prefix, options_.cwd, request), streams);
}

}  // namespace SANDSYNC_NAMESPACE
