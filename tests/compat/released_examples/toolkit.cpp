// File operations, tree copies and locations, with a directory here standing in for a sandbox.
#include <filesystem>
#include <iostream>
#include <sandsync/toolkit.hpp>

using namespace std::chrono_literals;

int main() try {
  sandsync::copy_on_host("", "project",
                         {.files = {{".gitignore", "*.log\n"},
                                    {"greet.sh", "echo hello\n"},
                                    {"old.log", "stays home\n"},
                                    {"wanted.log", "travels\n"}}});
  const auto transport = sandsync::LocalTransport();
  const std::string root = std::filesystem::absolute("box");

  const sandsync::Sandbox sandbox{transport, {.root = root}};
  sandsync::copy_to_sandbox("project", sandbox, "/workspace/app",
                            {.exclude = {"*.log"}, .include = {"wanted.log"}});
  sandbox.write("app/count.sh", "seq 10000\n", {.mode = 0755});
  sandbox.edit("app/greet.sh", "hello", "goodbye");
  for (const auto& match : sandbox.search("good(bye)?", {.name = "*.sh"}).matches) {
    std::cout << sandsync::printable(match.path) << ':' << match.line << '\n';
  }
  const auto result = sandbox.run("sh count.sh", {.cwd = "app", .timeout = 1min});
  std::cout << to_string(result.outcome) << '\n' << sandsync::for_display(result.out, 20);

  const auto diff = sandsync::diff_against(sandbox, "app", "project");
  std::cout << sandsync::for_display(diff.patch);

  const auto location = sandsync::resolve_location(
      {"metadata:solution", "snapshot:[last]", "local:project"},
      {.sandbox = sandbox, .metadata = R"({"repo_snapshots": ["/workspace/app"]})"});
  const sandsync::LocalDirectory directory(location);
  std::cout << location.text << " is in " << directory.path() << '\n';

  const bool as_expected = result.outcome == sandsync::CommandOutcome::success &&
                           diff.patch.find("+echo goodbye") != std::string::npos &&
                           std::filesystem::exists(directory.path() + "/wanted.log");
  return as_expected ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
