#include <chrono>
#include <future>

#include "recovery/world.hpp"
#include "sandsync/transport/copy.hpp"

BOOST_AUTO_TEST_SUITE(late_requests)
using namespace sandsync;
using namespace sandsync::test;
using testing::Loss;

/// The sandbox's files, its assets, its commit and index, and its marker.
std::string all_of_sandbox(const Staged& w) {
  return Staged::fingerprint(w.sides.box) +
         w.box("git rev-parse HEAD; git ls-files -s; cat .git/sandsync-default | xargs") +
         w.box("find . -path '*/key/*' -type f -exec cat {} +");
}

void deliver_all(const Faulty& runner, bool newest_first) {
  while (runner.held() != 0) runner.deliver_held(newest_first ? runner.held() - 1 : 0);
}

/// One of each step that writes: a first stage with history and an asset, a later one, and a
/// replacement.
void stage_in_every_way(const Staged& w) {
  const std::vector<Asset> assets{{.key = "key", .dir = w.sides.top / "outside"}};
  w.sides.sh("echo old > outside/token");
  w.stage({.assets = assets});
  w.host("echo host > new; rm c; git add -A; git commit -qm third");
  w.stage();
  w.box("echo scrap > b");
  w.stage({.replace = true});
}

void check_that_the_agents_work_stays(const Staged& w, Faulty runner, bool newest_first,
                                      const std::string& and_then) {
  runner.reset();
  const auto head = w.box(
      "echo refreshed | tee .sandsync/*/key/token >/dev/null; echo work | tee a c >/dev/null\n"
      "rm new; git add -A; git commit -qm work; echo edit > b; git rev-parse HEAD\n" +
      and_then);
  const auto before = all_of_sandbox(w);
  deliver_all(runner, newest_first);
  BOOST_TEST(all_of_sandbox(w) == before);
  w.restore();
  BOOST_TEST(w.host("git rev-parse HEAD") == head);
  w.check_same();
}

BOOST_AUTO_TEST_CASE(a_request_that_was_only_queued_does_nothing_after_its_retry) {
  on_every_hindered({.retries = 2, .with_variants = false}, [](Hindered& way) {
    if (way.is_local()) return;
    for (unsigned nth = 1;; ++nth) {
      const Staged w(way.transport, two_commits);
      way.runner.reset({.fail_call = nth, .loss = Loss::delayed});
      stage_in_every_way(w);
      if (way.runner.held() == 0) {
        BOOST_TEST(nth > 6U);
        return;
      }
      BOOST_TEST_CONTEXT("call " << nth) {
        check_that_the_agents_work_stays(w, way.runner, false, "");
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(every_request_may_come_again_in_either_order_even_after_a_git_clean) {
  on_every_hindered({}, [](Hindered& way) {
    if (way.is_local() || way.name == "busybox") return;
    for (const bool newest_first : {false, true}) {
      const Staged w(way.transport, two_commits);
      way.runner.reset({.hold_copies = true});
      stage_in_every_way(w);
      check_that_the_agents_work_stays(w, way.runner, newest_first,
                                       newest_first ? "" : "git clean -fdxq");
    }
  });
}

BOOST_AUTO_TEST_CASE(a_push_a_script_and_a_command_do_not_happen_twice) {
  on_every_hindered({}, [](Hindered& way) {
    if (way.is_local()) return;
    const TwoSides sides("echo pushed > host/a");
    way.runner.reset({.hold_copies = true});
    push(way.transport, sides.host, sides.box);
    static_cast<void>(way.transport.run_repeatable("rm -f " + sides.box + "/b"));
    way.transport.run("echo ran >> " + sides.box + "/log");
    sides.sh("echo work | tee box/a box/b");
    deliver_all(way.runner, false);
    BOOST_TEST(sides.sh("cat box/a box/b box/log | xargs") == "work work ran");
  });
}

BOOST_AUTO_TEST_CASE(a_queued_push_does_nothing_once_another_process_has_repeated_it) {
  const TwoSides sides("echo pushed > host/a");
  for (const bool streams : {false, true}) {
    for (unsigned nth = 1;; ++nth) {
      const Faulty runner(ProcessRunner(), {.fail_call = nth, .loss = Loss::delayed});
      const auto push_afresh = [&] {
        push(streams ? Transport(StreamTransport(runner, {.retries = 0}))
                     : Transport(Base64TarTransport(runner, {.retries = 0})),
             sides.host, sides.box, {.replace = true});
      };
      try {
        push_afresh();
      } catch (const Error&) {
        push_afresh();
      }
      if (runner.held() == 0) break;
      sides.sh("echo work | tee box/a box/new");
      runner.deliver_held();
      BOOST_TEST(sides.sh("cat box/a box/new | xargs") == "work work");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_push_from_a_host_whose_clock_was_ahead_blocks_no_later_one) {
  const TwoSides sides("echo 0 > host/a");
  on_every_hindered({.environment = {"TMPDIR=" + (sides.top / "outside")}}, [&](Hindered& way) {
    if (way.is_local()) return;
    push(way.transport, sides.host, sides.box);
    sides.sh(
        "for floor in outside/*floor*; do mv $floor ${floor%-*}-$((${floor##*-} + 99999999)); "
        "done");
    sides.sh("echo work > box/a");
    push(way.transport, sides.host, sides.box);
    BOOST_TEST(sides.sh("cat box/a; rm outside/*floor*") == "0");
  });
}

BOOST_AUTO_TEST_CASE(a_provider_may_run_every_call_twice_and_give_the_second_reply) {
  on_every_hindered({}, [](Hindered& way) {
    if (way.name != "stream" && way.name != "base64" && way.name != "operations") return;
    const Faulty twice(
        ProcessRunner(
            {.prefix =
                 {"sh", "-c",
                  R"(in=$(mktemp); cat >$in; "$@" <$in >/dev/null 2>&1; "$@" <$in; s=$?; rm $in; exit $s)",
                  "sh"}}),
        {.hold_copies = true});
    const Staged w(way.name == "stream" ? Transport(StreamTransport(twice))
                   : way.name == "base64"
                       ? Transport(Base64TarTransport(twice))
                       : Transport(NativeTransport(FaultyOperationProvider{{twice}})),
                   two_commits);
    stage_in_every_way(w);
    check_that_the_agents_work_stays(w, twice, true, "");
  });
}

BOOST_AUTO_TEST_CASE(a_command_whose_outcome_was_unknown_does_not_start_later) {
  const Faulty runner(ProcessRunner(), {.fail_call = 1, .loss = Loss::delayed});
  const TwoSides sides;
  const auto error = error_of([&] { StreamTransport(runner).run("touch " + sides.box + "/ran"); });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  runner.deliver_held();
  BOOST_TEST(sides.tree("box") == "");
}

BOOST_AUTO_TEST_CASE(a_retry_ends_an_earlier_try_that_is_still_at_work) {
  const TwoSides sides;
  Faulty runner((ProcessRunner()));
  const Transport transport = StreamTransport(runner, {.backoff = Duration(1)});
  static_cast<void>(transport.run_repeatable(":"));
  std::future<void> earlier;
  const auto start_earlier = [&](std::uint64_t call) {
    if (call != 2) return;
    earlier = std::async(std::launch::async, [&] { runner.deliver_held(); });
    sides.sh(waiting + "wait_until 'test -d box/first'");
  };
  runner.reset({.fail_call = 1, .loss = Loss::delayed, .before_call = start_earlier});
  static_cast<void>(transport.run_repeatable(
      "cd " + sides.box + "; if mkdir first; then sleep 20; touch late; else touch retried; fi"));
  earlier.get();
  BOOST_TEST(sides.tree("box") == "first/ retried");
}

EVERY_TRANSPORT_CASE(a_host_whose_clock_was_ahead_blocks_no_later_one) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.box(
      "for turn in .sandsync/*/.sync/marker.turn-*; do\n"
      "  [ ! -e $turn ] || mv $turn ${turn%-*}-99999999999999999; done; echo 1 > a");
  BOOST_TEST(summary(w.restore()) == "~a");
  BOOST_TEST(std::stoi(w.box("find . -name '*.turn-*' | wc -l")) <= 1);
}

BOOST_AUTO_TEST_SUITE_END()
