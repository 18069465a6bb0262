#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "../connection.hpp"
#include "client.hpp"
#include "params.hpp"
#include "sandsync/workspace/workspace.hpp"

namespace sandsync::serve {

struct OpenWorkspace {
  Handle transport;
  Workspace workspace;
};

/// A restore hook that is running. Its `AssetRestore` lasts only as long as the hook does.
struct OpenHook {
  std::vector<Handle> subjects{};
  std::mutex mutex{};
  const AssetRestore* restore = nullptr;
};

/// What is open, of one kind. A call that has begun keeps what it uses alive.
template <class T>
class Table {
 public:
  explicit Table(std::string kind) : kind_(std::move(kind)) {}

  void add(Handle handle, std::shared_ptr<T> item) {
    const std::lock_guard lock(mutex_);
    items_.emplace(handle, std::move(item));
  }

  [[nodiscard]] std::shared_ptr<T> at(Handle handle) {
    const std::lock_guard lock(mutex_);
    if (const auto found = items_.find(handle); found != items_.end()) return found->second;
    throw Error(Errc::invalid_argument, "no " + kind_ + " " + std::to_string(handle) + " is open");
  }

  /// Null if it is not here.
  std::shared_ptr<T> remove(Handle handle) {
    const std::lock_guard lock(mutex_);
    const auto node = items_.extract(handle);
    return node ? node.mapped() : nullptr;
  }

 private:
  std::string kind_;
  std::mutex mutex_;
  std::map<Handle, std::shared_ptr<T>> items_;
};

struct Engine {
  Client& client;
  std::atomic<Handle> last_handle{0};
  Table<cli::Connection> transports{"transport"};
  Table<OpenWorkspace> workspaces{"workspace"};
  Table<OpenHook> hooks{"hook"};
};

/// What a method reads its request from. It lasts until the method has returned its `Work`.
struct Request {
  Engine& engine;
  Call& call;
  Params& params;

  [[nodiscard]] Handle handle(const std::string& key) const {
    const auto number = params.optional(key).whole_number();
    if (!number) throw Error(Errc::invalid_argument, "params." + key + " must be a handle");
    return *number;
  }

  [[nodiscard]] std::shared_ptr<cli::Connection> transport() const {
    return engine.transports.at(call.subjects.emplace_back(handle("transport")));
  }

  [[nodiscard]] std::shared_ptr<OpenWorkspace> workspace(Handle number) const {
    auto open = engine.workspaces.at(number);
    call.subjects.insert(call.subjects.end(), {number, open->transport});
    return open;
  }
};

/// Carries a call out on its own thread, and writes the members of its result.
using Work = Members;

/// Checks a request, on the thread that reads messages, and so must not wait.
using Method = std::function<Work(const Request&)>;
using Methods = std::map<std::string, Method, std::less<>>;

}  // namespace sandsync::serve
