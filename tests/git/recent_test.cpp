#include "git/world.hpp"

// What only a recent git has. These run through `with-recent-git` alone.
BOOST_AUTO_TEST_SUITE(git_recent)
using namespace sandsync;
using namespace sandsync::test;

const std::string reftable = "export GIT_DEFAULT_REF_FORMAT=reftable\n" + two_commits;
const std::string stuck_pick =
    R"(git checkout -qb side; echo 1 > c; git commit -qam 1; git checkout -q -
  echo 2 > c; git commit -qam 2; ! git cherry-pick side >/dev/null 2>&1; test ! -e .git/CHERRY_PICK_HEAD
)";

GIT_CASE(a_reftable_host_in_mid_cherry_pick_keeps_its_head, BothWays) {
  GitWorld world(transport, reftable + stuck_pick);
  BOOST_TEST(warns(world.stage(), "in the middle of a cherry-pick"));
  world.box("echo 1 > a; git commit -qm agent a");
  BOOST_TEST(contains(world.workspace.restore().conflicts.at(0).reason, "middle of a cherry-pick"));
}

GIT_CASE(a_reftable_image_can_be_attached_to_and_replaced, BothWays) {
  GitWorld world(transport, reftable + "git clone -q . ../box; echo 1 > a; git commit -qam host");
  BOOST_TEST(world.stage({.attach = true}).warnings.empty());
  world.check_alike();
  world.box("test -d .git/reftable; echo 2 > b; git commit -qam agent");
  world.restore();
  world.check_alike();
  world.box(stuck_pick);
  world.stage({.replace = true});
  world.box("! git show-ref --exists CHERRY_PICK_HEAD 2>&1");
  world.check_alike();
}

GIT_CASE(hooks_that_the_configuration_defines_stay_off, BothWays) {
  const std::string hooks = R"(for event in reference-transaction post-index-change; do
    git config hook.x=$event.event $event; git config hook.x=$event.command "touch $PWD/../ran; :"; done
  )";
  GitWorld world(transport);
  world.stage();
  world.box("echo 1 > a; git commit -qam agent\n" + hooks);
  world.host("echo 1 > b; git commit -qam host\n" + hooks);
  world.restore();
  world.stage();
  world.host("test ! -e ../ran; git branch proof; test -e ../ran");
}

BOOST_AUTO_TEST_SUITE_END()
