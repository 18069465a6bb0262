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

BOOST_AUTO_TEST_CASE(a_command_gets_the_terminals_size_and_its_keys_and_then_is_restored) {
  write_file(root / "host/agent",
             "trap 'stty size >a; exit 7' INT; echo Ready; while :; do sleep 0.05; done");
  for (const std::string target : {"./box", "exec:$PWD/box --exec env --tty-exec env"}) {
    must("rm -rf over box; echo 0 >host/a\n" +
             answering("stty rows 31 cols 97; sandsync run host " + target + " --tty -- sh agent",
                       "Ready", "\\003"),
         7);
    BOOST_TEST(look("cat host/a") == "31 97");
    BOOST_TEST(!contains(out, "?1049l"));
  }
}

BOOST_AUTO_TEST_CASE(the_terminal_is_put_right_after_a_command_that_is_ended_while_it_draws) {
  write_file(root / "host/agent", "printf '\\033[?1049h\\033[?25l'; sleep 60");
  must(
      answering("stty -g >before; sandsync run host ./box --tty --command-timeout 1 -- sh agent; "
                "stty -g >after",
                "1049h", ""));
  CHECK_CONTAINS(out, "\033[?25h");
  BOOST_TEST(out.find("\033[?1049l") < out.find("ran out of time"));
  must("cmp before after");
}

BOOST_AUTO_TEST_CASE(where_there_can_be_no_terminal_nothing_is_staged) {
  on_terminal("sandsync run host exec:$PWD/box --exec env --tty -- true", 2);
  CHECK_CONTAINS(out, "--tty-exec");
  must("sandsync run host ./box --tty -- true", 2);
  CHECK_CONTAINS(err, "needs a terminal");
  must("test ! -e box");
}

BOOST_AUTO_TEST_SUITE_END()
