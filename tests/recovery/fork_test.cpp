#include "recovery/world.hpp"

BOOST_AUTO_TEST_SUITE(forks)
using namespace sandsync;
using namespace sandsync::test;

/// Makes the snapshot the sandbox, and the sandbox the snapshot.
void swap_forks(const Staged& w) { w.sides.sh("mv box next; mv snapshot box; mv next snapshot"); }

Error lost(const Staged& w) {
  auto error = error_of([&] { w.restore(); });
  BOOST_TEST(error.errc() == Errc::sandbox_lost, error.what());
  return error;
}

EVERY_TRANSPORT_CASE(a_fork_at_the_same_count_is_refused_and_its_work_is_saved) {
  const Revised w(transport, "echo 0 | tee x y z");
  w.stage();
  w.sides.sh("cp -a box snapshot; echo first | tee box/x box/y");
  w.workspace().diff();
  swap_forks(w);
  w.box("echo second | tee y new");
  w.restore();
  swap_forks(w);
  const auto error = lost(w);
  const auto saved = error.details().report.revision;
  BOOST_TEST(
      contains(error.what(), "revision " + std::to_string(saved.value()) + " holds its work"));
  BOOST_TEST(w.in_revision(saved, "grep . * | xargs") == "x:first y:first z:0");
  BOOST_TEST(w.host("grep . * | xargs") == "new:second x:0 y:second z:0");
  BOOST_TEST(lost(w).details().report.revision.value() == saved.value());

  // The fork that was synced carries on, and the other's work overwrites and deletes nothing.
  swap_forks(w);
  BOOST_TEST(summary(w.restore()) == "");
  auto revived = w.sibling("revived", transport);
  revived.stage({.from = saved});
  BOOST_TEST(summary(revived.restore()) == "!x !y");
}

EVERY_TRANSPORT_CASE(a_snapshot_of_the_last_synced_moment_is_no_fork) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.sides.sh("cp -a box snapshot; echo scrap > box/a");
  w.workspace().diff();
  swap_forks(w);
  w.box("echo work > b");
  BOOST_TEST(summary(w.restore()) == "+b");

  w.sides.sh("cp -a box/.sandsync outside/");
  w.workspace().save();
  w.sides.sh("rm -r box/.sandsync; mv outside/.sandsync box/; echo work > box/c");
  BOOST_TEST(summary(w.restore()) == "+c");
}

GIT_CASE(a_snapshot_is_known_however_often_it_is_resumed_and_rebuilt, BothWays) {
  const Revised w(transport, "echo 0 | tee a b");
  w.stage();
  w.sides.sh("cp -a box snapshot; echo 1 | tee box/a box/new");
  w.restore();
  const auto resume = [&] { w.sides.sh("rm -r box; cp -a snapshot box; echo fork > box/b"); };
  for (int times = 0; times < 3; ++times) {
    resume();
    BOOST_TEST(w.in_revision(lost(w).details().report.revision, "cat b") == "fork");
    w.stage();
    w.check_same();
  }
  for (int times = 0; times < 2; ++times) {
    resume();
    const auto adopted = w.restore({.on_conflict = OnConflict::host, .adopt = true});
    BOOST_TEST((adopted.modified.empty() && adopted.deleted.empty()));
    BOOST_TEST(w.host("cat a new b | xargs") == "1 1 0");
  }
}

GIT_CASE(an_adoption_that_failed_does_not_make_a_fork, BothWays) {
  Staged w(transport, "echo 0 | tee a b c");
  w.stage();
  w.box("rm -r .sandsync c; echo edit | tee a b");
  w.options.limits = {.max_bytes = 1};
  BOOST_TEST(error_of([&] { w.restore({.adopt = true}); }).errc() == Errc::limit_exceeded);
  w.options.limits = {};
  BOOST_TEST(summary(w.restore({.adopt = true})) == "~a ~b -c");
}

GIT_CASE(a_snapshot_made_of_hard_links_is_a_fork_too, BothWays) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.sides.sh("cp -al box snapshot; rm box/a; echo 1 | tee box/a box/new");
  w.restore();
  swap_forks(w);
  lost(w);
  BOOST_TEST(w.host("cat a new | xargs") == "1 1");
}

BOOST_AUTO_TEST_CASE(what_a_forks_revision_lacks_is_named) {
  const Staged w(OnLocal().make(), "echo 0 > a");
  w.sides.sh("echo 0 > outside/skill");
  const StageOptions with_asset{.assets = {{.key = "skills", .dir = w.sides.top / "outside"}}};
  w.stage(with_asset);
  w.sides.sh("cp -a box snapshot; echo 1 > box/a");
  w.restore();
  swap_forks(w);
  const auto error = lost(w);
  BOOST_TEST(contains(error.what(), "its work except '" + w.sides.box + "/.sandsync"),
             error.what());
  BOOST_TEST(warns(w.stage(with_asset), "assets are in no revision"));
}

GIT_CASE(a_snapshot_that_lacks_only_a_commit_is_a_fork, BothWays) {
  for (const bool on_host : {false, true}) {
    const Staged w(transport, two_commits);
    w.stage();
    w.sides.sh("cp -a box snapshot");
    const std::string commit = "git commit -q --allow-empty -m more; git rev-parse HEAD";
    const auto head = on_host ? w.host(commit) : w.box(commit);
    on_host ? w.stage() : w.restore();
    // Its files keep their inodes, as in a snapshot of a whole machine.
    w.sides.sh("rm -r box/.git box/.sandsync; mv snapshot/.git snapshot/.sandsync box/");
    lost(w);
    BOOST_TEST(w.host("git rev-parse HEAD") == head);
  }
}

GIT_CASE(a_forks_commits_are_saved_by_a_restore_and_by_the_stage_that_rebuilds_it, BothWays) {
  for (const bool by_stage : {false, true}) {
    const Revised w(transport, two_commits);
    w.stage();
    w.sides.sh("cp -a box snapshot; echo 1 > box/b");
    w.restore();
    swap_forks(w);
    const auto head =
        w.box("echo fork > a; git commit -qam fork; echo edit > c; git rev-parse HEAD");
    const auto saved = by_stage ? w.stage().displaced : lost(w).details().report.revision;
    BOOST_TEST(w.in_revision(saved, "cat a c | xargs") == "fork edit");
    BOOST_TEST(w.workspace().log().revisions.at(saved.value() - 1).commit == head);
    BOOST_TEST(w.host("git gc -q --prune=now; git show " + head + ":a") == "fork");
    w.stage();
    w.check_same();
  }
}

BOOST_AUTO_TEST_SUITE_END()
