// What `make` needs of the released library and cannot get from its command. Build it against that
// release alone.
//
//   write_state manager                               run in the manager's directory
//   write_state stage|restore local|exec CONDITION    dies once the shell condition holds
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sandsync/sandsync.hpp>
#include <sandsync/toolkit.hpp>
#include <string>

#include "../directory_factory.hpp"

namespace {

void run_manager() {
  sandsync::SandboxManager manager(
      {.state_dir = "state", .factory = sandsync::test::directory_factory("boxes")});
  manager.assign("ann", {.host_dir = "ann", .resources = {2000, 1 << 30, {"*.example.com"}}});
  manager.share("ann", "guest");
  manager.run("guest", "echo sandbox > both; mkfifo pipe; echo host > ../../ann/both");
  manager.restore("ann");
  manager.run("ann", "echo unrestored > work");

  manager.assign("bob", {.host_dir = "bob"});
  manager.run("bob", "exit 3");
  std::filesystem::remove_all("boxes/" + manager.owners().at(1).sandbox_id);
  manager.assign("idle", {.host_dir = "bob"});
}

void die_during(const std::string& verb, const std::string& target, const char* condition) {
  static const char* const wanted = condition;
  const sandsync::Transport local = sandsync::LocalTransport();
  const sandsync::Transport exec = sandsync::Base64TarTransport(sandsync::ProcessRunner());
  sandsync::Workspace workspace(target == "local" ? local : exec,
                                {.host_dir = "host",
                                 .sandbox_dir = std::filesystem::absolute("box"),
                                 .sandbox_id = "box",
                                 .state_dir = "state"});
  sandsync::detail::fault_hook = [](const char*) {
    if (std::system(wanted) == 0) ::_exit(0);
    return 0;
  };
  verb == "stage" ? workspace.stage() : workspace.restore();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4) {
    die_during(argv[1], argv[2], argv[3]);
    return 1;
  }
  run_manager();
}
