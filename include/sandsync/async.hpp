#pragma once

// sandsync's calls as Asio operations, for any completion token. Link `sandsync::async`.
//
// Each runs on a thread of its own, and completes with `(std::exception_ptr, result)` on the
// handler's executor, or else on `executor`. Progress handlers, hooks and sinks are called on
// sandsync's threads. Terminal and partial cancellation act as `options.stop` does, and so does
// destroying the executor's context. A workspace must outlive its operations.

#include <asio/any_io_executor.hpp>
#include <string>
#include <utility>

#include "sandsync/async/operation.hpp"
#include "sandsync/async/runner.hpp"
#include "sandsync/transport/transport.hpp"
#include "sandsync/workspace/workspace.hpp"

namespace sandsync {

/// Completes with a `Report`.
template <class Token>
auto async_stage(const asio::any_io_executor& executor, Workspace& workspace, StageOptions options,
                 Token&& token) {
  return detail::async_blocking(
      executor, std::move(options), [&workspace](const auto& all) { return workspace.stage(all); },
      std::forward<Token>(token));
}

/// Completes with a `Report`.
template <class Token>
auto async_restore(const asio::any_io_executor& executor, Workspace& workspace,
                   RestoreOptions options, Token&& token) {
  return detail::async_blocking(
      executor, std::move(options),
      [&workspace](const auto& all) { return workspace.restore(all); }, std::forward<Token>(token));
}

/// Completes with a `RunResult`.
template <class Token>
auto async_run(const asio::any_io_executor& executor, Workspace& workspace, std::string command,
               RunOptions options, Token&& token) {
  return detail::async_blocking(
      executor, std::move(options),
      [&workspace, command = std::move(command)](const auto& all) {
        return workspace.run(command, all);
      },
      std::forward<Token>(token));
}

/// Completes with a `SyncResult`.
template <class Token>
auto async_sync_in(const asio::any_io_executor& executor, Transport transport,
                   Confined<Direction::in> batch, SyncOptions options, Token&& token) {
  return detail::async_blocking(
      executor, std::move(options),
      [transport = std::move(transport), batch = std::move(batch)](const auto& all) {
        return transport.sync_in(batch, all);
      },
      std::forward<Token>(token));
}

/// Completes with a `SyncResult`.
template <class Token>
auto async_sync_out(const asio::any_io_executor& executor, Transport transport,
                    Confined<Direction::out> batch, SyncOptions options, Token&& token) {
  return detail::async_blocking(
      executor, std::move(options),
      [transport = std::move(transport), batch = std::move(batch)](const auto& all) {
        return transport.sync_out(batch, all);
      },
      std::forward<Token>(token));
}

}  // namespace sandsync
