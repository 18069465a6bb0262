#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client.hpp"
#include "sandsync/impl/adapter.hpp"

// A sandbox that only the client can reach.
namespace sandsync::serve {

struct ClientRunner {
  Client* client;
  Handle transport;
  RunnerLimits declared;

  [[nodiscard]] RunnerLimits limits() const { return declared; }

  [[nodiscard]] ExecResult exec(const ExecRequest& request) const {
    // The provider's own timeout should come first, since it can end the command.
    constexpr Duration slack{5000};
    const auto params = [&](json::Writer& json) {
      json.bytes_field("command", request.command).bytes_field("input", request.input);
      if (request.timeout) json.field("timeout_ms", request.timeout->count());
    };
    const auto result = client->ask(
        {.method = "exec",
         .params = params,
         .subject = transport,
         .stop = request.stop,
         .timeout = request.timeout ? std::optional(*request.timeout + slack) : std::nullopt},
        [](detail::JsonObject& reply) {
          return std::pair(reply.optional("status").integer(INT32_MIN, INT32_MAX),
                           ExecResult{.out = detail::json_bytes(reply, "out").value_or(""),
                                      .err = detail::json_bytes(reply, "err").value_or("")});
        });
    const auto& [status, printed] = result;
    if (status) return {static_cast<int>(*status), printed.out, printed.err};
    throw Error(Errc::outcome_unknown, "the client's exec gave no status", {.output = printed.err});
  }
};

inline auto file_call(Client& client, Handle transport, const char* method) {
  return [&client, transport, method](const std::string& from, const std::string& to,
                                      const std::stop_token& stop) {
    const auto params = [&](json::Writer& json) {
      json.bytes_field("source", from).bytes_field("target", to);
    };
    client.ask({.method = method, .params = params, .subject = transport, .stop = stop});
  };
}

inline SyncResult read_sync_result(detail::JsonObject& reply) {
  SyncResult result;
  for (const auto& item : reply.optional("operations").array()) {
    auto one = item.object();
    result.operations.push_back(
        {.id = detail::json_bytes(one, "operationId").value_or(""),
         .files_transferred = detail::json_count(one.optional("filesTransferred")),
         .bytes_transferred = detail::json_count(one.optional("bytesTransferred"))});
  }
  return result;
}

inline auto operation_call(Client& client, Handle transport, const char* method) {
  return [&client, transport, method](const std::vector<SandboxSyncOperation>& operations,
                                      const std::stop_token& stop) {
    const auto params = [&](json::Writer& json) { json.key("operations").operations(operations); };
    return client.ask({.method = method, .params = params, .subject = transport, .stop = stop},
                      read_sync_result);
  };
}

/// What a client answers beside `exec`.
struct ClientCalls {
  bool upload = false;
  bool download = false;
  bool operations = false;
};

inline detail::Adapter client_adapter(Client& client, Handle transport, const ClientCalls& calls,
                                      const RunnerLimits& limits) {
  detail::Adapter adapter{detail::AnyRunner(ClientRunner{&client, transport, limits})};
  if (calls.operations) {
    adapter.operations = {operation_call(client, transport, "sync_in"),
                          operation_call(client, transport, "sync_out")};
    return adapter;
  }
  if (calls.upload) adapter.files.upload = file_call(client, transport, "upload");
  if (calls.download) adapter.files.download = file_call(client, transport, "download");
  return adapter;
}

}  // namespace sandsync::serve
