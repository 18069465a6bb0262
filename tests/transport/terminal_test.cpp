#include "transport/terminal_checks.hpp"

BOOST_FIXTURE_TEST_SUITE(run_terminal, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(a_command_has_a_terminal_and_a_status) {
  check_terminal_and_status(*text_channel(ProcessRunner()));
}

BOOST_AUTO_TEST_CASE(keys_and_sizes_arrive) {
  check_keys_and_sizes(*text_channel(ProcessRunner()));
}

BOOST_AUTO_TEST_CASE(a_stop_a_timeout_or_an_exception_ends_it) {
  check_endings(*text_channel(ProcessRunner()), *this);
}

BOOST_AUTO_TEST_CASE(each_prefix_starts_in_the_runners_directory) {
  const auto channel = detail::make_stream_channel(detail::AnyRunner(ProcessRunner(
      {.prefix = {"env", "X=plain"}, .terminal_prefix = {"env", "X=terminal"}, .cwd = "/usr"})));
  BOOST_TEST(channel->run("echo $X $PWD", {}).out == "plain /usr\n");
  BOOST_TEST(channel->run("echo $X $PWD", {.terminal = Terminal{}}).out == "terminal /usr\r\n");
}

BOOST_AUTO_TEST_CASE(a_runner_without_terminals_runs_nothing) {
  for (const auto& channel : {quirky(), stream()}) {
    const RunOptions given{.cwd = root.path(), .terminal = Terminal{}};
    BOOST_TEST(error_of([&] { channel->run(":>ran", given); }).errc() == Errc::invalid_argument);
    BOOST_TEST(!std::filesystem::exists(root / "ran"));
  }
}

BOOST_AUTO_TEST_CASE(a_lost_call_is_not_repeated) {
  struct Losing : ProcessRunner {
    int exec_terminal(const ExecRequest& request, const TerminalStreams& streams) const {
      ProcessRunner::exec_terminal(request, streams);
      throw std::runtime_error("lost");
    }
  };
  const RunOptions given{.cwd = root.path(), .terminal = Terminal{}};
  const auto error = error_of([&] { text_channel(Losing())->run("echo once >>ran", given); });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  BOOST_TEST(read_file(root / "ran") == "once\n");
}

BOOST_AUTO_TEST_SUITE_END()
