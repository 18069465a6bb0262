#include "git/world.hpp"

BOOST_AUTO_TEST_SUITE(git_restore)
using namespace sandsync;
using namespace sandsync::test;

const std::string everything = "git branch -v; git status --porcelain; git diff; git ls-files -s";

GIT_CASE(commits_come_back_on_the_hosts_branch_with_uncommitted_edits_on_top, TransportsWithGit) {
  GitWorld world(transport, two_commits + "mkdir ignored; echo host > ignored/cache");
  world.stage();
  const auto before = world.host(everything);
  world.box(
      R"(echo 1 > a; git commit -qam one; git mv b moved; mkdir ignored; echo s | tee ignored/cache ignored/forced
    git add -f ignored/forced; git commit -qm two; echo dirty > c; git clean -qfdx -e ignored)");
  BOOST_TEST(world.workspace.diff().git.value().head == world.box("git rev-parse HEAD"));
  BOOST_TEST(world.host(everything) == before);
  world.restore();
  world.check_alike();
  BOOST_TEST(world.host("git rev-list --count HEAD; cat ignored/cache ignored/forced") ==
             "4\nhost\ns");
  world.workspace.undo();
  BOOST_TEST(world.host(everything) == before);
}

GIT_CASE(a_staged_deletion_that_the_sandbox_reset_is_gone, TransportsWithGit) {
  GitWorld world(transport, two_commits + "git rm -q b");
  world.stage();
  world.box("git reset -q --hard");
  world.restore();
  BOOST_TEST(world.host("cat b; git status --porcelain") == "b");
}

EVERY_TRANSPORT_CASE(a_clean_sandbox_leaves_the_hosts_edits_and_warns) {
  GitWorld world(transport);
  world.stage();
  BOOST_TEST(world.restore().warnings.empty());
  world.host("echo mine > a");
  BOOST_TEST(warns(world.restore(), "the host"));
  BOOST_TEST(world.host("cat a") == "mine");
}

GIT_CASE(what_the_host_staged_stays_staged, BothWays) {
  GitWorld world(transport, two_commits + "echo index > a; git add a; echo file > a");
  world.stage();
  world.host("echo later > c; git add c");
  world.box("git reset -q; echo 1 > b; git commit -qm one b");
  world.restore();
  BOOST_TEST(world.host("git show :a; git status --porcelain") == "index\nMM a\nM  c");
}

GIT_CASE(commits_on_both_sides_are_merged_round_after_round, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto ours = world.host(
      "sed -i 's/^3$/host/' lines; chmod +x lines; git commit -qam host; git rev-parse HEAD");
  for (const std::string line : {"90", "50"}) {
    const auto theirs =
        world.box("sed -i 's/^" + line + "$/box/' lines; git commit -qam box; git rev-parse HEAD");
    world.restore();
    BOOST_TEST(world.host("git merge-base --is-ancestor " + ours +
                          " HEAD; git rev-parse HEAD^2; git status --porcelain") == theirs);
  }
  BOOST_TEST(world.host("test -x lines; grep '[a-z]' lines") == "host\nbox\nbox");
  world.stage();
  world.check_alike();
}

GIT_CASE(uncommitted_edits_to_different_lines_merge_and_overlapping_ones_keep_both, BothWays) {
  GitWorld world(transport, two_commits + "seq 9 > untracked");
  world.stage();
  world.host("sed -i 's/^1$/host/' lines untracked; echo host > a");
  world.box("sed -i 's/^9$/box/' lines untracked; echo box > a");
  BOOST_TEST(paths_in(world.workspace.restore().conflicts) == "a");
  BOOST_TEST(world.host("cat lines untracked a a.sandsync-conflict* | grep '[a-z]' | xargs") ==
             "host box host box host box");
}

GIT_CASE(the_host_follows_the_agent_to_a_new_branch_and_back, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto main = world.host("git rev-parse main");
  for (const char* move :
       {"git checkout -qb fix/it; echo 1 > a; git commit -qam fix", "git checkout -q main"}) {
    world.box(move);
    world.restore();
    world.check_alike();
    BOOST_TEST(world.host("git rev-parse main") == main);
  }
}

GIT_CASE(a_file_on_one_side_and_a_directory_on_the_other_do_not_merge, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.host("mkdir x; echo f > x/f; git add x; git commit -qm host");
  world.box("echo f > x; git add x; git commit -qm box");
  BOOST_TEST(paths_in(world.workspace.restore().conflicts) == "x");
  BOOST_TEST(world.host("git log -1 --format=%s; git status --porcelain") == "host");
}

GIT_CASE(once_the_user_has_taken_diverged_work_syncing_goes_on, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.host("echo host > a; git commit -qam host");
  world.box("echo box > a; git commit -qam box");
  const auto kept = world.workspace.restore().git.value().refs_kept;
  BOOST_TEST(world.workspace.restore().git.value().refs_kept == kept);
  world.host("git merge -q " + kept.at(0) +
             " >/dev/null || :; echo both > a; git commit -qam merged");
  world.restore();
  world.stage();
  world.check_alike();
  BOOST_TEST(world.box("cat a") == "both");
}

GIT_CASE(other_branches_and_every_stash_are_kept, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto tips = world.box(
      R"(git checkout -qb 'side/$(x)'; echo 1 > a; git commit -qam side; git checkout -q main
    for n in 1 2; do echo $n > b; git stash -q; done; git rev-parse 'side/$(x)' stash@{0} stash@{1} | sort)");
  BOOST_TEST(world.restore().git.value().refs_kept.size() == 3U);
  BOOST_TEST(world.host("git for-each-ref --format='%(objectname)' refs/sandsync | sort; git "
                        "status --porcelain; git stash list") == tips);
  BOOST_TEST(world.restore().git.value().refs_kept.empty());
}

GIT_CASE(commits_that_reach_outside_the_declared_outputs_wait_under_a_ref, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto theirs = world.box(
      "echo 1 | tee a b >/dev/null; git commit -qam both; echo b > b; git commit -qam back; git "
      "rev-parse HEAD");
  const auto kept = world.restore({.only = {"a"}}).git.value().refs_kept.at(0);
  BOOST_TEST(
      world.host("git rev-parse " + kept + "; git log -1 --format=%s; git status --porcelain") ==
      theirs + "\nsecond\n M a");
  world.restore();
  world.check_alike();
}

GIT_CASE(restoring_to_a_ref_leaves_the_workspace_alone, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto theirs =
      world.box("echo 1 > a; git commit -qam one; ln -s a link; git rev-parse HEAD");
  for (const std::string text : {"2", "3"}) {
    world.box("echo " + text + " > b");
    world.restore({.to_ref = "result"});
    BOOST_TEST(
        world.host(
            "git rev-parse result^; git show result:b result:link; git status --porcelain") ==
        theirs + "\n" + text + "\na");
  }
  BOOST_TEST(error_of([&] { world.restore({.to_ref = "main"}); }).errc() == Errc::invalid_argument);
  world.host("git checkout -qb mine; git commit -qm mine --allow-empty; git checkout -q main");
  BOOST_TEST(error_of([&] { world.restore({.to_ref = "mine"}); }).errc() == Errc::conflict);
}

GIT_CASE(the_hosts_git_runs_nothing_from_the_sandbox, BothWays) {
  GitWorld world(
      transport,
      two_commits + R"(mkdir hooks; echo : > hooks/pre-commit; git add hooks; git commit -qm hooks
    for key in filter.x.clean filter.x.smudge merge.x.driver diff.x.textconv core.fsmonitor; do
      git config $key "touch $PWD/../ran; cat"; done; git config core.hooksPath hooks)");
  world.stage();
  const auto config = world.host("sed -i 's/^3$/host/' lines; cat .git/config");
  world.box(
      R"(echo '* filter=x merge=x diff=x' > .gitattributes; sed -i 's/^90$/box/' lines; git add -A; git commit -qm one
    echo : > .git/hooks/post-merge; git config alias.x status)");
  world.restore();
  const auto head = world.box(
      R"(printf '#!/bin/sh\ntouch ../ran\n' > hooks/reference-transaction; chmod +x hooks/*
    git rev-parse HEAD; git add -A; git commit -qm two)");
  BOOST_TEST(contains(paths_in(world.restore().skipped), "hooks/reference-transaction"));
  world.stage();
  BOOST_TEST(world.host("test ! -e ../ran; ls hooks; cat .git/refs/heads/main .git/config") ==
             "pre-commit\n" + head + "\n" + config);
}

GIT_CASE(neither_new_rules_nor_a_commit_from_the_sandbox_let_a_secret_out, BothWays) {
  for (const char* trick :
       {": > .gitignore", "echo bait > .env; git add -f .env; git commit -qm bait"}) {
    GitWorld world(
        transport,
        two_commits + "echo .env >> .gitignore; git commit -qam ignore; echo s3cret > .env");
    world.stage();
    world.box(trick);
    world.workspace.restore();
    world.host("git commit -qam later --allow-empty");
    world.workspace.stage({.on_conflict = OnConflict::host});
    BOOST_TEST(world.box("{ cat .env; git log -p --all; } 2>&1 | grep -c s3cret || :") == "0");
    BOOST_TEST(world.host("cat .env") == "s3cret");
  }
}

BOOST_AUTO_TEST_CASE(a_restore_that_git_interrupted_is_finished_by_the_next_command) {
  GitWorld world{LocalTransport()};
  world.stage();
  world.box("echo 1 > a; git commit -qam one");
  world.host("touch .git/refs/heads/main.lock");
  BOOST_TEST(contains(error_of([&] { world.restore(); }).what(), "main.lock"));
  world.host("rm .git/refs/heads/main.lock");
  world.restore();
  world.check_alike();
}

GIT_CASE(files_still_come_back_when_the_sandbox_removed_its_repository, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("rm -rf .git; echo 1 > a");
  BOOST_TEST(warns(world.restore(), "repository is gone"));
  world.host("git commit -qam host");
  world.stage();
  world.check_alike();
}

GIT_CASE(a_ref_gets_no_commit_that_reaches_outside_the_declared_outputs, BothWays) {
  GitWorld world(transport);
  world.stage();
  const auto head =
      world.box("echo 1 | tee a b >/dev/null; git commit -qam agent; git rev-parse HEAD");
  const auto report = world.restore({.only = {"a"}, .to_ref = "out"});
  BOOST_TEST(world.host("git diff --name-only main out") == "a");
  BOOST_TEST(world.host("git rev-parse " + report.git.value().refs_kept.at(1)) == head);
}

GIT_CASE(an_amended_first_commit_can_be_merged, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("echo 1 > a; git commit -qa --amend -m amended");
  const auto conflict =
      world.workspace.restore({.on_conflict = OnConflict::sandbox}).conflicts.at(0);
  BOOST_TEST(!conflict.settled);
  BOOST_TEST(world.host("git merge -q " + conflict.kept_at + "; cat a") == "1");
  world.stage({.replace = true});
  world.check_alike();
}

GIT_CASE(the_host_does_not_follow_a_sandbox_off_its_branch, BothWays) {
  GitWorld world(transport);
  world.stage();
  world.box("git checkout -q --detach; echo 1 > a; git commit -qam detached");
  BOOST_TEST(world.workspace.restore().conflicts.size() == 1U);
  BOOST_TEST(world.host("git branch --show-current; git status --porcelain") == "main");
}

BOOST_AUTO_TEST_CASE(a_locked_index_stops_a_restore_before_it_begins) {
  GitWorld world(OnLocal().make());
  world.stage();
  world.box("echo 1 > a; git commit -qam agent");
  const auto before = world.host("touch .git/index.lock; git rev-parse HEAD; cat a");
  BOOST_TEST(error_of([&] { world.restore(); }).errc() == Errc::busy);
  BOOST_TEST(world.host("git rev-parse HEAD; cat a") == before);
}

BOOST_AUTO_TEST_CASE(a_commit_after_an_interrupted_undo_blocks_nothing) {
  GitWorld world(OnLocal().make());
  world.stage();
  world.box("echo 1 > a; git commit -qam agent");
  world.restore();
  world.host("touch .git/refs/heads/main.lock");
  BOOST_TEST(error_of([&] { world.workspace.undo(); }).errc() == Errc::git_failed);
  world.host("rm .git/refs/heads/main.lock; git commit -qam later");
  BOOST_TEST(warns(world.workspace.diff(), "only files were put back"));
}

BOOST_AUTO_TEST_CASE(history_has_its_own_phases_and_label) {
  const GitWorld world(OnStream().make());
  auto options = world.workspace.options();
  std::string phases;
  std::string last_export;
  options.on_progress = [&](const ProgressEvent& event) {
    if (!event.transfer) phases.append(to_string(event.phase)) += ' ';
    if (event.phase == Phase::export_history) last_export = to_string(event);
  };
  Workspace workspace(world.workspace.transport(), options);
  workspace.stage();
  world.box("echo 1 > a; git commit -qam agent");
  workspace.restore();
  BOOST_TEST(phases == "git_sync config_sync finalize export restore finalize ");
  BOOST_TEST(last_export.starts_with("Exporting git history from sandbox: 100%"), last_export);
}

BOOST_AUTO_TEST_SUITE_END()
