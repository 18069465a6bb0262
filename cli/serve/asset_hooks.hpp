#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <string>

#include "read_options.hpp"
#include "request.hpp"

// The hooks of assets, which run in the client.
namespace sandsync::serve {

inline void ask_to_restore(Engine& engine, Handle workspace, const std::string& key,
                           const AssetRestore& restore) {
  const auto handle = ++engine.last_handle;
  const auto hook = std::make_shared<OpenHook>();
  hook->subjects = {workspace, engine.workspaces.at(workspace)->transport};
  hook->restore = &restore;
  engine.hooks.add(handle, hook);
  const auto params = [&](json::Writer& json) {
    json.bytes_field("key", key).field("hook", handle).bytes_field("dir", restore.dir);
    json.bytes_field("runtime_root", restore.runtime_root);
  };
  std::exception_ptr failure;
  try {
    engine.client.ask({.method = "restore_asset", .params = params, .subject = workspace});
  } catch (const Error&) {
    failure = std::current_exception();
  }
  engine.hooks.remove(handle);
  const std::lock_guard lock(hook->mutex);  // Waits for a read that is under way.
  hook->restore = nullptr;
  if (failure) std::rethrow_exception(failure);
}

/// A workspace keeps its restore hooks for later calls, so those are not tied to this one.
inline AssetHooks asset_hooks(const Request& request, Handle workspace) {
  const auto provision = [&client = request.engine.client, &call = request.call](
                             const std::string& key, const AssetPaths& paths) {
    const auto params = [&](json::Writer& json) {
      json.bytes_field("key", key).bytes_field("archive", paths.archive);
      json.bytes_field("dir", paths.dir).bytes_field("runtime_root", paths.runtime_root);
    };
    const auto command =
        client.ask({.method = "provision", .params = params, .call = &call},
                   [](auto& reply) { return detail::json_bytes(reply, "command"); });
    if (!command)
      cli::fail(Errc::invalid_argument, key, "has a provision hook that gave no command");
    return *command;
  };
  return {provision, std::bind_front(ask_to_restore, std::ref(request.engine), workspace)};
}

inline Work read_asset_file(const Request& request) {
  const auto hook = request.engine.hooks.at(request.handle("hook"));
  request.call.subjects = hook->subjects;
  return [hook, path = request.params.text("path")](json::Writer& json) {
    const std::lock_guard lock(hook->mutex);
    if (hook->restore == nullptr) throw Error(Errc::invalid_argument, "the hook has returned");
    if (const auto content = hook->restore->read_file(path))
      json.field("content_base64", detail::base64_encode(*content));
  };
}

}  // namespace sandsync::serve
