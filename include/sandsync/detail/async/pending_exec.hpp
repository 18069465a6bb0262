#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/dispatch.hpp>
#include <asio/post.hpp>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/os/stop.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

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
inline auto handler_for(std::shared_ptr<PendingExec> call, std::shared_ptr<void> provider) {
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

/// Calls `start(call, done)` on `executor`, and waits until it calls `done`, `request.stop` is
/// requested, or the executor's context is `closing`.
template <class Start>
ExecResult exec_and_wait(const asio::any_io_executor& executor, const std::stop_token& closing,
                         std::shared_ptr<void> provider, const ExecRequest& request, Start start) {
  const std::stop_source stop;
  const StopRelay from_caller(request.stop, stop);
  const StopRelay from_context(closing, stop);
  throw_if_stopped(stop.get_token());
  auto relayed = request;
  relayed.stop = stop.get_token();
  const auto call = std::make_shared<PendingExec>(std::move(relayed));
  asio::dispatch(executor, [start, call, caller = std::this_thread::get_id(),
                            done = handler_for(call, std::move(provider))] {
    try {
      throw_if_stopped(call->request.stop);
      if (std::this_thread::get_id() == caller) {
        throw Error(Errc::invalid_argument,
                    "a blocking call on the provider's own executor would wait for ever; use "
                    "async_stage, async_restore or another of the asynchronous functions");
      }
      start(*call, done);
    } catch (...) {
      done(std::current_exception(), {});
    }
  });
  if (call->wait(stop.get_token()) && !stop.stop_requested()) return call->take();
  if (!closing.stop_requested()) {
    asio::post(executor, [call] { call->cancellation.emit(asio::cancellation_type::terminal); });
    // So that the calls that clean up do not overlap this one.
    call->wait(closing, std::chrono::milliseconds(300));
  }
  throw Error(Errc::cancelled, "cancelled");
}

}  // namespace sandsync::detail
