#pragma once

#include <utility>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/transport/process_runner.hpp"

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
  detail::ProcessSpec spec{
      .argv = options_.prefix, .timeout = request.timeout, .stop = request.stop};
  for (auto& word :
       detail::sh_arguments(detail::enter(request.cwd, request.env) + request.command)) {
    spec.argv.push_back(std::move(word));
  }
  return detail::run_process(spec, streams);
}

}  // namespace SANDSYNC_NAMESPACE
