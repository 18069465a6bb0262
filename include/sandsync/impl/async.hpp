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
auto async_diff(const asio::any_io_executor& executor, Workspace& workspace,
                const DiffOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.diff(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_save(const asio::any_io_executor& executor, Workspace& workspace,
                const CallOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.save(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_log(const asio::any_io_executor& executor, Workspace& workspace,
               const CallOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.log(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_status(const asio::any_io_executor& executor, Workspace& workspace,
                  const CallOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.status(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_rewind(const asio::any_io_executor& executor, Workspace& workspace,
                  const RewindOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.rewind(all); };
  return detail::async_blocking(executor, options, std::move(call), std::forward<Token>(token));
}

template <class Token>
auto async_resolve(const asio::any_io_executor& executor, Workspace& workspace,
                   const ResolveOptions& options, Token&& token) {
  auto call = [&workspace](const auto& all) { return workspace.resolve(all); };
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

#define SANDSYNC_WARN_OF_TEMPORARY(name, Options)                                                \
  template <detail::MayBeAwaited<Report> Token>                                                  \
  SANDSYNC_TEMPORARY_OPTIONS auto name(const asio::any_io_executor& executor,                    \
                                       Workspace& workspace, Options&& options, Token&& token) { \
    return name(executor, workspace, options, std::forward<Token>(token));                       \
  }

SANDSYNC_WARN_OF_TEMPORARY(async_stage, StageOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_restore, RestoreOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_diff, DiffOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_save, CallOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_log, CallOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_status, CallOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_rewind, RewindOptions)
SANDSYNC_WARN_OF_TEMPORARY(async_resolve, ResolveOptions)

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

#undef SANDSYNC_WARN_OF_TEMPORARY
#undef SANDSYNC_TEMPORARY_OPTIONS
#endif

}  // namespace sandsync
