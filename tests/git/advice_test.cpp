#include "git/world.hpp"

// Each piece of advice about git is followed as it is printed.
BOOST_AUTO_TEST_SUITE(git_advice)
using namespace sandsync;
using namespace sandsync::test;

/// The first command that a warning quotes.
std::string advised(const Report& report) {
  for (std::string_view warning : report.warnings) {
    detail::take_until(warning, '`');
    if (!warning.empty()) return std::string(detail::take_until(warning, '`'));
  }
  BOOST_FAIL("no command was advised");
  return {};
}

void check_clean_end(GitWorld& world) {
  BOOST_TEST(paths_in(world.restore().left_behind) == "");
  world.stage();
  const std::string view = "git rev-parse HEAD; git status --porcelain; cat a c new";
  BOOST_TEST(world.box(view) == world.host(view));
  BOOST_TEST(world.host("cat new; git status --porcelain") == "late\n M c\n?? new");
}

BOOST_AUTO_TEST_CASE(diverged_histories_touch_nothing_keep_all_work_and_can_be_joined) {
  const std::string commit = "echo box > a; git commit -qam box";
  const std::string everything = "git branch -v; git status --porcelain; git diff; git ls-files -s";
  for (const auto& [host, box, reason] : std::vector<std::array<std::string, 3>>{
           {"echo host > a; git commit -qam host", commit, "conflict"},
           {":", "echo box > a; git commit -qa --amend -m box", "the sandbox rewrote"},
           {"git rm -q b; git commit -q --amend -m again", commit, "the host rewrote"},
           {"git rm -q b; git commit -q --amend -m again", "git checkout -qb fix; " + commit,
            "the host rewrote"},
           {"git rm -q b; git commit -q --amend -m again",
            "git checkout -qb t; " + commit + "; git checkout -q main; git merge -q --no-ff -m m t",
            "the host rewrote"},
           {"git checkout -qb other HEAD~", commit, "the host changed branch"},
           {"git checkout -q --detach HEAD~", commit, "the host changed branch"},
           {"git commit -qm host --allow-empty", "git checkout -qb fix; " + commit,
            "the host has new"},
           {"git branch fix/old", "git checkout -qb fix; " + commit, "clashes"},
           {"git worktree add -q -b fix ../outside", "git checkout -qb fix; " + commit, "worktree"},
           {":", "git checkout -q --detach; " + commit, "on none"},
           {"git commit -qm host --allow-empty; git config commit.gpgsign true\n"
            "git config gpg.program false",
            commit, "could not sign"}}) {
    BOOST_TEST_CONTEXT(host << " against " << box) {
      GitWorld world{LocalTransport()};
      world.stage();
      const auto before = world.host(host + "\n" + everything);
      const auto theirs = world.box(box + "; echo late > new; echo c2 > c; git rev-parse HEAD");
      const auto report = world.workspace.restore();
      BOOST_TEST(contains(report.conflicts.at(0).reason, reason));
      BOOST_TEST(world.host(everything) == before);
      BOOST_TEST(world.host("w=" + report.conflicts[0].kept_at +
                            "; git rev-parse $w^; git diff --name-status $w^ $w") ==
                 theirs + "\nM\tc\nA\tnew");

      world.host("git config commit.gpgsign false; export GIT_EDITOR=true; exec 2>&1\n" +
                 advised(report) + " || { echo both > a; git commit -qam both; }");
      check_clean_end(world);
      BOOST_TEST(world.host("cat a") == (reason == "conflict" ? "both" : "box"));
      if (reason == "the host rewrote")
        world.host("! git log --format=%s | grep second; [ ! -e b ]");
    }
  }
}

GIT_CASE(the_advised_rebase_brings_back_nothing_that_the_host_dropped, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("echo box > a; git commit -qam box; echo late > new; echo c2 > c");
  world.host("git rm -q b; git commit -q --amend -m again");
  world.box(advised({.warnings = {world.workspace.stage().conflicts.at(0).reason}}) + " 2>&1");
  check_clean_end(world);
  BOOST_TEST(world.host("test ! -e b; git log --format=%s | xargs") == "box again first");
}

GIT_CASE(a_sandbox_that_goes_back_behind_the_hosts_commits_is_not_stuck, BothWays) {
  GitWorld world(transport);
  world.stage({.git_depth = 0});
  world.box("git checkout -q HEAD~; echo late > new");
  world.box(advised(world.workspace.restore()) + " 2>&1; git reset -q --soft HEAD~; echo c2 > c");
  BOOST_TEST(warns(world.restore(), "went back behind"));
  BOOST_TEST(world.host("git log -1 --format=%s; git status --porcelain") ==
             "second\n M c\n?? new");
}

GIT_CASE(a_host_in_mid_merge_is_told_to_finish_that, BothWays) {
  GitWorld world(
      transport,
      two_commits +
          "git checkout -qb side; echo 1 > b; git commit -qam side; git checkout -q main");
  world.stage();
  world.box("echo box > a; git commit -qam box; echo late > new; echo c2 > c");
  world.host("git merge -q --no-ff --no-commit side 2>&1");
  BOOST_TEST(warns(world.workspace.restore(),
                   "middle of a merge, so no branch or working file was changed. Finish"));
  world.host("git commit -qm merged");
  check_clean_end(world);
}

GIT_CASE(commits_that_change_a_hook_are_not_advised_for_merging, BothWays) {
  GitWorld world(transport, two_commits + "git config core.hooksPath hooks");
  world.stage();
  world.host("echo host > a; git commit -qam host");
  world.box(R"(mkdir hooks; echo : > hooks/post-merge; echo box > a; git add -A; git commit -qm box
    echo late > new; echo c2 > c)");
  const auto report = world.workspace.restore();
  BOOST_TEST((warns(report, "'hooks/post-merge'") && !warns(report, "git merge")));
  world.box("git rm -qr hooks; git commit -q --amend -m box");
  world.host(advised(world.workspace.restore()) + " || { echo both > a; git commit -qam both; }");
  check_clean_end(world);
}

GIT_CASE(a_diff_of_diverged_sides_shows_the_work_and_names_no_ref, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.host("echo host > a; git commit -qam host");
  world.box("echo stashed > b; git stash -q; echo box > a; git commit -qam box; echo late > new");
  const auto report = world.workspace.diff({.patch = true});
  BOOST_TEST(paths_in(report.modified) + " " + paths_in(report.added) == "a new");
  BOOST_TEST((contains(report.patch, "-first\n+box\n") && contains(report.patch, "+late\n")));
  BOOST_TEST(report.conflicts.at(0).kept_at == "");
  BOOST_TEST((report.git.value().refs_kept.empty() && !warns(report, "refs/")));
  BOOST_TEST(world.host("git for-each-ref refs/sandsync") == "");
}

GIT_CASE(a_tag_that_the_agent_makes_is_kept_once_and_can_be_taken, BothWays) {
  GitWorld world(transport, two_commits + "git tag -am old old");
  world.stage();
  const auto tag = world.box("git tag -am new \"it's/\\$(x)\"; git rev-parse \"it's/\\$(x)\"");
  BOOST_TEST(paths_in(world.workspace.status().left_behind) == ".git");
  const auto report = world.restore();
  BOOST_TEST(report.git.value().refs_kept.size() == 1U);
  BOOST_TEST(world.host("git tag") == "old");
  BOOST_TEST(world.host(advised(report) + "; git rev-parse \"it's/\\$(x)\"") == tag);
  BOOST_TEST(world.restore().warnings.empty());
  const auto dropped = world.box(
      "git commit -qm x --allow-empty; git tag backup; git reset -q HEAD~; git rev-parse backup");
  BOOST_TEST(world.host("git rev-parse " + world.restore().git.value().refs_kept.at(0)) == dropped);
}

BOOST_AUTO_TEST_CASE(a_merge_commit_is_signed_when_the_host_signs_its_own) {
  if (!have_tool("ssh-keygen")) return;
  GitWorld world(LocalTransport(), two_commits + R"sh(ssh-keygen -q -t ed25519 -N '' -f ../key
    git config gpg.format ssh; git config user.signingkey "$PWD/../key"; git config commit.gpgsign true
    echo "host@example.com $(cat ../key.pub)" > ../signers
    git config gpg.ssh.allowedSignersFile ../signers)sh");
  world.stage();
  world.host("echo host > b; git commit -qam host");
  world.box("echo box > a; git commit -qam box");
  world.restore();
  BOOST_TEST(world.host("git log -1 --format='%G? %s'") == "G Merge the sandbox's commits");
}

BOOST_AUTO_TEST_SUITE_END()
