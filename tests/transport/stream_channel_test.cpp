#include <atomic>
#include <thread>

#include "transport/channel_fixture.hpp"

BOOST_FIXTURE_TEST_SUITE(stream_channel, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;
using testing::FaultyRunner;
using testing::Loss;

/// A stream into this machine, with a hook that may change the call.
struct Tampered : ProcessRunner {
  using Hook = std::function<int(const ProcessRunner&, ExecRequest, ExecStreams)>;

  explicit Tampered(Hook tamper, const std::string& path = detail::environment("PATH"))
      : ProcessRunner({.prefix = {"env", "PATH=" + path}}), hook(std::move(tamper)) {}

  int exec_stream(const ExecRequest& request, const ExecStreams& streams) const {
    return hook(*this, request, streams);
  }

  Hook hook;
};

template <class R>
auto channel_on(R runner, const TransportOptions& options) {
  return detail::make_stream_channel(detail::AnyRunner(std::move(runner)), options);
}

BOOST_AUTO_TEST_CASE(steps_with_one_upload_are_one_call) {
  const auto channel = stream();
  channel->tools({});
  std::string reply;
  exchange(*channel, {{.script = in_box("echo first >log")},
                      {.script = in_box("receive cat >>log"), .upload = upload_of("second")},
                      {.script = in_box("cat log"), .open_reply = reply_into(reply)}});
  BOOST_TEST(reply == "first\nsecond");
  BOOST_TEST(channel->traffic().calls == 2U);
  BOOST_TEST(!std::filesystem::exists(scratch));
}

BOOST_AUTO_TEST_CASE(the_sandbox_has_the_first_bytes_before_the_last_are_produced) {
  for (const auto compression : {Compression::zstd, Compression::gzip, Compression::none}) {
    options.compression = compression;
    std::filesystem::remove_all(box);
    bool arrived = false;
    const auto block = random_bytes(1'200'000, 1);
    const auto produce = [&](const Sink& out) {
      for (int n = 0; n < 500 && !arrived; ++n) {
        out(block);
        arrived = std::filesystem::exists(box + "/seen");
      }
    };
    exchange(*stream(), {{.script = in_box("first() { head -c 1; touch seen; }; receive first"),
                          .upload = detail::Upload{.produce = produce}}});
    BOOST_TEST(arrived);
  }
}

BOOST_AUTO_TEST_CASE(it_works_on_busybox_alone_and_on_toybox) {
  if (!have_tool("busybox") || !have_tool("toybox")) return;
  for (const auto& path : {busybox_without(), dash_without("gzip gunzip setsid"), toybox()}) {
    for (const auto compression : {Compression::automatic, Compression::none}) {
      options.compression = compression;
      round_trip(*stream(path));
    }
    BOOST_TEST(stream(path)->run("echo hello", {}).out == "hello\n");
  }
}

BOOST_AUTO_TEST_CASE(an_upload_that_ends_early_is_never_taken_for_a_whole_one) {
  if (!have_tool("busybox") || !have_tool("toybox")) return;
  const auto usual = detail::environment("PATH");
  const std::vector<std::pair<std::string, Compression>> setups{
      {usual, Compression::zstd},
      {usual, Compression::gzip},
      {usual, Compression::none},
      {busybox_without(), Compression::gzip},
      {toybox(), Compression::gzip}};
  for (const auto& setup : setups) {
    for (const std::size_t kept : {0U, 50'000U}) {
      BOOST_TEST_INFO_SCOPE(setup.first << " " << static_cast<int>(setup.second) << " " << kept);
      const auto cut = [&](const ProcessRunner& real, ExecRequest request, ExecStreams streams) {
        streams.input = [source = streams.input, left = kept](std::span<char> buffer) mutable {
          const auto count = source(buffer.first(std::min(left, buffer.size())));
          left -= count;
          return count;
        };
        return real.exec_stream(request, streams);
      };
      options.compression = setup.second;
      const auto error = error_of([&] {
        exchange(*channel_on(Tampered(cut, setup.first), options),
                 {{.upload = upload_of(random_bytes(100'000, 1), box + "/file")}});
      });
      BOOST_TEST(error.errc() == Errc::sandbox_failed);
      BOOST_TEST(sh(box, "ls -A") == "");
    }
  }
}

BOOST_AUTO_TEST_CASE(banners_are_not_part_of_a_reply_or_of_a_commands_output) {
  const auto channel = channel_on(
      ProcessRunner(
          {.prefix = {"sh", "-c", "echo hi ~#; echo hi >&2; \"$@\"; echo bye; echo bye >&2", "-"}}),
      options);
  round_trip(*channel);
  const auto result = channel->run("echo out; echo err >&2", {});
  BOOST_TEST(result.out + result.err == "out\nerr\n");
}

BOOST_AUTO_TEST_CASE(status_zero_without_the_end_of_the_reply_is_not_a_success) {
  const auto lose_tail = [](const ProcessRunner& real, ExecRequest request, ExecStreams streams) {
    std::string out;
    real.exec_stream(
        request, {.input = streams.input, .out = [&](std::string_view bytes) { out += bytes; }});
    streams.out(out.substr(0, out.size() - 2));
    return 0;
  };
  const auto channel = channel_on(Tampered(lose_tail), options);
  BOOST_TEST(error_of([&] { round_trip(*channel); }).errc() == Errc::outcome_unknown);
  BOOST_TEST(error_of([&] { channel->run("echo ran >>log", {.cwd = temp}); }).errc() ==
             Errc::outcome_unknown);
  BOOST_TEST(read_file(temp + "/log") == "ran\n");
}

BOOST_AUTO_TEST_CASE(lost_steps_are_repeated_and_a_lost_command_is_not) {
  FaultyRunner runner{ProcessRunner()};
  for (const auto loss : {Loss::request, Loss::reply}) {
    for (std::uint64_t n = 1; n <= 3; ++n) {
      std::filesystem::remove_all(box);
      runner.reset({.fail_call = n, .loss = loss});
      const auto action = [&] {
        exchange(*channel_on(runner, options),
                 {{.script = in_box("receive cat >log"), .upload = upload_of("sent ")}},
                 {{.command = "printf ran >>log", .cwd = box}});
      };
      if (n < 3) action();
      if (n == 3) BOOST_TEST(error_of(action).errc() == Errc::outcome_unknown);
      BOOST_TEST(read_file(box + "/log") ==
                 (n == 3 && loss == Loss::request ? "sent " : "sent ran"));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_command_that_certainly_did_not_start_is_tried_again) {
  const FaultyRunner runner(ProcessRunner(), {.before_call = [](std::uint64_t call) {
                              if (call < 3) throw Error(Errc::not_started, "not yet");
                            }});
  BOOST_TEST(channel_on(runner, options)->run("echo ran", {}).out == "ran\n");
  BOOST_TEST(runner.calls() == 3U);
}

BOOST_AUTO_TEST_CASE(a_refused_login_is_not_tried_again) {
  const FaultyRunner runner(ProcessRunner(), {.before_call = [](std::uint64_t /*call*/) {
                              throw Error(Errc::auth_failed, "wrong key");
                            }});
  BOOST_TEST(error_of([&] { round_trip(*channel_on(runner, options)); }).errc() ==
             Errc::auth_failed);
  BOOST_TEST(runner.calls() == 1U);
}

BOOST_AUTO_TEST_CASE(a_retry_first_ends_the_shell_of_the_call_that_was_lost) {
  std::jthread far_side;
  const auto drop_once = [&](const ProcessRunner& real, ExecRequest request, ExecStreams streams) {
    if (far_side.joinable()) return real.exec_stream(request, streams);
    far_side = std::jthread([&, request] {
      (void)real.exec({.command = "exec >" + shell_quote(temp + "/out") + "\n" + request.command});
    });
    sh(root.path(), "for n in $(seq 400); do [ -s pid ] && break; sleep 0.05; done");
    streams.out(read_file(temp + "/out"));
    return 255;
  };
  const auto script =
      "cd " + shell_quote(root.path()) + "; [ -s pid ] || { sleep 60 & echo $! >pid; wait; }";
  const auto channel = channel_on(Tampered(drop_once), options);
  exchange(*channel, {{.script = script}});
  BOOST_TEST(ends("pid"));
  far_side.join();
}

BOOST_AUTO_TEST_CASE(without_setsid_a_timeout_still_ends_a_commands_children) {
  if (!have_tool("busybox")) return;
  // The prefix puts the command out of the runner's own reach, as another machine would.
  const ProcessRunner far({.prefix = {"setsid", "-w", "env", "PATH=" + dash_without("setsid")}});
  const auto result =
      channel_on(far, options)
          ->run("sleep 60 & echo $! >pid; wait", {.cwd = root.path(), .timeout = Duration(700)});
  BOOST_TEST(result.timed_out);
  BOOST_TEST(ends("pid"));
}

BOOST_AUTO_TEST_CASE(a_stream_without_input_is_refused_clearly) {
  const ProcessRunner deaf({.prefix = {"sh", "-c", "\"$@\" </dev/null", "-"}});
  BOOST_TEST(contains(error_of([&] { round_trip(*channel_on(deaf, options)); }).what(),
                      "standard input does not reach"));
}

BOOST_AUTO_TEST_CASE(stale_memory_leads_to_a_new_probe) {
  if (!have_tool("busybox")) return;
  const auto changed = stream(busybox_without());
  changed->recall("channel 1\ntools tar zstd\nstdin 1\n");
  round_trip(*changed);
  BOOST_TEST(!changed->tools({}).has("zstd"));
  changed->recall("channel 1\ntools tar zstd\n");
  BOOST_TEST(!changed->tools({}).has("zstd"));
}

BOOST_AUTO_TEST_SUITE_END()
