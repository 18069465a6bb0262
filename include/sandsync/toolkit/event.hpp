#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "sandsync/toolkit/command.hpp"
#include "sandsync/workspace/progress.hpp"

namespace sandsync {

enum class SandboxState : std::uint8_t {
  stopped,   ///< There is no sandbox; the next use creates one.
  starting,  ///< Being created and staged.
  ready,
  lost,  ///< Gone with whatever it did since the last restore or save; the next use says so.
};

constexpr std::string_view to_string(SandboxState state) {
  switch (state) {
    case SandboxState::stopped: return "stopped";
    case SandboxState::starting: return "starting";
    case SandboxState::ready: return "ready";
    case SandboxState::lost: return "lost";
  }
  return "unknown";
}

struct StateChanged {
  SandboxState state = SandboxState::stopped;
  std::string reason{};
};

struct CommandStarted {
  std::string user{};     ///< The owner, or someone that it shares with.
  std::string command{};  ///< Its first 4,096 bytes.
};

/// Ends the owner's last `CommandStarted`.
struct CommandFinished {
  CommandOutcome outcome = CommandOutcome::success;
  int status = 0;
  Duration elapsed{};
  std::string error{};  ///< The message, if the call threw. The status is then -1.
};

struct Restored {
  std::uint64_t changes = 0;
  std::vector<Conflict> conflicts{};
  std::vector<Skipped> skipped{};
  std::vector<std::string> warnings{};
};

/// One entry of a manager's stream. Later releases may add alternatives to `what`.
struct Event {
  std::uint64_t sequence = 0;  ///< Counts from 1, across restarts. It is also the cursor.
  std::chrono::system_clock::time_point time{};
  std::string owner{};  ///< Empty for an orphan.
  std::string sandbox_id{};
  std::variant<StateChanged, CommandStarted, CommandFinished, Restored, ProgressEvent> what{};
};

}  // namespace sandsync
