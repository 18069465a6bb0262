#include "revisions/world.hpp"

BOOST_AUTO_TEST_SUITE(displaced_work)
using namespace sandsync;
using namespace sandsync::test;

GIT_CASE(uncommitted_work_that_an_agent_discards_is_named_and_kept, BothWays) {
  const Revised w(transport, two_commits + "echo mine >> a; echo mine > notes");
  w.stage();
  w.box("git reset -q --hard; git clean -fdq; echo 1 > b");
  const auto report = w.restore();
  BOOST_TEST(warns(report, "rewind({.to = " + std::to_string(report.displaced.value()) +
                               R"(, .only = {"a", "notes"}}))"));
  for (int turn = 0; turn < 3; ++turn) {
    w.box("echo more >> b");
    BOOST_TEST(w.restore().warnings.empty());
  }
  BOOST_TEST(w.in_revision(report.displaced, "tail -qn1 a notes b") == "mine\nmine\nb");
  w.box("git checkout -q b");
  BOOST_TEST(warns(w.restore(), "overwritten or deleted: 'b'"));
}

BOOST_AUTO_TEST_CASE(a_file_that_differs_from_its_commit_only_in_line_ends_is_no_work) {
  const Revised w(OnLocal().make(), two_commits + R"(
    git config core.autocrlf true; rm b; git checkout -q b; sleep 1; git status >/dev/null)");
  w.stage();
  w.box("rm b");
  const auto report = w.restore();
  BOOST_TEST(report.warnings.empty());
  BOOST_TEST(w.in_revision(report.displaced, "cat b") == "b\r");
}

EVERY_TRANSPORT_CASE(losing_most_of_a_plain_tree_is_a_warning_and_an_edit_is_none) {
  const Revised w(transport, "for n in 1 2 3 4 5; do echo $n > $n; done");
  w.stage();
  w.box("echo edit > 1");
  BOOST_TEST(w.restore().warnings.empty());
  w.box("rm 1 2 3");
  const auto report = w.restore();
  BOOST_TEST(warns(report, "3 of the host's 5 files"));
  BOOST_TEST(w.in_revision(report.displaced, "cat * | xargs") == "edit 2 3 4 5");
  w.host("rm 4 5");
  const auto sent = w.stage();
  BOOST_TEST(warns(sent, "2 of the sandbox's 2 files"));
  BOOST_TEST(w.in_revision(sent.displaced, "cat * | xargs") == "4 5");
}

EVERY_TRANSPORT_CASE(every_way_to_overwrite_a_sandbox_saves_its_work_first) {
  for (const auto& how : {StageOptions{.replace = true},
                          StageOptions{.on_conflict = OnConflict::host}, StageOptions{.from = 1}}) {
    const Revised w(transport, "echo 0 > a");
    w.stage();
    w.host("echo host > a");
    w.box("echo hours > a");
    const auto report = w.stage(how);
    BOOST_TEST(warns(report, "never restored"));
    BOOST_TEST(w.in_revision(report.displaced, "cat a") == "hours");
  }
  for (const auto& how : {StageOptions{.replace = true}, StageOptions{.attach = true}}) {
    const Revised w(transport, "echo 0 > a; echo theirs > ../box/a");
    BOOST_TEST(w.in_revision(w.stage(how).displaced, "cat a") == "theirs");
  }
}

EVERY_TRANSPORT_CASE(work_too_large_to_save_stops_a_replacement_unless_revisions_are_off) {
  Revised w(transport, "echo 0 > a");
  w.stage();
  w.box(noise + "noise 20000 junk");
  w.options.limits.max_bytes = 10'000;
  const auto error = error_of([&] { w.stage({.replace = true}); });
  BOOST_TEST(contains(error.message(), "RevisionOptions::off"));
  w.box("test -e junk");
  w.options.revisions.off = true;
  BOOST_TEST(summary(w.stage({.replace = true})) == "-junk");
}

EVERY_TRANSPORT_CASE(content_from_before_there_were_revisions_is_fetched_before_it_is_replaced) {
  Revised w(transport, "echo old | tee a b; echo other > c");
  w.options.revisions.off = true;
  BOOST_TEST(!w.stage().revision);
  w.sides.sh("test ! -e state/*/revisions");
  BOOST_TEST(error_of([&] { w.save(); }).errc() == Errc::invalid_argument);
  w.options.revisions.off = false;
  w.host("echo new | tee a b");
  w.box("echo box > b");
  BOOST_TEST(summary(w.stage()) == "!b");
  w.host("echo old > b");
  const auto report = w.stage();
  BOOST_TEST(report.warnings.empty());
  BOOST_TEST(w.in_revision(report.displaced, "cat a") == "old");
  w.host("echo host > c");
  BOOST_TEST(w.in_revision(w.save().revision, "cat a b c | xargs") == "new box other");
}

GIT_CASE(an_undo_outlasts_restores_that_change_nothing_and_names_its_redo, BothWays) {
  const Revised w(transport, two_commits);
  w.stage();
  const auto head = w.box("echo 1 > new; git add new; git commit -qm new; git rev-parse HEAD");
  w.restore();
  for (const char* name : {"x", "y", "z"}) {
    w.box(std::string("git branch ") + name + " $(git commit-tree -m " + name + " HEAD^{tree})");
    BOOST_TEST(w.restore().git.value().refs_kept.size() == 1U);
  }
  const auto undone = w.workspace().undo();
  BOOST_TEST(summary(undone) == "-new");
  BOOST_TEST(warns(undone, "redo the restore, use Workspace::rewind({.to = " +
                               std::to_string(undone.displaced.value()) + "})"));
  w.rewind({.to = undone.displaced});
  BOOST_TEST(w.host("git rev-parse HEAD; git status --porcelain") == head);
}

BOOST_AUTO_TEST_CASE(an_interrupted_restore_still_tells_what_it_displaced) {
  const Revised w(OnLocal().make(), two_commits + "echo mine > notes");
  w.stage();
  w.box("rm notes; ln -s a link");
  {
    const FailingCalls faults("symlink", EIO);
    BOOST_TEST(paths_in(error_of([&] { w.restore(); }).details().report.left_behind) == ".");
  }
  const auto report = w.restore();
  BOOST_TEST(warns(report, "'notes'"));
  BOOST_TEST(w.in_revision(report.displaced, "cat notes") == "mine");
}

GIT_CASE(left_behind_lists_work_and_not_what_is_excluded, TransportsWithGit) {
  const Revised w(transport, two_commits + "git config core.hooksPath hooks");
  w.stage({.exclude = {"*.log"}});
  w.box("mkdir ignored node_modules; echo 1 | tee x.log ignored/x node_modules/x a b; mkfifo pipe");
  BOOST_TEST(paths_in(w.status().left_behind) == "a b");
  const auto partial = w.restore({.only = {"a"}});
  BOOST_TEST(paths_in(partial.left_behind) == "b");
  BOOST_TEST(contains(partial.warnings.back(), "left behind"));
  BOOST_TEST(w.restore().left_behind.empty());

  w.box("git commit -qam work");
  BOOST_TEST(paths_in(w.status().left_behind) == ".git");
  BOOST_TEST(paths_in(w.restore({.to_dir = w.sides.top / "out"}).left_behind) == ".git");
  w.box("mkdir hooks; echo : > hooks/x; ln -s /etc out; git init -q own");
  for (int again = 0; again < 2; ++again)
    BOOST_TEST(paths_in(w.restore().left_behind) == "hooks out own/.git");
  BOOST_TEST(paths_in(w.save().left_behind) == "own/.git");
  BOOST_TEST(paths_in(w.restore({.accept = {"."}}).left_behind) == "out own/.git");
}

GIT_CASE(an_accepted_hook_comes_with_its_commit_and_its_neighbour_does_not, BothWays) {
  const Revised w(transport, two_commits + "git config core.hooksPath tools/hooks");
  w.stage();
  const auto head = w.box(R"(
    mkdir -p tools/hooks; echo : > tools/hooks/pre-commit; git add -A; git commit -qm hook
    echo : > tools/hooks/pre-push; git rev-parse HEAD)");
  w.restore();
  BOOST_TEST(w.host("git rev-parse HEAD") != head);
  const auto report = w.restore({.accept = {"*/*/pre-commit"}});
  BOOST_TEST(paths_in(report.left_behind) == "tools/hooks/pre-push");
  BOOST_TEST(w.host("git rev-parse HEAD; git status --porcelain; ls tools/hooks") ==
             head + "\npre-commit");
}

BOOST_AUTO_TEST_CASE(an_edit_beside_the_hosts_uncommitted_lines_is_no_loss) {
  const Revised w(OnLocal().make(), two_commits + "sed -i 5cmine lines; echo mine > notes");
  w.stage();
  w.box("sed -i 9cagent lines; echo agent >> notes");
  BOOST_TEST(w.restore().warnings.empty());
  w.host("sed -i 20cmore lines");
  w.stage();
  w.box("sed -i 20cover lines");
  BOOST_TEST(warns(w.restore(), "overwritten or deleted: 'lines'"));
}

EVERY_TRANSPORT_CASE(a_repository_that_the_agent_starts_is_left_behind) {
  const Revised w(transport, "echo 0 > a");
  w.stage();
  w.box("git init -q");
  for (int again = 0; again < 2; ++again) BOOST_TEST(paths_in(w.restore().left_behind) == ".git");
  w.box("rm -rf .git");
  BOOST_TEST(w.restore().left_behind.empty());
}

BOOST_AUTO_TEST_CASE(a_stage_that_is_killed_leaves_its_warning_to_the_next_command) {
  Revised w(OnLocal().make(), "echo 0 > a");
  w.stage();
  w.box("echo hours > work");
  w.options.on_progress = [&](const ProgressEvent& event) {
    if (event.phase == Phase::finalize) w.sides.sh("cp -a state killed");
  };
  const auto told = w.stage({.replace = true}).warnings;
  w.options.on_progress = {};
  w.sides.sh("rm -r state; mv killed state");
  BOOST_TEST(warns(w.stage(), told.at(0)));
  BOOST_TEST(w.stage().warnings.empty());
}

BOOST_AUTO_TEST_CASE(a_rewind_leaves_alone_what_does_not_travel_now_or_did_not_then) {
  const Revised w(OnLocal().make(), "mkdir src doc; echo 1 | tee src/a doc/a old.log kept");
  w.stage({.exclude = {"*.log"}});
  w.host("echo 2 | tee src/a doc/a old.log secret sent kept.new");
  w.stage({.exclude = {"secret"}, .send_only = {"sent"}, .preserve = {"kept*"}});
  const auto report = w.rewind({.to = 1});
  BOOST_TEST(summary(report) == "~doc/a ~src/a");
  BOOST_TEST(paths_in(report.skipped) == "kept.new");
  BOOST_TEST(w.in_revision(report.displaced, "ls | xargs") == "doc kept kept.new src");
  w.host("echo 3 | tee src/a doc/a");
  const auto of_src = w.stage({.paths = {"src"}}).revision;
  w.rewind({.to = 1});
  BOOST_TEST(w.host("cat src/a doc/a | xargs") == "1 3");
  w.stage({.paths = {"doc"}});
  BOOST_TEST(contains(error_of([&] { w.rewind({.to = of_src}); }).message(), "to_dir"));
}

BOOST_AUTO_TEST_CASE(a_rewind_does_not_make_a_sandbox_known) {
  const Revised w(OnLocal().make(), "echo 1 > a");
  w.stage();
  w.host("echo 2 > a");
  auto other = w.sibling("typo", w.transport);
  BOOST_TEST(summary(other.rewind({.to = 1})) == "~a");
  BOOST_TEST(error_of([&] { other.resolve({.take = Side::host}); }).errc() == Errc::not_staged);
  const auto states = list_saved_state(w.options.state_dir);
  BOOST_REQUIRE(states.size() == 1U);
  remove_saved_state(states[0]);
  w.sides.sh("test ! -e state/*/revisions");
}

GIT_CASE(saved_work_that_the_hosts_rules_ignore_survives_a_stage, BothWays) {
  const Revised w(transport, two_commits);
  w.stage();
  w.box(": > .gitignore; echo work | tee ignored new; echo 1 > x.tmp");
  auto fork = w.sibling("fork", transport);
  const auto saved = w.save().revision;
  w.host("echo '*.tmp' >> .git/info/exclude");
  fork.stage({.from = saved});
  w.host("echo later > a");
  fork.stage();
  const auto report = fork.restore();
  BOOST_TEST(w.host("cat new x.tmp ignored | xargs") == "work 1 work");
  BOOST_TEST(report.left_behind.empty());
}

BOOST_AUTO_TEST_CASE(rolling_back_past_a_restore_says_that_the_host_is_ahead) {
  const Revised w(OnLocal().make(), "echo 0 > a");
  w.stage();
  w.box("echo 1 > a");
  const auto saved = w.save().revision;
  w.restore();
  BOOST_TEST(w.stage({.from = saved}).warnings.empty());
  BOOST_TEST(warns(w.stage({.from = 1}), "back too, use Workspace::rewind({.to = 1})"));
}

BOOST_AUTO_TEST_CASE(work_is_kept_under_a_file_that_both_sides_made_a_directory) {
  const Revised w(OnLocal().make(), "echo 0 > d");
  w.stage();
  w.box("rm d; mkdir -p d/y; echo work > d/y/x");
  w.host("rm d; mkdir d; echo host > d/y");
  const auto report = w.stage({.on_conflict = OnConflict::host});
  BOOST_TEST(w.in_revision(report.displaced, "cat d/y/x") == "work");
}

BOOST_AUTO_TEST_SUITE_END()
