#include "program.hpp"
#include "support/ssh_server.hpp"

BOOST_FIXTURE_TEST_SUITE(ssh_targets, sandsync::test::Program)

using sandsync::shell_quote;
using sandsync::test::contains;
using sandsync::test::SshServer;

/// Sets `$at` to a target and `$keys` to the server's directory, and makes `config`, which keeps
/// the configuration of whoever runs the tests out of them.
std::string reach(const SshServer& server) {
  return "export keys=" + shell_quote(server.directory()) +
         " port=" + std::to_string(server.port()) + R"(
    export at=ssh://tester@127.0.0.1:$port$PWD/box
    printf '%s\n' 'IdentityFile none' 'GlobalKnownHostsFile none' "UserKnownHostsFile $PWD/known" > config
  )";
}

BOOST_AUTO_TEST_CASE(an_alias_makes_a_round_trip_on_one_connection_and_undo_needs_none) {
  if (!SshServer::installed()) return;
  const SshServer server;
  must(reach(server) + R"(cp $keys/known_hosts known
       printf '%s\n' 'Host alias' 'HostName 127.0.0.1' "Port $port" 'User tester' "IdentityFile $keys/id" >> config
       sandsync run host alias:$PWD/box -F config -- sh -c 'echo 1 > a'; cat host/a
       sandsync undo host ssh://alias$PWD/box -F config -q; cat host/a)");
  BOOST_TEST(out == "1\n0\n");
  BOOST_TEST(server.connections() == 1);
}

BOOST_AUTO_TEST_CASE(a_project_arrives_under_the_chosen_runtime_directory_and_never_returns) {
  if (!SshServer::installed()) return;
  const SshServer server;
  must(reach(server) + R"(cp $keys/known_hosts known; mkdir lib; echo 1 > lib/x
       sandsync run host $at -F config -i $keys/id --project p=lib --runtime-dir .rt -- \
         sh -c 'cd .rt/default/project-p; cat x; echo 2 > x'
       cat lib/x; ls -A host)");
  BOOST_TEST(out == "1\n1\na\n");
}

BOOST_AUTO_TEST_CASE(an_unknown_host_is_refused_unless_pinned_or_accepted) {
  if (!SshServer::installed()) return;
  const SshServer server;
  const auto stage = reach(server) + "sandsync stage host $at -F config -i $keys/id --json ";
  must(stage, 1);
  BOOST_TEST(json(".error.code") == "host_key_rejected");
  must(stage + "--fingerprint $(ssh-keygen -lf $keys/id.pub | cut -d' ' -f2)", 1);
  BOOST_TEST(json(".error.code") == "host_key_rejected");
  must(stage + "--fingerprint $(ssh-keygen -lf $keys/host_ed25519.pub | cut -d' ' -f2)");
  must(stage + "--known-hosts $keys/known_hosts");
  must(stage + "--accept-new");
  must(stage);
}

BOOST_AUTO_TEST_CASE(a_passphrase_is_asked_for_on_a_terminal_alone_and_is_not_shown) {
  if (!SshServer::installed()) return;
  const SshServer server;
  must(reach(server) + R"(cp $keys/id key; cp $keys/known_hosts known
       ssh-keygen -qp -a 1 -N 'my secret' -f key > /dev/null
       sandsync stage host $at -F config -i key --json)",
       1);
  BOOST_TEST(json(".error.code") == "auth_failed");
  must(reach(server) + R"({ wait_until 'grep -qi passphrase out'; echo 'my secret'
                            wait_until 'grep -q sandsync: out || grep -q Staged out'; } |
       SHELL=/bin/sh script -qefc 'sandsync stage host $at -F config -i key' /dev/null)");
  BOOST_TEST(!contains(out, "my secret"), out);
  BOOST_TEST(look("cat box/a") == "0");
}

BOOST_AUTO_TEST_CASE(a_dry_run_does_not_log_in_and_a_short_command_finds_the_same_files) {
  if (!SshServer::installed()) return;
  const SshServer server;
  must(reach(server) + R"(cp $keys/known_hosts known; cp $keys/id id
       sandsync stage host $at -F config -i id --dry-run; sandsync stage host $at -F config -i id
       cd host; sandsync run -- sh -c 'echo 1 > a')");
  BOOST_TEST(look("cat host/a") == "1");
  BOOST_TEST(server.connections() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
