// Each of these mistakes must fail to compile with its own message: see `check`.
#include <asio/awaitable.hpp>
#include <coroutine>

#include "sandsync/testing/conformance.hpp"
#include "sandsync/transport/make_transport.hpp"

using namespace sandsync;

struct NoExec {
  ExecResult run(const ExecRequest& request);
};

struct Box {
  ExecResult exec(const ExecRequest& request);
};

template <class Up, class Down>
struct Files : Box {
  Up upload(const std::string& from, const std::string& to);
  Down download(const std::string& from, const std::string& to);
};

struct Task {
  std::suspend_always operator co_await() &&;
};

void batches(const Transport& transport, const std::vector<SandboxSyncOperation>& unconfined,
             const Confined<Direction::in>& inbound) {
  transport.sync_in(unconfined);  // error: sync_in takes confine<Direction::in>(operations, roots)
  transport.sync_out(inbound);  // error: sync_out takes confine<Direction::out>(operations, roots)
}

void providers(Box box, const std::unique_ptr<Box>& owned) {
  make_transport(NoExec{});       // error: needs the member: ExecResult exec(const ExecRequest&)
  make_transport(&box);           // error: pass the provider itself, or a std::shared_ptr
  make_transport(std::ref(box));  // error: pass the provider itself, or a std::shared_ptr
  make_transport(owned);          // error: pass the provider itself, or a std::shared_ptr
}

void awaitables(Files<asio::awaitable<void>, void> asio_upload, Files<void, Task> task_download,
                Files<std::suspend_always, void> awaiter_upload) {
  make_transport(asio_upload);                  // error: return a std::future
  NativeTransport{task_download};               // error: return a std::future
  (void)testing::check_runner(awaiter_upload);  // error: return a std::future
}
