#include <future>

#include "sandsync/ssh.hpp"
#include "sandsync/testing/conformance.hpp"
#include "support/ssh_server.hpp"

BOOST_AUTO_TEST_SUITE(ssh_clients)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

constexpr std::array both_clients{SshClient::builtin, SshClient::openssh};

/// The options for the host `box`, whose configuration starts with `lines`. `@/` stands for the
/// server's directory.
SshOptions configured(const SshServer& server, std::string lines,
                      const std::string& program = "ssh") {
  lines += "\nHost *\nHostName 127.0.0.1\nPort " + std::to_string(server.port()) +
           "\nUser tester\nUserKnownHostsFile @/known_hosts\nGlobalKnownHostsFile "
           "/dev/null\nIdentityAgent none\n";
  for (auto at = lines.find("@/"); at != std::string::npos; at = lines.find("@/"))
    lines.replace(at, 1, server.directory());
  write_file(server.path("config"), lines);
  return resolve_ssh("box", {.config_file = server.path("config"), .program = program});
}

SshOptions with(SshOptions options, SshClient client) {
  options.client = client;
  return options;
}

std::string greeting(const SshOptions& options) {
  return SshRunner(options).exec({.command = "cat", .input = "hello"}).out;
}

Error refusal(const SshOptions& options) {
  return error_of([&] { greeting(options); });
}

BOOST_AUTO_TEST_CASE(the_systems_client_passes_the_kit_on_one_connection) {
  if (!SshServer::installed()) return;
  const SshServer server;
  SshRunner runner(with(server.options(), SshClient::openssh));
  const auto report = testing::check_runner(runner, {.sandbox_dir = server.directory()});
  BOOST_TEST(report.passed(), to_string(report));
  BOOST_TEST(server.connections() == 1);
}

BOOST_AUTO_TEST_CASE(what_ssh_can_reach_is_reached) {
  if (!SshServer::installed()) return;
  const SshServer server;
  server.authorize("rsa", "-t rsa -b 2048");
  sh(server.directory(), R"sh(for key in ca user; do ssh-keygen -qt ed25519 -N '' -f $key; done
    ssh-keygen -qs ca -I test -n tester user.pub; echo "cert-authority $(cat ca.pub)" >>home/.ssh/authorized_keys
    cp id "id-$(uname -n)")sh");
  write_file(server.path("pass.py"),
             "import socket, sys\nlink = socket.create_connection((sys.argv[1], sys.argv[2]))\n"
             "socket.send_fds(socket.socket(fileno=1), [b'0'], [link.fileno()])\n");
  for (const char* lines :
       {"IdentityFile @/rsa", "IdentityFile @/user", "IdentityFile @/id-%l",
        "IdentityFile @/id\nProxyCommand python3 @/pass.py %h %p\nProxyUseFdpass yes",
        "IdentityFile @/id\nUserKnownHostsFile /dev/null\nKnownHostsCommand /bin/cat @/known_hosts",
        "IdentityFile @/rsa\nRemoteCommand false\nRequestTTY force\nForkAfterAuthentication yes",
        "IdentityFile @/id\nControlMaster auto\nControlPath @/%p\nControlPersist 60"}) {
    BOOST_TEST(greeting(configured(server, lines)) == "hello", lines);
  }
  const auto error = refusal(with(configured(server, "ProxyCommand true %C"), SshClient::builtin));
  BOOST_TEST(contains(error.message(), "needs the system's ssh"));
}

BOOST_AUTO_TEST_CASE(a_login_or_handshake_that_libssh2_fails_is_tried_with_ssh) {
  if (!SshServer::installed()) return;
  const SshServer server({.config = "Ciphers aes128-ctr\nMACs umac-128-etm@openssh.com"});
  const auto options = configured(server, "IdentityFile @/id");
  BOOST_TEST(refusal(with(options, SshClient::builtin)).errc() == Errc::not_started);
  BOOST_TEST(greeting(options) == "hello");

  const SshServer other;
  sh(other.directory(), "ssh-keygen -qt ed25519 -N '' -f wrong");
  const auto error = refusal(configured(other, "IdentityFile @/wrong"));
  BOOST_TEST(error.errc() == Errc::auth_failed);
  BOOST_TEST(contains(error.details().output, "Permission denied"));
}

BOOST_AUTO_TEST_CASE(what_only_one_client_can_use_decides_between_them) {
  if (!SshServer::installed()) return;
  const SshServer server;
  sh(server.directory(), "cp id open; chmod 644 open");
  BOOST_TEST(greeting(configured(server, "IdentityFile @/open\nControlPath @/none")) == "hello");
  write_file(server.path("known_hosts"), "127.0.0.1 " + read_file(server.path("host_ed25519.pub")));
  BOOST_TEST(greeting(configured(server, "IdentityFile @/id")) == "hello");
}

BOOST_AUTO_TEST_CASE(a_silent_proxy_meets_the_deadline_and_a_banner_decides_nothing) {
  if (!SshServer::installed()) return;
  const TempDir files;
  write_file(files / "banner", "Host key verification failed. Your access may be revoked.\n");
  const SshServer server({.config = "Banner " + files / "banner"});
  BOOST_TEST(refusal(with(configured(server, "IdentityFile @/none"), SshClient::openssh)).errc() ==
             Errc::auth_failed);
  auto silent =
      with(configured(server, "ProxyCommand sleep 100\nConnectTimeout 50"), SshClient::openssh);
  silent.use_terminal = true;
  silent.connect_timeout = 300ms;
  BOOST_TEST(contains(refusal(silent).message(), "no answer came in time"));
}

BOOST_AUTO_TEST_CASE(the_users_own_connection_is_shared_and_left_open) {
  if (!SshServer::installed()) return;
  const SshServer server;
  auto options = configured(server, "IdentityFile @/id\nControlPath @/shared");
  sh(server.directory(),
     "ssh -F config -M -o ControlPersist=60 box true </dev/null >/dev/null 2>&1; : "
     ">home/.ssh/authorized_keys");
  BOOST_TEST(greeting(options) == "hello");
  BOOST_TEST(server.connections() == 1);
  options.host_key_fingerprint = "SHA256:other";
  BOOST_TEST(refusal(options).errc() == Errc::host_key_rejected);
  sh(server.directory(), "ssh -F config -O exit box 2>&1");
}

BOOST_AUTO_TEST_CASE(the_systems_client_is_never_laxer_about_host_keys) {
  if (!SshServer::installed()) return;
  const SshServer server;
  const auto known = server.path("known_hosts");
  const auto right = read_file(known);
  const auto options = [&](const std::string& lines) {
    return with(configured(server, "IdentityFile @/id\n" + lines), SshClient::openssh);
  };
  const auto rejects = [&](const SshOptions& given, const char* cause) {
    const auto error = refusal(given);
    BOOST_TEST(error.errc() == Errc::host_key_rejected);
    BOOST_TEST(contains(error.message(), cause), error.what());
  };

  write_file(known, "* " + read_file(server.path("id.pub")));
  rejects(options("StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes"), "has changed");
  write_file(known, "");
  rejects(options(""), "is not known");
  write_file(server.path("elsewhere"), right);
  auto own_file =
      options("KnownHostsCommand /bin/cat @/elsewhere\nGlobalKnownHostsFile @/elsewhere");
  own_file.known_hosts_files = {server.path("new/my 100% \"own\"")};
  rejects(own_file, "is not known");
  own_file.accept_new_host = true;
  BOOST_TEST(greeting(own_file) == "hello");
  BOOST_TEST(contains(read_file(own_file.known_hosts_files[0]), "ssh-ed25519"));

  own_file.known_hosts_files = {"/proc/version"};
  rejects(own_file, "cannot be recorded");

  auto pinned = options("FingerprintHash md5");
  pinned.host_key_fingerprint =
      sh(server.directory(), "ssh-keygen -lf host_ecdsa.pub | cut -d' ' -f2");
  BOOST_TEST(greeting(pinned) == "hello");
  write_file(known, "@revoked * " + read_file(server.path("host_ecdsa.pub")));
  BOOST_TEST(refusal(pinned).errc() == Errc::host_key_rejected);
  write_file(known, right);
  pinned.host_key_fingerprint = "SHA256:other";
  rejects(pinned, "is not the pinned");
}

BOOST_AUTO_TEST_CASE(a_new_host_is_accepted_beside_an_authority) {
  if (!SshServer::installed()) return;
  const SshServer server;
  for (const auto client : both_clients) {
    write_file(server.path("known_hosts"), "@cert-authority * " + read_file(server.path("id.pub")));
    auto options = with(server.options(), client);
    BOOST_TEST(refusal(options).errc() == Errc::host_key_rejected);
    options.accept_new_host = true;
    BOOST_TEST(greeting(options) == "hello");
  }
}

BOOST_AUTO_TEST_CASE(a_banner_is_shown_as_text) {
  if (!SshServer::installed()) return;
  const TempDir files;
  write_file(files / "banner", "Visit this page\r\nto log in\x1b[2J\n");
  const SshServer server({.config = "Banner " + files / "banner"});
  for (const auto client : both_clients) {
    auto options = with(server.options(), client);
    std::string shown;
    options.on_banner = [&](const std::string& text) { shown += text; };
    greeting(options);
    BOOST_TEST((shown.starts_with("Visit this page\nto log in") && !contains(shown, "\x1b") &&
                std::ranges::count(shown, '\n') == 2),
               shown);
  }
}

BOOST_AUTO_TEST_CASE(each_key_is_offered_once) {
  if (!SshServer::installed()) return;
  const SshServer server({.config = "MaxAuthTries 3"});
  sh(server.directory(), R"sh(for key in a b; do ssh-keygen -qt ed25519 -N '' -f $key; done
    eval "$(ssh-agent -a "$PWD/agent")" >/dev/null; echo $SSH_AGENT_PID >pid; ssh-add -q a b id)sh");
  const std::shared_ptr<void> agent(nullptr,
                                    [&](void*) { try_sh(server.directory(), "kill $(cat pid)"); });
  auto options = server.options();
  options.keys = {
      {.file = server.path("a")}, {.file = server.path("b")}, {.file = server.path("a")}};
  options.use_agent = true;
  options.agent_socket = server.path("agent");
  BOOST_TEST(greeting(options) == "hello");
}

BOOST_AUTO_TEST_CASE(with_one_session_calls_take_turns_and_a_timeout_still_ends_its_command) {
  if (!SshServer::installed()) return;
  const SshServer server({.config = "MaxSessions 1"});
  const auto bytes = random_bytes(3'000'000, 1);
  for (const auto client : both_clients) {
    SshRunner runner(with(server.options(), client));
    const auto copy = [&] {
      return runner.exec({.command = "sleep 0.2; cat", .input = bytes}).out == bytes;
    };
    auto other = std::async(std::launch::async, copy);
    BOOST_TEST((copy() && other.get()));
    const auto error = error_of([&] {
      runner.exec(
          {.command = "sleep 200 & echo $! >pid; wait", .cwd = server.directory(), .timeout = 2s});
    });
    BOOST_TEST(error.errc() == Errc::timed_out);
    BOOST_TEST(process_ends(sh(server.directory(), "cat pid; rm pid")));
    BOOST_TEST(runner.exec({.command = "exit 255"}).status == 255);
  }
}

BOOST_AUTO_TEST_CASE(a_cut_is_an_unknown_outcome_for_the_systems_client_which_then_reconnects) {
  if (!SshServer::installed()) return;
  const SshServer server;
  CuttingProxy proxy(server);
  // The connection's process is slow to exit, as on a busy machine.
  write_file(server.path("slow"), R"(#!/bin/sh
    case " $* " in *' -M '*) ssh "$@"; sleep 20 ;; *) exec ssh "$@" ;; esac)");
  sh(server.directory(), "chmod +x slow");
  const auto lines = "IdentityFile @/id\nStrictHostKeyChecking accept-new\nPort " +
                     std::to_string(proxy.options().port);
  SshRunner runner(with(configured(server, lines, server.path("slow")), SshClient::openssh));
  BOOST_TEST(runner.exec({.command = "sleep 20 & echo 1"}).out == "1\n");
  proxy.cut_after(100'000);
  BOOST_TEST(error_of([&] { runner.exec({.command = "head -c 9000000 /dev/zero"}); }).errc() ==
             Errc::outcome_unknown);
  BOOST_TEST(runner.exec({.command = "echo 2"}).out == "2\n");
}

BOOST_AUTO_TEST_SUITE_END()
