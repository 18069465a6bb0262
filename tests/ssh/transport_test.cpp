#include "sandsync/sandsync.hpp"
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

BOOST_AUTO_TEST_CASE(a_workspace_makes_its_round_trip_although_each_transfer_is_cut) {
  if (!SshServer::installed()) return;
  const SshServer server;
  CuttingProxy proxy(server);
  const Sides sides;
  Workspace workspace(SshTransport(proxy.options(), {.backoff = 1ms}),
                      {.host_dir = sides.host / "in",
                       .sandbox_dir = sides.box / "work",
                       .state_dir = sides.host / "state"});
  const auto same = [&] {
    return try_sh(sides.host.path(),
                  "diff -r --no-dereference -x .sandsync in " + sides.box / "work")
               .first == 0;
  };
  proxy.cut_after(500'000);
  workspace.stage();
  BOOST_TEST(same());

  BOOST_TEST(workspace.run("head -c 1000000 /dev/urandom >made; rm tool").status == 0);
  proxy.cut_after(500'000);
  const auto report = workspace.restore();
  BOOST_TEST((report.added.size() == 1 && report.deleted.size() == 1));
  BOOST_TEST(same());

  write_file(sides.host / "in/big", random_bytes(1 << 20, 2));
  proxy.cut_after(500'000);
  BOOST_TEST(workspace.stage().modified.size() == 1U);
  BOOST_TEST(same());
  BOOST_TEST(proxy.cuts() == 3);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_comes_back_on_the_connection_of_a_running_command) {
  for (const bool dropbear : {false, true}) {
    if (!SshServer::installed({.dropbear = dropbear})) continue;
    const SshServer server({.dropbear = dropbear});
    const Sides sides;
    Workspace workspace(SshTransport(server.options()), {.host_dir = sides.host / "in",
                                                         .sandbox_dir = sides.box / "work",
                                                         .state_dir = sides.host / "state"});
    workspace.stage();
    const auto result = workspace.run(
        "echo half >draft; echo ready; until [ -e ../go ]; do sleep 0.05; done; exit 5",
        {.timeout = 60s, .on_out = [&](auto) {
           workspace.restore();
           write_file(sides.box / "go", "");
         }});
    BOOST_TEST(result.status == 5);
    BOOST_TEST(read_file(sides.host / "in/draft") == "half\n");
    BOOST_TEST(server.connections() == 1);
  }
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
