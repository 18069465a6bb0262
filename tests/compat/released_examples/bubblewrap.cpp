// Access intents become real mounts: under bubblewrap, only `writable_set` can be written to.
#include <sandsync/sandsync.hpp>
#include <vector>

#include "demo_sdk.hpp"

using Operations = std::vector<sandsync::SandboxSyncOperation>;

// The system's programs and the sandbox directory, read-only, and no other file of this machine.
sandsync::ProcessRunner jail(const std::string& box, const Operations& operations) {
  std::vector<std::string> words{"bwrap", "--unshare-all", "--die-with-parent", "--new-session"};
  words.insert(words.end(), {"--cap-drop", "ALL", "--dev", "/dev", "--tmpfs", "/tmp"});
  for (const char* programs : {"/usr", "/bin", "/lib", "/lib64"}) {
    words.insert(words.end(), {"--ro-bind-try", programs, programs});
  }
  words.insert(words.end(), {"--ro-bind", box, box});
  for (const auto& directory : sandsync::writable_set(operations)) {
    words.insert(words.end(), {"--bind", directory, directory});
  }
  return sandsync::ProcessRunner({.prefix = words});
}

int main() {
  const std::string host = std::filesystem::absolute("host");
  const std::string box = std::filesystem::absolute("box");
  write_file(host + "/code/main.c", "int main() {}\n");
  write_file(host + "/manual/index.md", "Read me.\n");

  const Operations operations{{.id = "setup",
                               .files = {{.source_path = host + "/code",
                                          .target_path = box + "/code",
                                          .kind = sandsync::Kind::directory,
                                          .access = sandsync::Access::read_write,
                                          .writable_path = box + "/code"},
                                         {.source_path = host + "/manual",
                                          .target_path = box + "/manual",
                                          .kind = sandsync::Kind::directory,
                                          .access = sandsync::Access::read_only}}}};
  const sandsync::LocalTransport transport(jail(box, operations));
  transport.sync_in(sandsync::confine(operations, {.host = {host}, .sandbox = {box}}));

  const auto allowed = transport.run("cp manual/index.md code/", {.cwd = box});
  const auto denied = transport.run("cp code/main.c manual/", {.cwd = box});
  std::cout << "writing to code: " << allowed.status << ' ' << allowed.err << '\n'
            << "writing to manual: " << denied.status << ' ' << denied.err;
  const bool enforced = denied.status != 0 && !std::filesystem::exists(box + "/manual/main.c");
  return enforced && read_file(box + "/code/index.md") == "Read me.\n" ? 0 : 1;
}
