#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "read_options.hpp"
#include "request.hpp"

// A user's command, on a transport or in a workspace.
namespace sandsync::serve {

/// Each piece waits for its answer, so a slow client slows the command and fills no queue.
inline Sink live_output(const Request& request, const char* stream) {
  return [&client = request.engine.client, &call = request.call, stream](std::string_view bytes) {
    const auto params = [&](json::Writer& json) {
      json.field("stream", stream).field("data_base64", detail::base64_encode(bytes));
    };
    client.ask({.method = "output", .params = params, .call = &call});
  };
}

inline Input live_input(const Request& request) {
  const auto next_piece = [&client = request.engine.client,
                           &call = request.call](const std::stop_token& stop) {
    const auto no_params = [](json::Writer& /*json*/) {};
    const auto data = [](auto& reply) { return detail::json_bytes(reply, "data").value_or(""); };
    try {
      return client.ask(
          {.method = "input", .params = no_params, .call = &call, .stop = stop, .grace = {}}, data);
    } catch (const Error&) {
      if (!stop.stop_requested()) throw;
      return std::string();
    }
  };
  return [next_piece, piece = std::string(), used = std::size_t{0}](
             std::span<char> buffer, const std::stop_token& stop) mutable {
    if (used == piece.size()) std::tie(piece, used) = std::pair(next_piece(stop), 0);
    const auto count = piece.copy(buffer.data(), buffer.size(), used);
    used += count;
    return count;
  };
}

/// `runner` points to a `Transport` or a `Workspace`.
inline Work run_work(const Request& request, auto runner) {
  auto& params = request.params;
  auto options = read_run_options(params);
  options.stop = request.call.stop();
  if (params.flag("on_out")) options.on_out = live_output(request, "out");
  if (params.flag("on_err")) options.on_err = live_output(request, "err");
  if (params.flag("input")) options.input = live_input(request);
  return [runner, options, command = params.text("command")](json::Writer& json) {
    const auto result = runner->run(command, options);
    json.field("status", result.status).field("timed_out", result.timed_out);
    json.bytes_field("out", result.out).bytes_field("err", result.err);
    json.field("dropped_bytes", result.dropped_bytes).field("warnings", result.warnings);
  };
}

}  // namespace sandsync::serve
