#include "git/world.hpp"

// What agents do with git all day: amend, squash, rebase, rename and fetch.
BOOST_AUTO_TEST_SUITE(git_everyday)
using namespace sandsync;
using namespace sandsync::test;

const std::string host_commit = "sed -i 's/^3$/host/' lines; git commit -qam host";
const std::string subjects = "git log --topo-order --format=%s | xargs; git status --porcelain";

GIT_CASE(the_host_follows_a_rewrite_of_the_agents_own_commits_and_keeps_the_old_tip, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("echo 1 > a; git commit -qam one; echo 2 > b; git commit -qam two");
  world.restore();
  for (const char* rewrite :
       {"echo 3 > b; git commit -qa --amend -m amended",
        "git reset -q --soft HEAD~2; git commit -qm squashed", "git reset -q --hard HEAD~"}) {
    world.stage();
    const auto old = world.host("git rev-parse HEAD");
    world.box(rewrite);
    BOOST_TEST(world.host("git rev-parse " + world.restore().git.value().refs_kept.at(0)) == old);
    world.check_alike();
  }
  BOOST_TEST(world.host(subjects) == "second first");
}

BOOST_AUTO_TEST_CASE(the_host_stays_on_commits_that_it_built_on_or_pushed) {
  for (const char* use :
       {"git commit -qm mine --allow-empty", "git update-ref refs/remotes/origin/main HEAD",
        "git checkout -qb mine; git commit -qm mine --allow-empty; git checkout -q main"}) {
    BOOST_TEST_CONTEXT(use) {
      GitWorld world{LocalTransport()};
      world.stage();
      world.box("echo 1 > a; git commit -qam one");
      world.restore();
      const auto head = world.host(std::string(use) + "; git rev-parse HEAD");
      world.box("echo 2 > a; git commit -qa --amend -m amended");
      BOOST_TEST(contains(world.workspace.restore().conflicts.at(0).reason, "built on or pushed"));
      BOOST_TEST(world.host("git rev-parse HEAD; cat a") == head + "\n1");
    }
  }
}

BOOST_AUTO_TEST_CASE(the_outcome_does_not_depend_on_when_restores_fell) {
  const std::string stop = "GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~2 2>&1";
  const std::vector<std::pair<std::string, std::vector<std::string>>> runs{
      {":",
       {"echo 1 > a; git commit -qam one; echo 2 > b; git commit -qam two", stop,
        "echo 3 > c; git commit -qa --amend -m edited", "git rebase --continue 2>&1"}},
      {host_commit,
       {"sed -i 's/^90$/box/' lines; git commit -qam one", "git reset -q --soft HEAD~",
        "sed -i 's/^box$/better/' lines; git commit -qam again"}},
      {":",
       {"echo 1 > a; git commit -qam one", "git checkout -qb fix; echo 2 > b; git commit -qam two",
        "git branch -f main HEAD~2; git checkout -q main; git checkout -q fix"}},
      {host_commit,
       {"sed -i 's/^90$/box/' lines; git commit -qam one", "git rebase -q host/main"}}};
  for (const auto& [on_host, steps] : runs) {
    std::set<std::string> outcomes;
    // None, each one alone, and all.
    for (std::size_t when = 0; when <= steps.size(); ++when) {
      GitWorld world{LocalTransport()};
      world.stage();
      for (std::size_t n = 0; n < steps.size(); ++n) {
        world.box(steps[n]);
        if (n == 0) {
          world.host(on_host);
          world.workspace.stage();
        }
        if (n + 1 == when || (when == steps.size() && n + 1 < when)) world.restore();
      }
      BOOST_TEST(world.restore().left_behind.empty());
      outcomes.insert(
          world.host("git branch --show-current; git status --porcelain; git log --topo-order "
                     "--format='%s %T'"));
    }
    BOOST_TEST(outcomes.size() == 1U, steps.back() << " gave\n"
                                                   << *outcomes.begin() << "\nand\n"
                                                   << *outcomes.rbegin());
  }
}

GIT_CASE(a_ref_that_a_restore_made_neither_blocks_a_rewrite_nor_is_blocked_by_one, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("echo 1 > a; git commit -qam one");
  world.restore();
  world.box("echo 2 > a");
  world.restore({.to_ref = "peek"});
  const auto old = world.host("git rev-parse peek");
  world.box("git commit -qa --amend -m amended");
  world.restore();
  world.check_alike();
  const auto kept = world.restore({.to_ref = "peek"}).git.value().refs_kept.at(1);
  BOOST_TEST(world.host("git log -1 --format=%s peek; git rev-parse " + kept) == "amended\n" + old);
}

GIT_CASE(the_host_returns_to_its_own_name_for_the_agents_branch, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto main = world.host("git checkout -qb topic; git rev-parse main");
  for (const char* step : {"git commit -qm one --allow-empty; git checkout -qb tmp",
                           "git checkout -q main; git commit -qm two --allow-empty"}) {
    world.box(step);
    world.restore();
  }
  BOOST_TEST(world.host("git branch --show-current; git log -1 --format=%s; git rev-parse main") ==
             "topic\ntwo\n" + main);
}

GIT_CASE(a_branch_that_both_sides_leave_is_brought_level, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto tips = "git rev-parse main fix";
  const auto before = world.host("git rev-parse main");
  world.box(
      "git commit -qm one --allow-empty; git checkout -qb fix; echo 1 > a; git commit -qam 2");
  world.restore();
  BOOST_TEST(world.host(tips) == world.box(tips));
  world.workspace.undo();
  BOOST_TEST(world.host("git rev-parse main") == before);
}

GIT_CASE(in_mid_rebase_nothing_lands_and_the_work_is_saved, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("echo box > a; git commit -qam box");
  world.host("echo host > a; git commit -qam host");
  BOOST_TEST(contains(world.workspace.stage().conflicts.at(0).reason,
                      "`git rebase --autostash host/main`"));
  world.box("! git rebase host/main >/dev/null 2>&1; echo draft > draft");
  const auto report = world.restore();
  BOOST_TEST(paths_in(report.left_behind) == ".");
  BOOST_TEST(warns(report, "Finish or abort that there"));
  BOOST_TEST(world.host("cat a; git status --porcelain") == "host");
  world.workspace.rewind({.to = report.revision, .to_dir = world.sides.top / "saved"});
  BOOST_TEST(read_file(world.sides.top / "saved/draft") == "draft\n");
  BOOST_TEST(contains(world.workspace.stage().conflicts.at(0).reason, "in the middle"));

  world.box("echo both > a; git add a; GIT_EDITOR=true git rebase --continue 2>&1");
  BOOST_TEST(world.restore().left_behind.empty());
  world.check_alike();
  BOOST_TEST(world.host("cat a") == "both");
}

GIT_CASE(after_a_rebase_on_the_hosts_commit_that_commit_is_the_base_of_the_files, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("git checkout -qb feat; echo 1 > a; git commit -qam agent");
  world.host("echo host | tee b new >/dev/null; git add new; " + host_commit);
  BOOST_TEST(world.workspace.stage().conflicts.size() == 1U);
  world.box(R"(git rebase -q host/main; sed -i 's/^host$/better/' lines; echo b > b; git rm -q new
    git commit -qam answer)");
  world.host("sed -i 's/^90$/draft/' lines");
  world.restore();
  BOOST_TEST(world.host("git branch --show-current; git status --porcelain; grep '[a-z]' lines") ==
             "feat\n M lines\nbetter\ndraft");
  world.stage();
  world.check_alike();
}

GIT_CASE(each_stage_leaves_the_hosts_commit_under_its_branchs_name, TransportsWithGit) {
  GitWorld world(transport);
  const auto check = [&](const std::string& name) {
    BOOST_TEST(world.box("git rev-parse host/" + name) == world.host("git rev-parse HEAD"));
  };
  world.stage();
  check("main");
  world.box("echo 1 > a; git commit -qam agent");
  world.restore();
  world.stage();
  check("main");
  world.box("echo box > b");
  world.host("git branch -m main/next; echo host > b; git commit -qam host");
  BOOST_TEST(paths_in(world.workspace.stage().conflicts) == "b");
  check("main/next");
  BOOST_TEST(world.box("git log -1 --format=%s; git status --porcelain") == "agent\n M b");
}

GIT_CASE(a_new_host_branch_at_the_same_commit_blocks_nothing, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("echo 1 > a; git commit -qam one");
  world.host("git checkout -qb review");
  world.stage();
  world.restore();
  world.host("git checkout -qb second-look");
  world.box("git commit -q --amend -m amended");
  world.restore();
  BOOST_TEST(world.host("git log -1 --format=%s%d --decorate-refs=refs/heads") ==
             "amended (second-look)");
  world.stage();
  world.check_alike();
}

GIT_CASE(a_rename_and_an_edit_merge_whoever_makes_which_and_committed_or_not, BothWays) {
  const std::string edit = "sed -i 's/^3$/edit/' lines; echo more >> image";
  const std::string move = "mkdir d; mv lines image d; sed -i 's/^90$/move/' d/lines";
  for (int how = 0; how < 8; ++how) {
    BOOST_TEST_CONTEXT("case " << how) {
      GitWorld world(transport,
                     two_commits + "printf 'x\\0y\\n' > image; git add .; git commit -qm i");
      world.stage();
      const std::string commit = "; git add -A; git commit -qm work";
      world.host(((how & 1) != 0 ? edit : move) + ((how & 2) != 0 ? commit : ""));
      world.box(((how & 1) != 0 ? move : edit) + ((how & 4) != 0 ? commit : ""));
      BOOST_TEST(!warns(world.restore(), "uncommitted work on the host"));
      BOOST_TEST(world.host("ls | xargs; grep '[a-z]' d/lines; tail -n 1 d/image") ==
                 "a b c d\nedit\nmove\nmore");
      if (how >= 6) BOOST_TEST(world.host("git status --porcelain") == "");
      world.stage();
      BOOST_TEST(world.box("cat d/*; ls") == world.host("cat d/*; ls"));
    }
  }
}

GIT_CASE(a_deletion_and_an_edit_still_conflict, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.host("sed -i 's/^3$/host/' lines");
  world.box("rm lines; seq 500 600 > other");
  BOOST_TEST(paths_in(world.workspace.restore().conflicts) == "lines");
  BOOST_TEST(world.host("grep -c host lines; grep -c . other") == "1\n101");
}

const std::string upstream = "cd ../outside; " + two_commits + R"(
  git checkout -qb cut; git commit -qm x --allow-empty; git commit -qm y --allow-empty; git tag v0
  odd=$(printf 'tree %s\nparent %s\nauthor x\ncommitter x\n\nodd\n' $(git rev-parse main: main) |
    git hash-object -w -t commit --literally --stdin); git branch odd $odd; git checkout -q main
  git clone -q --single-branch --no-tags "file://$PWD" ../host; cd ../host
  git config user.name Host; git config user.email host@example.com)";

GIT_CASE(what_the_agent_fetched_blocks_nothing, BothWays) {
  GitWorld world(transport, upstream);
  world.stage();
  const auto side = world.box(R"(git fetch -q --depth 1 origin cut:cut; git fetch -q origin odd:odd
    git checkout -qb side; git commit -qm side --allow-empty; git rev-parse HEAD
    git checkout -q main; echo 1 > a; git commit -qam work)");
  const auto report = world.restore();
  BOOST_TEST(paths_in(report.left_behind) == "");
  BOOST_TEST(world.host("git fsck --no-dangling 2>&1; git log -1 --format=%s; git rev-parse " +
                        report.git.value().refs_kept.at(0)) == "work\n" + side);
  BOOST_TEST(world.restore().warnings.empty());
}

GIT_CASE(work_on_history_that_cannot_be_accepted_comes_once_the_host_has_fetched_that, BothWays) {
  GitWorld world(transport, upstream);
  world.stage();
  world.box(R"(git fetch -q --depth 1 origin cut; git checkout -qb fix FETCH_HEAD
    echo 1 > a; git commit -qam work)");
  world.restore({.to_ref = "files"});
  BOOST_TEST(world.host("git show files:a") == "1");
  const auto report = world.restore();
  BOOST_TEST(warns(report, "fetch them on the host too"));
  BOOST_TEST(paths_in(report.left_behind) == ".git");
  BOOST_TEST(world.host("git status --porcelain; git fetch -q origin cut:theirs") == " M a");
  BOOST_TEST(world.restore().left_behind.empty());
  BOOST_TEST(world.host(subjects) == "work y x second first");
}

BOOST_AUTO_TEST_SUITE_END()
