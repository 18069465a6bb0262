#pragma once

#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "../json_reports.hpp"
#include "asset_hooks.hpp"
#include "run_method.hpp"
#include "sandsync/workspace/saved.hpp"

namespace sandsync::serve {

inline ProgressHandler progress_to(Client& client, Handle workspace) {
  return [&client, workspace](const ProgressEvent& event) {
    const auto params = [&](json::Writer& json) {
      json.field("sequence", event.sequence).field("phase", to_string(event.phase));
      json.field("label", event.label).field("text", to_string(event));
      if (!event.transfer) return;
      json.field("done", event.transfer->done).field("total", event.transfer->total);
    };
    client.notify({.method = "progress", .params = params, .subject = workspace});
  };
}

inline Work open_workspace(const Request& request) {
  const auto handle = ++request.engine.last_handle;
  auto options = read_workspace_options(request.params);
  if (request.params.flag("on_progress"))
    options.on_progress = progress_to(request.engine.client, handle);
  return [=, &engine = request.engine, way = request.transport(),
          transport = request.call.subjects.back()](json::Writer& json) {
    Workspace workspace(way->transport, options);
    json.field("handle", handle).bytes_field("runtime_root", workspace.runtime_root());
    json.bytes_field("host_dir", workspace.options().host_dir);
    json.bytes_field("sandbox_dir", workspace.options().sandbox_dir);
    json.bytes_field("state_dir", workspace.options().state_dir);
    engine.workspaces.add(
        handle, std::make_shared<OpenWorkspace>(OpenWorkspace{transport, std::move(workspace)}));
  };
}

/// A method that calls `member` of a workspace, with the options that `read` gives.
Method workspace_method(auto member, auto read) {
  return [=](const Request& request) -> Work {
    const auto handle = request.handle("workspace");
    auto options = [&] {
      if constexpr (std::invocable<decltype(read), Params&>) {
        return read(request.params);
      } else {
        return read(request.params, asset_hooks(request, handle));
      }
    }();
    options.stop = request.call.stop();
    return [=, open = request.workspace(handle)](json::Writer& json) {
      json.fields(std::invoke(member, open->workspace, options));
    };
  };
}

inline Work watch_work(const Request& request) {
  const auto handle = request.handle("workspace");
  auto options = read_watch_options(request.params, asset_hooks(request, handle));
  options.stop = request.call.stop();
  options.give_up = request.call.give_up();
  if (request.params.flag("on_round")) {
    options.on_round = [&client = request.engine.client,
                        &call = request.call](const WatchRound& round) {
      const auto params = [&](json::Writer& json) {
        json.field("side", round.from == Side::host ? "host" : "sandbox");
        json.key("report").begin_object().fields(round.report).end();
        if (round.error) json.key("failure").begin_object().fields(*round.error).end();
      };
      try {
        client.ask({.method = "round", .params = params, .call = &call});
      } catch (const Error&) {
        return;  // The client knows, and ends the watch by a cancel, which leaves it a last round.
      }
    };
  }
  return [=, open = request.workspace(handle)](json::Writer& json) {
    json.fields(open->workspace.watch(options));
  };
}

inline Work run_in_workspace(const Request& request) {
  const auto open = request.workspace(request.handle("workspace"));
  return run_work(request, std::shared_ptr<Workspace>(open, &open->workspace));
}

inline Work stage_all_work(const Request& request) {
  std::vector<std::shared_ptr<OpenWorkspace>> fleet;
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  for (const auto& item : request.params.required("workspaces").array()) {
    const auto& one =
        fleet.emplace_back(request.workspace(item.integer().value_or(0)))->workspace.options();
    if (!seen.emplace(one.host_dir, one.sandbox_id, one.sandbox_dir).second)
      cli::fail(Errc::invalid_argument, one.sandbox_id, "is in the fleet twice");
  }
  auto options = read_stage_options(request.params, asset_hooks(request, 0));
  options.stop = request.call.stop();
  unsigned concurrency = 8;
  request.params.get("concurrency", concurrency);
  return [=](json::Writer& json) {
    // All that a workspace knows is in its state directory, so a twin can stand in for it.
    std::vector<Workspace> twins;
    twins.reserve(fleet.size());
    for (const auto& one : fleet)
      twins.emplace_back(one->workspace.transport(), one->workspace.options());
    json.key("results").begin_array();
    for (const auto& result : stage_all(twins, options, concurrency)) {
      json.begin_object();
      (result.error ? json.fields(*result.error) : json.fields(result.report)).end();
    }
    json.end();
  };
}

inline Work list_states(const Request& request) {
  std::string state_dir;
  request.params.get("state_dir", state_dir);
  return [=](json::Writer& json) {
    cli::write_states(json.key("states"), list_saved_state(state_dir));
  };
}

inline Work remove_state(const Request& request) {
  std::string state_dir;
  request.params.get("state_dir", state_dir);
  return [=, name = request.params.text("name")](json::Writer& /*json*/) {
    for (const auto& state : list_saved_state(state_dir)) {
      if (cli::state_name(state) == name) return remove_saved_state(state);
    }
    cli::fail(Errc::not_found, name, "has no saved state");
  };
}

inline Methods workspace_methods() {
  const auto nothing = [](Params& /*params*/) { return CallOptions{}; };
  const auto undo = [](Workspace& workspace, const CallOptions& options) {
    return workspace.undo(options.stop);
  };
  return {{"workspace.open", open_workspace},
          {"workspace.stage", workspace_method(&Workspace::stage, read_stage_options)},
          {"workspace.restore", workspace_method(&Workspace::restore, read_restore_options)},
          {"workspace.diff", workspace_method(&Workspace::diff, read_diff_options)},
          {"workspace.rewind", workspace_method(&Workspace::rewind, read_rewind_options)},
          {"workspace.resolve", workspace_method(&Workspace::resolve, read_resolve_options)},
          {"workspace.undo", workspace_method(undo, nothing)},
          {"workspace.save", workspace_method(&Workspace::save, nothing)},
          {"workspace.log", workspace_method(&Workspace::log, nothing)},
          {"workspace.status", workspace_method(&Workspace::status, nothing)},
          {"workspace.clean", workspace_method(&Workspace::clean, nothing)},
          {"workspace.watch", watch_work},
          {"workspace.run", run_in_workspace},
          {"stage_all", stage_all_work},
          {"asset.read_file", read_asset_file},
          {"state.list", list_states},
          {"state.remove", remove_state}};
}

}  // namespace sandsync::serve
