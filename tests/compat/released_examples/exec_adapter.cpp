// A whole adapter for a provider that has only an exec call: written, verified and used.
#include <sandsync/sandsync.hpp>
#include <sandsync/testing/conformance.hpp>

#include "demo_sdk.hpp"

struct Box {
  Sdk& sdk;

  sandsync::ExecResult exec(const sandsync::ExecRequest& request) {
    auto reply = sdk.exec(request.command);
    return {.status = reply.code, .out = reply.out, .err = reply.err};
  }
};

int main() {
  Sdk sdk;
  Box box{sdk};
  const auto transport = sandsync::make_transport(box);

  const auto calls = sandsync::testing::check_runner(box, {.sandbox_dir = sdk.home});
  const auto transfers = sandsync::testing::check_transport(transport, {.sandbox_dir = sdk.home});
  std::cout << to_string(calls) << to_string(transfers);
  if (!calls.passed() || !transfers.passed()) return 1;

  write_file("repo/name.txt", "world\n");
  sandsync::Workspace workspace{
      transport,
      {.host_dir = "repo", .sandbox_dir = sdk.home, .sandbox_id = sdk.id, .state_dir = "state"}};
  workspace.stage();
  workspace.run("echo \"hello $(cat name.txt)\" > greeting.txt");
  for (const auto& change : workspace.restore().added) std::cout << change.path << '\n';
  return read_file("repo/greeting.txt") == "hello world\n" ? 0 : 1;
}
