#pragma once

#include <chrono>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/manager/managed_sandbox.hpp"
#include "sandsync/toolkit/manager.hpp"

namespace sandsync::detail {

inline ManagerOptions check_manager_options(ManagerOptions options) {
  ProblemList problems;
  const auto need = [&](bool holds, const char* name, const std::string& cause = "is not set") {
    if (!holds) problems.add(Errc::invalid_argument, name, name + (" " + cause));
  };
  need(!options.state_dir.empty(), "state_dir");
  need(options.factory.create != nullptr, "factory.create");
  need(options.factory.find != nullptr, "factory.find");
  need(options.factory.stop != nullptr, "factory.stop");
  need(options.factory.list != nullptr, "factory.list");
  need(options.clock != nullptr, "clock");
  need(options.idle_timeout.count() >= 0, "idle_timeout", "is negative");
  need(options.ceilings.millicpus != 0U, "ceilings.millicpus", "is zero");
  need(options.ceilings.memory_bytes != 0U, "ceilings.memory_bytes", "is zero");
  for (const auto& host : options.ceilings.hosts.value_or(std::vector<std::string>())) {
    need(is_host_pattern(host), "ceilings.hosts", "holds " + in_quotes(host) + ", not a host name");
  }
  problems.throw_if_any("the manager's options are not valid");
  options.state_dir = resolve_path(options.state_dir);
  return options;
}

inline void check_user_name(const std::string& name) {
  constexpr std::size_t longest = 256;
  if (name.empty() || name.size() > longest || printable(name) != name) {
    fail(Errc::invalid_argument, name, "is not a name: use 1 to 256 bytes of printable text");
  }
}

inline CommandResult run_logged(ManagedSandbox& managed, const Sandbox<>& sandbox,
                                const std::string& user, const std::string& command,
                                const RunOptions& options) {
  constexpr std::size_t logged = 4096;
  managed.emit(CommandStarted{user, command.substr(0, logged)});
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
  };
  CommandResult result;
  try {
    result = sandbox.run(command, options);
  } catch (const std::exception& error) {
    managed.emit(CommandFinished{CommandOutcome::failure, -1, elapsed(), error.what()});
    throw;
  }
  managed.emit(CommandFinished{result.outcome, result.status, elapsed()});
  return result;
}

/// Finds and locks the sandbox of each user.
class ManagerImpl : public ManagerContext {
 public:
  struct Locked {
    std::shared_ptr<ManagedSandbox> sandbox;
    FifoMutex::Lock lock;
  };

  explicit ManagerImpl(ManagerOptions given)
      : ManagerContext(check_manager_options(std::move(given))) {
    // Idleness counts from now.
    for (const auto& entry : owners.all()) sandbox_of(entry.first);
  }

  Locked lock(const std::string& user, const std::stop_token& stop) {
    const auto current = [&] { return sandbox_of(owners.of(user).owner); };
    for (;;) {
      const auto sandbox = current();
      if (!sandbox) continue;
      if (sandbox->mutex().is_held_by_this_thread()) {
        throw Error(Errc::busy, "a sandbox's manager was called from inside a use of that sandbox");
      }
      auto held = sandbox->mutex().lock(stop);
      // An earlier holder may have released the owner.
      if (current() == sandbox) return {sandbox, std::move(held)};
    }
  }

  /// What `action(managed, sandbox, workspace)` gives on the user's sandbox, once that is staged.
  template <class Result, class Action>
  Result use(const std::string& user, const std::stop_token& stop, const Action& action) {
    const auto locked = lock(user, stop);
    Result result;
    locked.sandbox->use([&](auto&... both) { result = action(*locked.sandbox, both...); }, stop);
    return result;
  }

  void forget(const std::string& owner) {
    const std::lock_guard guard(mutex_);
    owners.change([&](auto& records) { records.erase(owner); });
    sandboxes_.erase(owner);
  }

  void stop_if_idle(const std::string& owner, SweepResult& result, const std::stop_token& stop) {
    const auto sandbox = sandbox_of(owner);
    const auto held = sandbox ? sandbox->mutex().try_lock() : FifoMutex::Lock();
    if (!held || sandbox_of(owner) != sandbox || !sandbox->is_idle()) return;
    sandbox->restore_and_stop("idle", false, stop);
    (sandbox->record().state == SandboxState::lost ? result.lost : result.stopped).push_back(owner);
  }

  void stop_if_orphan(const std::string& id, SweepResult& result) {
    if (!owners.is_orphan(id)) return;
    options.factory.stop(id);
    emit("", id, StateChanged{SandboxState::stopped, "an orphan"});
    result.orphans.push_back(id);
  }

 private:
  /// Null for an owner that has been released.
  std::shared_ptr<ManagedSandbox> sandbox_of(const std::string& owner) {
    const std::lock_guard guard(mutex_);
    if (!owners.has_owner(owner)) return nullptr;
    auto& sandbox = sandboxes_[owner];
    if (!sandbox) sandbox = std::make_shared<ManagedSandbox>(*this, owner);
    return sandbox;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ManagedSandbox>> sandboxes_;
};

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL SandboxManager::SandboxManager(ManagerOptions options)
    : impl_(std::make_unique<detail::ManagerImpl>(std::move(options))) {}

SANDSYNC_DECL SandboxManager::~SandboxManager() = default;

SANDSYNC_DECL void SandboxManager::assign(const std::string& owner, Assignment assignment) {
  using namespace detail;
  check_user_name(owner);
  check_resources(assignment.resources, impl_->options.ceilings);
  assignment.host_dir = resolve_path(Dir::open(assignment.host_dir).path());
  if (is_within(impl_->options.state_dir, assignment.host_dir)) {
    fail(Errc::invalid_argument, assignment.host_dir, "holds the manager's state directory");
  }
  impl_->owners.change([&](OwnerRegistry::Records& records) {
    const auto* known = OwnerRegistry::find(records, owner);
    if (known != nullptr &&
        (known->owner != owner || known->assignment.host_dir != assignment.host_dir)) {
      fail(Errc::conflict, owner,
           "already works in " + in_quotes(known->assignment.host_dir) + "; release it first");
    }
    records[owner].owner = owner;
    records[owner].assignment = assignment;
  });
}

SANDSYNC_DECL void SandboxManager::share(const std::string& owner, const std::string& guest) {
  using namespace detail;
  check_user_name(guest);
  impl_->owners.change([&](OwnerRegistry::Records& records) {
    auto& record = OwnerRegistry::require(records, owner);
    if (record.owner != owner) fail(Errc::invalid_argument, owner, "is only a guest");
    const auto* known = OwnerRegistry::find(records, guest);
    if (known == &record) return;
    if (known != nullptr) fail(Errc::conflict, guest, "already has a sandbox; release it first");
    record.guests.push_back(guest);
  });
}

SANDSYNC_DECL CommandResult SandboxManager::run(const std::string& user, const std::string& command,
                                                const RunOptions& options) {
  return impl_->use<CommandResult>(user, options.stop, [&](auto& managed, auto& sandbox, auto&) {
    return detail::run_logged(managed, sandbox, user, command, options);
  });
}

SANDSYNC_DECL void SandboxManager::use(const std::string& user,
                                       const std::function<void(const Sandbox<>&)>& action,
                                       std::stop_token stop) {
  const auto locked = impl_->lock(user, stop);
  locked.sandbox->use([&](const Sandbox<>& sandbox, Workspace&) { action(sandbox); }, stop);
}

SANDSYNC_DECL Report SandboxManager::stage(const std::string& user, std::stop_token stop) {
  return impl_->use<Report>(user, stop, [&](auto& managed, auto&, auto& workspace) {
    return managed.stage(workspace, stop);
  });
}

SANDSYNC_DECL Report SandboxManager::restore(const std::string& user,
                                             const RestoreOptions& options) {
  return impl_->use<Report>(user, options.stop, [&](auto& managed, auto&, auto& workspace) {
    return managed.restore(workspace, options);
  });
}

SANDSYNC_DECL Report SandboxManager::save(const std::string& user, const CallOptions& options) {
  return impl_->use<Report>(user, options.stop, [&](auto& managed, auto&, auto& workspace) {
    return managed.save(workspace, options);
  });
}

SANDSYNC_DECL Report SandboxManager::release(const std::string& user,
                                             const ReleaseOptions& options) {
  const auto locked = impl_->lock(user, options.stop);
  if (locked.sandbox->record().owner != user) {
    impl_->owners.change([&](auto& records) {
      std::erase(detail::OwnerRegistry::require(records, user).guests, user);
    });
    return {};
  }
  auto report = locked.sandbox->restore_and_stop("released", options.discard, options.stop);
  const auto loss = locked.sandbox->record().unreported_loss;
  locked.sandbox->remove_baselines();
  impl_->forget(user);
  if (loss.empty() || options.discard) return report;
  detail::fail(Errc::sandbox_lost, user, "is released, but its sandbox was lost: " + loss);
}

SANDSYNC_DECL SweepResult SandboxManager::sweep(const std::stop_token& stop) {
  SweepResult result;
  const auto attempt = [&](const std::string& subject, const auto& action) {
    try {
      action();
    } catch (const std::exception& error) {
      result.failures.push_back({subject, error.what()});
    }
  };
  for (const auto& entry : impl_->owners.all()) {
    attempt(entry.first, [&] { impl_->stop_if_idle(entry.first, result, stop); });
    detail::throw_if_stopped(stop);
  }
  std::vector<std::string> ids;
  attempt("", [&] { ids = impl_->options.factory.list(); });
  for (const auto& id : ids) attempt(id, [&] { impl_->stop_if_orphan(id, result); });
  if (const auto error = impl_->log.flush()) result.failures.push_back({"", error->what()});
  return result;
}

SANDSYNC_DECL std::vector<OwnerStatus> SandboxManager::owners() const {
  std::vector<OwnerStatus> all;
  for (const auto& entry : impl_->owners.all()) all.push_back(entry.second);
  return all;
}

}  // namespace SANDSYNC_NAMESPACE
