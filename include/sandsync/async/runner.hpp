#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/awaitable.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/co_spawn.hpp>
#include <asio/dispatch.hpp>
#include <asio/post.hpp>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "sandsync/async/workers.hpp"
#include "sandsync/detail/base/fail.hpp"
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

/// Where a provider's asynchronous call and the thread that waits for it meet.
class PendingExec {
 public:
  explicit PendingExec(ExecRequest asked) : request(std::move(asked)) {}

  /// Only the first outcome counts.
  void finish(std::exception_ptr error, ExecResult result = {}) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(finished_, true)) return;
    error_ = std::move(error);
    result_ = std::move(result);
    changed_.notify_all();
  }

  /// Whether the call has finished. Without a `limit`, only a stop ends the wait before that.
  bool wait(const std::stop_token& stop, std::optional<Duration> limit = std::nullopt) {
    std::unique_lock lock(mutex_);
    const auto finished = [this] { return finished_; };
    return limit ? changed_.wait_for(lock, stop, *limit, finished)
                 : changed_.wait(lock, stop, finished);
  }

  /// Needs a `wait` that returned true.
  ExecResult take() {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return std::move(result_);
  }

  const ExecRequest request;
  asio::cancellation_signal cancellation;  ///< For the provider's executor alone.

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool finished_ = false;
  std::exception_ptr error_;
  ExecResult result_;
};

/// Keeps a call's request and provider alive. If every copy of the handler is dropped without a
/// call, the waiting thread is told.
inline ExecHandler handler_for(std::shared_ptr<PendingExec> call, std::shared_ptr<void> provider) {
  auto* const pending = call.get();
  const std::shared_ptr<PendingExec> watched(
      pending, [call = std::move(call), provider = std::move(provider)](PendingExec* dropped) {
        dropped->finish(std::make_exception_ptr(
            Error(Errc::outcome_unknown, "the provider dropped a call without answering it")));
      });
  return [watched](std::exception_ptr error, ExecResult result) {
    watched->finish(std::move(error), std::move(result));
  };
}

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
  AsyncRunner(asio::any_io_executor executor, std::shared_ptr<P> provider)
      : executor_(std::move(executor)),
        provider_(std::move(provider)),
        closing_(detail::AsyncWorkers::of(executor_).closing()) {}

  [[nodiscard]] RunnerLimits limits() const {
    if constexpr (requires { provider_->limits(); }) {
      return provider_->limits();
    } else {
      return {};
    }
  }

  /// A stop reaches the provider through `request.stop`, and a coroutine as Asio's cancellation
  /// too. A call that still goes on is left behind.
  ExecResult exec(const ExecRequest& request) const {
    const std::stop_source stop;
    const detail::StopRelay from_caller(request.stop, stop);
    const detail::StopRelay from_context(closing_, stop);
    detail::throw_if_stopped(stop.get_token());
    auto relayed = request;
    relayed.stop = stop.get_token();
    const auto call = std::make_shared<detail::PendingExec>(std::move(relayed));
    asio::dispatch(executor_, [runner = *this, call, caller = std::this_thread::get_id(),
                               done = detail::handler_for(call, provider_)] {
      runner.start(*call, done, caller);
    });
    if (call->wait(stop.get_token()) && !stop.stop_requested()) return call->take();
    if (!closing_.stop_requested()) {
      asio::post(executor_, [call] { call->cancellation.emit(asio::cancellation_type::terminal); });
      // So that the calls that clean up do not overlap this one.
      call->wait(closing_, std::chrono::milliseconds(300));
    }
    throw Error(Errc::cancelled, "cancelled");
  }

 private:
  void start(detail::PendingExec& call, const ExecHandler& done, std::thread::id caller) const {
    try {
      detail::throw_if_stopped(call.request.stop);
      if (std::this_thread::get_id() == caller) {
        throw Error(Errc::invalid_argument,
                    "a blocking call on the provider's own executor would wait for ever; use "
                    "async_stage, async_restore or another of the asynchronous functions");
      }
      if constexpr (detail::CoroutineProvider<P>) {
        // Found through its arguments, since Asio declares it only where it has coroutines.
        co_spawn(executor_, provider_->async_exec(call.request),
                 asio::bind_cancellation_slot(call.cancellation.slot(), done));
      } else {
        provider_->async_exec(call.request, done);
      }
    } catch (...) {
      done(std::current_exception(), {});
    }
  }

  asio::any_io_executor executor_;
  std::shared_ptr<P> provider_;
  std::stop_token closing_;
};

}  // namespace sandsync
