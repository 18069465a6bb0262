// Stages a file through a minimal adapter, edits it in the sandbox and restores it. Each optional
// part must also bring its library's headers and link it.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sandsync/sandsync.hpp>
#include <string>

#ifdef WITH_JSON
#include <sandsync/json.hpp>
#endif
#ifdef WITH_ASYNC
#include <sandsync/async.hpp>
#endif
#ifdef WITH_SSH
#include <libssh2.h>

#include <sandsync/ssh.hpp>
#endif
#ifdef WITH_STORE
#include <curl/curl.h>

#include <sandsync/store.hpp>
#endif

struct Box {
  sandsync::ExecResult exec(const sandsync::ExecRequest& request) const {
    return sandsync::ProcessRunner().exec(request);
  }
};

int main() try {
  const auto root = std::filesystem::absolute("round-trip");
  std::filesystem::remove_all(root);
  std::filesystem::create_directories(root / "host");
  std::ofstream(root / "host/file") << "from the host";

  sandsync::Workspace workspace{
      sandsync::make_transport(Box{}),
      {.host_dir = root / "host", .sandbox_dir = root / "box", .state_dir = root / "state"}};
  workspace.stage();
  workspace.run("echo ' and the sandbox' >>file");
  workspace.restore();

#ifdef WITH_JSON
  std::printf("json: %zu operation\n", sandsync::json::read_operations("[{}]").size());
#endif
#ifdef WITH_SSH
  std::printf("ssh: libssh2 %s\n", libssh2_version(0));
#endif
#ifdef WITH_STORE
  std::printf("store: %s\n", curl_version());
#endif

  std::string line;
  std::getline(std::ifstream(root / "host/file"), line);
  std::printf("restored: %s\n", line.c_str());
  return line == "from the host and the sandbox" ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
