#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/cancellation_type.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <concepts>
#include <exception>
#include <functional>
#include <future>
#include <stop_token>
#include <utility>

#include "sandsync/detail/async/workers.hpp"
#include "sandsync/detail/os/stop.hpp"

namespace sandsync::detail {

/// A blocking call. It stops when the source does, and may join reasons of its own to that.
template <class Result>
using BlockingCall = std::function<Result(const std::stop_source&)>;

/// Runs the call, stopping it if the context is `closing`, and then lets go of what it holds.
template <class Result>
std::pair<std::exception_ptr, Result> outcome_of(BlockingCall<Result> call,
                                                 const std::stop_source& stop,
                                                 const std::stop_token& closing) {
  try {
    const StopRelay from_context(closing, stop);
    return {nullptr, call(stop)};
  } catch (...) {
    return {std::current_exception(), Result{}};
  }
}

template <class Result, class Handler>
void start_blocking(Handler handler, const asio::any_io_executor& executor,
                    BlockingCall<Result> call) {
  std::stop_source stop;
  if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
    // `total` would promise that nothing has happened, and files may have moved by then.
    slot.assign([stop](asio::cancellation_type type) mutable {
      if (!!(type & (asio::cancellation_type::terminal | asio::cancellation_type::partial))) {
        stop.request_stop();
      }
    });
  }
  auto& workers = AsyncWorkers::of(executor);
  const auto home = asio::get_associated_executor(handler, executor);
  workers.start([handler = std::move(handler), call = std::move(call), stop, home,
                 closing = workers.closing(), busy = asio::make_work_guard(executor),
                 home_busy = asio::make_work_guard(home)]() mutable {
    auto outcome = outcome_of(std::move(call), stop, closing);
    asio::post(home, [handler = std::move(handler), outcome = std::move(outcome),
                      home_busy = std::move(home_busy)]() mutable {
      asio::get_associated_cancellation_slot(handler).clear();
      std::move(handler)(std::move(outcome.first), std::move(outcome.second));
    });
  });
}

template <class Result, class Token>
auto initiate(const asio::any_io_executor& executor, BlockingCall<Result> call, Token&& token) {
  return asio::async_initiate<Token, void(std::exception_ptr, Result)>(
      [](auto handler, const asio::any_io_executor& where, BlockingCall<Result> what) {
        start_blocking(std::move(handler), where, std::move(what));
      },
      token, executor, std::move(call));
}

/// `call(options)` as an asynchronous operation, with cancellation joined to `options.stop`.
template <class Options, class Call, class Token>
auto async_blocking(const asio::any_io_executor& executor, Options options, Call call,
                    Token&& token) {
  using Result = decltype(call(options));
  auto run = [options = std::move(options), call = std::move(call)](const auto& stop) mutable {
    const StopRelay from_caller(std::exchange(options.stop, stop.get_token()), stop);
    return call(options);
  };
  return detail::initiate<Result>(executor, std::move(run), std::forward<Token>(token));
}

template <class Token, class Result>
using AsyncReturn = decltype(detail::initiate({}, BlockingCall<Result>{}, std::declval<Token>()));

/// Any completion token but those of a callback and a future.
template <class Token, class Result>
concept MayBeAwaited = !std::same_as<AsyncReturn<Token, Result>, void> &&
                       !std::same_as<AsyncReturn<Token, Result>, std::future<Result>>;

}  // namespace sandsync::detail
