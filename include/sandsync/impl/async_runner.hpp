#pragma once

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <memory>
#include <utility>

#include "sandsync/async/runner.hpp"
#include "sandsync/detail/async/pending_exec.hpp"
#include "sandsync/detail/async/workers.hpp"

namespace sandsync {

template <AsyncProvider P>
AsyncRunner<P>::AsyncRunner(asio::any_io_executor executor, std::shared_ptr<P> provider)
    : executor_(std::move(executor)),
      provider_(std::move(provider)),
      closing_(detail::AsyncWorkers::of(executor_).closing()) {}

template <AsyncProvider P>
RunnerLimits AsyncRunner<P>::limits() const {
  if constexpr (requires { provider_->limits(); }) return provider_->limits();
  return {};
}

template <AsyncProvider P>
ExecResult AsyncRunner<P>::exec(const ExecRequest& request) const {
  const auto start = [*this](detail::PendingExec& call, const ExecHandler& done) {
    if constexpr (detail::CoroutineProvider<P>) {
      // Found through its arguments, since Asio declares it only where it has coroutines.
      co_spawn(executor_, provider_->async_exec(call.request),
               asio::bind_cancellation_slot(call.cancellation.slot(), done));
    } else {
      provider_->async_exec(call.request, done);
    }
  };
  return detail::exec_and_wait(executor_, closing_, provider_, request, start);
}

}  // namespace sandsync
