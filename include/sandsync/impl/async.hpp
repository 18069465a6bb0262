#pragma once

#include <string>
#include <utility>

#include "sandsync/async.hpp"
#include "sandsync/detail/async/operation.hpp"

namespace sandsync {

template <class Token>
auto async_stage(const asio::any_io_executor& executor, Workspace& workspace,
                 const StageOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.stage(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_restore(const asio::any_io_executor& executor, Workspace& workspace,
                   const RestoreOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.restore(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_run(const asio::any_io_executor& executor, Workspace& workspace, std::string command,
               const RunOptions& options, Token&& token) {
  auto call = [&workspace, text = std::move(command)](const auto& all) {
    return workspace.run(text, all);
  };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_sync_in(const asio::any_io_executor& executor, Transport transport,
                   Confined<Direction::in> batch, const SyncOptions& options, Token&& token) {
  auto call = [transport = std::move(transport), batch = std::move(batch)](const auto& all) {
    return transport.sync_in(batch, all);
  };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_sync_out(const asio::any_io_executor& executor, Transport transport,
                    Confined<Direction::out> batch, const SyncOptions& options, Token&& token) {
  auto call = [transport = std::move(transport), batch = std::move(batch)](const auto& all) {
    return transport.sync_out(batch, all);
  };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

// These overloads take temporary options, so that the warning is at the caller's line.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
#define SANDSYNC_TEMPORARY_OPTIONS                                                               \
  [[deprecated(                                                                                  \
      "inside a co_await, this GCC corrupts the heap with temporary options; leave the options " \
      "out, or pass a variable, without std::move")]]

template <detail::MayBeAwaited<Report> Token>
SANDSYNC_TEMPORARY_OPTIONS auto async_stage(const asio::any_io_executor& executor,
                                            Workspace& workspace, StageOptions&& options,
                                            Token&& token) {
  return async_stage(executor, workspace, options, std::forward<Token>(token));
}

template <detail::MayBeAwaited<Report> Token>
SANDSYNC_TEMPORARY_OPTIONS auto async_restore(const asio::any_io_executor& executor,
                                              Workspace& workspace, RestoreOptions&& options,
                                              Token&& token) {
  return async_restore(executor, workspace, options, std::forward<Token>(token));
}

template <detail::MayBeAwaited<RunResult> Token>
SANDSYNC_TEMPORARY_OPTIONS auto async_run(const asio::any_io_executor& executor,
                                          Workspace& workspace, std::string command,
                                          RunOptions&& options, Token&& token) {
  return async_run(executor, workspace, std::move(command), options, std::forward<Token>(token));
}

template <detail::MayBeAwaited<SyncResult> Token>
SANDSYNC_TEMPORARY_OPTIONS auto async_sync_in(const asio::any_io_executor& executor,
                                              Transport transport, Confined<Direction::in> batch,
                                              SyncOptions&& options, Token&& token) {
  return async_sync_in(executor, std::move(transport), std::move(batch), options,
                       std::forward<Token>(token));
}

template <detail::MayBeAwaited<SyncResult> Token>
SANDSYNC_TEMPORARY_OPTIONS auto async_sync_out(const asio::any_io_executor& executor,
                                               Transport transport, Confined<Direction::out> batch,
                                               SyncOptions&& options, Token&& token) {
  return async_sync_out(executor, std::move(transport), std::move(batch), options,
                        std::forward<Token>(token));
}

#undef SANDSYNC_TEMPORARY_OPTIONS
#endif

}  // namespace sandsync
