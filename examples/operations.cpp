// Sends a tree and runs a command on it, fetches the result, and copies files with push and pull.
#include <sandsync/sandsync.hpp>

#include "demo_sdk.hpp"

int main() {
  write_file("host/input/words", "pear\napple\n");
  write_file("host/input/debug.log", "stays on the host\n");
  std::filesystem::create_directory("sandbox");
  const std::string host = std::filesystem::absolute("host");
  const std::string box = std::filesystem::absolute("sandbox");
  const auto transport = sandsync::make_transport(sandsync::ProcessRunner());

  const sandsync::Roots roots{.host = {host}, .sandbox = {box}};
  const sandsync::SandboxSyncOperation send{
      .id = "input",
      .files = {{.source_path = host + "/input",
                 .target_path = box + "/input",
                 .kind = sandsync::Kind::directory,
                 .exclude = {"*.log"}}},
      .post_upload = {{.command = "sort input/words > sorted", .cwd = box}}};
  transport.sync_in(sandsync::confine<sandsync::Direction::in>({send}, roots));

  const sandsync::SandboxSyncOperation fetch{
      .id = "result", .files = {{.source_path = box + "/sorted", .target_path = host + "/sorted"}}};
  const auto result =
      transport.sync_out(sandsync::confine<sandsync::Direction::out>({fetch}, roots));
  std::cout << result.operations[0].bytes_transferred << " bytes came back\n";

  sandsync::push(transport, host + "/sorted", box + "/input/");
  const auto report = sandsync::pull(transport, box + "/input", host + "/copy", {.replace = true});
  for (const auto& change : report.added) std::cout << "pulled " << change.path << '\n';

  return read_file("host/copy/sorted") == "apple\npear\n" && report.added.size() == 2 ? 0 : 1;
}
