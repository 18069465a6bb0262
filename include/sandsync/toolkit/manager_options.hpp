#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/toolkit/event.hpp"
#include "sandsync/toolkit/sandbox.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync {

/// What a sandbox asks for. The factory is what grants and enforces it.
struct Resources {
  std::uint32_t millicpus = 0;       ///< 1000 is one CPU; zero leaves it to the factory.
  std::uint64_t memory_bytes = 0;    ///< Zero leaves it to the factory.
  std::vector<std::string> hosts{};  ///< Names that it may reach, or `*.DOMAIN` for all under one.

  bool operator==(const Resources&) const = default;
};

/// The most that one sandbox may ask for. What is unset has no ceiling.
struct ResourceCeilings {
  std::optional<std::uint32_t> millicpus{};
  std::optional<std::uint64_t> memory_bytes{};
  std::optional<std::vector<std::string>> hosts{};  ///< As in `Resources`; empty allows none.
};

struct SandboxSpec {
  /// Chosen by the manager: lower-case letters, digits and '-', fit for a container's name.
  std::string id{};
  std::string owner{};
  Resources resources{};  ///< Within the ceilings.
};

/// How a manager reaches the caller's provider. Calls for different owners may overlap.
struct SandboxFactory {
  /// Starts a sandbox that `find`, `stop` and `list` will know by the spec's id.
  std::function<Sandbox<>(const SandboxSpec&)> create{};
  /// Gives nothing only when the sandbox is certainly gone, and throws when it cannot tell.
  std::function<std::optional<Sandbox<>>(const std::string& id)> find{};
  /// Destroys a sandbox. One that is already gone is no error.
  std::function<void(const std::string& id)> stop{};
  /// The ids of the provider's sandboxes. Those that this manager did not choose are left alone.
  std::function<std::vector<std::string>()> list{};
};

struct ManagerOptions {
  std::string state_dir{};  ///< Required. It serves one manager at a time.
  SandboxFactory factory{};
  ResourceCeilings ceilings{};
  Duration idle_timeout = std::chrono::minutes(15);
  /// Asked before each stage, for an owner's excludes, assets or `attach`.
  std::function<StageOptions(const std::string& owner)> stage_options{};
  /// Told of one event at a time, in order. It must not throw, or call the manager.
  std::function<void(const Event&)> on_event{};
  std::function<std::chrono::system_clock::time_point()> clock = std::chrono::system_clock::now;
  RevisionOptions revisions{};
};

/// What an owner's sandbox is made from.
struct Assignment {
  std::string host_dir{};
  Resources resources{};
};

struct ReleaseOptions {
  bool discard = false;  ///< Stops the sandbox without restoring it, whatever is left in it.
  std::stop_token stop{};
};

struct OwnerStatus {
  std::string owner{};
  Assignment assignment{};
  std::vector<std::string> guests{};
  SandboxState state = SandboxState::stopped;
  std::string sandbox_id{};  ///< Empty while there is no sandbox.
};

struct SweepResult {
  std::vector<std::string> stopped{};  ///< Owners whose sandbox was restored and stopped.
  std::vector<std::string> lost{};     ///< Owners whose sandbox turned out to be lost.
  std::vector<std::string> orphans{};  ///< The ids of the orphans that were stopped.
  /// By owner or sandbox id. The next sweep tries each again.
  std::vector<Problem> failures{};
};

}  // namespace sandsync
