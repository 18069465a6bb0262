#include <future>

#include "sandsync/detail/os/process.hpp"
#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"

BOOST_AUTO_TEST_SUITE(ssh_runner)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

static_assert(StreamRunner<SshRunner> && std::movable<SshRunner>);

void on_both_servers(const std::function<void(const SshServer&, SshRunner&)>& check) {
  for (const bool dropbear : {false, true}) {
    if (!SshServer::installed({.dropbear = dropbear})) continue;
    BOOST_TEST_CONTEXT((dropbear ? "Dropbear" : "OpenSSH")) {
      const SshServer server({.dropbear = dropbear});
      SshRunner runner(server.options());
      check(server, runner);
    }
  }
}

std::string every_byte_but_nul() {
  std::string bytes;
  for (int byte = 1; byte < 256; ++byte) bytes += static_cast<char>(byte);
  return bytes + "\\\\ \\' !! \\n \\c %s $HOME `id` \\\n";
}

BOOST_AUTO_TEST_CASE(one_connection_serves_many_calls_with_their_streams_and_statuses) {
  on_both_servers([](const SshServer& server, SshRunner& runner) {
    const auto result = runner.exec({.command = R"(printf %s "$PWD $A $#"; cat >&2; exit 3)",
                                     .cwd = "/usr",
                                     .env = {{"A", "it's"}},
                                     .input = "in"});
    BOOST_TEST(result.out == "/usr it's 0");
    BOOST_TEST(result.err == "in");
    BOOST_TEST(result.status == 3);
    for (const int status : {0, 1, 126, 127, 255}) {
      for (int turn = 0; turn < 5; ++turn) {
        BOOST_TEST(runner.exec({.command = "cat; exit " + std::to_string(status)}).status ==
                   status);
      }
    }
    BOOST_TEST(runner.exec({}).status == 0);
    BOOST_TEST(server.connections() == 1);
  });
}

BOOST_AUTO_TEST_CASE(connecting_starts_before_the_first_call) {
  if (!SshServer::installed()) return;
  const SshServer server;
  const SshRunner runner(server.options());
  BOOST_TEST(comes_true([&] { return server.connections() == 1; }));
}

BOOST_AUTO_TEST_CASE(both_output_streams_flow_past_the_window_while_input_is_still_sent) {
  if (!SshServer::installed()) return;
  const SshServer server;
  SshRunner runner(server.options());
  const auto bytes = random_bytes(10 << 20, 1);
  const auto result =
      runner.exec({.command = "head -c 10000000 /dev/zero >&2; cat", .input = bytes});
  BOOST_TEST((result.out == bytes));
  BOOST_TEST(result.err.size() == 10'000'000U);
}

BOOST_AUTO_TEST_CASE(calls_overlap_across_key_exchanges_that_the_server_starts) {
  if (!SshServer::installed()) return;
  const SshServer server({.config = "RekeyLimit 200K"});
  SshRunner runner(server.options());
  std::vector<std::future<bool>> copies;
  copies.reserve(3);
  for (unsigned seed = 0; seed < 3; ++seed) {
    copies.push_back(std::async([&runner, seed] {
      const auto bytes = random_bytes(1 << 20, seed);
      for (int turn = 0; turn < 4; ++turn) {
        if (runner.exec({.command = "cat", .input = bytes, .timeout = 60s}).out != bytes)
          return false;
      }
      return true;
    }));
  }
  for (auto& copy : copies) BOOST_TEST(copy.get());
  BOOST_TEST(server.connections() == 1);
}

BOOST_AUTO_TEST_CASE(a_call_goes_through_while_another_is_stuck_in_its_sink_and_its_input) {
  on_both_servers([](const SshServer& server, SshRunner& runner) {
    const auto bytes = random_bytes(server.is_dropbear() ? 1 << 20 : 12 << 20, 2);
    std::string copy;
    runner.exec_stream(
        {.command = "cat"},
        {.input = detail::source_of(bytes), .out = [&](std::string_view piece) {
           if (copy.empty()) {
             BOOST_TEST(runner.exec({.command = "sleep 0.3; echo hi"}).out == "hi\n");
           }
           copy += piece;
         }});
    BOOST_TEST((copy == bytes));
    BOOST_TEST(server.connections() == 1);
  });
}

BOOST_AUTO_TEST_CASE(calls_beyond_the_servers_limit_on_channels_wait_their_turn) {
  if (!SshServer::installed()) return;
  for (const auto* config : {"MaxSessions 1", "MaxSessions 10"}) {
    const SshServer server({.config = config});
    SshRunner runner(server.options());
    std::vector<std::future<ExecResult>> calls;
    calls.reserve(14);
    for (int call = 0; call < 14; ++call) {
      calls.push_back(std::async([&runner, call] {
        return runner.exec({.command = "sleep 0.05; exit " + std::to_string(call), .timeout = 60s});
      }));
    }
    for (int call = 0; call < 14; ++call) BOOST_TEST(calls[call].get().status == call);
    BOOST_TEST(server.connections() == 1);
  }
}

BOOST_AUTO_TEST_CASE(any_login_shell_runs_any_script_and_its_banner_is_dropped) {
  for (const auto* shell : {"/bin/bash", "/bin/dash", "/usr/bin/tcsh", "/usr/bin/fish"}) {
    if (!SshServer::installed({.shell = shell})) continue;
    BOOST_TEST_INFO_SCOPE(shell);
    const SshServer server({.shell = shell});
    for (const auto* profile : {".ssh/rc", ".bashrc", ".tcshrc", ".config/fish/config.fish"}) {
      write_file(server.path("home/") + profile, "printf Welcome; sh -c 'echo Notice >&2'\n");
    }
    SshRunner runner(server.options());
    for (const int copies : {1, 25, 600}) {
      std::string text;
      for (int copy = 0; copy < copies; ++copy) text += every_byte_but_nul();
      const auto result =
          runner.exec({.command = "printf %s " + shell_quote(text) + "; cat", .input = "rest"});
      BOOST_TEST((result.out == text + "rest"));
      BOOST_TEST(result.err == "");
    }
  }
}

BOOST_AUTO_TEST_CASE(scripts_of_every_length_around_the_servers_limits_run) {
  on_both_servers([](const SshServer& server, SshRunner& runner) {
    for (const std::size_t size : {7'300, 7'900, 9'100, 31'300, 31'900, 36'000, 140'000}) {
      const std::string text(size, 'x');
      BOOST_TEST((runner.exec({.command = "cat; printf %s " + text}).out == text));
    }
    BOOST_TEST(server.connections() == 1);
  });
}

BOOST_AUTO_TEST_CASE(a_killed_command_is_never_a_success) {
  on_both_servers([](const SshServer&, SshRunner& runner) {
    const auto killed = runner.exec({.command = "echo before; kill -KILL $$; echo after"});
    BOOST_TEST(killed.status == 137);
    BOOST_TEST(killed.out + killed.err == "before\n");
    BOOST_TEST(runner.exec({.command = "kill -KILL 0"}).status == 137);
    BOOST_TEST(runner.exec({.command = "kill -TERM 0"}).status == 143);
  });
}

BOOST_AUTO_TEST_CASE(a_status_of_zero_that_did_not_come_from_the_script_is_not_believed) {
  if (!SshServer::installed()) return;
  // The filter passes the first mark, and drops the one that holds the status.
  const SshServer server(
      {.config = R"(ForceCommand sh -c "$SSH_ORIGINAL_COMMAND" | sed 's/;.*/;/')"});
  BOOST_TEST(error_of([&] { SshRunner(server.options()).exec({.command = "exit 1"}); }).errc() ==
             Errc::outcome_unknown);
}

BOOST_AUTO_TEST_CASE(an_account_that_runs_no_commands_is_not_started_and_says_why) {
  if (!SshServer::installed()) return;
  for (const auto& [config, cause] : {std::pair{"ForceCommand echo Closed today", "Closed today"},
                                      std::pair{"MaxSessions 0", "Channel open failure"}}) {
    const SshServer server({.config = config});
    const auto error = error_of([&] { SshRunner(server.options()).exec({.command = "true"}); });
    BOOST_TEST(error.errc() == Errc::not_started);
    BOOST_TEST(contains(error.what(), cause), error.what());
  }
}

BOOST_AUTO_TEST_CASE(a_background_process_that_holds_the_streams_does_not_hold_the_call) {
  on_both_servers([](const SshServer&, SshRunner& runner) {
    const auto pid = runner.exec({.command = "sleep 100 & printf $!", .timeout = 50s}).out;
    BOOST_TEST(runner.exec({.command = "kill " + pid}).status == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_command_may_ignore_an_endless_input) {
  on_both_servers([](const SshServer&, SshRunner& runner) {
    const auto zeros = [](std::span<char> buffer) {
      std::fill(buffer.begin(), buffer.end(), '\0');
      return buffer.size();
    };
    BOOST_TEST(runner.exec_stream({.command = "exit 4"}, {.input = zeros}) == 4);
    BOOST_TEST(runner.exec({.command = "echo next"}).out == "next\n");
  });
}

BOOST_AUTO_TEST_CASE(a_stop_or_a_timeout_kills_the_whole_group_and_keeps_the_connection) {
  on_both_servers([](const SshServer& server, SshRunner& runner) {
    const std::string stubborn = "trap '' TERM; sleep 100 & printf $!; wait";
    std::string pid;
    std::stop_source stop;
    const auto stopped = error_of([&] {
      runner.exec_stream({.command = stubborn, .stop = stop.get_token()}, {.out = [&](auto text) {
                           pid = text;
                           stop.request_stop();
                         }});
    });
    BOOST_TEST(stopped.errc() == Errc::cancelled);
    BOOST_TEST(process_ends(pid));
    const auto late = error_of([&] {
      runner.exec_stream({.command = stubborn, .timeout = 500ms},
                         {.out = [&](auto text) { pid = text; }});
    });
    BOOST_TEST(late.errc() == Errc::timed_out);
    BOOST_TEST(process_ends(pid));
    BOOST_TEST(runner.exec({.command = "echo next"}).out == "next\n");
    BOOST_TEST(server.connections() == 1);
  });
}

BOOST_AUTO_TEST_CASE(a_streams_exception_is_passed_on_and_a_cut_input_never_looks_whole) {
  on_both_servers([](const SshServer& server, SshRunner& runner) {
    const auto broken = [&](std::span<char>) -> std::size_t {
      comes_true([&] { return std::filesystem::exists(server.path("home/started")); });
      throw Error(Errc::not_started, "from the source");
    };
    const auto error = error_of([&] {
      runner.exec_stream({.command = "printf $$ >pid; : >started; cat && : >whole"},
                         {.input = broken});
    });
    BOOST_TEST(error.errc() == Errc::not_started);
    BOOST_TEST(error.message() == "from the source");
    BOOST_TEST(process_ends(read_file(server.path("home/pid"))));
    BOOST_TEST(!std::filesystem::exists(server.path("home/whole")));
    BOOST_CHECK_THROW(
        runner.exec_stream({.command = "yes"}, {.out = [](auto) { throw std::range_error(""); }}),
        std::range_error);
    BOOST_TEST(runner.exec({.command = "echo next"}).out == "next\n");
  });
}

BOOST_AUTO_TEST_CASE(exec_holds_a_bounded_output_and_refuses_a_nul) {
  if (!SshServer::installed()) return;
  const SshServer server;
  auto options = server.options();
  options.max_held_bytes = 1000;
  SshRunner runner(options);
  BOOST_TEST(error_of([&] { runner.exec({.command = "yes"}); }).errc() == Errc::limit_exceeded);
  BOOST_TEST(error_of([&] { runner.exec({.command = std::string("a\0b", 3)}); }).errc() ==
             Errc::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
