#pragma once

// sandsync's calls as Asio operations, for any completion token. Link `sandsync::async`.
//
// Each runs on a thread of its own, and completes with `(std::exception_ptr, result)` on the
// handler's executor, or else on `executor`. Progress handlers, hooks and sinks are called on
// sandsync's threads. Terminal and partial cancellation act as `options.stop` does, and so does
// destroying the executor's context. A workspace must outlive its operations.
//
// Inside a `co_await`, GCC 12 destroys the members of a braced temporary twice. Leave the options
// out, or pass a variable; that compiler warns of anything else.

#include <asio/any_io_executor.hpp>
#include <string>
#include <utility>

#include "sandsync/async/runner.hpp"
#include "sandsync/transport/transport.hpp"
#include "sandsync/workspace/workspace.hpp"

namespace sandsync {

/// Completes with a `Report`.
template <class Token>
auto async_stage(const asio::any_io_executor& executor, Workspace& workspace,
                 const StageOptions& options, Token&& token);
template <class Token>
auto async_stage(const asio::any_io_executor& executor, Workspace& workspace, Token&& token) {
  const StageOptions options;
  return async_stage(executor, workspace, options, std::forward<Token>(token));
}

/// Completes with a `Report`.
template <class Token>
auto async_restore(const asio::any_io_executor& executor, Workspace& workspace,
                   const RestoreOptions& options, Token&& token);
template <class Token>
auto async_restore(const asio::any_io_executor& executor, Workspace& workspace, Token&& token) {
  const RestoreOptions options;
  return async_restore(executor, workspace, options, std::forward<Token>(token));
}

/// Each of these completes with a `Report`.
template <class Token>
auto async_diff(const asio::any_io_executor& executor, Workspace& workspace,
                const DiffOptions& options, Token&& token);
template <class Token>
auto async_diff(const asio::any_io_executor& executor, Workspace& workspace, Token&& token) {
  const DiffOptions options;
  return async_diff(executor, workspace, options, std::forward<Token>(token));
}

template <class Token>
auto async_save(const asio::any_io_executor& executor, Workspace& workspace,
                const CallOptions& options, Token&& token);
template <class Token>
auto async_save(const asio::any_io_executor& executor, Workspace& workspace, Token&& token) {
  const CallOptions options;
  return async_save(executor, workspace, options, std::forward<Token>(token));
}

template <class Token>
auto async_log(const asio::any_io_executor& executor, Workspace& workspace,
               const CallOptions& options, Token&& token);
template <class Token>
auto async_log(const asio::any_io_executor& executor, Workspace& workspace, Token&& token) {
  const CallOptions options;
  return async_log(executor, workspace, options, std::forward<Token>(token));
}

template <class Token>
auto async_status(const asio::any_io_executor& executor, Workspace& workspace,
                  const CallOptions& options, Token&& token);
template <class Token>
auto async_status(const asio::any_io_executor& executor, Workspace& workspace, Token&& token) {
  const CallOptions options;
  return async_status(executor, workspace, options, std::forward<Token>(token));
}

template <class Token>
auto async_rewind(const asio::any_io_executor& executor, Workspace& workspace,
                  const RewindOptions& options, Token&& token);

template <class Token>
auto async_resolve(const asio::any_io_executor& executor, Workspace& workspace,
                   const ResolveOptions& options, Token&& token);

/// Completes with a `RunResult`.
template <class Token>
auto async_run(const asio::any_io_executor& executor, Workspace& workspace, std::string command,
               const RunOptions& options, Token&& token);
template <class Token>
auto async_run(const asio::any_io_executor& executor, Workspace& workspace, std::string command,
               Token&& token) {
  const RunOptions options;
  return async_run(executor, workspace, std::move(command), options, std::forward<Token>(token));
}

/// Completes with a `SyncResult`.
template <class Token>
auto async_sync_in(const asio::any_io_executor& executor, Transport transport,
                   Confined<Direction::in> batch, const SyncOptions& options, Token&& token);
template <class Token>
auto async_sync_in(const asio::any_io_executor& executor, Transport transport,
                   Confined<Direction::in> batch, Token&& token) {
  const SyncOptions options;
  return async_sync_in(executor, std::move(transport), std::move(batch), options,
                       std::forward<Token>(token));
}

/// Completes with a `SyncResult`.
template <class Token>
auto async_sync_out(const asio::any_io_executor& executor, Transport transport,
                    Confined<Direction::out> batch, const SyncOptions& options, Token&& token);
template <class Token>
auto async_sync_out(const asio::any_io_executor& executor, Transport transport,
                    Confined<Direction::out> batch, Token&& token) {
  const SyncOptions options;
  return async_sync_out(executor, std::move(transport), std::move(batch), options,
                        std::forward<Token>(token));
}

}  // namespace sandsync

#include "sandsync/impl/async.hpp"
