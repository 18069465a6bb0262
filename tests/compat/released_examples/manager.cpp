// A manager whose provider makes directories. A real one would start and stop containers.
#include <filesystem>
#include <iostream>
#include <optional>
#include <sandsync/toolkit.hpp>
#include <string>
#include <vector>

namespace fs = std::filesystem;

namespace {

sandsync::SandboxFactory directories_in(const fs::path& top) {
  const auto open = [top](const std::string& id) {
    return sandsync::Sandbox<>(sandsync::LocalTransport(), {.root = top / id});
  };
  const auto create = [=](const sandsync::SandboxSpec& spec) {
    fs::create_directory(top / spec.id);
    return open(spec.id);
  };
  const auto find = [=](const std::string& id) {
    return fs::exists(top / id) ? std::optional(open(id)) : std::nullopt;
  };
  const auto stop = [=](const std::string& id) { fs::remove_all(top / id); };
  const auto list = [=] {
    std::vector<std::string> ids;
    for (const auto& entry : fs::directory_iterator(top)) ids.push_back(entry.path().filename());
    return ids;
  };
  return {.create = create, .find = find, .stop = stop, .list = list};
}

}  // namespace

int main() try {
  fs::create_directory("project");
  fs::create_directory("boxes");
  const auto factory = directories_in(fs::absolute("boxes"));

  sandsync::SandboxManager manager(
      {.state_dir = "state", .factory = factory, .ceilings = {.millicpus = 4000}});
  manager.sweep();  // At startup, and then every minute or so.
  manager.assign("session-1", {.host_dir = "project", .resources = {.millicpus = 2000}});
  manager.share("session-1", "reviewer");
  manager.run("session-1", "echo done > notes");  // Creates and stages the sandbox.
  std::cout << manager.run("reviewer", "cat notes").out;
  manager.release("session-1");  // Restores it, and stops it.

  std::uint64_t cursor = 0;
  for (const auto& event : sandsync::read_events("state", cursor)) {
    std::cout << sandsync::json::write(event) << '\n';
    cursor = event.sequence;
  }
  const bool caught_up = sandsync::read_events("state", cursor).empty();
  return caught_up && fs::exists("project/notes") && fs::is_empty("boxes") ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
