#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/awaitable.hpp>
#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

#include "sandsync/protocol/runner.hpp"

namespace sandsync {

using ExecHandler = std::function<void(std::exception_ptr, ExecResult)>;

namespace detail {

#ifdef ASIO_HAS_CO_AWAIT
template <class P>
concept CoroutineProvider = requires(P& provider, const ExecRequest& request) {
  { provider.async_exec(request) } -> std::same_as<asio::awaitable<ExecResult>>;
};
#else
template <class P>
concept CoroutineProvider = false;
#endif

}  // namespace detail

/// A provider whose exec call is asynchronous: a coroutine `asio::awaitable<ExecResult>
/// async_exec(const ExecRequest&)`, or `async_exec(const ExecRequest&, ExecHandler)`. The request
/// lives until the call ends. Errors and `limits()` are as for a `Runner`.
template <class P>
concept AsyncProvider = detail::CoroutineProvider<P> ||
                        requires(P& provider, const ExecRequest& request, ExecHandler done) {
                          provider.async_exec(request, done);
                        };

/// Makes a `Runner` of an `AsyncProvider`, whose calls start on `executor` and never block it. Use
/// the transport through the `async_` functions, or from a thread that does not run `executor`.
/// If several threads run it, it must be a strand.
template <AsyncProvider P>
class AsyncRunner {
 public:
  AsyncRunner(asio::any_io_executor executor, P provider)
      : AsyncRunner(std::move(executor), std::make_shared<P>(std::move(provider))) {}
  AsyncRunner(asio::any_io_executor executor, std::shared_ptr<P> provider);

  [[nodiscard]] RunnerLimits limits() const;

  /// A stop reaches the provider through `request.stop`, and a coroutine as Asio's cancellation
  /// too. A call that still goes on is left behind.
  ExecResult exec(const ExecRequest& request) const;

 private:
  asio::any_io_executor executor_;
  std::shared_ptr<P> provider_;
  std::stop_token closing_;
};

}  // namespace sandsync

#include "sandsync/impl/async_runner.hpp"
