#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/toolkit/event_log.hpp"
#include "sandsync/toolkit/manager_options.hpp"
#include "sandsync/toolkit/steward.hpp"

namespace sandsync {

/// Keeps one sandbox for each owner, for a harness that outlives its sandboxes. A `user` is an
/// owner or one of its guests. Members may be called from any thread; those that use one sandbox
/// take turns, in order of arrival. Sandboxes outlive the manager, and the next one finds them
/// again.
///
/// `run`, `use`, `stage` and `restore` create and stage the sandbox if there is none. If it was
/// lost, they create and stage another, and throw `sandbox_lost` once in place of their work.
class SandboxManager {
 public:
  /// Loads the saved state; makes no call to the provider. Throws `busy` if that state is in use.
  explicit SandboxManager(ManagerOptions options);

  /// Says what an owner's sandbox is made from, without creating it. Throws `limit_exceeded` with
  /// every violation of the ceilings. A repeat may change the resources, for the next sandbox.
  void assign(const std::string& owner, Assignment assignment);

  /// Lets `guest` use the sandbox of `owner`, until either is released.
  void share(const std::string& owner, const std::string& guest);

  CommandResult run(const std::string& user, const std::string& command,
                    const RunOptions& options = {});

  /// Lends the sandbox to `action` for one turn. What that does makes no events.
  void use(const std::string& user, const std::function<void(const Sandbox<>&)>& action,
           std::stop_token stop = {});

  /// Sends what has changed on the host.
  Report stage(const std::string& user, std::stop_token stop = {});
  Report restore(const std::string& user, const RestoreOptions& options = {});

  /// Restores, stops and forgets an owner's sandbox; for a guest, it only ends the sharing. If the
  /// restore fails, all stays as it was. After a loss, it forgets and then throws `sandbox_lost`.
  Report release(const std::string& user, const ReleaseOptions& options = {});

  /// Restores and stops each idle sandbox, and stops orphans. Call it at startup, and then now and
  /// again. It never waits for a sandbox that is in use, nor stops one that it could not restore.
  SweepResult sweep(const std::stop_token& stop = {});

  [[nodiscard]] std::vector<OwnerStatus> owners() const;

 private:
  struct Visit {
    std::shared_ptr<detail::ManagedSandbox> steward;
    detail::Turns::Turn turn;
  };

  std::shared_ptr<detail::ManagedSandbox> steward_of(const std::string& owner);
  Visit visit(const std::string& user, const std::stop_token& stop);
  void sweep_owner(const std::string& owner, SweepResult& result, const std::stop_token& stop);
  void sweep_orphans(SweepResult& result);

  detail::ManagerContext context_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<detail::ManagedSandbox>> stewards_;
};

}  // namespace sandsync

#include "sandsync/toolkit/manager_members.hpp"
