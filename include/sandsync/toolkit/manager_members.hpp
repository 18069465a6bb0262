#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/toolkit/manager.hpp"

namespace sandsync {
namespace detail {

inline ManagerOptions checked(ManagerOptions options) {
  std::vector<Problem> problems;
  const auto need = [&](bool holds, const char* name, const std::string& cause = "is not set") {
    if (!holds) problems.push_back({name, name + (" " + cause)});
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
  if (!problems.empty()) {
    throw Error(Errc::invalid_argument, "the manager's options are not valid",
                {.problems = problems});
  }
  options.state_dir = resolve_path(options.state_dir);
  return options;
}

inline void check_user_name(const std::string& name) {
  constexpr std::size_t longest = 256;
  if (name.empty() || name.size() > longest || printable(name) != name) {
    fail(Errc::invalid_argument, name, "is not a name: use 1 to 256 bytes of printable text");
  }
}

inline CommandResult run_logged(ManagedSandbox& steward, const Sandbox<>& sandbox,
                                const std::string& user, const std::string& command,
                                const RunOptions& options) {
  constexpr std::size_t logged = 4096;
  steward.emit(CommandStarted{user, command.substr(0, logged)});
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
  };
  CommandResult result;
  try {
    result = sandbox.run(command, options);
  } catch (const std::exception& error) {
    steward.emit(CommandFinished{CommandOutcome::failure, -1, elapsed(), error.what()});
    throw;
  }
  steward.emit(CommandFinished{result.outcome, result.status, elapsed()});
  return result;
}

/// Runs `action`, and lists its failure under `subject`.
template <class Action>
void noting_failure(SweepResult& result, const std::string& subject, Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    result.failures.push_back({subject, error.what()});
  }
}

}  // namespace detail

inline SandboxManager::SandboxManager(ManagerOptions options)
    : context_(detail::checked(std::move(options))) {
  // Idleness counts from now.
  for (const auto& entry : context_.roster.all()) steward_of(entry.first);
}

inline void SandboxManager::assign(const std::string& owner, Assignment assignment) {
  using namespace detail;
  check_user_name(owner);
  granted(assignment.resources, context_.options.ceilings);
  assignment.host_dir = resolve_path(Dir::open(assignment.host_dir).path());
  if (is_within(context_.options.state_dir, assignment.host_dir)) {
    fail(Errc::invalid_argument, assignment.host_dir, "holds the manager's state directory");
  }
  context_.roster.change([&](OwnerRegistry::Records& records) {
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

inline void SandboxManager::share(const std::string& owner, const std::string& guest) {
  using namespace detail;
  check_user_name(guest);
  context_.roster.change([&](OwnerRegistry::Records& records) {
    auto& record = OwnerRegistry::require(records, owner);
    if (record.owner != owner) fail(Errc::invalid_argument, owner, "is only a guest");
    const auto* known = OwnerRegistry::find(records, guest);
    if (known == &record) return;
    if (known != nullptr) fail(Errc::conflict, guest, "already has a sandbox; release it first");
    record.guests.push_back(guest);
  });
}

inline CommandResult SandboxManager::run(const std::string& user, const std::string& command,
                                         const RunOptions& options) {
  const auto here = visit(user, options.stop);
  CommandResult result;
  here.steward->use(
      [&](const Sandbox<>& sandbox, Workspace&) {
        result = detail::run_logged(*here.steward, sandbox, user, command, options);
      },
      options.stop);
  return result;
}

inline void SandboxManager::use(const std::string& user,
                                const std::function<void(const Sandbox<>&)>& action,
                                std::stop_token stop) {
  const auto here = visit(user, stop);
  here.steward->use([&](const Sandbox<>& sandbox, Workspace&) { action(sandbox); }, stop);
}

inline Report SandboxManager::stage(const std::string& user, std::stop_token stop) {
  const auto here = visit(user, stop);
  Report report;
  here.steward->use(
      [&](const Sandbox<>&, Workspace& workspace) {
        report = workspace.stage(here.steward->stage_options(stop));
      },
      stop);
  return report;
}

inline Report SandboxManager::restore(const std::string& user, const RestoreOptions& options) {
  const auto here = visit(user, options.stop);
  Report report;
  here.steward->use(
      [&](const Sandbox<>&, Workspace& workspace) {
        report = here.steward->restore(workspace, options);
      },
      options.stop);
  return report;
}

inline Report SandboxManager::release(const std::string& user, const ReleaseOptions& options) {
  const auto here = visit(user, options.stop);
  if (here.steward->record().owner != user) {
    context_.roster.change([&](auto& records) {
      std::erase(detail::OwnerRegistry::require(records, user).guests, user);
    });
    return {};
  }
  auto report = here.steward->retire("released", options.discard, options.stop);
  const auto loss = here.steward->record().untold_loss;
  here.steward->remove_baselines();
  {
    const std::lock_guard lock(mutex_);
    context_.roster.change([&](auto& records) { records.erase(user); });
    stewards_.erase(user);
  }
  if (loss.empty() || options.discard) return report;
  detail::fail(Errc::sandbox_lost, user, "is released, but its sandbox was lost: " + loss);
}

inline SweepResult SandboxManager::sweep(const std::stop_token& stop) {
  SweepResult result;
  for (const auto& entry : context_.roster.all()) {
    detail::noting_failure(result, entry.first, [&] { sweep_owner(entry.first, result, stop); });
    detail::throw_if_stopped(stop);
  }
  detail::noting_failure(result, "", [&] { sweep_orphans(result); });
  if (const auto error = context_.log.flush()) result.failures.push_back({"", error->what()});
  return result;
}

inline std::vector<OwnerStatus> SandboxManager::owners() const {
  std::vector<OwnerStatus> all;
  for (const auto& entry : context_.roster.all()) all.push_back(entry.second);
  return all;
}

/// Null for one that has been released.
inline std::shared_ptr<detail::ManagedSandbox> SandboxManager::steward_of(
    const std::string& owner) {
  const std::lock_guard lock(mutex_);
  if (!context_.roster.has_owner(owner)) return nullptr;
  auto& steward = stewards_[owner];
  if (!steward) steward = std::make_shared<detail::ManagedSandbox>(context_, owner);
  return steward;
}

inline SandboxManager::Visit SandboxManager::visit(const std::string& user,
                                                   const std::stop_token& stop) {
  const auto current = [&] { return steward_of(context_.roster.of(user).owner); };
  for (;;) {
    const auto steward = current();
    if (!steward) continue;
    auto turn = steward->turns().take(stop);
    // An earlier turn may have been a release.
    if (current() == steward) return {steward, std::move(turn)};
  }
}

inline void SandboxManager::sweep_owner(const std::string& owner, SweepResult& result,
                                        const std::stop_token& stop) {
  const auto steward = steward_of(owner);
  const auto turn = steward ? steward->turns().take_if_free() : nullptr;
  if (!turn || steward_of(owner) != steward || !steward->is_idle()) return;
  steward->retire("idle", false, stop);
  (steward->record().state == SandboxState::lost ? result.lost : result.stopped).push_back(owner);
}

inline void SandboxManager::sweep_orphans(SweepResult& result) {
  for (const auto& id : context_.options.factory.list()) {
    if (!context_.roster.is_orphan(id)) continue;
    detail::noting_failure(result, id, [&] {
      context_.options.factory.stop(id);
      context_.emit("", id, StateChanged{SandboxState::stopped, "an orphan"});
      result.orphans.push_back(id);
    });
  }
}

}  // namespace sandsync
