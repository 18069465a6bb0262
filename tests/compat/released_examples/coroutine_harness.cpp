// Two agents at once on one thread, through a provider whose only call is a coroutine.

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sandsync/async.hpp>
#include <sandsync/sandsync.hpp>

// Stands in for a provider's SDK: its sandbox is a shell on this machine.
class Sdk {
 public:
  asio::awaitable<sandsync::ExecResult> exec(const std::string& command) {
    return asio::co_spawn(far_side_, run(command), asio::use_awaitable);
  }

 private:
  static asio::awaitable<sandsync::ExecResult> run(std::string command) {
    const sandsync::ExecRequest request{.command = std::move(command)};
    co_return sandsync::ProcessRunner().exec(request);
  }

  asio::thread_pool far_side_{2};
};

struct Box {
  Sdk& sdk;

  static sandsync::RunnerLimits limits() { return {.has_stdin = false}; }

  asio::awaitable<sandsync::ExecResult> async_exec(const sandsync::ExecRequest& request) {
    co_return co_await sdk.exec(request.command);
  }
};

asio::awaitable<void> work(Sdk& sdk, sandsync::WorkspaceOptions where, std::string task) {
  const auto executor = co_await asio::this_coro::executor;
  sandsync::Workspace workspace(sandsync::make_transport(sandsync::AsyncRunner(executor, Box{sdk})),
                                where);
  const sandsync::StageOptions stage{.exclude = {"*.log"}};
  const sandsync::RunOptions run{.timeout = std::chrono::minutes(10)};
  const sandsync::RestoreOptions restore;

  co_await async_stage(executor, workspace, stage, asio::use_awaitable);
  const auto result = co_await async_run(executor, workspace, task, run, asio::use_awaitable);
  const auto report = co_await async_restore(executor, workspace, restore, asio::use_awaitable);
  std::cout << task << ": status " << result.status << ", " << report.added.size() << " added\n";
}

int main() try {
  std::filesystem::create_directory("project");
  std::ofstream("project/words") << "pear\napple\n";

  asio::io_context io(1);
  Sdk sdk;
  for (const std::string tool : {"sort", "wc"}) {
    const sandsync::WorkspaceOptions where{.host_dir = "project",
                                           .sandbox_dir = std::filesystem::absolute("box-" + tool),
                                           .sandbox_id = tool};
    asio::co_spawn(io, work(sdk, where, tool + " words >by-" + tool),
                   [](const std::exception_ptr& error) {
                     if (error) std::rethrow_exception(error);
                   });
  }
  io.run();
  return std::filesystem::exists("project/by-sort") && std::filesystem::exists("project/by-wc") ? 0
                                                                                                : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
