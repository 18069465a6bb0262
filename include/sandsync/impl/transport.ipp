#pragma once

#include <memory>
#include <string>
#include <utility>

#include "sandsync/detail/channel/native/native_channel.hpp"
#include "sandsync/detail/channel/stream/stream_channel.hpp"
#include "sandsync/detail/copy/sync_in.hpp"
#include "sandsync/detail/copy/sync_out.hpp"
#include "sandsync/transport/transport.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Transport::Transport(detail::TransportKind kind, detail::Adapter adapter,
                                   TransportOptions options)
    : backend_(std::make_shared<detail::Backend>()) {
  using namespace detail;
  backend_->local = kind == TransportKind::local;
  const auto sync_in = adapter.operations.sync_in;
  backend_->channel =
      kind == TransportKind::stream || (backend_->local && adapter.runner.has_streams())
          ? make_stream_channel(std::move(adapter.runner), std::move(options))
          : make_native_channel(std::move(adapter), std::move(options));
  if (!sync_in) return;
  const auto channel = std::static_pointer_cast<OperationChannel>(backend_->channel);
  backend_->native_in = [sync_in, channel](const auto& operations, const std::stop_token& stop) {
    SyncResult result;
    channel->pass_through([&] { result = sync_in(operations); }, stop);
    return result;
  };
}

SANDSYNC_DECL SyncResult Transport::sync_in(const Confined<Direction::in>& batch,
                                            const SyncOptions& options) const {
  return detail::sync_in(*backend_, batch, options.stop);
}

SANDSYNC_DECL SyncResult Transport::sync_out(const Confined<Direction::out>& batch,
                                             const SyncOptions& options) const {
  return detail::sync_out(*backend_, batch, options.limits, options.stop);
}

SANDSYNC_DECL RunResult Transport::run(const std::string& command,
                                       const RunOptions& options) const {
  return backend_->channel->run(command, options);
}

SANDSYNC_DECL std::string Transport::run_repeatable(const std::string& script,
                                                    const ScriptOptions& options) const {
  std::string output;
  detail::Exchange exchange{.owner = detail::random_id(), .steps = {{.script = script}}};
  exchange.steps[0].open_reply = detail::collect_reply(output, options.max_output_bytes);
  if (options.input) exchange.steps[0].upload = {[&](const Sink& out) { out(*options.input); }};
  backend_->channel->exchange({&exchange, 1}, options.stop);
  return output;
}

SANDSYNC_DECL Traffic Transport::traffic() const { return backend_->channel->traffic(); }

}  // namespace SANDSYNC_NAMESPACE
