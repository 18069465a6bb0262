// Checkpoints a sandbox, rolls it back, forks it, and rewinds the host.
#include <sandsync/sandsync.hpp>

#include "demo_sdk.hpp"

int main() {
  write_file("project/answer", "unknown\n");
  const auto open = [](const std::string& name) {
    return sandsync::Workspace(sandsync::make_transport(sandsync::ProcessRunner()),
                               {.host_dir = "project",
                                .sandbox_dir = std::filesystem::absolute(name),
                                .sandbox_id = name,
                                .state_dir = "state"});
  };
  auto workspace = open("first");
  auto fork = open("second");
  workspace.stage();

  workspace.run("echo 42 > answer");
  const auto good = workspace.save().revision;  // The host's files stay as they are.
  workspace.run("rm answer");
  workspace.stage({.from = good});  // Rolls the sandbox back.
  fork.stage({.from = good});       // Starts another from the same point.

  const auto report = fork.restore();
  if (report.left_behind.empty()) std::cout << "the fork may be destroyed\n";
  const auto restored = read_file("project/answer");
  workspace.rewind({.to = report.displaced});  // The host as it was before that restore.

  const bool is_right = restored == "42\n" && read_file("first/answer") == "42\n" &&
                        read_file("project/answer") == "unknown\n";
  return is_right ? 0 : 1;
}
