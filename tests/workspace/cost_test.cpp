#include "sandsync/workspace/workspace.hpp"
#include "support/every_transport.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(cost)
using namespace sandsync;
using namespace sandsync::test;

const std::string random_tree = "mkdir d; head -c 3000000 /dev/urandom | split -b 10000 -a 3 - d/f";

BOOST_AUTO_TEST_CASE(a_few_edits_take_one_call_each_way) {
  for (const auto& transport : {OnStream().make(), OnBase64().make()}) {
    const Staged w(transport, random_tree + "; echo 0 | tee a b c");
    w.stage();
    w.box("echo edit >> a; rm b; echo new > new");
    const auto back = w.restore();
    w.host("echo edit >> a; rm c; echo new > d/new");
    for (const auto& report : {back, w.stage()}) {
      BOOST_TEST(report.traffic.calls == 1U);
      BOOST_TEST(bytes_of(report) < 20'000U);
    }
    w.check_same();
  }
}

EVERY_TRANSPORT_CASE(what_was_touched_moved_or_copied_does_not_travel_again) {
  const Staged w(transport, random_tree);
  w.stage();
  w.box("touch d/*");
  BOOST_TEST(bytes_of(w.restore()) < 150'000U);
  w.box("mv d moved; cp -r moved copied");
  BOOST_TEST(bytes_of(w.restore()) < 150'000U);
  w.check_same();
  w.host(
      "mv moved back; cp back/faaa copied/renamed; cp back/faab copied/faac; chmod 600 back/faad");
  BOOST_TEST(bytes_of(w.stage()) < 150'000U);
  w.check_same();
  BOOST_TEST(summary(w.restore()) == "");
}

EVERY_TRANSPORT_CASE(many_changed_files_come_back_whatever_xargs_makes_of_their_list) {
  const Staged w(transport);
  w.stage();
  w.box("head -c 12000000 /dev/zero | split -b 4000 -a 3 - a-file-with-a-name-");
  BOOST_TEST(w.restore().added.size() == 3000U);
}

EVERY_TRANSPORT_CASE(only_the_changed_blocks_of_a_large_file_travel) {
  const Staged w(transport, "head -c 9000000 /dev/urandom > big; chmod 444 big");
  w.stage();
  const std::string overwrite =
      "chmod 644 big; echo $RANDOM | dd of=big bs=1 seek=2500000 conv=notrunc status=none";
  const std::string append = "head -c 50000 /dev/urandom >> big";
  for (const auto& change : {overwrite, append}) {
    w.host(change);
    BOOST_TEST(bytes_of(w.stage()) < 3'500'000U);
    w.sides.sh("cmp host/big box/big");
    w.box(change + "; truncate -s -1 big");
    BOOST_TEST(bytes_of(w.restore()) < 4'500'000U);
    w.sides.sh("cmp host/big box/big");
  }
}

EVERY_TRANSPORT_CASE(a_fleet_reads_the_host_once_and_each_sandbox_fails_alone) {
  const Staged w(transport,
                 "mkdir d; echo a > d/a; ln -s d/a l; mkdir ../box/2; echo x > ../box/2/x");
  std::vector<Workspace> fleet;
  for (const auto* name : {"1", "2", "3"}) {
    auto options = w.options;
    options.sandbox_dir += std::string("/") + name;
    // Whatever is read after the first sandbox is done would have the new text.
    options.on_progress = [&](const ProgressEvent& event) {
      if (event.phase == Phase::finalize) w.host("echo later > d/a");
    };
    fleet.emplace_back(transport, options);
  }
  const auto results = stage_all(fleet, {}, 1);
  BOOST_TEST((!results[0].error && !results[2].error));
  BOOST_TEST(results[1].error.value().errc() == Errc::not_empty);
  BOOST_TEST(w.box("cat 1/l 3/l") == "a\na");
  w.box("echo 3 > 3/new");
  BOOST_TEST(summary(fleet[2].diff()) == "+new");
  BOOST_TEST(summary(stage_all(fleet)[2].report) == "~d/a");
}

BOOST_AUTO_TEST_SUITE_END()
