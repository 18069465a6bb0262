// All of this compiles, and only the marked lines warn: see `check`.
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include "sandsync/async.hpp"
#include "sandsync/testing/faulty_runner.hpp"
#include "sandsync/transport/make_transport.hpp"

using namespace sandsync;
using Path = const std::string&;
using Batch = const std::vector<SandboxSyncOperation>&;

struct Box {
  ExecResult exec(const ExecRequest& request);
};
struct Misspelt : Box {
  void upload(Path from, Path to);
  void donwload(Path from, Path to);
};
struct OnlyDownload final : Box {
  void download(Path from, Path to);
};
struct Mistyped : Box {
  void upload(std::string& from, Path to);
  void download(Path from);
};
struct OnlyIn : ProcessRunner {
  SyncResult sync_in(Batch operations);
};
struct NoResults : Box {
  void sync_in(Batch operations);
  void sync_out(Batch operations);
};
struct NoStatus : Box {
  void exec_stream(const ExecRequest& request, const ExecStreams& streams);
};
/// Streams are used in any case.
struct StreamsAndUpload : ProcessRunner {
  void upload(Path from, Path to);
};

void providers(const std::shared_ptr<Misspelt>& shared) {
  make_transport(Misspelt{});              // warning: lacks the member void download(
  make_transport(shared, {.retries = 1});  // warning: Base64TarTransport(provider)
  make_transport(OnlyDownload{});          // warning: lacks the member void upload(
  make_transport(Mistyped{});              // warning: lacks the member void upload(
  make_transport(OnlyIn());                // warning: lacks the member SyncResult sync_out(
  make_transport(NoResults{});             // warning: lacks the member SyncResult sync_in(
  make_transport(NoStatus{});              // warning: lacks the member int exec_stream(
  Base64TarTransport{Misspelt{}};
  make_transport(Box{});
  make_transport<Box>(std::shared_ptr<Box>(shared));
  make_transport(StreamsAndUpload());
  make_transport(testing::FaultyRunner(Box{}));
}

asio::awaitable<void> options(asio::any_io_executor ex, Workspace& ws, Transport transport,
                              Confined<Direction::in> in, Confined<Direction::out> out) {
  const auto token = asio::use_awaitable;
  co_await async_stage(ex, ws, {}, token);                  // GCC 12 warning: pass a variable
  co_await async_stage(ex, ws, {.attach = true}, token);    // GCC 12 warning: pass a variable
  co_await async_restore(ex, ws, RestoreOptions{}, token);  // GCC 12 warning: pass a variable
  co_await async_run(ex, ws, "ls", {}, token);              // GCC 12 warning: pass a variable
  co_await async_sync_in(ex, transport, in, {}, token);     // GCC 12 warning: pass a variable
  co_await async_sync_out(ex, transport, out, {}, token);   // GCC 12 warning: pass a variable

  StageOptions named;
  co_await async_stage(ex, ws, named, token);
  co_await async_stage(ex, ws, token);
  co_await async_restore(ex, ws, token);
  co_await async_run(ex, ws, "ls", token);
  co_await async_sync_in(ex, transport, in, token);
  co_await async_sync_out(ex, transport, out, token);
  async_stage(ex, ws, {}, asio::use_future);
  async_stage(ex, ws, {.attach = true}, [](const std::exception_ptr&, const Report&) {});
}
