// A round trip through the sandbox server at $SANDBOX_URL.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sandsync/http.hpp>
#include <sandsync/sandsync.hpp>

int main() try {
  const char* url = std::getenv("SANDBOX_URL");  // NOLINT(concurrency-mt-unsafe): one thread
  std::filesystem::create_directory("project");
  std::ofstream("project/input") << "some text\n";

  const sandsync::SandboxServer server({.base_url = url != nullptr ? url : ""});
  const sandsync::ServerWorktree worktree(server, "task-1");
  sandsync::Workspace workspace{
      sandsync::make_transport(worktree),
      {.host_dir = "project", .sandbox_dir = worktree.path(), .sandbox_id = "task-1"}};
  workspace.stage({.attach = true});
  workspace.run("gzip < input > input.gz");
  workspace.restore();
  std::cout << server.git_status("task-1");
  server.delete_worktree("task-1");

  return std::filesystem::file_size("project/input.gz") > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
