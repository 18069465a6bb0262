#include "git/world.hpp"

// Submodules, and other repositories inside the workspace.
BOOST_AUTO_TEST_SUITE(git_nested)
using namespace sandsync;
using namespace sandsync::test;

const std::string with_submodule = "(cd ../outside; " + two_commits + ")\n" + two_commits + R"(
  git -c protocol.file.allow=always submodule -q add "$PWD/../outside" lib; git commit -qm sub
  rm -rf ../outside/.git; git -C lib config user.name H; git -C lib config user.email h@example.com
)";
const std::string bump =
    "(cd lib; echo 1 >> a; git commit -qam fix); git commit -qam bump; git rev-parse HEAD:lib";
const std::string both =
    "git rev-parse HEAD; git status --porcelain; cd lib; git rev-parse HEAD; git status "
    "--porcelain";

GIT_CASE(a_submodule_is_a_repository_there_and_its_commits_come_back, TransportsWithGit) {
  GitWorld world(transport, with_submodule);
  BOOST_TEST(world.stage().warnings.empty());
  const auto before = world.host(both);
  BOOST_TEST(world.box("git submodule -q update --init; " + both) == before);
  world.box(bump + "; echo draft > lib/b");
  BOOST_TEST(contains(paths_in(world.workspace.status().left_behind), "lib/.git"));
  const auto report = world.restore();
  BOOST_TEST(paths_in(report.left_behind) + paths_in(report.skipped) == "");
  BOOST_TEST(world.host(both) == world.box(both));
  world.workspace.undo();
  BOOST_TEST(world.host(both) == before);
}

GIT_CASE(a_submodule_follows_on_later_stages_wherever_its_data_lies, BothWays) {
  GitWorld world(transport, with_submodule + "git -C lib checkout -q HEAD~");
  world.stage();
  world.box("git submodule -q absorbgitdirs 2>&1; git submodule -q update; test -f lib/lines");
  world.restore();
  BOOST_TEST(world.host(both) == world.box(both));
  for (const bool on_host : {true, false}) {
    on_host ? world.host(bump) : world.box(bump);
    on_host ? world.stage() : world.restore();
    BOOST_TEST(world.host(both) == world.box(both));
  }
}

GIT_CASE(a_ref_keeps_a_submodule_a_submodule_and_its_work_gets_a_ref_there, BothWays) {
  GitWorld world(transport, with_submodule);
  world.stage();
  const auto inner =
      world.box("cd lib; git commit -qm fix --allow-empty; echo 1 > a; git rev-parse HEAD");
  const auto report = world.restore({.to_ref = "try"});
  BOOST_TEST((warns(report, "in the repository 'lib'") && report.left_behind.empty()));
  BOOST_TEST(world.host("git ls-tree try lib; git -C lib show try:a; git status --porcelain") ==
             "160000 commit " + inner + "\tlib\n1");
}

GIT_CASE(one_repository_that_has_diverged_stops_them_all, BothWays) {
  GitWorld world(transport, with_submodule);
  world.stage();
  world.box(bump);
  const auto before = world.host("(cd lib; echo host >> a; git commit -qam host); " + both);
  const auto report = world.workspace.restore();
  BOOST_TEST(paths_in(report.conflicts) == "lib/a");
  BOOST_TEST(world.host(both) == before);
  BOOST_TEST(warns(report, "`git -C lib merge " + report.conflicts.at(0).kept_at + "`"));
  BOOST_TEST(paths_in(world.workspace.stage().conflicts) == "lib");
  world.host("cd lib; git merge -q -X ours -m both " + report.conflicts[0].kept_at);
  world.restore();
  world.stage();
  BOOST_TEST(world.host(both) == world.box(both));
}

GIT_CASE(a_nested_repository_is_no_more_trusted_than_the_top, BothWays) {
  GitWorld world(transport, with_submodule + "git -C lib config core.hooksPath hooks");
  world.stage();
  const std::string own = "cd lib; git rev-parse HEAD; git config -l; test ! -e hooks";
  const auto before = world.host(own);
  world.box(
      R"(cd lib; mkdir hooks; echo : > hooks/pre-commit; echo 1 > a; git add -A; git commit -qm x
    git config core.fsmonitor "touch $PWD/../../ran")");
  BOOST_TEST(
      warns(world.restore(), "in the repository 'lib', the sandbox's commits change 'hooks/"));
  BOOST_TEST(world.host("test ! -e ../ran; cat lib/a; " + own) == "1\n" + before);
}

GIT_CASE(repositories_in_a_plain_directory_come_and_go_with_the_host, BothWays) {
  GitWorld world(transport, "mkdir one; cd one; " + two_commits);
  world.stage();
  world.host("mkdir -p deep/two; cd deep/two; " + two_commits + "cd ../..; cp -a one three");
  world.stage();
  const auto head = world.box("cd deep/two; echo 1 > a; git commit -qam agent; git rev-parse HEAD");
  BOOST_TEST(world.restore().left_behind.empty());
  BOOST_TEST(world.host("git -C deep/two rev-parse HEAD") == head);

  world.box("git -C three commit -qm unrestored --allow-empty");
  world.host("rm -rf one three");
  world.stage();
  BOOST_TEST(world.box("ls | xargs") == "deep three");
  BOOST_TEST(paths_in(world.restore().left_behind) == "three/.git");
  BOOST_TEST(world.host("ls") == "deep");
}

GIT_CASE(replacing_saves_a_submodules_commits_and_a_revision_brings_them_back, BothWays) {
  GitWorld world(transport, with_submodule);
  world.stage();
  const auto inner = world.box(bump);
  const auto displaced = world.stage({.replace = true}).displaced;
  BOOST_TEST(world.box(both) == world.host(both));
  world.stage({.from = displaced});
  world.restore();
  BOOST_TEST(world.host("git status --porcelain; git -C lib rev-parse HEAD") == inner);
}

GIT_CASE(the_commits_of_a_submodule_that_the_agent_put_away_come_back, BothWays) {
  GitWorld world(transport, with_submodule);
  world.stage();
  const auto inner = world.box(bump + "; git submodule -q deinit -f lib 2>/dev/null");
  BOOST_TEST(!warns(world.restore(), "uncommitted work on the host"));
  BOOST_TEST(world.host("git -C lib rev-parse HEAD") == inner);
}

GIT_CASE(replacing_spares_a_submodule_that_another_worktree_shares, BothWays) {
  GitWorld world(transport,
                 with_submodule + "cp -a . ../box; git -C ../box/lib worktree add -q ../../task");
  world.stage({.replace = true});
  BOOST_TEST(world.sides.sh("git -C task log -1 --format=%s") == "second");
  BOOST_TEST(world.box(both) == world.host(both));
}

GIT_CASE(a_submodule_with_an_excluded_file_travels_as_files, BothWays) {
  GitWorld world(transport, with_submodule);
  BOOST_TEST(
      warns(world.stage({.exclude = {"/lib/b"}}), "in the repository 'lib', no git history"));
  world.box("test -d .git; test ! -e lib/.git; echo 1 > lib/a");
  BOOST_TEST(paths_in(world.restore({.to_ref = "try"}).left_behind) == "lib/a");
  world.restore();
  BOOST_TEST(world.host("git -C lib status --porcelain") == " M a");
}

GIT_CASE(a_repository_that_the_agent_starts_is_reported, BothWays) {
  for (const bool attach : {false, true}) {
    GitWorld world(transport, attach ? "echo 0 | tee a > ../box/image" : "echo 0 > a");
    world.stage({.attach = attach});
    world.box("git init -q; git init -q dep");
    BOOST_TEST(paths_in(world.restore().left_behind) == ".git dep/.git");
  }
}

BOOST_AUTO_TEST_CASE(many_repositories_with_nothing_new_cost_no_more_calls_than_one) {
  std::set<std::uint64_t> calls;
  for (const char* names : {"", "p q r"}) {
    GitWorld world(OnStream().make(),
                   two_commits + "for n in " + names + "; do git clone -q . $n; done");
    const auto first = world.stage().traffic.calls;
    calls.insert(100 * first + world.restore().traffic.calls);
  }
  BOOST_TEST(calls.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
