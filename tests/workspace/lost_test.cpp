#include "sandsync/workspace/saved.hpp"
#include "support/every_transport.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(lost_sandboxes)
using namespace sandsync;
using namespace sandsync::test;

EVERY_TRANSPORT_CASE(a_recycled_sandbox_deletes_nothing_and_is_rebuilt) {
  const Staged w(transport, "mkdir src; echo a > src/a");
  w.stage();
  w.sides.sh("rm -r box");
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::sandbox_lost);
  BOOST_TEST(error_of([&] { w.restore({.adopt = true}); }).errc() == Errc::sandbox_lost);
  BOOST_TEST(summary(w.stage()) == "+src +src/a");
  w.check_same();
}

EVERY_TRANSPORT_CASE(an_old_snapshot_rolls_nothing_back_and_its_new_work_is_saved) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.box("cp -a . ../snapshot");
  w.host("echo 1 > a");
  w.stage();
  w.sides.sh("rm -r box; mv snapshot box; echo resumed-work > box/new");
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::sandbox_lost);
  BOOST_TEST(contains(w.stage().warnings.back(), "discarded"));
  w.check_same();
  BOOST_TEST(w.sides.sh("cat host/a state/*/*/runs/*/discarded/new") == "1\nresumed-work");
}

EVERY_TRANSPORT_CASE(a_copied_sandbox_is_compared_by_content) {
  const Staged w(transport, "echo 0 > a; echo 0 > b; echo 0 > c");
  w.stage();
  w.sides.sh("cp -a box copy; rm -r box; mv copy box; echo 1 > box/a; rm box/c");
  BOOST_TEST(summary(w.restore()) == "~a -c");
}

EVERY_TRANSPORT_CASE(a_sandbox_without_its_marker_can_be_adopted) {
  const Staged w(transport, "echo 0 > a; echo 0 > b; echo 0 > c");
  w.stage();
  w.box("rm -r .sandsync c; echo 1 > a");
  w.host("echo host > b");
  BOOST_TEST(error_of([&] { w.stage(); }).errc() == Errc::not_empty);
  BOOST_TEST(summary(w.restore({.adopt = true})) == "~a -c");
  BOOST_TEST(summary(w.stage()) == "~b");
  w.check_same();
}

EVERY_TRANSPORT_CASE(a_stage_that_adopts_takes_what_differs_for_the_sandboxs_work) {
  const Staged w(transport, "echo 0 > same; echo 0 > edited; echo 0 > lacking");
  w.sides.sh("mkdir -p box; cd box; echo 0 > same; echo 1 > edited; echo 1 > new");
  const auto report = w.stage({.adopt = true});
  BOOST_TEST(summary(report) == "");
  BOOST_TEST(report.revision.value() == 1U);
  BOOST_TEST(contains(report.warnings.at(0), "lacks 'lacking'"));
  BOOST_TEST(contains(report.warnings.at(1), "differs from the host in 'edited';"));
  BOOST_TEST(w.box("ls | xargs; cat edited") == "edited new same\n1");
  BOOST_TEST(summary(w.restore()) == "+new ~edited");
  BOOST_TEST(summary(w.stage()) == "+lacking");
  w.check_same();
}

EVERY_TRANSPORT_CASE(a_stage_that_adopts_a_known_sandbox_forgets_neither_sides_changes) {
  const Staged w(transport, "echo 0 > a; echo 0 > b; echo 0 > c");
  w.stage();
  w.host("echo host > a");
  w.box("echo box > b; rm c");
  w.stage({.adopt = true});
  BOOST_TEST(w.box("cat a") == "0");
  BOOST_TEST(summary(w.restore()) == "~b -c");
  BOOST_TEST(summary(w.stage()) == "~a");
  BOOST_TEST(error_of([&] { w.stage({.replace = true, .adopt = true}); }).errc() ==
             Errc::invalid_argument);
}

EVERY_TRANSPORT_CASE(adopting_neither_rolls_the_host_back_nor_empties_it) {
  const Staged w(transport, "echo 0 > a; echo 0 > b");
  w.stage();
  w.box("cp -a . ../snapshot");
  w.host("echo 1 > a; echo 1 > new");
  w.stage();
  w.sides.sh("rm -r box; mv snapshot box; echo work > box/work");
  BOOST_TEST(summary(w.restore({.adopt = true})) == "+work !a");
  w.sides.sh("rm -r box; mkdir box; echo x > box/profile");
  BOOST_TEST(summary(w.restore({.adopt = true})) == "+profile");
  BOOST_TEST(w.host("cat a b new") == "1\n0\n1");
  BOOST_TEST(summary(w.stage()) == "+a +b +new +work");
}

EVERY_TRANSPORT_CASE(looking_at_a_sandbox_from_other_state_leaves_its_marker_alone) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.box("echo 1 > new");
  auto options = w.options;
  options.state_dir += "-other";
  Workspace other(transport, options);
  BOOST_TEST(summary(other.diff({.adopt = true})) == "+new");
  other.restore({.adopt = true, .to_dir = w.sides.top / "out"});
  BOOST_TEST(summary(w.restore()) == "+new");
}

EVERY_TRANSPORT_CASE(work_in_an_older_snapshot_of_an_image_still_comes_back) {
  const Staged w(transport, "echo first > a; echo 1 | tee ../box/a ../box/own");
  BOOST_TEST(summary(w.stage({.attach = true})) == "~a");
  w.box("echo 1 > work; cp -a . ../snapshot");
  w.host("echo 2 > a");
  w.stage();
  w.sides.sh("rm -r box; mv snapshot box");
  w.stage();
  BOOST_TEST(summary(w.restore()) == "+work");
}

EVERY_TRANSPORT_CASE(a_foreign_directory_is_refused_unless_it_is_to_be_replaced) {
  const Staged w(transport, "echo a > a; echo same > same; mkdir d; echo 1 > d/f");
  w.box(
      "echo precious > thesis; echo same > same; echo file > d; mkdir a cache; echo 1 | tee a/x "
      "cache/x");
  BOOST_TEST(error_of([&] { w.stage(); }).errc() == Errc::not_empty);
  BOOST_TEST(w.sides.tree("box") == "a/ a/x cache/ cache/x d same thesis");
  BOOST_TEST(summary(w.stage({.exclude = {"cache"}, .replace = true})) ==
             "+d/f ~a ~d -a/x -thesis");
  w.box("rm -r cache");
  w.check_same();
  w.box("echo edit > a; echo new > new; rm same");
  w.stage({.replace = true});
  w.check_same();
  BOOST_TEST(summary(w.restore()) == "");
}

EVERY_TRANSPORT_CASE(attaching_sends_only_the_difference_and_leaves_the_images_files) {
  const Staged w(transport, "head -c 600000 /dev/urandom > big; echo new > a; cp big ../box");
  w.box("echo old > a; mkdir deps; echo 1 > deps/lib");
  const auto report = w.stage({.attach = true});
  BOOST_TEST(summary(report) == "~a");
  BOOST_TEST(report.traffic.bytes_sent < 100'000U);
  BOOST_TEST(summary(w.restore()) == "");
  w.box("echo work > deps/patch");
  BOOST_TEST(summary(w.restore()) == "+deps +deps/patch");
  BOOST_TEST(w.box("cat a deps/lib") == "new\n1");
}

EVERY_TRANSPORT_CASE(a_restore_to_a_directory_leaves_the_workspace_and_the_state_alone) {
  const Staged w(transport, "mkdir d; echo 0 > d/a; echo 0 > b; echo 0 > gone; echo 0 > mine");
  w.stage();
  w.box("echo 1 > b; rm gone");
  w.host("echo host > mine");
  const auto out = w.sides.top / "out";
  BOOST_TEST(summary(w.restore({.to_dir = out})) == "~b -gone");
  BOOST_TEST(Staged::fingerprint(out) == Staged::fingerprint(w.sides.box));
  BOOST_TEST(error_of([&] { w.restore({.to_dir = out}); }).errc() == Errc::not_empty);
  BOOST_TEST(summary(w.restore()) == "~b -gone");
}

BOOST_AUTO_TEST_CASE(saved_state_is_bounded_and_can_be_listed_and_removed) {
  const Staged w(OnLocal().make(), "echo 0 > a");
  w.stage();
  for (int round = 0; round < 6; ++round) {
    w.box("echo more >> a");
    w.restore();
  }
  BOOST_TEST(w.sides.sh("ls state/*/*/runs | wc -l") == "2");
  const auto saved = list_saved_state(w.options.state_dir);
  BOOST_REQUIRE(saved.size() == 1U);
  BOOST_TEST((saved[0].host_dir == w.sides.host && saved[0].sandbox_id == "box"));
  remove_saved_state(saved[0]);
  BOOST_TEST(w.sides.tree("state") == "");
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::not_staged);
}

BOOST_AUTO_TEST_CASE(damaged_state_is_named_and_changes_nothing) {
  const Staged w(OnLocal().make(), "echo 0 > a");
  w.stage();
  w.sides.sh("echo 1 > box/a; truncate -s -3 state/*/*/state");
  const auto error = error_of([&] { w.restore(); });
  BOOST_TEST((error.errc() == Errc::state_error && error.details().path.ends_with("/state")));
  BOOST_TEST(w.host("cat a") == "0");
  w.sides.sh("truncate -s -3 state/*/*/about");
  remove_saved_state(list_saved_state(w.options.state_dir).at(0));
  BOOST_TEST(w.sides.tree("state") == "");
}

BOOST_AUTO_TEST_SUITE_END()
