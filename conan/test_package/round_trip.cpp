// Stages a file through a minimal adapter, edits it in the sandbox and restores it. Each optional
// part must also compile and link.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sandsync/sandsync.hpp>
#include <string>

#ifdef WITH_JSON
#include <sandsync/json.hpp>
#endif
#ifdef WITH_ASYNC
#include <asio/io_context.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>
#include <sandsync/async.hpp>
#endif
#ifdef WITH_TOOLKIT
#include <sandsync/toolkit.hpp>
#endif
#ifdef WITH_SSH
#include <libssh2.h>

#include <sandsync/ssh.hpp>
#endif
#ifdef WITH_STORE
#include <curl/curl.h>

#include <sandsync/store.hpp>
#endif
#ifdef WITH_HTTP
#include <sandsync/http.hpp>
#endif

struct Box {
  sandsync::ExecResult exec(const sandsync::ExecRequest& request) const {
    return sandsync::ProcessRunner().exec(request);
  }
};

#ifdef WITH_ASYNC
asio::awaitable<void> stage_and_restore(sandsync::Workspace& workspace) {
  const auto executor = co_await asio::this_coro::executor;
  co_await async_stage(executor, workspace, asio::use_awaitable);
  co_await async_run(executor, workspace, "touch awaited", asio::use_awaitable);
  const auto report = co_await async_restore(executor, workspace, asio::use_awaitable);
  std::printf("async: %s\n", report.added.at(0).path.c_str());
}
#endif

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
#ifdef WITH_ASYNC
  asio::io_context io;
  auto awaited = asio::co_spawn(io, stage_and_restore(workspace), asio::use_future);
  io.run();
  awaited.get();
#endif
#ifdef WITH_SSH
  sandsync::check_ssh_destination("user@example");
  std::printf("ssh: libssh2 %s\n", libssh2_version(0));
#endif
#ifdef WITH_STORE
  sandsync::put_dir(sandsync::open_store("store:" + (root / "store").string()), root / "host");
  std::printf("store: %s\n", curl_version());
#endif
#ifdef WITH_HTTP
  if (sandsync::SandboxServer().enabled()) return 1;
#endif

  std::string line;
  std::getline(std::ifstream(root / "host/file"), line);
  std::printf("restored: %s\n", line.c_str());
  return line == "from the host and the sandbox" ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
