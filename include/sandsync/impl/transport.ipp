#pragma once

#include <memory>
#include <string>
#include <utility>

#include "sandsync/detail/channel/native/native_channel.hpp"
#include "sandsync/detail/channel/stream/stream_channel.hpp"
#include "sandsync/detail/copy/download.hpp"
#include "sandsync/detail/copy/upload.hpp"
#include "sandsync/detail/endpoint/local/endpoint.hpp"
#include "sandsync/detail/endpoint/shell/endpoint.hpp"
#include "sandsync/transport/transport.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Transport::Transport(detail::TransportKind kind, detail::Adapter adapter,
                                   TransportOptions options) {
  using namespace detail;
  const bool is_local = kind == TransportKind::local;
  const auto sync_in = adapter.operations.sync_in;
  const auto channel = kind == TransportKind::stream || (is_local && adapter.runner.has_streams())
                           ? make_stream_channel(std::move(adapter.runner), std::move(options))
                           : make_native_channel(std::move(adapter), std::move(options));
  const ShellEndpoint::HandOver hand_over = [=](const auto& operations, const auto& stop) {
    SyncResult result;
    static_cast<OperationChannel&>(*channel).pass_through(
        [&] { result = sync_in(operations, stop); }, stop);
    return result;
  };
  if (is_local) {
    endpoint_ = std::make_shared<LocalEndpoint>(channel);
  } else {
    endpoint_ = std::make_shared<ShellEndpoint>(channel, sync_in ? hand_over : nullptr);
  }
}

SANDSYNC_DECL SyncResult Transport::sync_in(const Confined<Direction::in>& batch,
                                            const SyncOptions& options) const {
  return detail::sync_in(*endpoint_, batch, options.stop);
}

SANDSYNC_DECL SyncResult Transport::sync_out(const Confined<Direction::out>& batch,
                                             const SyncOptions& options) const {
  return detail::sync_out(*endpoint_, batch, options.limits, options.stop);
}

SANDSYNC_DECL RunResult Transport::run(const std::string& command,
                                       const RunOptions& options) const {
  return endpoint_->channel->run(command, options);
}

SANDSYNC_DECL std::string Transport::run_repeatable(const std::string& script,
                                                    const ScriptOptions& options) const {
  std::string output;
  detail::Exchange exchange{.owner = detail::random_id(), .steps = {{.script = script}}};
  exchange.steps[0].open_reply = detail::collect_reply(output, options.max_output_bytes);
  if (options.input) exchange.steps[0].upload = {[&](const Sink& out) { out(*options.input); }};
  endpoint_->channel->exchange({&exchange, 1}, options.stop);
  return output;
}

SANDSYNC_DECL Traffic Transport::traffic() const { return endpoint_->channel->traffic(); }

}  // namespace SANDSYNC_NAMESPACE
