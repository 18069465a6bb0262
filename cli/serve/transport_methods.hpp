#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "../json_reports.hpp"
#include "client_adapter.hpp"
#include "run_method.hpp"
#include "sandsync/detail/json/lists.hpp"
#include "sandsync/ssh.hpp"
#include "sandsync/transport/copy.hpp"

namespace sandsync::serve {

using Connector = std::function<cli::Connection()>;

inline Connector to_client(const Request& request, Handle handle, const TransportOptions& options) {
  const ClientCalls calls{.upload = request.params.flag("upload"),
                          .download = request.params.flag("download"),
                          .operations = request.params.flag("operations")};
  const auto adapter = client_adapter(request.engine.client, handle, calls, options.limits);
  return [=]() -> cli::Connection {
    return {Transport(detail::TransportKind::native, adapter, options),
            [=](const auto& how) { return testing::check_runner(adapter, how); }};
  };
}

inline Connector to_prefix(Params& params, const TransportOptions& options) {
  ProcessRunnerOptions process{.limits = options.limits};
  params.get("words", process.prefix).get("cwd", process.cwd);
  if (process.prefix.empty()) params.optional("words").problem("must hold at least one word");
  return [=, is_binary = params.flag("binary")] {
    return cli::connect_by_process(process, {.is_binary = is_binary}, options);
  };
}

inline Connector to_ssh(Params& params, const TransportOptions& options) {
  SshLookup lookup;
  params.get("config_file", lookup.config_file);
  return [=, destination = params.text("destination"), change = read_ssh_changes(params)] {
    auto ssh = resolve_ssh(destination, lookup);
    change(ssh);
    const auto runner = std::make_shared<SshRunner>(ssh);
    return cli::connection(StreamTransport(runner, options), runner);
  };
}

inline Work open_transport(const Request& request) {
  enum class Way : std::uint8_t { client, local, prefix, ssh };
  auto& params = request.params;
  const auto handle = ++request.engine.last_handle;
  const auto options = read_transport_options(params);
  const auto way =
      params.choice<Way>(params.required("kind"), {"client", "local", "prefix", "ssh"});
  Connector connect = [=] { return cli::connect_by_process({}, {.is_local = true}, options); };
  if (way == Way::client) connect = to_client(request, handle, options);
  if (way == Way::prefix) connect = to_prefix(params, options);
  if (way == Way::ssh) connect = to_ssh(params, options);
  return [=, &engine = request.engine](json::Writer& json) {
    engine.transports.add(handle, std::make_shared<cli::Connection>(connect()));
    json.field("handle", handle);
  };
}

inline Work run_on_transport(const Request& request) {
  const auto open = request.transport();
  return run_work(request, std::shared_ptr<Transport>(open, &open->transport));
}

inline Work copy_work(Direction direction, const Request& request) {
  auto& params = request.params;
  auto options = read_copy_options(params);
  options.stop = request.call.stop();
  if (params.flag("on_progress")) {
    options.on_progress = [&client = request.engine.client, &call = request.call](
                              std::uint64_t done, std::uint64_t total) {
      const auto bytes = [&](json::Writer& json) {
        json.field("done", done).field("total", total);
      };
      client.notify({.method = "progress", .params = bytes, .call = &call});
    };
  }
  const bool is_push = direction == Direction::in;
  return [=, open = request.transport(), host = params.text(is_push ? "source" : "target"),
          sandbox = params.sandbox_path(is_push ? "target" : "source")](json::Writer& json) {
    json.fields(is_push ? push(open->transport, host, sandbox, options)
                        : pull(open->transport, sandbox, host, options));
  };
}

inline Work list_work(const Request& request) {
  auto options = read_list_options(request.params);
  options.stop = request.call.stop();
  return [=, open = request.transport(),
          path = request.params.sandbox_path("path")](json::Writer& json) {
    json.key("entries").begin_array();
    for (const auto& entry : list_directory(open->transport, path, options)) {
      json.begin_object().bytes_field("path", entry.path);
      json.field("kind", detail::json_name(entry.kind));
      json.field("size", entry.size).field("mode", entry.mode).end();
    }
    json.end();
  };
}

template <Direction D>
Work sync_work(const Request& request) {
  auto& params = request.params;
  const SyncOptions options{.limits = read_limits(params), .stop = request.call.stop()};
  return [options, open = request.transport(), roots = read_roots(params),
          operations = detail::json_operations(params.required("operations"))](json::Writer& json) {
    if constexpr (D == Direction::in) {
      json.fields(open->transport.sync_in(confine<D>(operations, roots), options));
    } else {
      json.fields(open->transport.sync_out(confine<D>(operations, roots), options));
    }
  };
}

inline Work diagnose_work(const Request& request) {
  std::string directory;
  request.params.get("sandbox_dir", directory);
  return [=, open = request.transport(), stop = request.call.stop()](json::Writer& json) {
    cli::write_diagnosis(json, diagnose(open->transport, directory, stop));
  };
}

inline Work check_work(const Request& request) {
  testing::ConformanceOptions options{.stop = request.call.stop()};
  request.params.get("sandbox_dir", options.sandbox_dir).get("patience_ms", options.patience);
  return [=, open = request.transport()](json::Writer& json) {
    cli::write_checks(json, cli::run_checks(*open, options));
  };
}

inline Methods transport_methods() {
  return {{"transport.open", open_transport},
          {"transport.run", run_on_transport},
          {"transport.push", std::bind_front(copy_work, Direction::in)},
          {"transport.pull", std::bind_front(copy_work, Direction::out)},
          {"transport.list", list_work},
          {"transport.sync_in", sync_work<Direction::in>},
          {"transport.sync_out", sync_work<Direction::out>},
          {"transport.diagnose", diagnose_work},
          {"transport.check", check_work}};
}

}  // namespace sandsync::serve
