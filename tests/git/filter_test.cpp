#include "git/world.hpp"

// Files that git stores in another form than they are checked out in.
BOOST_AUTO_TEST_SUITE(git_filters)
using namespace sandsync;
using namespace sandsync::test;

const std::string crypt = two_commits + R"(git-crypt init >/dev/null 2>&1
  echo '*.key filter=git-crypt' > .gitattributes; echo password > a.key; git add -A; git commit -qm key
)";
const std::string lfs = two_commits + R"(git lfs install --local --skip-repo >/dev/null
  git lfs track '*.bin' >/dev/null; echo old > m.bin; git add -A; git commit -qm old
  seq 30000 > m.bin; echo other > n.bin; git add -A; git commit -qm lfs
)";

/// Checks that a ref holds what `git add` stores for the sandbox's files.
void check_as_added(const GitWorld& world, const std::string& ref) {
  BOOST_TEST(world.host("git rev-parse " + ref + "^{tree}") ==
             world.host(R"(cp -a . ../copy; cd ../copy; git ls-files -z | xargs -0 rm
               (cd ../box; tar c --exclude .git --exclude .sandsync .) | tar x
               git add -A 2>/dev/null; git write-tree; rm -rf ../copy)"));
}

GIT_CASE(a_ref_holds_what_git_add_would_store, BothWays) {
  if (!have_tool("git-crypt") || !have_tool("git-lfs")) return;
  GitWorld world(transport, crypt + R"(git lfs install --local --skip-repo >/dev/null
    printf '1\r\n2\r\n' | tee legacy > crlf; git add legacy; git commit -qm legacy
    printf '#!/bin/sh\ntr a-z A-Z\n' > upper; chmod +x upper; git config filter.up.clean ./upper
    printf '* text=auto\n*.bin filter=lfs -text\n*.up filter=up\nwide working-tree-encoding=UTF-16LE\n' >> .gitattributes
    echo small > m.bin; git add -A 2>/dev/null; git commit -qm rules)");
  world.stage();
  world.box(R"(echo token >> a.key; mkdir d; echo new | tee d/b.key > d/x.up; seq 9000 > m.bin
    printf '3\r\n' | tee -a crlf >> legacy; printf 'w\0\n\0' > wide; ln -s a link; chmod +x b; rm c)");
  world.restore({.to_ref = "try"});
  check_as_added(world, "try");
  BOOST_TEST(world.host("git cat-file --filters try:m.bin | wc -l; git cat-file -p try:d/x.up") ==
             "9000\nNEW");
  BOOST_TEST(world.host("git diff --numstat main try -- crlf legacy; git status --porcelain") ==
             "1\t0\tcrlf\n1\t0\tlegacy");

  world.host("echo host > a; git commit -qam host");
  world.box("echo box > a; git commit -qm box a");
  check_as_added(world, world.workspace.restore().conflicts.at(0).kept_at);
}

GIT_CASE(attributes_that_the_sandbox_chose_neither_start_a_filter_nor_stop_one, BothWays) {
  if (!have_tool("git-crypt")) return;
  GitWorld world(transport, crypt + "git config filter.x.clean \"touch $PWD/../ran; cat\"");
  world.stage();
  world.box("mkdir d; echo '* filter=x' | tee d/.gitattributes > .gitattributes");
  for (const std::string ref : {"before", "after"}) {
    world.box("echo " + ref + " | tee a.key d/f > b");
    world.restore({.to_ref = ref});
    BOOST_TEST(world.host("test ! -e ../ran; git cat-file -p " + ref +
                          ":a.key | grep -ac GITCRYPT") == "1");
    world.restore();
    world.stage();
  }
}

GIT_CASE(a_commit_that_drops_the_attributes_lets_no_plaintext_onto_the_branch, BothWays) {
  if (!have_tool("git-crypt")) return;
  GitWorld world(transport, crypt);
  BOOST_TEST(warns(world.stage(), "lacks the host's filter for 'a.key'"));
  world.box(": > .gitattributes; git commit -qam plain");
  world.restore();
  world.stage();
  world.box("echo token >> a.key; git update-index --no-skip-worktree a.key; git commit -qam leak");
  BOOST_TEST(warns(world.restore(), "without the host's filter"));
  BOOST_TEST(world.host("git log -1 --format=%s") == "plain");
}

GIT_CASE(attributes_from_the_sandbox_count_once_the_user_commits, BothWays) {
  if (!have_tool("git-crypt")) return;
  GitWorld world(transport, crypt);
  world.stage();
  world.box("echo 'env filter=git-crypt' >> .gitattributes");
  world.restore();
  world.host("echo secret > env; git add -A; git commit -qm env");
  world.stage();
  world.box("echo more >> env");
  world.restore({.to_ref = "try"});
  check_as_added(world, "try");
}

GIT_CASE(a_ref_leaves_alone_what_the_agent_committed_under_new_attributes, BothWays) {
  if (!have_tool("git-lfs")) return;
  GitWorld world(transport, lfs);
  world.stage();
  const auto head =
      world.box(R"(git lfs track '*.psd' >/dev/null; echo '*.bat eol=crlf' >> .gitattributes
    echo art > a.psd; printf 'x\r\n' > a.bat; git add -A; git commit -qm art; git rev-parse HEAD)");
  world.restore({.to_ref = "try"});
  BOOST_TEST(world.host("git rev-parse try") == head);
}

GIT_CASE(a_secret_that_reaches_the_sandbox_by_git_does_not_come_back_as_ciphertext, BothWays) {
  if (!have_tool("git-crypt")) return;
  GitWorld world(transport, crypt);
  world.stage();
  world.box("echo 1 > a; git commit -qam agent");
  world.host("echo new > b.key; git add -A; git commit -qm host");
  BOOST_TEST(!contains(world.workspace.stage().conflicts.at(0).reason, "rebase"));
  world.box("git rebase -q host/main; sleep 0.1");  // A listing does not vouch for a younger file.
  world.restore();
  BOOST_TEST(world.host("git status --porcelain; cat a b.key") == "1\nnew");
  world.workspace.stage();
  BOOST_TEST(world.box("cat b.key") == "new");
}

GIT_CASE(an_image_gets_the_lfs_objects_of_commits_that_it_has, BothWays) {
  if (!have_tool("git-lfs")) return;
  GitWorld world(transport, lfs +
                                "git clone -q . ../box; cd ../box; git remote remove origin; git "
                                "lfs install --local --skip-repo");
  world.stage({.attach = true});
  BOOST_TEST(world.box("echo edit > n.bin; git reset -q --hard; cat n.bin") == "other");
  world.box(
      "echo 1 > m.bin; git commit -qam one; printf '[lfs]\\nurl = elsewhere\\n' > .lfsconfig");
  BOOST_TEST(paths_in(world.restore().skipped) == ".lfsconfig");
  world.box("rm m.bin");
  BOOST_TEST(!warns(world.restore(), "uncommitted work on the host"));
}

BOOST_AUTO_TEST_CASE(a_filter_that_fails_stores_nothing) {
  GitWorld world(
      LocalTransport(),
      two_commits + "git config filter.x.clean false; echo 'new filter=x' > .gitattributes");
  world.stage();
  world.box("echo secret > new");
  BOOST_TEST(contains(error_of([&] { world.restore({.to_ref = "try"}); }).what(), "new"));
  BOOST_TEST(world.host("git branch") == "* main");
}

GIT_CASE(the_sandbox_neither_spoils_nor_commits_a_file_whose_filter_it_lacks, BothWays) {
  if (!have_tool("git-crypt")) return;
  GitWorld world(transport, crypt);
  world.stage();
  world.box(
      "echo token >> a.key; echo 1 > a; git stash -q; git reset -q --hard; git stash pop -q; git "
      "commit -qam one");
  world.restore();
  BOOST_TEST(world.host("git log -1 --format=%s; git status --porcelain; cat a.key") ==
             "one\n M a.key\npassword\ntoken");

  world.box(
      "git cat-file blob HEAD:a.key > a.key; echo plain > b.key; git add b.key; git commit -qm "
      "two");
  const auto report = world.restore();
  BOOST_TEST(warns(report, "'b.key' without the host's filter 'git-crypt'"));
  BOOST_TEST((report.skipped.at(0).code == SkipCode::stored_form));
  BOOST_TEST(world.host("git log -1 --format=%s; cat a.key b.key") ==
             "one\npassword\ntoken\nplain");
  world.restore({.accept = {"b.key"}});
  BOOST_TEST(world.host("git log -1 --format=%s") == "two");
}

/// `prefix` starts each command of the agent.
void work_with_lfs(const Transport& transport, const std::string& prefix) {
  GitWorld world(transport, lfs + "echo draft > n.bin");
  const auto agent = [&](const std::string& script) { return world.box(prefix + script); };
  world.stage();
  BOOST_TEST(agent("find .git/lfs/objects -type f | wc -l") == "2");
  BOOST_TEST(agent("git stash -q; git reset -q --hard; cat n.bin; wc -l < m.bin; git stash pop -q; "
                   "git status --porcelain") == "other\n30000\n M n.bin");
  BOOST_TEST(paths_in(world.restore().modified) == "");

  agent(
      "for v in one two; do echo $v > new.bin; : > empty.bin; git add .; git commit -qm $v; done");
  world.restore();
  BOOST_TEST(
      world.host("git status --porcelain; git cat-file --filters HEAD~:new.bin; git lfs fsck") ==
      "one\nGit LFS fsck OK");

  world.host("echo host > m.bin; git commit -qam host");
  agent("echo 1 > a; git commit -qam three");
  world.workspace.stage();
  BOOST_TEST(agent("git rebase -q host/main; cat m.bin; git cat-file blob HEAD:n.bin > n.bin") ==
             "host");
  BOOST_TEST(warns(world.restore(), "'n.bin' as git stores it"));
  BOOST_TEST(world.host("git status --porcelain; cat m.bin n.bin") == "host\ndraft");
}

GIT_CASE(lfs_needs_no_server, BothWays) {
  if (have_tool("git-lfs")) work_with_lfs(transport, "");
}

BOOST_AUTO_TEST_CASE(lfs_works_without_git_lfs_even_where_the_system_names_it) {
  if (!have_tool("git-lfs") || !OnBusyBox::present()) return;
  const TempDir tools;
  sh(tools.path(), R"sh(ln -s "$(command -v git)" git; : > plain
    printf '[filter "lfs"]\nprocess = git-lfs filter-process\nrequired\n' > named)sh");
  for (const char* config : {"plain", "named"}) {
    const auto path = "PATH=" + tools.path() + ":" + OnBusyBox::bin();
    const auto global = "GIT_CONFIG_GLOBAL=" + (tools / config);
    work_with_lfs(StreamTransport(ProcessRunner({.prefix = {"env", path, global}})),
                  "export " + path + " " + global + "\n");
  }
}

GIT_CASE(an_lfs_object_that_is_not_what_its_name_says_is_not_stored, BothWays) {
  if (!have_tool("git-lfs")) return;
  GitWorld world(transport, lfs);
  world.stage();
  const auto object = world.box(R"(for v in one two; do echo $v > n.bin; git commit -qam $v; done
    f=$(grep -rlx one .git/lfs/objects); rm $f; echo bad > $f; echo $f)");
  BOOST_TEST(warns(world.restore(), "1 of the LFS objects"));
  BOOST_TEST(world.host("test ! -e " + object + "; git cat-file --filters HEAD:n.bin") == "two");
}

BOOST_AUTO_TEST_SUITE_END()
