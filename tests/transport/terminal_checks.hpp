#pragma once

#include <atomic>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "transport/channel_fixture.hpp"
#include "transport/conversation.hpp"

// What a command with a terminal can count on, whichever runner gives it one.
namespace sandsync::test {

inline void check_terminal_and_status(detail::Channel& channel) {
  for (const int status : {0, 7, 255}) {
    const auto result = channel.run(
        "test -t 0 && test -t 1 && echo \"$TERM $X $PWD\" >/dev/tty; printf '~' >&2; exit " +
            std::to_string(status),
        {.cwd = "/", .env = {{"X", "\xF6"}}, .terminal = Terminal{.type = "vt100"}});
    BOOST_TEST(result.out == "vt100 \xF6 /\r\n~");
    BOOST_TEST(result.status == status);
  }
  BOOST_TEST(channel.run("seq 20000", {.terminal = Terminal{}}).out.ends_with("\n20000\r\n"));
}

inline void check_keys_and_sizes(detail::Channel& channel) {
  std::atomic<TerminalSize> size = TerminalSize{.rows = 30, .columns = 100};
  Conversation user(
      {{"30 100", "~.\r", [&] { size = {.rows = 40, .columns = 120}; }}, {"ready", "\x03"}});
  auto options = user.options();
  options.terminal = Terminal{.size = [&] { return size.load(); }};
  const auto result = channel.run(R"sh(stty size; read -r line; echo "got $line"
    until [ "$(stty size)" = '40 120' ]; do sleep 0.05; done
    sh -c 'trap "echo caught; exit 0" INT; echo ready; while :; do sleep 0.05; done'
    exit 5)sh",
                                  options);
  BOOST_TEST(result.status == 5, user.shown);
  BOOST_TEST(contains(user.shown, "got ~.\r\n"));
  BOOST_TEST(contains(user.shown, "caught"));

  Conversation impatient{{.prompt = "ready", .answer = "\x03"}};
  options = impatient.options();
  options.terminal = Terminal{};
  BOOST_TEST(channel.run("sh -c 'echo ready; exec sleep 100'; echo on", options).status == 130);
}

inline void check_endings(detail::Channel& channel, const ChannelFixture& fixture) {
  const std::string stubborn = "trap '' HUP TERM; echo $$ >pid; echo ready; sleep 100";
  const std::stop_source stop;
  Conversation user{{.prompt = "ready", .first = [&] { std::stop_source(stop).request_stop(); }}};
  auto options = user.options();
  options.cwd = fixture.root.path();
  options.stop = stop.get_token();
  options.terminal = Terminal{};
  BOOST_TEST(error_of([&] { channel.run(stubborn, options); }).errc() == Errc::cancelled);
  BOOST_TEST(fixture.ends("pid"));

  const auto late = channel.run("sleep 100", {.timeout = Duration(200), .terminal = Terminal{}});
  BOOST_TEST(late.timed_out);
  BOOST_TEST(late.status == 124);

  const Input broken = [](auto, const auto&) -> std::size_t { throw std::range_error("keys"); };
  BOOST_CHECK_THROW(channel.run("sleep 100", {.input = broken, .terminal = Terminal{}}),
                    std::range_error);
}

}  // namespace sandsync::test
