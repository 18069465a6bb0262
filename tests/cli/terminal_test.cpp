#include "cli/program.hpp"
#include "support/ssh_server.hpp"

BOOST_FIXTURE_TEST_SUITE(cli_terminal, sandsync::test::Program)

using namespace sandsync::test;

/// A script that runs `command` on a terminal, and types `keys` once `question` has appeared.
std::string answering(const std::string& command, const std::string& question,
                      const std::string& keys) {
  return "{ wait_until " + sandsync::shell_quote("grep -q '" + question + "' out") + "; printf '" +
         keys + "'; wait_until '[ -e over ]'; } | { SHELL=/bin/bash script -qec " +
         sandsync::shell_quote(command) +
         " /dev/null && status=0 || status=$?; : >over; exit $status; }";
}

/// Like `sudo`, it asks once, without an echo.
constexpr const char* asking_prefix = R"sh(#!/bin/sh
if [ ! -e answer ]; then
  stty -echo </dev/tty; printf 'Secret: ' >/dev/tty; read -r line </dev/tty; stty echo </dev/tty
  echo "$line" >answer
fi
exec "$@"
)sh";

BOOST_AUTO_TEST_CASE(a_prefix_that_prompts_can_be_answered) {
  write_file(root / "ask", asking_prefix);
  must(answering("sandsync run host exec:$PWD/box --exec 'sh ask' -- sh -c 'echo 1 >a'",
                 "Secret:", "sesame\\n"));
  BOOST_TEST(look("cat answer host/a") == "sesame\n1");
  BOOST_TEST(!contains(out, "sesame"));
}

BOOST_AUTO_TEST_CASE(an_interrupt_at_that_prompt_stops_the_command_and_puts_the_echo_back) {
  write_file(root / "ask", asking_prefix);
  must(
      answering("trap : INT; sandsync stage host exec:$PWD/box --exec 'sh ask'; echo $? >status; "
                "stty -a >settings",
                "Secret:", "\\003"));
  BOOST_TEST(look("cat status; grep -c ' echo ' settings") == "130\n1");
}

BOOST_AUTO_TEST_CASE(a_jump_host_that_prompts_can_be_answered) {
  if (!SshServer::installed()) return;
  const SshServer server;
  write_file(
      root / "config",
      "Host box\nProxyJump jump\nIdentityFile " + server.path("id") +
          "\nHost jump\nPubkeyAuthentication no\nHost *\nHostName 127.0.0.1\nUser tester\nPort " +
          std::to_string(server.port()) + "\nUserKnownHostsFile " + server.path("known_hosts") +
          "\n");
  must(answering("sandsync stage host box:$PWD/box -F config",
                 "password:", std::string(SshServer::password) + "\\n"));
  BOOST_TEST(look("cat box/a") == "0");
}

BOOST_AUTO_TEST_SUITE_END()
