// The contract of a channel, on every kind.
#include <boost/mpl/list.hpp>
#include <stop_token>

#include "transport/channel_fixture.hpp"

BOOST_FIXTURE_TEST_SUITE(every_channel, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;

struct OverStream {
  static auto make(const ChannelFixture& fixture) { return fixture.stream(); }
};
struct OverText {
  static auto make(const ChannelFixture& fixture) { return fixture.quirky(); }
};
template <class Provider>
struct Over {
  static auto make(const ChannelFixture& fixture) {
    return detail::make_native_channel(detail::native_adapter(std::make_shared<Provider>()),
                                       fixture.options);
  }
};
using Kinds =
    boost::mpl::list<OverStream, OverText, Over<FakeFileProvider>, Over<FakeOperationProvider>>;

BOOST_AUTO_TEST_CASE_TEMPLATE(bytes_go_both_ways_in_every_format, K, Kinds) {
  for (const auto compression : {Compression::zstd, Compression::gzip, Compression::none}) {
    options.compression = compression;
    const auto channel = K::make(*this);
    round_trip(*channel, 0);
    round_trip(*channel, compression == Compression::none ? 4'500'000 : 150'000);
    BOOST_TEST(litter() == "");
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_probe_lists_tools_and_answers_a_question, K, Kinds) {
  const auto channel = K::make(*this);
  BOOST_TEST(channel->probe("printf 'a\\r\\n\xF6'; exit 3", {}).value() == "a\r\n\xF6");
  BOOST_TEST(channel->tools({}).has("tar"));
  BOOST_TEST(channel->traffic().calls == 1U);
  BOOST_TEST(channel->diagnose({}).facts.at(0).first == "transport");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(steps_run_in_order_and_then_commands, K, Kinds) {
  std::string first;
  std::string second;
  auto secret = upload_of("secret", box + "/new/key");
  secret.mode = 0440;
  exchange(
      *K::make(*this),
      {{.script = in_box("receive cat >log; echo $LC_ALL; cat"),
        .upload = upload_of("1"),
        .open_reply = reply_into(first)},
       {.upload = secret},
       {.script = in_box("receive head -c 1 >>log; umask"),
        .upload = upload_of(std::string(300'000, '2')),
        .open_reply = reply_into(second)}},
      {{.command = "printf 3 >>log", .cwd = box}, {.command = "cat new/key >>log", .cwd = box}});
  BOOST_TEST(first == "C\n");
  BOOST_TEST(second == sh("/", "umask") + "\n");
  BOOST_TEST(read_file(box + "/log") == "123secret");
  BOOST_TEST(sh(box, "stat -c %a new/key") == "440");
  BOOST_TEST(sh(box, "stat -c %a .") == sh(box, "mkdir usual; stat -c %a usual"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_failed_step_stops_the_rest_and_says_why, K, Kinds) {
  std::string reply;
  const auto channel = K::make(*this);
  const auto error = error_of([&] {
    exchange(*channel,
             {{.script = in_box("echo because >&2; (exit 7); touch after"),
               .upload = upload_of(random_bytes(300'000, 1)),
               .open_reply = reply_into(reply)},
              {.script = in_box("touch after")}},
             {{.command = in_box("touch after")}});
  });
  BOOST_TEST(error.errc() == Errc::sandbox_failed);
  BOOST_TEST(error.details().status.value() == 7);
  BOOST_TEST(contains(error.details().output, "because"));
  BOOST_TEST(!std::filesystem::exists(box + "/after"));
  exchange(*channel, {{.script = ":"}});
  BOOST_TEST(litter() == "");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_killed_step_is_not_a_success, K, Kinds) {
  const auto error = error_of(
      [&] { exchange(*K::make(*this), {{.script = "sh -c 'kill -KILL $PPID'; sleep 1"}}); });
  BOOST_TEST(error.errc() == Errc::sandbox_failed);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_failed_command_stops_the_rest_and_says_why, K, Kinds) {
  const auto channel = K::make(*this);
  const auto error = error_of([&] {
    exchange(*channel, {}, {{.command = "echo because; exit 9"}, {.command = in_box(":")}});
  });
  BOOST_TEST(error.errc() == Errc::command_failed);
  BOOST_TEST(error.details().status.value() == 9);
  BOOST_TEST(contains(error.details().output, "because"));
  BOOST_TEST(!std::filesystem::exists(box));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_producers_own_error_is_passed_on_and_nothing_lands, K, Kinds) {
  unsigned attempts = 0;
  const auto produce = [&](const Sink& out) {
    ++attempts;
    out(random_bytes(5'000'000, 1));
    throw Error(Errc::io_error, "the disk failed");
  };
  const auto error = error_of([&] {
    exchange(*K::make(*this), {{.upload = detail::Upload{.produce = produce, .path = box + "/f"}}});
  });
  BOOST_TEST(error.message() == "the disk failed");
  BOOST_TEST(attempts == 1U);
  BOOST_TEST(!std::filesystem::exists(box + "/f"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_script_may_be_longer_than_any_command, K, Kinds) {
  const auto word = detail::to_hex(random_bytes(100'000, 2));
  std::string reply;
  exchange(*K::make(*this), {{.script = "word=" + word + "\nprintf %s \"$word\"; receive cat",
                              .upload = upload_of("!"),
                              .open_reply = reply_into(reply)}});
  BOOST_TEST((reply == word + "!"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_users_command_gives_its_exact_output_and_status, K, Kinds) {
  const auto channel = K::make(*this);
  const auto result = channel->run(R"(cat; printf '%s\0~' "$A"; pwd >&2; kill -KILL $$)",
                                   {.cwd = temp, .env = {{"A", "it's\r\n\xF6"}}});
  BOOST_TEST(result.out == std::string("it's\r\n\xF6\0~", 9));
  BOOST_TEST(result.err == temp + "\n");
  BOOST_TEST(result.status == 137);
  const auto cut = channel->run("printf ab; seq 50000; printf yz", {.max_output_bytes = 4});
  BOOST_TEST(cut.out == "abyz");
  BOOST_TEST(cut.dropped_bytes == 288'894U);
  BOOST_TEST(litter() == "");
}

using Runners = boost::mpl::list<OverStream, OverText>;

BOOST_AUTO_TEST_CASE_TEMPLATE(a_timeout_ends_the_whole_process_group, K, Runners) {
  const auto result = K::make(*this)->run("trap '' TERM; sleep 60 & echo $! >pid; echo early; wait",
                                          {.cwd = root.path(), .timeout = Duration(1500)});
  BOOST_TEST(result.timed_out);
  BOOST_TEST(result.status == 124);
  BOOST_TEST(result.out == "early\n");
  BOOST_TEST(ends("pid"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(output_is_live_and_a_stop_ends_the_process_group, K, Runners) {
  std::stop_source stop;
  const auto error = error_of([&] {
    K::make(*this)->run("sleep 60 & echo $! >pid; echo started; wait",
                        {.cwd = root.path(),
                         .on_out = [&](std::string_view /*bytes*/) { stop.request_stop(); },
                         .stop = stop.get_token()});
  });
  BOOST_TEST(error.errc() == Errc::cancelled);
  BOOST_TEST(ends("pid"));
  BOOST_TEST(litter() == "");
}

BOOST_AUTO_TEST_SUITE_END()
