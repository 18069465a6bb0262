#include "git/world.hpp"

BOOST_AUTO_TEST_SUITE(git_stage)
using namespace sandsync;
using namespace sandsync::test;

GIT_CASE(a_repository_arrives_as_a_clone_of_depth_one_with_the_hosts_status, TransportsWithGit) {
  GitWorld world(
      transport,
      two_commits + R"(echo dirty > a; rm b; echo u > untracked; echo staged > c; git add c
    echo again > c; mkdir ignored; echo i | tee ignored/i ignored/forced; git add -f ignored/forced
    echo mine >> .git/info/exclude; touch mine; git remote add origin https://user:s3cret@example.com/r.git)");
  const auto report = world.stage();
  BOOST_TEST(report.git.value().branch == "main");
  world.check_alike();
  BOOST_TEST(world.box("git rev-list --count HEAD; ls ignored; test ! -e mine") == "1\nforced");
  BOOST_TEST(world.box("grep -rl s3cret . || git remote get-url origin") ==
             "https://example.com/r.git");
}

GIT_CASE(the_commits_of_an_adopted_clone_come_back, BothWays) {
  GitWorld world(transport);
  world.sides.sh(R"(git clone -q --depth 1 "file://$PWD/host" box; cd box; echo work > a
    git -c user.name=A -c user.email=a@example.com commit -qam work; echo more > b)");
  BOOST_TEST(world.stage({.adopt = true}).git.value().branch == "main");
  world.restore();
  BOOST_TEST(world.host("git log --format=%s | xargs") == "work second first");
  world.check_alike();
}

BOOST_AUTO_TEST_CASE(an_adopted_clone_is_not_behind_after_a_merge_or_many_commits) {
  for (const std::string then :
       {"git merge -q origin/side",
        "for n in $(seq 101); do git commit -q --allow-empty -m $n; done"}) {
    GitWorld world(OnLocal().make());
    world.host(
        "git checkout -qb side; echo side > s; git add s; git commit -qm side; git checkout -q "
        "main");
    world.sides.sh(
        "git clone -q host box; cd box; git config user.name A; git config user.email "
        "a@example.com; " +
        then + "; echo work > a; git commit -qam work");
    world.stage({.adopt = true});
    BOOST_TEST(world.restore().conflicts.empty());
    BOOST_TEST(world.host("cat a; git log -1 --format=%s") == "work\nwork");
  }
}

GIT_CASE(an_adopted_clone_that_is_behind_does_not_roll_the_host_back, BothWays) {
  for (const std::string then :
       {":", "git add new; git -c user.name=A -c user.email=a@example.com commit -qm work"}) {
    GitWorld world(transport);
    world.sides.sh("git clone -q host box; cd box; echo work > new; " + then);
    world.host("echo later > a; git commit -qam later");
    const auto adopted = world.stage({.adopt = true});
    BOOST_TEST(warns(adopted, "differs from the host in 'a', and started from another"));
    BOOST_TEST(warns(adopted, "only the sandbox has 'new'"));
    BOOST_TEST(paths_in(world.workspace.restore().conflicts) == "a");
    BOOST_TEST(world.host("cat a new; git show HEAD:a") == "later\nwork\nlater");
    if (then == ":") BOOST_TEST(world.host("git log -1 --format=%s") == "later");
  }
}

GIT_CASE(every_kind_of_repository_makes_the_round_trip, BothWays) {
  const std::string outer = "cd ../outside; " + two_commits;
  for (const auto& setup :
       {outer + "git worktree add -q -b topic ../host", two_commits + "git checkout -q --detach",
        outer + "git clone -q --depth 1 \"file://$PWD\" ../host", new_repository + "echo a > a",
        std::string("git init -q --object-format=sha256; echo a > a; git add a; git -c user.name=H "
                    "-c user.email=h@example.com commit -qm a")}) {
    BOOST_TEST_CONTEXT(setup) {
      GitWorld world(transport, setup);
      const auto kind = world.host("stat -c %F .git");
      world.stage({.git_depth = 5});
      world.check_alike();
      world.box("test -d .git; echo 1 > a; git add a; git commit -qm one");
      world.restore();
      world.check_alike();
      BOOST_TEST(world.host("stat -c %F .git; git log -1 --format=%s") == kind + "\none");
    }
  }
}

BOOST_AUTO_TEST_CASE(depth_is_an_option) {
  for (const auto& [depth, count] : {std::pair{2U, "2"}, std::pair{0U, "3"}}) {
    GitWorld world(LocalTransport(), two_commits + "git commit -qm third --allow-empty");
    world.stage({.git_depth = depth});
    BOOST_TEST(world.box("git fsck; git rev-list --count HEAD") == count);
  }
}

GIT_CASE(files_are_the_hosts_bytes_under_line_ending_rules_filters_and_a_sparse_checkout,
         BothWays) {
  GitWorld world(transport,
                 two_commits + R"(git config core.autocrlf true; git config core.safecrlf false
    git config filter.turn.clean 'tr a-z A-Z'; git config filter.turn.smudge 'tr A-Z a-z'
    echo 'big filter=turn' > .gitattributes; echo raw > big; mkdir far; echo 0 > far/f
    git add -A; git commit -qm more; rm a; git checkout -q a; git sparse-checkout set --sparse-index near)");
  world.stage();
  BOOST_TEST(world.box("cat a big; test ! -e far; git status --porcelain") == "first\r\nraw");
  world.host(
      R"(git sparse-checkout add far; echo 1 > far/f; echo 1 > far/g; git add far; echo new > big
    git commit -qam far; git sparse-checkout set near)");
  world.stage();
  world.box(R"(printf 'edit\r\n' > a; git commit -qam edit)");
  world.restore();
  BOOST_TEST(
      world.host("git show --format= --name-only; git show :a :big; git status --porcelain") ==
      "a\nedit\nNEW");
}

GIT_CASE(a_subdirectory_travels_as_a_plain_tree_under_the_repositorys_rules, BothWays) {
  GitWorld world(transport,
                 two_commits +
                     "mkdir -p app/ignored; echo m | tee app/main app/ignored/key; git add -A; git "
                     "commit -qm app",
                 "app");
  BOOST_TEST(!world.stage().git);
  BOOST_TEST(world.box("ls; test ! -e .git; echo 1 > main; mkdir ignored; echo s > ignored/new") ==
             "main");
  world.restore();
  BOOST_TEST(world.host("git status --porcelain; ls app/ignored") == " M app/main\nkey");
}

GIT_CASE(a_later_stage_sends_only_new_commits_and_follows_the_host, TransportsWithGit) {
  GitWorld world(
      transport,
      two_commits + "head -c 300000 /dev/urandom > big; git add big; git commit -qm big");
  world.stage();
  world.box("echo mine > new; git add new");
  world.host("echo 1 > a; git commit -qam one; git mv b moved; git commit -qm two");
  BOOST_TEST(world.stage().traffic.bytes_sent < 100'000U);
  BOOST_TEST(world.box("git rev-list --count HEAD; git status --porcelain; git rm -qf new") ==
             "3\nA  new");
  world.host("echo 2 > a; git commit -qa --amend -m amended");
  BOOST_TEST(world.stage().traffic.bytes_sent < 100'000U);
  world.check_alike();
  world.host("git checkout -qb old HEAD~3; echo 3 > c; git commit -qam old");
  world.stage();
  world.check_alike();
}

GIT_CASE(a_later_stage_never_discards_the_sandboxs_commits_unless_told_to, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto theirs = world.box("echo 1 > a; git commit -qam sandbox; git rev-parse HEAD");
  world.host("echo 2 > b; git add b");
  world.stage();
  world.host("echo 2 > c; git commit -qam host");
  BOOST_TEST(world.workspace.stage().conflicts.size() == 1U);
  BOOST_TEST(world.box("git rev-parse HEAD; cat c") == theirs + "\nc");
  BOOST_TEST(world.workspace.stage({.on_conflict = OnConflict::sandbox}).conflicts.size() == 1U);
  BOOST_TEST(world.box("git rev-parse HEAD; cat c") == theirs + "\n2");
  const auto overruled = world.workspace.stage({.on_conflict = OnConflict::host});
  BOOST_TEST(world.box("git rev-parse HEAD " + overruled.conflicts.at(0).kept_at) ==
             world.host("git rev-parse HEAD") + "\n" + theirs);
  world.box(
      "git checkout -qb side; git commit -qam side; echo x > x; git add x; git rev-parse HEAD > "
      ".git/MERGE_HEAD");
  world.stage({.replace = true});
  world.check_alike();
  BOOST_TEST(world.box("test ! -e .git/MERGE_HEAD; cat a") == "first");
  BOOST_TEST(world.restore().git.value().refs_kept.empty());
}

GIT_CASE(attaching_keeps_the_history_of_an_image, BothWays) {
  GitWorld world(
      transport,
      two_commits +
          R"(git clone -q --no-hardlinks . ../box; echo 1 > a; git commit -qam host; echo dirty > b)");
  const auto own = world.box(
      "git -c user.name=I -c user.email=i@example.com commit -qm image --allow-empty; git branch "
      "image; git rev-parse HEAD");
  world.stage({.attach = true});
  world.check_alike();
  BOOST_TEST(world.box("git rev-list --count HEAD; git rev-parse image") == "3\n" + own);
  world.box("git commit -qam agent");
  BOOST_TEST(world.restore().git.value().refs_kept.empty());
  world.check_alike();
}

GIT_CASE(attaching_to_an_older_image_removes_what_the_host_has_deleted_since, BothWays) {
  GitWorld world(
      transport,
      two_commits + "git clone -q --no-hardlinks . ../box; git mv a moved; git commit -qm host");
  world.stage({.attach = true});
  world.check_alike();
}

BOOST_AUTO_TEST_CASE(attaching_to_a_linked_worktree_keeps_its_file_and_its_branch) {
  GitWorld world(
      OnStream().make(),
      two_commits + R"(git clone -q . ../outside; git -C ../outside worktree add -q -b task ../box
    echo 1 > a; git commit -qam host)");
  world.stage({.attach = true});
  const auto commit =
      world.box("test -f .git; echo 2 > b; git commit -qam agent; git rev-parse task");
  world.restore();
  BOOST_TEST(world.host("git rev-parse main; git branch; git status --porcelain") ==
             commit + "\n* main");
  BOOST_TEST(world.box("git rev-list --count main") == "2");
}

EVERY_TRANSPORT_CASE(untracked_dependency_trees_travel_in_neither_direction_and_tracked_ones_do) {
  GitWorld world(
      transport,
      two_commits +
          R"(mkdir -p x/node_modules node_modules build; echo 0 | tee x/node_modules/m node_modules/kept build/f
    git add node_modules build; git commit -qm more)");
  BOOST_TEST(paths_in(world.stage().skipped) == "x/node_modules");
  world.box(R"(test ! -e x/node_modules; mkdir -p y/node_modules ignored
    echo 1 | tee y/node_modules/m node_modules/kept node_modules/new build/f ignored/i)");
  world.restore();
  BOOST_TEST(world.host("git status --porcelain -uall --ignored") ==
             " M build/f\n M node_modules/kept\n?? x/node_modules/m");
}

EVERY_TRANSPORT_CASE(excluding_a_tracked_path_sends_no_history_and_says_why) {
  GitWorld world(transport);
  BOOST_TEST(warns(world.stage({.exclude = {"b"}}), "'b', which is tracked and excluded"));
  world.box("test ! -e .git; test ! -e b; echo 1 > a");
  world.restore();
  BOOST_TEST(world.host("git status --porcelain") == " M a");
}

BOOST_AUTO_TEST_CASE(a_sandbox_without_git_keeps_getting_the_files) {
  if (!OnBusyBox::present()) return;
  GitWorld world(OnBusyBox().make());
  world.stage();
  world.host("echo 1 > a; git commit -qam host");
  world.stage();
  world.box("grep -q 1 a; echo 2 > b");
  BOOST_TEST(world.restore().warnings.empty());
  BOOST_TEST(world.host("git status --porcelain") == " M b");
}

BOOST_AUTO_TEST_CASE(a_git_workspace_is_one_operation_with_history_first) {
  const OnOperationProvider fixture;
  GitWorld world(fixture.make());
  world.stage();
  const auto calls = fixture.provider.calls->sync_ins;
  BOOST_REQUIRE(calls.size() == 1U);
  BOOST_REQUIRE(calls[0].size() == 1U);
  const auto& [id, files, commands] = calls[0][0];
  BOOST_REQUIRE(files.size() == 2U);
  for (const auto& file : files) {
    BOOST_TEST((file.kind == Kind::file && file.access == Access::read_write));
    BOOST_TEST(file.target_path.starts_with(world.sides.box + "/.sandsync/"));
    BOOST_TEST(file.writable_path.value_or("") == world.sides.box);
  }
  BOOST_TEST(contains(files[0].target_path, "history"));
  BOOST_REQUIRE(commands.size() >= 2U);
  BOOST_TEST(contains(commands[0].command, files[0].target_path));
  BOOST_TEST(!contains(commands[0].command, files[1].target_path));
}

BOOST_AUTO_TEST_CASE(a_git_failure_is_an_error_and_not_a_plain_copy) {
  GitWorld world(LocalTransport(), two_commits + "echo rubbish > .git/index");
  const auto error = error_of([&] { world.stage(); });
  BOOST_TEST(error.errc() == Errc::git_failed);
  BOOST_TEST(contains(error.what(), "index file"));
  BOOST_TEST(world.box("ls -A") == "");
}

BOOST_AUTO_TEST_SUITE_END()
