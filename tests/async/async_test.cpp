#include "sandsync/async.hpp"

#include <asio/bind_executor.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include "sandsync/sandsync.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(async_operations)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

/// A real shell behind a call that needs `io` to run, both to start and to deliver its answer.
struct CallbackBox {
  explicit CallbackBox(asio::io_context& context) : io(context) {}

  void async_exec(const ExecRequest& request, ExecHandler done) {
    BOOST_TEST(io.get_executor().running_in_this_thread());
    if (++calls == hang_at) {
      unanswered = std::move(done);
      asio::post(io, on_hang);
      return;
    }
    asio::post(far_side, [this, &request, done = std::move(done)]() mutable {
      std::exception_ptr error;
      ExecResult result;
      try {
        result = ProcessRunner().exec(request);
      } catch (...) {
        error = std::current_exception();
      }
      asio::post(io, [done = std::move(done), error, result] { done(error, result); });
    });
  }

  asio::io_context& io;
  asio::thread_pool far_side{1};
  int calls = 0;
  int hang_at = 0;  ///< This call is never answered, whatever is asked of it.
  std::function<void()> on_hang;
  ExecHandler unanswered;
};

/// A coroutine that waits for an hour.
struct SleepyBox {
  bool* unwound;

  asio::awaitable<ExecResult> async_exec(const ExecRequest& /*request*/) const {
    asio::steady_timer timer(co_await asio::this_coro::executor, 1h);
    try {
      co_await timer.async_wait(asio::use_awaitable);
    } catch (const std::system_error&) {
      *unwound = true;
      throw;
    }
    co_return ExecResult{};
  }
};

static_assert(AsyncProvider<CallbackBox> && AsyncProvider<SleepyBox> &&
              !AsyncProvider<ProcessRunner>);

struct Scene {
  TempDir root;
  asio::io_context io{1};
  asio::any_io_executor executor = io.get_executor();
  asio::cancellation_signal signal;

  Scene() { write_file(root / "host/file", "one\n"); }

  [[nodiscard]] Workspace workspace_on(const Transport& transport) const {
    return {transport,
            {.host_dir = root / "host", .sandbox_dir = root / "box", .state_dir = root / "state"}};
  }

  /// Runs the operation that `start` begins with the token that it is given; returns its error.
  template <class Start>
  std::optional<Errc> finish(Start start) {
    std::optional<Errc> code;
    int completions = 0;
    start(asio::bind_cancellation_slot(signal.slot(), [&](const std::exception_ptr& error, auto) {
      BOOST_TEST(io.get_executor().running_in_this_thread());
      ++completions;
      if (error) code = error_of([&] { std::rethrow_exception(error); }).errc();
    }));
    BOOST_TEST(completions == 0);
    io.restart();
    io.run();
    BOOST_TEST(completions == 1);
    BOOST_TEST(!signal.slot().has_handler());
    return code;
  }

  std::optional<Errc> stage(Workspace& workspace) {
    return finish([&](auto token) { async_stage(executor, workspace, {}, token); });
  }
  std::optional<Errc> restore(Workspace& workspace) {
    return finish([&](auto token) { async_restore(executor, workspace, {}, token); });
  }
  void cancel() { signal.emit(asio::cancellation_type::terminal); }
};

asio::awaitable<Report> round_trip(Workspace& workspace) {
  const auto executor = co_await asio::this_coro::executor;
  const StageOptions stage;
  const RunOptions run;
  const RestoreOptions restore;
  co_await async_stage(executor, workspace, stage, asio::use_awaitable);
  co_await async_run(executor, workspace, "echo two >>file", run, asio::use_awaitable);
  co_return co_await async_restore(executor, workspace, restore, asio::use_awaitable);
}

BOOST_FIXTURE_TEST_CASE(a_coroutine_and_an_asynchronous_provider_share_one_thread, Scene) {
  const auto box = std::make_shared<CallbackBox>(io);
  auto workspace = workspace_on(make_transport(AsyncRunner(executor, box)));
  auto report = asio::co_spawn(io, round_trip(workspace), asio::use_future);
  io.run();
  BOOST_TEST(report.get().modified.size() == 1U);
  BOOST_TEST(read_file(root / "host/file") == "one\ntwo\n");
}

asio::awaitable<void> without_options(Workspace& workspace, Confined<Direction::in> in,
                                      Confined<Direction::out> out) {
  const auto executor = co_await asio::this_coro::executor;
  co_await async_stage(executor, workspace, asio::use_awaitable);
  co_await async_sync_in(executor, workspace.transport(), in, asio::use_awaitable);
  co_await async_run(executor, workspace, "cat file sent >both", asio::use_awaitable);
  co_await async_restore(executor, workspace, asio::use_awaitable);
  co_await async_sync_out(executor, workspace.transport(), out, asio::use_awaitable);
}

BOOST_FIXTURE_TEST_CASE(every_operation_can_be_awaited_without_options, Scene) {
  auto workspace = workspace_on(LocalTransport());
  const Roots roots{.host = {root.path()}, .sandbox = {root.path()}};
  const auto in = confine({{.files = {{root / "host/file", root / "box/sent"}}}}, roots);
  const auto out =
      confine<Direction::out>({{.files = {{root / "box/both", root / "back"}}}}, roots);
  auto done = asio::co_spawn(io, without_options(workspace, in, out), asio::use_future);
  io.run();
  done.get();
  BOOST_TEST(read_file(root / "host/both") == "one\none\n");
  BOOST_TEST(read_file(root / "back") == "one\none\n");
}

BOOST_FIXTURE_TEST_CASE(a_future_gets_the_result_or_the_error, Scene) {
  const auto transport = make_transport(ProcessRunner());
  const Roots roots{.host = {root.path()}, .sandbox = {root.path()}};
  const auto copy = [&](const std::string& from, const std::string& to) {
    return std::vector<SandboxSyncOperation>{
        {.id = to, .files = {{.source_path = root / from, .target_path = root / to}}}};
  };
  auto in = async_sync_in(executor, transport, confine(copy("host/file", "sent"), roots), {},
                          asio::use_future);
  BOOST_TEST(in.get().operations.at(0).bytes_transferred == 4U);
  const auto out = [&](const std::string& from) {
    return async_sync_out(executor, transport, confine<Direction::out>(copy(from, "back"), roots),
                          {}, asio::use_future);
  };
  BOOST_TEST(out("sent").get().operations.at(0).id == "back");
  BOOST_TEST(read_file(root / "back") == "one\n");
  BOOST_TEST(error_of([&] { out("absent").get(); }).errc() == Errc::not_found);
}

BOOST_FIXTURE_TEST_CASE(a_handler_may_be_move_only_and_have_its_own_executor, Scene) {
  auto workspace = workspace_on(LocalTransport());
  asio::io_context other;
  std::size_t added = 0;
  async_stage(executor, workspace, {},
              asio::bind_executor(other, [&, owned = std::make_unique<int>()](
                                             const std::exception_ptr&, const Report& report) {
                BOOST_TEST(other.get_executor().running_in_this_thread());
                added = report.added.size();
              }));
  other.run();
  BOOST_TEST(added == 1U);
}

BOOST_FIXTURE_TEST_CASE(cancelling_at_any_call_loses_nothing_on_either_side, Scene) {
  const auto box = std::make_shared<CallbackBox>(io);
  box->on_hang = [&] { cancel(); };
  auto workspace = workspace_on(make_transport(AsyncRunner(executor, box)));
  const auto until_done = [&](auto operation) {
    int cancelled = 0;
    for (;; ++cancelled) {
      box->hang_at = box->calls + cancelled + 1;
      const auto code = (this->*operation)(workspace);
      if (!code) break;
      BOOST_TEST_REQUIRE(*code == Errc::cancelled);
    }
    BOOST_TEST(cancelled > 0);
  };
  until_done(&Scene::stage);
  write_file(root / "box/made", "there");
  write_file(root / "host/file", "here");
  until_done(&Scene::stage);
  until_done(&Scene::restore);
  for (const std::string side : {"host", "box"}) {
    BOOST_TEST(read_file(root / (side + "/file")) + read_file(root / (side + "/made")) ==
               "herethere");
  }
}

BOOST_FIXTURE_TEST_CASE(cancelling_in_the_middle_of_a_stream_loses_nothing, Scene) {
  struct Stalling : ProcessRunner {
    std::function<void(const std::stop_token&)> stall;
    int exec_stream(const ExecRequest& request, const ExecStreams& streams) {
      std::size_t seen = 0;
      return ProcessRunner::exec_stream(request, {streams.input,
                                                  [&](std::string_view bytes) {
                                                    streams.out(bytes);
                                                    seen += bytes.size();
                                                    if (seen > 300'000 && stall)
                                                      std::exchange(stall, nullptr)(request.stop);
                                                  },
                                                  streams.err});
    }
  };
  const auto runner = std::make_shared<Stalling>();
  auto workspace = workspace_on(make_transport(runner));
  BOOST_TEST(!stage(workspace));
  const auto bytes = random_bytes(4 << 20, 1);
  write_file(root / "box/file", bytes);
  runner->stall = [&](const std::stop_token& stop) {
    asio::post(io, [&] { cancel(); });
    while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
  };
  BOOST_TEST((restore(workspace) == Errc::cancelled));
  BOOST_TEST(read_file(root / "host/file") == "one\n");
  BOOST_TEST(!restore(workspace));
  BOOST_TEST((read_file(root / "host/file") == bytes));
}

BOOST_FIXTURE_TEST_CASE(cancellation_reaches_one_operation_and_total_is_not_offered, Scene) {
  auto workspace = workspace_on(LocalTransport());
  workspace.stage();
  auto other =
      async_run(executor, workspace, "until [ -e go ]; do sleep 0.02; done", {}, asio::use_future);
  const auto run = [&](const std::string& command, asio::cancellation_type type) {
    return finish([&](auto token) {
      async_run(executor, workspace, "echo started; " + command,
                {.on_out =
                     [&](auto) {
                       asio::post(io, [&] {
                         signal.emit(type);
                         write_file(root / "box/go", "");
                       });
                     }},
                token);
    });
  };
  BOOST_TEST((run("sleep 1000", asio::cancellation_type::partial) == Errc::cancelled));
  BOOST_TEST(other.get().status == 0);
  BOOST_TEST(!run("sleep 0.2", asio::cancellation_type::total));
}

BOOST_FIXTURE_TEST_CASE(the_options_stop_token_still_counts, Scene) {
  auto workspace = workspace_on(LocalTransport());
  std::stop_source stop;
  stop.request_stop();
  BOOST_TEST((finish([&](auto token) {
                async_stage(executor, workspace, {.stop = stop.get_token()}, token);
              }) == Errc::cancelled));
}

BOOST_FIXTURE_TEST_CASE(cancelling_a_coroutine_unwinds_the_providers_coroutine_too, Scene) {
  bool unwound = false;
  struct Announcing : SleepyBox {
    std::function<void()> on_call;
    asio::awaitable<ExecResult> async_exec(const ExecRequest& request) const {
      on_call();
      return SleepyBox::async_exec(request);
    }
  };
  auto workspace = workspace_on(make_transport(
      AsyncRunner(executor, Announcing{{&unwound}, [&] { asio::post(io, [&] { cancel(); }); }})));
  std::exception_ptr failure;
  asio::co_spawn(
      io, round_trip(workspace),
      asio::bind_cancellation_slot(signal.slot(), [&](auto error, auto) { failure = error; }));
  io.run();
  BOOST_REQUIRE(failure);
  BOOST_TEST(error_of([&] { std::rethrow_exception(failure); }).errc() == Errc::cancelled);
  BOOST_TEST(unwound);
}

BOOST_FIXTURE_TEST_CASE(destroying_the_context_ends_its_operations_without_their_handlers, Scene) {
  bool unwound = false;
  bool completed = false;
  std::optional<asio::io_context> doomed(std::in_place);
  auto workspace =
      workspace_on(make_transport(AsyncRunner(doomed->get_executor(), SleepyBox{&unwound})));
  async_stage(doomed->get_executor(), workspace, {}, [&](auto, auto) { completed = true; });
  doomed->run_one();
  doomed.reset();
  BOOST_TEST(!completed);
  BOOST_TEST(error_of([&] { workspace.stage(); }).errc() == Errc::cancelled);
}

BOOST_FIXTURE_TEST_CASE(a_blocking_call_on_the_providers_thread_is_an_error_not_a_deadlock, Scene) {
  auto workspace =
      workspace_on(make_transport(AsyncRunner(executor, std::make_shared<CallbackBox>(io))));
  asio::post(io, [&] { workspace.stage(); });
  BOOST_TEST(contains(error_of([&] { io.run(); }).what(), "use async_stage"));
}

BOOST_AUTO_TEST_CASE(a_providers_limits_errors_and_dropped_handlers_come_through) {
  struct Careless {
    static RunnerLimits limits() { return {.has_stdin = false}; }
    static void async_exec(const ExecRequest& request, const ExecHandler& done) {
      if (request.command == "throw") throw Error(Errc::not_started, "thrown");
      if (request.command == "fail") done(std::make_exception_ptr(Error(Errc::busy, "given")), {});
    }
  };
  asio::thread_pool pool(1);
  const AsyncRunner runner(pool.get_executor(), Careless{});
  BOOST_TEST((runner.limits().has_stdin == false));
  for (const auto& [command, code] : {std::pair{"throw", Errc::not_started},
                                      {"fail", Errc::busy},
                                      {"drop", Errc::outcome_unknown}}) {
    const ExecRequest request{.command = command};
    BOOST_TEST(error_of([&] { runner.exec(request); }).errc() == code);
  }
}

BOOST_AUTO_TEST_CASE(revisions_and_conflicts_have_asynchronous_forms) {
  const TempDir top;
  sh(top.path(), "mkdir host; echo 0 > host/a");
  Workspace workspace(
      LocalTransport(),
      {.host_dir = top / "host", .sandbox_dir = top / "box", .state_dir = top / "state"});
  asio::thread_pool pool(1);
  const auto executor = pool.get_executor();
  const auto& future = asio::use_future;
  workspace.stage();
  sh(top.path(), "echo box > box/a; echo host > host/a");
  BOOST_TEST(async_save(executor, workspace, future).get().revision.value() == 2U);
  BOOST_TEST(async_log(executor, workspace, future).get().revisions.size() == 2U);
  BOOST_TEST(async_diff(executor, workspace, future).get().conflicts.size() == 1U);
  workspace.restore();
  BOOST_TEST(async_status(executor, workspace, future).get().conflicts.size() == 1U);
  const ResolveOptions theirs{.take = Side::sandbox};
  async_resolve(executor, workspace, theirs, future).get();
  BOOST_TEST(read_file(top / "host/a") == "box\n");
  const RewindOptions first{.to = start_revision};
  async_rewind(executor, workspace, first, future).get();
  BOOST_TEST(read_file(top / "host/a") == "0\n");
}

BOOST_AUTO_TEST_SUITE_END()
