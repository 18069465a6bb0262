#include "git/world.hpp"

// How much of a repository a stage sends, and what it spares there.
BOOST_AUTO_TEST_SUITE(git_sending)
using namespace sandsync;
using namespace sandsync::test;

const std::string empty_commits = "for n in 1 2 3; do git commit -qm $n --allow-empty; done\n";
const std::string objects = "git fsck --no-dangling; git cat-file --batch-all-objects --batch";

GIT_CASE(an_excluded_file_travels_in_no_commit, BothWays) {
  const std::string slip =
      R"(date +s3cret%N > key.pem; git add key.pem; git commit -qm oops; git tag -f oops >/dev/null
    git commit -qm between --allow-empty; git rm -q --cached key.pem; git commit -qm untrack
  )";
  GitWorld world(transport, two_commits + slip + empty_commits);
  const auto check = [&](const Report& report, const std::string& count) {
    BOOST_TEST(warns(report, "they hold 'key.pem', which is excluded"));
    BOOST_TEST(!contains(world.box(objects), "s3cret"));
    BOOST_TEST(world.box("git rev-list --count HEAD; git rev-parse HEAD") ==
               count + "\n" + world.host("git rev-parse HEAD"));
  };
  check(world.stage({.exclude = {"key.pem"}, .git_depth = 6}), "4");
  check(world.stage({.git_depth = 0}), "4");
  world.host("git checkout -qb side\n" + slip +
             "git checkout -q main; git merge -q --no-ff -m both side");
  check(world.stage(), "6");
  world.box("echo 1 > a; git commit -qam agent");
  world.host(slip);
  world.workspace.stage();
  BOOST_TEST(!contains(world.box(objects), "s3cret"));
  world.restore();
  BOOST_TEST(world.host("git show HEAD:a") == "1");
}

GIT_CASE(a_later_stage_deepens_even_under_the_agents_commits, BothWays) {
  GitWorld world(transport, two_commits + "git tag -am v1 v1\n" + empty_commits);
  world.stage();
  world.box("git commit -qm agent --allow-empty");
  for (const auto& [depth, view] : {std::pair{2U, "3"}, {1U, "3"}, {0U, "6\nv1"}}) {
    world.stage({.git_depth = depth});
    BOOST_TEST(world.box("git fsck; git rev-list --count HEAD; git tag") == view);
  }
  BOOST_TEST(world.box("git rev-parse --is-shallow-repository") == "false");
  BOOST_TEST(world.restore().warnings.empty());
  world.check_alike();
}

GIT_CASE(the_upstream_and_tags_travel_when_they_are_within_the_depth, BothWays) {
  GitWorld world(transport,
                 "cd ../outside; " + two_commits + R"(git tag far HEAD~; git tag -am v1 v1
    git clone -q . ../host; cd ../host; git config user.name H; git config user.email h@example.com
    echo 1 > a; git commit -qam mine)");
  const std::string view = "git describe; git diff --name-only origin/main; git status -sb";
  world.stage({.git_depth = 2});
  BOOST_TEST(world.box(view + "; git tag") == world.host(view) + "\nv1");
  world.host(
      "(cd ../outside; echo 2 > b; git commit -qam theirs); git fetch -q; git tag -am v2 v2");
  world.stage();
  BOOST_TEST(world.box("git fsck; " + view) == world.host(view));
  world.host("git checkout -qb topic --track main");
  world.stage();
  BOOST_TEST(world.box(view) == world.host(view));
  BOOST_TEST(world.restore().warnings.empty());
}

GIT_CASE(a_partial_clone_needs_no_remote_and_fetches_nothing, BothWays) {
  GitWorld world(transport,
                 "cd ../outside; " + two_commits + R"(mkdir in out; echo 0 > in/f; echo far > out/f
    git add -A; git commit -qm trees; git config uploadpack.allowFilter true
    git clone -q --filter=blob:none --sparse "file://$PWD" ../host; cd ../host; git sparse-checkout set in
    git config user.name H; git config user.email h@example.com)");
  const std::string missing = "git rev-list --objects --missing=print HEAD | grep -c '^?'";
  const auto before = world.host(missing);
  world.stage({.git_depth = 0});
  world.sides.sh("mv outside away");
  world.box(
      "git fsck; echo 1 > in/f; git stash -q; git stash pop -q; git commit -qam agent; echo 2 > "
      "in/g");
  world.host("echo host > b; git commit -qam host");
  world.restore({.to_ref = "try"});
  world.restore();
  world.stage();
  world.check_alike();
  BOOST_TEST(world.host("git show try:in/g HEAD:in/f; " + missing) == "2\n1\n" + before);
}

BOOST_AUTO_TEST_CASE(a_treeless_clone_sends_the_commits_whose_files_it_has) {
  GitWorld world(LocalTransport(),
                 "cd ../outside; " + two_commits + R"(git config uploadpack.allowFilter true
    git clone -q --filter=tree:0 "file://$PWD" ../host)");
  BOOST_TEST(warns(world.stage({.exclude = {".env"}, .git_depth = 0}), "has not fetched"));
  BOOST_TEST(world.box("git fsck; git log --stat >/dev/null; git rev-list --count HEAD") == "1");
}

BOOST_AUTO_TEST_CASE(a_tag_of_a_tag_leaves_the_sandbox_sound) {
  GitWorld world(LocalTransport(),
                 two_commits + "git tag -am a in; git tag -am b out in 2>&1; git tag -d in");
  world.stage();
  BOOST_TEST(world.box("git fsck 2>&1; git log --all --format=%s") == "second");
}

BOOST_AUTO_TEST_CASE(staging_in_mid_merge_or_mid_rebase_warns) {
  for (const std::string operation : {"merge", "rebase", "cherry-pick"}) {
    GitWorld world(LocalTransport(), two_commits +
                                         R"(git checkout -qb side; echo 1 > a; git commit -qam 1
      git checkout -q main; echo 2 > a; git commit -qam 2; ! git )" +
                                         operation + " side 2>&1");
    BOOST_TEST(warns(world.stage(), "in the middle of a " + operation));
  }
}

GIT_CASE(a_tracked_file_under_the_runtime_directorys_name_blocks_no_commit, BothWays) {
  GitWorld world(
      transport,
      two_commits +
          "mkdir .sandsync; echo mine > .sandsync/notes; git add -A; git commit -qm notes");
  world.stage();
  world.box("echo 1 > a; git add -A; git commit -qm agent");
  world.restore();
  BOOST_TEST(world.host("git log -1 --format=%s; git status --porcelain; cat .sandsync/notes") ==
             "agent\nmine");
}

GIT_CASE(replacing_spares_a_shared_repository_and_the_other_worktrees, BothWays) {
  const std::string shared =
      R"(git clone -q . ../box; cd ../box; echo junk > junk; git checkout -qb trunk
    git worktree add -q .tasks/other main; cd .tasks/other; echo draft > draft
    git -c user.name=T -c user.email=t@example.com commit -qm precious --allow-empty; cd ../../../host
  )";
  for (const char* then : {"echo 1 > a; git commit -qam host", "rm -rf .git"}) {
    GitWorld world(transport, two_commits + shared + then);
    for (int round = 0; round < 2; ++round) {
      BOOST_TEST(warns(world.stage({.replace = true}), "left alone: '.tasks/other'"));
      BOOST_TEST(world.box("test ! -e junk; cat a; cd .tasks/other; git log -1 --format=%s; git "
                           "status --porcelain") == world.host("cat a") + "\nprecious\n?? draft");
    }
    BOOST_TEST(paths_in(world.restore().added) == "");
  }
}

GIT_CASE(attaching_to_unrelated_history_warns_and_what_a_commit_adds_comes_back, BothWays) {
  GitWorld world(transport,
                 two_commits + "cd ../box; " + new_repository +
                     "mkdir d; echo i | tee d/image > spare; git add d; git commit -qm image");
  BOOST_TEST(warns(world.stage({.attach = true}), "unrelated"));
  world.box("git add d; git commit -qm agent");
  world.restore();
  BOOST_TEST(world.host("git log -1 --format=%s; git status --porcelain; cat d/image") ==
             "agent\ni");

  GitWorld newer(transport, two_commits + "git clone -q . ../box; cd ../box\n" + new_repository +
                                empty_commits);
  BOOST_TEST(!warns(newer.stage({.attach = true}), "unrelated"));
}

BOOST_AUTO_TEST_SUITE_END()
