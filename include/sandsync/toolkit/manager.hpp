#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/toolkit/event_log.hpp"
#include "sandsync/toolkit/manager_options.hpp"

namespace sandsync::detail {
class ManagerImpl;
}

namespace SANDSYNC_NAMESPACE {

/// Keeps one sandbox for each owner, for a harness that outlives its sandboxes. A `user` is an
/// owner or one of its guests. Members may be called from any thread; those that use one sandbox
/// take turns, in order of arrival. Sandboxes outlive the manager, and the next one finds them
/// again.
///
/// `run`, `use`, `stage`, `restore` and `save` create and stage the sandbox if there is none. If it
/// was lost, they start another from its last revision, and throw `sandbox_lost` once in place of
/// their work.
class SandboxManager {
 public:
  /// Loads the saved state; makes no call to the provider. Throws `busy` if that state is in use.
  SANDSYNC_DECL explicit SandboxManager(ManagerOptions options);
  SandboxManager(const SandboxManager&) = delete;
  SandboxManager& operator=(const SandboxManager&) = delete;
  SANDSYNC_DECL ~SandboxManager();

  /// Says what an owner's sandbox is made from, without creating it. Throws `limit_exceeded` with
  /// every violation of the ceilings. A repeat may change the resources, for the next sandbox.
  SANDSYNC_DECL void assign(const std::string& owner, Assignment assignment);

  /// Lets `guest` use the sandbox of `owner`, until either is released.
  SANDSYNC_DECL void share(const std::string& owner, const std::string& guest);

  SANDSYNC_DECL CommandResult run(const std::string& user, const std::string& command,
                                  const RunOptions& options = {});

  /// Lends the sandbox to `action` for one turn. What that does makes no events.
  SANDSYNC_DECL void use(const std::string& user,
                         const std::function<void(const Sandbox<>&)>& action,
                         std::stop_token stop = {});

  /// Sends what has changed on the host.
  SANDSYNC_DECL Report stage(const std::string& user, std::stop_token stop = {});
  SANDSYNC_DECL Report restore(const std::string& user, const RestoreOptions& options = {});

  /// Records the sandbox as a revision, from which it is revived if it is lost.
  SANDSYNC_DECL Report save(const std::string& user, const CallOptions& options = {});

  /// Restores, stops and forgets an owner's sandbox; for a guest, it only ends the sharing. If the
  /// restore fails, all stays as it was. If it leaves work behind, the sandbox stays too, and
  /// this throws `conflict` with the report. After a loss, it forgets and then throws
  /// `sandbox_lost`.
  SANDSYNC_DECL Report release(const std::string& user, const ReleaseOptions& options = {});

  /// Restores and stops each idle sandbox, and stops orphans. Call it at startup, and then now and
  /// again. It never waits for a sandbox that is in use, nor stops one that it could not restore
  /// or that has work left behind; those are `failures`.
  SANDSYNC_DECL SweepResult sweep(const std::stop_token& stop = {});

  [[nodiscard]] SANDSYNC_DECL std::vector<OwnerStatus> owners() const;

 private:
  std::unique_ptr<detail::ManagerImpl> impl_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/manager.ipp"
#endif
