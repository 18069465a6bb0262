#include "transport/channel_fixture.hpp"

BOOST_FIXTURE_TEST_SUITE(process_runner, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(a_request_reaches_the_shell_behind_the_prefix) {
  const auto input = random_bytes(3'000'000, 1);
  const auto result = ProcessRunner({.prefix = {"env", "B=prefix"}})
                          .exec({.command = "cat; echo \"$A $B $PWD\" >&2; exit 4",
                                 .cwd = temp,
                                 .env = {{"A", "$(it's)"}},
                                 .input = input});
  BOOST_TEST((result.out == input));
  BOOST_TEST(result.err == "$(it's) prefix " + temp + "\n");
  BOOST_TEST(result.status == 4);
}

BOOST_AUTO_TEST_CASE(a_command_may_be_longer_than_one_argument) {
  const std::string word(300'000, 'x');
  BOOST_TEST((ProcessRunner().exec({.command = "printf %s " + word}).out == word));
}

BOOST_AUTO_TEST_CASE(a_signal_is_a_status_and_unread_input_is_no_error) {
  const std::string input(5'000'000, 'x');
  BOOST_TEST(ProcessRunner().exec({.command = "kill -KILL $$", .input = input}).status == 137);
}

BOOST_AUTO_TEST_CASE(a_missing_program_certainly_did_not_start) {
  const auto error =
      error_of([&] { ProcessRunner({.prefix = {root / "absent"}}).exec({.command = "true"}); });
  BOOST_TEST(error.errc() == Errc::not_started);
  BOOST_TEST(contains(error.what(), "absent"));
}

BOOST_AUTO_TEST_CASE(endless_output_meets_a_limit) {
  const ProcessRunner runner({.max_held_bytes = 100'000});
  BOOST_TEST(error_of([&] { runner.exec({.command = "yes"}); }).errc() == Errc::limit_exceeded);
}

BOOST_AUTO_TEST_CASE(a_timeout_or_a_stop_ends_the_whole_process_group) {
  const std::string command = "trap '' TERM; sleep 60 & echo $! >pid; echo started; wait";
  BOOST_TEST(error_of([&] {
               ProcessRunner().exec(
                   {.command = command, .cwd = root.path(), .timeout = Duration(700)});
             }).errc() == Errc::timed_out);
  BOOST_TEST(ends("pid"));
  std::stop_source stop;
  BOOST_TEST(error_of([&] {
               ProcessRunner().exec_stream(
                   {.command = command, .cwd = root.path(), .stop = stop.get_token()},
                   {.out = [&](std::string_view /*bytes*/) { stop.request_stop(); }});
             }).errc() == Errc::cancelled);
  BOOST_TEST(ends("pid"));
}

BOOST_AUTO_TEST_SUITE_END()
