#include "sandsync/transport/make_transport.hpp"

#include <future>

#include "sandsync/transport/copy.hpp"
#include "support/providers.hpp"
#include "support/quirky_runner.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(transports)

using namespace sandsync;
using namespace sandsync::test;

template <class P>
using Made = decltype(make_transport(std::declval<P>()));

struct StreamsAndFiles : ProcessRunner {
  void upload(const std::string& from, const std::string& to);
  void download(const std::string& from, const std::string& to);
};

static_assert(std::same_as<Made<QuirkyRunner>, Base64TarTransport<QuirkyRunner>>);
static_assert(std::same_as<Made<ProcessRunner>, StreamTransport<ProcessRunner>>);
static_assert(std::same_as<Made<StreamsAndFiles>, StreamTransport<StreamsAndFiles>>);
static_assert(std::same_as<Made<FakeFileProvider>, NativeTransport<FakeFileProvider>>);
static_assert(std::same_as<Made<std::shared_ptr<FakeOperationProvider>>,
                           NativeTransport<FakeOperationProvider>>);

BOOST_AUTO_TEST_CASE(an_adapter_that_cannot_move_is_shared_and_outlives_its_first_transport) {
  struct Counting {
    std::atomic<std::uint64_t> calls{0};
    ExecResult exec(const ExecRequest& request) {
      ++calls;
      return ProcessRunner().exec(request);
    }
  };
  const auto adapter = std::make_shared<Counting>();
  const Transport transport = make_transport(adapter);
  BOOST_TEST(transport.run("printf hello").out == "hello");
  BOOST_TEST(transport.traffic().calls == adapter->calls.load());
}

/// Gives `outcome` the real copy, and returns what that returns.
template <class Outcome>
struct Reporting : FakeFileProvider {
  Outcome outcome;

  auto upload(const std::string& from, const std::string& to) const {
    return outcome([=, this] { FakeFileProvider::upload(from, to); });
  }
  auto download(const std::string& from, const std::string& to) const {
    return outcome([=, this] { FakeFileProvider::download(from, to); });
  }
};

struct Expected {
  bool ok = false;
  [[nodiscard]] bool has_value() const { return ok; }
  [[nodiscard]] static std::string error() { return "over quota"; }
};

template <class Outcome>
void copy_both_ways(Outcome outcome) {
  const TwoSides w("head -c 300000 /dev/urandom > host/a");
  const Reporting<Outcome> provider{{}, outcome};
  const auto transport = make_transport(provider, {.backoff = Duration(1)});
  push(transport, w.host, w.box);
  pull(transport, w.box, w.top / "back");
  BOOST_TEST(w.sh("cmp host/a back/a && echo same") == "same");
  BOOST_TEST((!provider.calls->uploads.empty() && !provider.calls->downloads.empty()));
}

BOOST_AUTO_TEST_CASE(a_file_call_that_returns_a_failure_fails_the_transfer) {
  const auto fails_with = [](const std::string& words, auto outcome) {
    const std::string said = error_of([&] { copy_both_ways(outcome); }).what();
    BOOST_TEST(contains(said, words), said);
  };
  fails_with("upload of '", [](auto) { return false; });
  fails_with("No space", [](auto) { return make_error_code(std::errc::no_space_on_device); });
  fails_with("over quota", [](auto) { return Expected{}; });
  fails_with("returned false", [](auto) { return std::async([] { return false; }); });
  fails_with("refused",
             [](auto) { return std::async([] { throw std::runtime_error("refused"); }); });
}

BOOST_AUTO_TEST_CASE(a_download_that_returns_false_is_named_in_the_error) {
  struct Refusing : FakeFileProvider {
    static bool download(const std::string& /*from*/, const std::string& /*to*/) { return false; }
  };
  const TwoSides w("head -c 300000 /dev/urandom > box/a");
  const NativeTransport transport(Refusing{}, {.backoff = Duration(1)});
  BOOST_TEST(contains(error_of([&] { pull(transport, w.box, w.host); }).what(), "download of '"));
  BOOST_TEST(w.tree("host") == "");
}

BOOST_AUTO_TEST_CASE(a_returned_future_is_waited_for_and_other_results_mean_success) {
  copy_both_ways([](auto copy) { return std::async(std::launch::deferred, copy); });
  copy_both_ways([](auto copy) { return std::async(std::launch::deferred, copy).share(); });
  const auto returning = [](auto result) {
    copy_both_ways([result](auto copy) {
      copy();
      return result;
    });
  };
  returning(true);
  returning(std::error_code());
  returning(Expected{true});
  returning(0);
  returning(std::optional<std::string>());
}

BOOST_AUTO_TEST_CASE(a_local_sandbox_gives_its_runner_commands_and_no_files) {
  const TwoSides w("echo a > host/a");
  const RecordingRunner runner;
  const LocalTransport transport(runner);
  push(transport, w.host, w.box);
  pull(transport, w.box, w.top / "back");
  BOOST_TEST(runner.calls->execs.empty());
  transport.sync_in(confine({{.post_upload = {{"cp a b"}}}}, w.roots()));
  BOOST_TEST(!runner.calls->execs.empty());
  BOOST_TEST(w.sh("cat back/a box/b") == "a\na");
}

BOOST_AUTO_TEST_CASE(a_provider_that_takes_whole_operations_gets_them_unchanged_in_one_call) {
  const TwoSides w("mkdir host/t; touch host/t/{a,b.log}");
  const FakeOperationProvider provider;
  const FileMapping tree{.source_path = w.host + "/t",
                         .target_path = w.box + "/t",
                         .kind = Kind::directory,
                         .exclude = {"*.log"},
                         .access = Access::read_write,
                         .writable_path = w.box + "/t"};
  const auto result = make_transport(provider).sync_in(
      confine({{"one", {tree}}, {"two", {}, {{"touch ran"}}}}, w.roots()));
  BOOST_TEST(result.operations.at(0).files_transferred == 1U);
  BOOST_TEST(w.tree("box") == "ran t/ t/a");
  BOOST_TEST(provider.calls->execs.size() == 1U);
  BOOST_REQUIRE(provider.calls->sync_ins.size() == 1);
  const auto& got = provider.calls->sync_ins[0];
  BOOST_TEST(got.at(0).files.at(0).source_path == tree.source_path);
  BOOST_TEST(got.at(0).files.at(0).exclude == tree.exclude);
  BOOST_TEST(writable_set(got) == std::vector{w.box + "/t"});
  BOOST_TEST(got.at(1).post_upload.at(0).command == "touch ran");
}

BOOST_AUTO_TEST_CASE(a_copy_leaves_nothing_in_the_sandbox_of_such_a_provider) {
  const TwoSides w("echo secret > box/a");
  const FakeOperationProvider provider;
  pull(make_transport(provider), w.box, w.host);
  BOOST_REQUIRE(!provider.calls->sync_outs.empty());
  for (const auto& call : provider.calls->sync_outs) {
    BOOST_TEST(!std::filesystem::exists(call.at(0).files.at(0).source_path));
  }
}

BOOST_AUTO_TEST_CASE(whichever_reply_is_lost_the_files_arrive_and_a_command_runs_once) {
  int calls = 0;
  for (int lost = 1; lost <= calls + 1; ++lost) {
    const TwoSides w("mkdir host/t box/t; echo a > host/t/a; touch box/t/old");
    calls = 0;
    const auto drop = [&](ExecResult&) {
      if (++calls == lost) throw std::runtime_error("502 Bad Gateway");
    };
    const Base64TarTransport transport(QuirkyRunner{{.on_result = drop}}, {.backoff = Duration(1)});
    transport.sync_in(confine(
        {{"op",
          {{w.host + "/t", w.box + "/t", Kind::directory}, {w.host + "/t/a", w.box + "/t/b"}},
          {{"cat t/a >> t/b"}}}},
        w.roots()));
    BOOST_TEST(w.tree("box") == "t/ t/a t/b");
    BOOST_TEST(w.sh("cat box/t/b") == "a\na");
  }
}

BOOST_AUTO_TEST_SUITE_END()
