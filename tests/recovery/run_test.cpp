#include <thread>

#include "recovery/world.hpp"

BOOST_AUTO_TEST_SUITE(commands)
using namespace sandsync;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(output_of_any_length_passes_whole_through_a_small_disk) {
  if (!have_own_mounts()) return;
  const TwoSides sides;
  const SmallDisk disk(sides.box);
  write_file(sides.host + "/noise", random_bytes(5'000'000, 1));
  for (const auto& path : {detail::environment("PATH"), OnBusyBox::bin()}) {
    const Transport transport = Base64TarTransport(
        ProcessRunner({.prefix = {"env", "PATH=" + path, "TMPDIR=" + sides.box}}));
    const auto result = transport.run("cat noise >&2 & seq 700000; wait", {.cwd = sides.host});
    BOOST_TEST((result.out == sides.sh("seq 700000") + "\n"));
    BOOST_TEST((result.err == read_file(sides.host + "/noise")));
  }
}

EVERY_TRANSPORT_CASE(a_chatty_command_that_runs_out_of_time_leaves_little_to_fetch) {
  std::uint64_t after_end = 0;
  const TwoSides sides;
  const auto count = [&](std::string_view bytes) {
    if (std::filesystem::exists(sides.box + "/ended")) after_end += bytes.size();
  };
  const auto result = transport.run("trap 'touch ended; exit' TERM; yes & wait",
                                    {.cwd = sides.box, .timeout = Duration(500), .on_out = count});
  BOOST_TEST(result.timed_out);
  BOOST_TEST(sides.tree("box") == "ended");
  BOOST_TEST(after_end < 4'000'000U);
}

EVERY_TRANSPORT_CASE(the_time_limit_holds_while_the_reader_stalls) {
  const TwoSides sides;
  const auto stall = [&](std::string_view) {
    sides.sh(waiting + "wait_until 'test -e box/ended'");
  };
  const auto result = transport.run("trap 'touch ended; exit 0' TERM; echo 1; sleep 60 & wait",
                                    {.cwd = sides.box, .timeout = Duration(700), .on_out = stall});
  BOOST_TEST(result.timed_out);
  BOOST_TEST(result.status == 124);
}

BOOST_AUTO_TEST_CASE(a_command_that_ended_in_time_has_not_timed_out_however_slow_its_reader) {
  // This provider takes all the output at once, and then hands it on.
  const ProcessRunner relay(
      {.prefix = {"sh", "-c", R"("$@" | { echo; out=$(cat); printf %s "$out"; })", "sh"}});
  for (const auto& transport : {Transport(StreamTransport(relay)), OnBase64().make()}) {
    std::size_t size = 0;
    const auto stall = [&](std::string_view bytes) {
      if (size == 0) std::this_thread::sleep_for(Duration(6200));
      size += bytes.size();
    };
    const auto result =
        transport.run("yes | head -c 900000; exit 3", {.timeout = Duration(2000), .on_out = stall});
    BOOST_TEST(result.status == 3);
    BOOST_TEST(size == 900'000U);
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_never_begins_its_command_runs_out_of_time_too) {
  const StreamTransport hung(ProcessRunner(
      {.prefix = {"sh", "-c", R"(case $3 in *marked*) exec sleep 100 ;; esac; exec "$@")", "sh"}}));
  BOOST_TEST(hung.run(": marked", {.timeout = Duration(1), .on_out = [](auto) {}}).timed_out);
}

BOOST_AUTO_TEST_CASE(a_disk_that_is_full_for_a_while_costs_some_output_and_not_the_command) {
  if (!have_own_mounts()) return;
  const TwoSides sides;
  const SmallDisk disk(sides.box);
  const Base64TarTransport transport(ProcessRunner({.prefix = {"env", "TMPDIR=" + sides.box}}));
  const auto run = [&](const std::string& command) {
    std::string out;
    auto result =
        transport.run(fill + command,
                      {.cwd = sides.box, .on_out = [&](std::string_view bytes) { out += bytes; }});
    result.out = std::move(out);
    return result;
  };
  auto result = run("sleep 1; fill log; seq 3000; sleep 4; rm log; echo after; exit 3");
  BOOST_TEST(result.status == 3);
  BOOST_TEST(contains(result.warnings.at(0), "output was lost"));
  BOOST_TEST(result.out.ends_with("after\n"));

  // There is room for the spool, and none for a copy of it.
  result = run("head -c 2600K /dev/zero > log; head -c 5000000 /dev/zero; rm log");
  BOOST_TEST(result.out.size() == 5'000'000U);
  BOOST_TEST(result.warnings.empty());

  BOOST_TEST(error_of([&] { run("sleep 1; fill log; seq 3000"); }).errc() == Errc::outcome_unknown);
}

EVERY_TRANSPORT_CASE(what_a_command_leaves_in_the_background_may_go_on_after_its_time) {
  const TwoSides sides;
  const auto result = transport.run("{ sleep 1.2; touch alive; } >/dev/null 2>&1 &",
                                    {.cwd = sides.box, .timeout = Duration(1000)});
  BOOST_TEST(result.status == 0);
  sides.sh(waiting + "wait_until 'test -e box/alive'");
}

BOOST_AUTO_TEST_SUITE_END()
