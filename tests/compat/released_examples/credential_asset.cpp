// An agent's home travels as an asset. The agent renews its token in the sandbox, and the restore
// hook takes that one file back, if it is sound and newer than the host's.
#include <cstdint>
#include <optional>
#include <sandsync/sandsync.hpp>

#include "demo_sdk.hpp"

// A credential here is "EXPIRY TOKEN". What comes from a sandbox may be anything.
std::optional<std::uint64_t> expiry_of(const std::string& credential) {
  std::istringstream fields(credential);
  std::uint64_t expiry = 0;
  std::string token;
  if (credential.size() > 4096 || !(fields >> expiry >> token)) return std::nullopt;
  return expiry;
}

// The new file is private before it has content, and replaces the old one whole.
void save_privately(const std::string& path, const std::string& content) {
  namespace fs = std::filesystem;
  const auto beside = path + ".new";
  write_file(beside, "");
  fs::permissions(beside, fs::perms::owner_read | fs::perms::owner_write);
  write_file(beside, content);
  fs::rename(beside, path);
}

void merge_credential(const sandsync::AssetRestore& sandbox) {
  const auto theirs = sandbox.read_file("auth");
  if (theirs && expiry_of(*theirs) > expiry_of(read_file("agent-home/auth"))) {
    save_privately("agent-home/auth", *theirs);
  }
}

int main() {
  const Sdk sdk;
  write_file("repo/task.md", "Fix the build.\n");
  write_file("agent-home/settings", "careful\n");
  save_privately("agent-home/auth", "100 first\n");

  sandsync::Workspace workspace{
      sandsync::make_transport(sdk.shell),
      {.host_dir = "repo", .sandbox_dir = sdk.home, .sandbox_id = sdk.id, .state_dir = "state"}};
  const auto staged = workspace.stage(
      {.assets = {{.key = "home", .dir = "agent-home", .restore = merge_credential}}});
  const sandsync::RunOptions agent{.env = {{"AGENT_HOME", staged.assets.at("home")}}};

  workspace.run("cd \"$AGENT_HOME\" && echo 200 renewed > auth && echo rash > settings", agent);
  workspace.restore();
  workspace.run("echo 50 stale > \"$AGENT_HOME/auth\"", agent);
  workspace.restore();

  const auto home = read_file("agent-home/auth") + read_file("agent-home/settings");
  std::cout << home;
  return home == "200 renewed\ncareful\n" ? 0 : 1;
}
