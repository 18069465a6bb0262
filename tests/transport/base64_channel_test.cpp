#include <atomic>
#include <thread>

#include "transport/channel_fixture.hpp"

BOOST_FIXTURE_TEST_SUITE(base64_channel, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;
using testing::FaultyRunner;
using testing::Loss;

/// Transfers and a command work, and leave nothing behind.
void check_everything(ChannelFixture& fixture, const Quirks& quirks) {
  const auto channel = fixture.quirky(quirks);
  fixture.round_trip(*channel);
  const auto result = channel->run("echo out; echo err >&2; exit 3", {});
  BOOST_TEST(result.out + result.err + std::to_string(result.status) == "out\nerr\n3");
  BOOST_TEST(fixture.litter() == "");
}

BOOST_AUTO_TEST_CASE(it_works_without_standard_input) {
  for (const auto input : {Stdin::empty, Stdin::refused, Stdin::silent}) {
    check_everything(*this, {.input = input});
  }
}

BOOST_AUTO_TEST_CASE(it_uses_input_that_never_ends) {
  const auto channel = quirky({.input = Stdin::never_ends});
  round_trip(*channel, 500'000);
  BOOST_TEST(channel->traffic().calls == 2U);
}

BOOST_AUTO_TEST_CASE(it_finds_the_limits_on_commands_and_input) {
  check_everything(*this, {.input = Stdin::empty, .max_command = 16'000});
  check_everything(*this, {.max_input = 90'000});
}

BOOST_AUTO_TEST_CASE(it_keeps_within_declared_limits_without_one_failed_call) {
  options.retries = 0;
  const auto channel = quirky(
      {.input = Stdin::refused,
       .max_command = 4096,
       .max_output = 2000,
       .declared = {.has_stdin = false, .max_command_bytes = 4096, .max_output_bytes = 2000}});
  round_trip(*channel, 8000);
  BOOST_TEST(!contains(channel->learned(), "output"));
}

BOOST_AUTO_TEST_CASE(it_finds_where_output_is_cut) {
  for (const auto cut : {Cut::keep_head, Cut::keep_tail, Cut::keep_ends}) {
    check_everything(*this, {.max_output = 24'000, .cut = cut, .banner = true, .crlf = true});
  }
}

BOOST_AUTO_TEST_CASE(it_sees_through_banners_line_ends_and_merged_streams) {
  check_everything(*this, {.banner = true, .crlf = true, .merge_stderr = true});
  check_everything(*this, {.trim = true});
}

BOOST_AUTO_TEST_CASE(it_works_on_busybox_alone) {
  if (have_tool("busybox")) check_everything(*this, {.path = busybox_without()});
}

BOOST_AUTO_TEST_CASE(it_works_on_toybox_and_a_shell) {
  if (!have_tool("toybox")) return;
  check_everything(*this, {.path = toybox()});
  check_everything(*this, {.input = Stdin::never_ends, .path = toybox()});
}

BOOST_AUTO_TEST_CASE(it_works_under_bash) {
  if (!have_tool("busybox")) return;
  for (const std::string hidden : {"", "setsid"}) {
    const auto path = dash_without(hidden);
    sh(path, "ln -sf \"$BASH\" sh");
    check_everything(*this, {.path = path});
  }
}

BOOST_AUTO_TEST_CASE(it_works_without_a_compressor_a_hash_tool_setsid_or_timeout) {
  if (!have_tool("busybox")) return;
  const std::string hidden = "gzip gunzip md5sum sha256sum cksum setsid timeout";
  check_everything(*this, {.path = dash_without(hidden)});
  check_everything(*this, {.path = dash_without(hidden + " awk")});
}

BOOST_AUTO_TEST_CASE(a_sandbox_without_tar_is_refused_in_one_sentence) {
  if (!have_tool("busybox")) return;
  const auto error = error_of([&] { round_trip(*quirky({.path = dash_without("tar")})); });
  BOOST_TEST(error.errc() == Errc::missing_tool);
  BOOST_TEST(contains(error.what(), "no 'tar'"));
  BOOST_TEST(!std::filesystem::exists(box));
}

BOOST_AUTO_TEST_CASE(steps_and_commands_outlast_a_short_time_limit) {
  options.retries = 8;
  exchange(*quirky({.time_limit = Duration(1000)}),
           {{.script = in_box("sleep 1.5; echo step >>log")}},
           {{.command = "sleep 1.5; echo command >>log", .cwd = box}});
  BOOST_TEST(read_file(box + "/log") == "step\ncommand\n");
}

BOOST_AUTO_TEST_CASE(a_command_runs_once_when_the_provider_repeats_every_call) {
  exchange(*quirky({.twice = true}), {{.script = in_box(":")}},
           {{.command = "echo ran >>log", .cwd = box}});
  BOOST_TEST(read_file(box + "/log") == "ran\n");
}

BOOST_AUTO_TEST_CASE(any_one_call_may_be_lost) {
  const auto bytes = random_bytes(70'000, 3);
  FaultyRunner runner(QuirkyRunner{
      {.input = Stdin::empty, .temp = temp, .declared = {.max_output_bytes = 60'000}}});
  for (const auto loss : {Loss::request, Loss::reply}) {
    for (std::uint64_t n = 1; n == 1 || runner.calls() >= n; ++n) {
      BOOST_TEST_INFO_SCOPE("call " << n);
      std::filesystem::remove_all(box);
      runner.reset({.fail_call = n, .loss = loss});
      unsigned produced = 0;
      const auto produce = [&](const Sink& out) {
        ++produced;
        out(bytes);
      };
      std::string reply;
      exchange(*text_channel(runner),
               {{.script = in_box("receive cat"),
                 .upload = detail::Upload{.produce = produce},
                 .open_reply = reply_into(reply)}},
               {{.command = "echo ran >>log", .cwd = box}});
      BOOST_TEST((reply == bytes));
      BOOST_TEST(produced == 1U);
      BOOST_TEST(read_file(box + "/log") == "ran\n");
      BOOST_TEST(litter() == "");
    }
    BOOST_TEST(runner.calls() >= 8U);
  }
}

BOOST_AUTO_TEST_CASE(a_command_that_deletes_its_own_record_is_not_repeated) {
  const FaultyRunner runner(QuirkyRunner{{.temp = temp}}, {.fail_call = 3, .loss = Loss::reply});
  const auto error = error_of(
      [&] { text_channel(runner)->run("echo ran >>log; rm -rf tmp/*", {.cwd = root.path()}); });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  BOOST_TEST(read_file(root / "log") == "ran\n");
}

BOOST_AUTO_TEST_CASE(an_expected_command_takes_one_call_and_runs_once_whatever_is_lost) {
  const auto run = [&](const testing::Faults& faults, const std::string& command) {
    const FaultyRunner runner(QuirkyRunner{{.temp = temp}}, faults);
    const auto channel = text_channel(runner);
    channel->expect_command(true);
    exchange(*channel, {{.script = ":"}});
    channel->run(command, {.cwd = root.path()});
    exchange(*channel, {{.script = ":"}});
    return runner.calls();
  };
  BOOST_TEST(run({}, "echo 1 >>log") == 4U);  // With the probe.
  BOOST_TEST(run({.fail_call = 3, .loss = Loss::request}, "echo 2 >>log") == 5U);
  BOOST_TEST(run({.fail_call = 3, .loss = Loss::reply}, "echo 3 >>log") == 5U);
  BOOST_TEST(litter() == "");
  for (const char* wipe :
       {"echo 4 >>log; rm -rf tmp/*", "rm -rf tmp/*/* tmp/*.turn-*; echo 5 >>log"}) {
    const auto error = error_of([&] { run({.fail_call = 3, .loss = Loss::reply}, wipe); });
    BOOST_TEST(error.errc() == Errc::outcome_unknown);
  }
  BOOST_TEST(read_file(root / "log") == "1\n2\n3\n4\n5\n");
}

BOOST_AUTO_TEST_CASE(a_command_whose_job_is_killed_has_an_unknown_outcome) {
  const auto kill_job = [&] {
    quirky()->run("kill -KILL -$(cat $TMPDIR/sandsync-job-*/group)", {});
  };
  BOOST_TEST(error_of(kill_job).errc() == Errc::outcome_unknown);
  BOOST_TEST(quirky()->run("kill -KILL 0", {}).status == 137);
}

BOOST_AUTO_TEST_CASE(a_damaged_upload_is_never_applied) {
  options.compression = Compression::none;
  const auto damage = [](ExecRequest& request) {
    for (auto* text : {&request.input, &request.command}) {
      const auto at = text->find("eHh4eHh4");
      if (at != std::string::npos) (*text)[at] = 'f';
    }
  };
  std::vector<std::string> paths{""};
  if (have_tool("busybox"))
    paths = {"", dash_without(""), dash_without("md5sum awk"), dash_without("sha256sum awk")};
  for (const auto& path : paths) {
    const auto error = error_of([&] {
      exchange(
          *quirky({.path = path, .on_request = damage}),
          {{.script = in_box("receive cat >file"), .upload = upload_of(std::string(99, 'x'))}});
    });
    BOOST_TEST(error.errc() == Errc::corrupt_data);
    BOOST_TEST(!std::filesystem::exists(box + "/file"));
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_reply_is_fetched_again_and_never_passed_on) {
  options.compression = Compression::none;
  unsigned damaged = 1;
  const auto channel = quirky({.on_result = [&](ExecResult& result) {
    if (result.out.size() < 20'000 || damaged == 0) return;
    --damaged;
    char& digit = result.out[result.out.find('\n', 10'000) + 1];
    digit = digit == '0' ? '1' : '0';
  }});
  round_trip(*channel);
  damaged = 100;
  std::string reply;
  const auto error = error_of([&] {
    exchange(*channel, {{.script = in_box("cat file"), .open_reply = reply_into(reply)}});
  });
  BOOST_TEST(error.errc() == Errc::corrupt_data);
  BOOST_TEST(reply.empty());
}

BOOST_AUTO_TEST_CASE(what_a_failed_transfer_left_is_private_and_goes_with_the_next) {
  unsigned calls = 0;
  const auto outage = [&](ExecRequest& /*request*/) {
    if (++calls > 2) throw std::runtime_error("502 Bad Gateway");
  };
  const auto error =
      error_of([&] { round_trip(*quirky({.input = Stdin::empty, .on_request = outage})); });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  BOOST_TEST(contains(error.what(), "502"));
  BOOST_TEST(sh(scratch, "stat -c %a * */*") == "700\n600");
  round_trip(*quirky());
  BOOST_TEST(litter() == "");
}

BOOST_AUTO_TEST_CASE(an_upload_starts_again_when_its_pieces_vanish) {
  const auto wipe = [&](std::uint64_t call) {
    if (call == 2) std::filesystem::remove_all(scratch);
  };
  const FaultyRunner runner(QuirkyRunner{{.input = Stdin::empty}}, {.after_call = wipe});
  round_trip(*text_channel(runner));
}

BOOST_AUTO_TEST_CASE(chunks_overlap_as_far_as_the_runner_allows) {
  for (const unsigned allowed : {1U, 3U}) {
    std::atomic<unsigned> active = 0;
    std::atomic<unsigned> most = 0;
    const auto before = [&](std::uint64_t call) {
      const unsigned now = ++active;
      if (now > most) most = now;
      for (int n = 0; call > 1 && most < allowed && n < 1000; ++n) {
        std::this_thread::sleep_for(Duration(10));
      }
    };
    const FaultyRunner runner(
        QuirkyRunner{{.declared = {.has_stdin = false,
                                   .max_output_bytes = 50'000,
                                   .max_concurrent_calls = allowed}}},
        {.before_call = before, .after_call = [&](std::uint64_t /*call*/) { --active; }});
    round_trip(*text_channel(runner), 250'000);
    BOOST_TEST(most == allowed);
  }
}

BOOST_AUTO_TEST_CASE(after_a_recall_a_small_step_is_one_small_call) {
  const auto first = quirky();
  first->tools({});
  const auto channel = quirky();
  channel->recall(first->learned());
  round_trip(*channel, 10);
  BOOST_TEST(channel->traffic().calls == 1U);
  BOOST_TEST(channel->traffic().bytes_sent < 6500U + in_box("").size() + scratch.size());
  BOOST_TEST(channel->traffic().bytes_received < 400U);
  round_trip(*channel, 2'500'000);
  BOOST_TEST(channel->traffic().calls == 2U);
}

BOOST_AUTO_TEST_CASE(a_limit_that_was_found_is_remembered) {
  unsigned cut = 0;
  const Quirks quirks{.max_output = 65'536, .on_result = [&](ExecResult& result) {
                        cut += result.out.ends_with("truncated]") ? 1U : 0U;
                      }};
  const auto first = quirky(quirks);
  round_trip(*first);
  const auto second = quirky(quirks);
  second->recall(first->learned());
  round_trip(*second);
  BOOST_TEST(cut == 1U);
}

BOOST_AUTO_TEST_CASE(stale_memory_leads_to_a_new_probe) {
  if (!have_tool("busybox")) return;
  const auto first = quirky();
  first->tools({});
  for (const auto& quirks : {Quirks{.path = busybox_without()}, Quirks{.input = Stdin::empty}}) {
    const auto changed = quirky(quirks);
    changed->recall(first->learned());
    round_trip(*changed);
    BOOST_TEST(changed->learned() != first->learned());
  }
}

BOOST_AUTO_TEST_CASE(declared_tools_save_the_probe) {
  const auto channel = quirky({.declared = {.tools = {{"tar", "gzip"}}}});
  BOOST_TEST(!channel->probe("echo hello", {}).has_value());
  round_trip(*channel, 10);
  BOOST_TEST(channel->traffic().calls == 1U);
  round_trip(*channel, 1'000'000);
  BOOST_TEST(channel->traffic().calls <= 5U);
}

BOOST_AUTO_TEST_CASE(the_diagnosis_says_what_would_be_faster) {
  if (!have_tool("busybox")) return;
  std::string text;
  const auto diagnosis = quirky({.input = Stdin::empty, .path = busybox_without()})->diagnose({});
  for (const auto& [name, value] : diagnosis.facts) text += name + "=" + value + "\n";
  for (const auto& line : diagnosis.advice) text += line;
  for (const auto* part : {"standard input=no", "upload compression=gzip", "checksum=md5sum",
                           "Install zstd", "Pass standard input"}) {
    BOOST_TEST(contains(text, part), part);
  }
}

BOOST_AUTO_TEST_SUITE_END()
