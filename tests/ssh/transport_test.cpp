#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"

BOOST_AUTO_TEST_SUITE(ssh_transport)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

struct Sides {
  TempDir host;
  TempDir box;

  Sides() {
    write_file(host / "in/big", random_bytes(1 << 20, 1));
    write_file(host / "in/it's a \"name\"!\n", "odd");
    sh(host.path(), "mkdir in/empty; ln -s big in/link; echo : >in/tool; chmod 755 in/tool");
  }

  void push(const Transport& transport, const std::string& command) const {
    const FileMapping tree{
        .source_path = host / "in", .target_path = box / "tree", .kind = Kind::directory};
    transport.sync_in(confine<Direction::in>(
        {{.id = "in", .files = {tree}, .post_upload = {{.command = command, .cwd = box.path()}}}},
        {.host = {host.path()}, .sandbox = {box.path()}}));
  }

  void pull(const Transport& transport) const {
    const FileMapping tree{
        .source_path = box / "tree", .target_path = host / "out", .kind = Kind::directory};
    transport.sync_out(confine<Direction::out>({{.id = "out", .files = {tree}}},
                                               {.host = {host.path()}, .sandbox = {box.path()}}));
  }

  [[nodiscard]] bool came_back() const {
    return try_sh(host.path(), "diff -r --no-dereference in out && test -x out/tool").first == 0;
  }
};

BOOST_AUTO_TEST_CASE(operations_make_a_round_trip_on_one_connection) {
  for (const SshServerSetup& setup : {SshServerSetup{}, SshServerSetup{.dropbear = true},
                                      SshServerSetup{.shell = "/usr/bin/tcsh"}}) {
    if (!SshServer::installed(setup)) continue;
    const SshServer server(setup);
    const SshTransport transport(server.options());
    const Sides sides;
    sides.push(transport, "echo ran >>log");
    BOOST_TEST(transport.run("cat log", {.cwd = sides.box.path()}).out == "ran\n");
    sides.pull(transport);
    BOOST_TEST(sides.came_back());
    BOOST_TEST(server.connections() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_transfer_that_is_cut_is_repeated_and_its_command_runs_once) {
  if (!SshServer::installed()) return;
  const SshServer server;
  CuttingProxy proxy(server);
  const SshTransport transport(proxy.options(), {.backoff = 1ms});
  const Sides sides;
  proxy.cut_after(500'000);
  sides.push(transport, "echo ran >>log");
  proxy.cut_after(500'000);
  sides.pull(transport);
  BOOST_TEST(proxy.cuts() == 2);
  BOOST_TEST(sides.came_back());
  BOOST_TEST(read_file(sides.box / "log") == "ran\n");
}

BOOST_AUTO_TEST_CASE(a_users_command_that_loses_its_connection_is_ended_and_never_repeated) {
  if (!SshServer::installed()) return;
  const SshServer server;
  CuttingProxy proxy(server);
  const SshTransport transport(proxy.options(), {.backoff = 1ms});
  const auto error = error_of([&] {
    transport.run("echo $$ >>pids; echo started; sleep 100",
                  {.on_out = [&](auto) { proxy.cut_after(0); }});
  });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  BOOST_TEST(sh(server.path("home"), "wc -l <pids") == "1");
  BOOST_TEST(process_ends(sh(server.path("home"), "cat pids")));
}

BOOST_AUTO_TEST_CASE(a_refused_login_or_host_key_is_reported_as_such_and_not_retried) {
  if (!SshServer::installed()) return;
  const SshServer server;
  const Sides sides;
  auto keyless = server.options();
  keyless.keys.clear();
  auto unknown = server.options();
  unknown.known_hosts_files = {"/dev/null"};
  BOOST_TEST(error_of([&] { sides.push(SshTransport(keyless), ":"); }).errc() == Errc::auth_failed);
  BOOST_TEST(error_of([&] { SshTransport(unknown).run(":"); }).errc() == Errc::host_key_rejected);
  BOOST_TEST(server.connections() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
