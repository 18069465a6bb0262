#include <future>

#include "sandsync/detail/ssh/wire.hpp"
#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"

BOOST_AUTO_TEST_SUITE(ssh_connection)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

Error failure_of(SshRunner& runner, const ExecRequest& request) {
  return error_of([&] { runner.exec(request); });
}

BOOST_AUTO_TEST_CASE(a_cut_in_either_direction_is_an_unknown_outcome_and_the_next_call_reconnects) {
  for (const bool dropbear : {false, true}) {
    if (!SshServer::installed({.dropbear = dropbear})) continue;
    const SshServer server({.dropbear = dropbear});
    CuttingProxy proxy(server);
    SshRunner runner(proxy.options());
    for (const ExecRequest& request :
         {ExecRequest{.command = "cat >/dev/null", .input = random_bytes(1 << 20, 1)},
          ExecRequest{.command = "head -c 1000000 /dev/zero"}}) {
      proxy.cut_after(500'000);
      BOOST_TEST(failure_of(runner, request).errc() == Errc::outcome_unknown);
      BOOST_TEST(runner.exec(request).status == 0);
    }
    BOOST_TEST(server.connections() == 3);
  }
}

BOOST_AUTO_TEST_CASE(wherever_the_cut_falls_not_started_means_that_nothing_ran) {
  if (!SshServer::installed()) return;
  const SshServer server;
  std::map<Errc, std::vector<std::string>> failed;
  for (std::int64_t bytes = 1;; bytes += 293) {
    CuttingProxy proxy(server);
    proxy.cut_after(bytes);
    const auto name = "ran-" + std::to_string(bytes);
    try {
      const auto result = SshRunner(proxy.options()).exec({.command = ": >" + name + "; exit 9"});
      BOOST_TEST(result.status == 9);
      break;
    } catch (const Error& error) {
      failed[error.errc()].push_back(name);
    }
  }
  BOOST_TEST(failed.size() == 2U);
  BOOST_TEST(!failed[Errc::outcome_unknown].empty());
  BOOST_TEST(!failed[Errc::not_started].empty());
  for (const auto& name : failed[Errc::not_started]) {
    BOOST_TEST(!std::filesystem::exists(server.path("home/" + name)), name);
  }
}

BOOST_AUTO_TEST_CASE(a_long_script_that_is_cut_short_runs_no_part_of_itself) {
  if (!SshServer::installed()) return;
  const SshServer server;
  CuttingProxy proxy(server);
  SshRunner runner(proxy.options());
  proxy.cut_after(100'000);
  // Longer than the server's window, so that its end cannot have been sent.
  const auto error = failure_of(runner, {.command = ": >ran\n#" + std::string(3 << 20, 'x')});
  BOOST_TEST(error.errc() == Errc::not_started);
  BOOST_TEST(runner.exec({.command = "sleep 0.3; test -e ran"}).status == 1);
}

BOOST_AUTO_TEST_CASE(a_refused_connection_is_not_started_and_names_the_place) {
  const LoopbackListener listener([](auto) {});
  listener.refuse();
  SshRunner runner(
      {.host = "localhost", .port = listener.port(), .known_hosts_files = {"/dev/null"}});
  const auto error = failure_of(runner, {.command = "true"});
  BOOST_TEST(error.errc() == Errc::not_started);
  BOOST_TEST(contains(error.what(), "'localhost' port " + std::to_string(listener.port())));
}

BOOST_AUTO_TEST_CASE(a_server_that_never_speaks_meets_the_connect_deadline_or_a_stop) {
  std::vector<detail::Fd> held;
  const LoopbackListener listener([&](detail::Fd peer) { held.push_back(std::move(peer)); });
  SshOptions options{.host = "127.0.0.1",
                     .port = listener.port(),
                     .known_hosts_files = {"/dev/null"},
                     .connect_timeout = 200ms};
  SshRunner hasty(options);
  const auto error = failure_of(hasty, {});
  BOOST_TEST(error.errc() == Errc::not_started);
  BOOST_TEST(contains(error.what(), "in time"));

  options.connect_timeout = Duration::max();
  SshRunner patient(options);
  BOOST_TEST(failure_of(patient, {.timeout = 50ms}).errc() == Errc::timed_out);
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(50ms);
    stop.request_stop();
  });
  BOOST_TEST(failure_of(patient, {.stop = stop.get_token()}).errc() == Errc::cancelled);
}

BOOST_AUTO_TEST_CASE(keepalives_tell_a_quiet_command_from_a_silent_server) {
  if (!SshServer::installed() || !SshServer::installed({.dropbear = true})) return;
  const SshServer openssh;
  const SshServer dropbear({.dropbear = true});
  const SshServer asking({.config = "ClientAliveInterval 1\nClientAliveCountMax 2"});
  const auto touchy = [](SshOptions options) {
    options.silence_timeout = 3s;
    return SshRunner(options);
  };
  std::vector<std::future<ExecResult>> quiet;
  for (const auto* server : {&openssh, &dropbear}) {
    quiet.push_back(std::async([&, server] {
      return touchy(server->options()).exec({.command = "sleep 4; echo awake"});
    }));
  }
  SshRunner idle(asking.options());

  CuttingProxy proxy(openssh);
  auto runner = touchy(proxy.options());
  const auto error = error_of([&] {
    runner.exec_stream({.command = "echo started; sleep 1"},
                       {.out = [&](auto) { proxy.freeze(); }});
  });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  BOOST_TEST(contains(error.what(), "silent"));
  proxy.freeze(false);
  BOOST_TEST(runner.exec({.command = "echo back"}).out == "back\n");

  for (auto& call : quiet) BOOST_TEST(call.get().out == "awake\n");
  BOOST_TEST(idle.exec({.command = "true"}).status == 0);
  BOOST_TEST(asking.connections() == 1);
}

BOOST_AUTO_TEST_CASE(a_tcp_connection_sends_small_packets_at_once) {
  const LoopbackListener listener([](auto) {});
  detail::SshLoop loop;
  detail::SshWire wire(loop);
  wire.dial("127.0.0.1", listener.port(), detail::deadline_in(60s));
  int no_delay = 0;
  socklen_t size = sizeof no_delay;
  ::getsockopt(wire.descriptor(), IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
  BOOST_TEST(no_delay != 0);
}

BOOST_AUTO_TEST_CASE(the_cipher_is_our_choice_and_not_the_first_of_libssh2) {
  if (!SshServer::installed()) return;
  const SshServer server({.config = "LogLevel DEBUG1"});
  SshRunner(server.options()).exec({});
  BOOST_TEST(contains(read_file(server.path("log")), "server->client cipher: aes128-ctr"));
}

BOOST_AUTO_TEST_CASE(many_runners_start_at_once_on_their_own_threads) {
  if (!SshServer::installed()) return;
  const SshServer server;
  std::vector<std::future<ExecResult>> calls(12);
  for (auto& call : calls) {
    call = std::async([&] { return SshRunner(server.options()).exec({.command = "echo up"}); });
  }
  for (auto& call : calls) BOOST_TEST(call.get().out == "up\n");
}

BOOST_AUTO_TEST_CASE(options_that_cannot_work_are_refused_at_construction) {
  for (const SshOptions& options :
       {SshOptions{}, SshOptions{.host = "a b"}, SshOptions{.host = "127.0.0.1", .port = 0},
        SshOptions{.host = "127.0.0.1", .host_key_alias = "a\nb"},
        SshOptions{.host = "127.0.0.1", .host_key_fingerprint = "MD5:0"},
        SshOptions{.host = "127.0.0.1", .silence_timeout = 1s}}) {
    auto unreachable = options;
    unreachable.proxy_command = {"false"};
    BOOST_TEST(error_of([&] { SshRunner{unreachable}; }).errc() == Errc::invalid_argument);
  }
}

BOOST_AUTO_TEST_SUITE_END()
