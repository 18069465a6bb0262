// Runs a command on another machine, in a copy of a directory, and brings its work back.

#include <iostream>
#include <sandsync/sandsync.hpp>
#include <sandsync/ssh.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 4 && words.size() != 5) {
    std::cerr << "usage: example_ssh DIR [USER@]HOST[:PORT] REMOTE_DIR COMMAND [SSH_CONFIG]\n";
    return 2;
  }
  const auto& host_dir = words[0];
  const auto& destination = words[1];
  const auto& sandbox_dir = words[2];
  const auto& command = words[3];
  const auto config_file = words.size() == 5 ? words[4] : "";

  const auto options = sandsync::resolve_ssh(destination, {.config_file = config_file});
  sandsync::Workspace workspace(
      sandsync::SshTransport(options),
      {.host_dir = host_dir, .sandbox_dir = sandbox_dir, .sandbox_id = destination});
  workspace.stage();
  const auto result = workspace.run(command, {.on_out = [](auto text) { std::cout << text; }});
  const auto report = workspace.restore();

  std::cerr << result.err;
  for (const auto& added : report.added)
    std::cout << "new: " << sandsync::printable(added.path) << '\n';
  return result.status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
