// Both ends of staging through an object store, and then a store that carries a transport's bulk.
// The one argument is the store, such as s3://bucket/run-1; the default is a directory here.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sandsync/sandsync.hpp>
#include <sandsync/store.hpp>
#include <string>

int main(int argc, char** argv) try {
  const auto here = std::filesystem::current_path().string();
  const std::string address = argc > 1 ? argv[1] : "store:" + here + "/bucket";
  std::filesystem::create_directory("repo");
  std::ofstream("repo/task.txt") << "Write a report.\n";

  // On the host, before the sandbox starts.
  const auto run = sandsync::open_store(address);
  sandsync::put_dir(run, "repo", {.exclude = {"node_modules", ".env"}});

  // In the sandbox, around its work.
  sandsync::stage_inputs(run, "work");
  std::ofstream("work/report.md") << "Done.\n";
  sandsync::collect_outputs(run, "work", {.paths = {"*.md", "task.txt"}});

  // On the host again.
  const auto report = sandsync::fetch_outputs(run, "results", {.allowed_paths = {"*.md"}});
  for (const auto& skipped : report.skipped) {
    std::cout << "withheld " << sandsync::printable(skipped.path) << '\n';
  }

  const auto direct = sandsync::make_transport(sandsync::ProcessRunner());
  const auto warn = [](const std::string& text) { std::cerr << text << '\n'; };
  sandsync::Workspace workspace{
      sandsync::via(direct, sandsync::open_store(address), {.on_warning = warn}),
      {.host_dir = "repo", .sandbox_dir = here + "/sandbox", .sandbox_id = "example"}};
  workspace.stage();

  using std::filesystem::exists;
  const bool as_expected =
      exists("results/report.md") && !exists("results/task.txt") && exists("sandbox/task.txt");
  return as_expected ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
