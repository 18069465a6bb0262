// A command's standard input, on streams and through text calls.
#include <algorithm>
#include <stdexcept>

#include "transport/channel_fixture.hpp"
#include "transport/conversation.hpp"

namespace sandsync::test {

struct InputFixture : ChannelFixture {
  [[nodiscard]] std::vector<std::shared_ptr<Channel>> both() const { return {stream(), quirky()}; }

  static void echo(Channel& channel, std::size_t size) {
    const auto bytes = random_bytes(size, size);
    const auto result = channel.run("cat; exit 3", {.input = input_of(bytes)});
    BOOST_TEST(result.status == 3);
    BOOST_TEST(result.out.size() == size);
    BOOST_TEST((result.out == bytes));
  }

  /// It leaves the file `whole` if its input ends.
  static constexpr const char* reader =
      "echo $$ >pid; echo ready; while read -r line; do :; done; :>whole";
};

/// Ends the stream early, or refuses the first command after reading some of its input.
struct UnsteadyRunner : ProcessRunner {
  std::size_t cut_at = SIZE_MAX;
  std::shared_ptr<bool> refuses = std::make_shared<bool>(false);

  int exec_stream(const ExecRequest& request, const ExecStreams& streams) const {
    if (std::exchange(*refuses, false)) {
      std::array<char, 1000> lost{};
      for (int reads = 0; reads < 3; ++reads) streams.input(lost);
      throw Error(Errc::not_started, "not now");
    }
    auto given = streams;
    given.input = [&, left = cut_at](std::span<char> buffer) mutable {
      const auto count = std::min(streams.input(buffer), left);
      left -= count;
      return count;
    };
    return ProcessRunner::exec_stream(request, given);
  }
};

}  // namespace sandsync::test

BOOST_FIXTURE_TEST_SUITE(run_input, sandsync::test::InputFixture)

using namespace sandsync;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(any_bytes_arrive) {
  for (const auto& channel : both()) {
    echo(*channel, 0);
    echo(*channel, 5'000'000);
    BOOST_TEST(channel->run("cat", {}).status == 0);
  }
  echo(*quirky({.input = Stdin::refused}), 400'000);
  echo(*quirky({.input = Stdin::empty, .declared = {.max_command_bytes = 4096}}), 10'000);
  BOOST_TEST(litter() == "");
}

BOOST_AUTO_TEST_CASE(other_shells_will_do) {
  if (!have_tool("busybox")) return;
  const auto bash = path_with("busybox --install -s .; rm -f sh setsid; ln -s /bin/bash sh");
  for (const auto& path : {busybox_without(), dash_without("setsid"), bash}) {
    echo(*stream(path), 300'000);
    echo(*quirky({.path = path}), 300'000);
  }
}

BOOST_AUTO_TEST_CASE(a_stream_says_what_it_lacks) {
  const auto deaf = detail::make_stream_channel(
      detail::AnyRunner(ProcessRunner({.limits = {.has_stdin = false}})));
  BOOST_TEST(error_of([&] { echo(*deaf, 1); }).errc() == Errc::invalid_argument);
  if (!have_tool("busybox")) return;
  BOOST_TEST(error_of([&] { echo(*stream(dash_without("dd")), 1); }).errc() == Errc::missing_tool);
}

BOOST_AUTO_TEST_CASE(lost_and_repeated_calls_change_nothing) {
  const QuirkyRunner runner{{.input = Stdin::empty, .temp = temp}};
  for (const auto loss : {testing::Loss::request, testing::Loss::reply, testing::Loss::delayed}) {
    for (const unsigned call : {4U, 5U, 6U}) {
      testing::FaultyRunner faulty(runner);
      const auto deliver = [&](std::uint64_t number) {
        if (number == call + 3 && faulty.held() != 0) faulty.deliver_held();
      };
      faulty.reset({.fail_call = call, .loss = loss, .after_call = deliver});
      echo(*text_channel(faulty), 200'000);
    }
  }
  echo(*quirky({.input = Stdin::empty, .twice = true}), 200'000);
  echo(*quirky({.input = Stdin::empty, .max_command = 20'000}), 100'000);
}

BOOST_AUTO_TEST_CASE(a_command_that_never_began_gets_all_of_it_again) {
  const UnsteadyRunner runner;
  const auto channel = detail::make_stream_channel(detail::AnyRunner(runner), options);
  channel->tools({});
  *runner.refuses = true;
  echo(*channel, 100'000);
}

BOOST_AUTO_TEST_CASE(a_command_answers_before_the_end) {
  for (const auto& channel : both()) {
    Conversation user{{"", "one\n"}, {"<one>", "two\n"}, {"<two>", ""}};
    channel->run("while read -r line; do echo \"<$line>\"; done; echo end", user.options());
    BOOST_TEST(user.shown == "<one>\n<two>\nend\n");
  }
}

BOOST_AUTO_TEST_CASE(a_command_need_not_read_it) {
  const Input endless = [](std::span<char> buffer, const auto&) {
    std::ranges::fill(buffer, 'y');
    return buffer.size();
  };
  for (const auto& channel : both()) {
    BOOST_TEST(channel->run("head -c 3; sleep 0.3", {.input = endless}).out == "yyy");
    Conversation silent{{.prompt = "never"}};
    BOOST_TEST(channel->run("exit 4", silent.options()).status == 4);
    const auto holder = "exec 3<&0; sleep 100 <&3 >/dev/null 2>&1 & sleep 0.3; printf $!";
    sh("/", "kill " + channel->run(holder, {.input = endless}).out);
    BOOST_TEST(channel->run("sleep 100", {.timeout = Duration(200), .input = endless}).timed_out);
  }
}

BOOST_AUTO_TEST_CASE(a_cut_stream_never_looks_whole) {
  UnsteadyRunner runner;
  runner.cut_at = 300'000;
  const auto channel = detail::make_stream_channel(detail::AnyRunner(runner), options);
  const RunOptions given{.cwd = root.path(), .input = input_of(std::string(400'000, '\n'))};
  BOOST_TEST(error_of([&] { channel->run(reader, given); }).errc() == Errc::outcome_unknown);
  BOOST_TEST(ends("pid"));
  BOOST_TEST(!std::filesystem::exists(root / "whole"));
}

BOOST_AUTO_TEST_CASE(an_exception_or_a_stop_ends_the_command_first) {
  for (const auto& channel : both()) {
    for (const auto code : {Errc::io_error, Errc::cancelled}) {
      std::stop_source stop;
      const auto give_up = [&] {
        if (code != Errc::cancelled) throw Error(code, "the input failed");
        stop.request_stop();
      };
      Conversation user{{"", "line\n"}, {"ready", "line\n", give_up}, {"never"}};
      auto given = user.options();
      given.cwd = root.path();
      given.stop = stop.get_token();
      BOOST_TEST(error_of([&] { channel->run(reader, given); }).errc() == code);
      BOOST_TEST(ends("pid"));
      BOOST_TEST(!std::filesystem::remove(root / "whole"),
                 channel->diagnose({}).facts.at(0).second << ", " << code);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
