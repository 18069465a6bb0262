#include "revisions/world.hpp"

BOOST_AUTO_TEST_SUITE(turns)
using namespace sandsync;
using namespace sandsync::test;

EVERY_TRANSPORT_CASE(the_host_can_go_to_every_turn_and_a_rewind_can_be_rewound) {
  const Revised w(transport, awkward_tree);
  std::map<RevisionNumber, std::string> trees;
  const auto note = [&](const Report& report) {
    trees[report.revision.value()] = Staged::fingerprint(w.sides.host);
  };
  note(w.stage());
  for (const char* change :
       {"echo 1 >> big; rm -r 'sp ace'", "rm link; mkdir link; chmod 700 key"}) {
    w.box(change);
    w.host("echo own >> never-staged");
    note(w.restore());
  }
  w.host("echo unsaved > draft");
  const auto with_draft = Staged::fingerprint(w.sides.host);
  const auto first = w.rewind({.to = start_revision});
  BOOST_TEST(first.traffic.calls == 0U);
  BOOST_TEST(warns(first, "'draft'"));
  BOOST_TEST(trees.size() == 3U);
  for (const auto& [number, tree] : trees) {
    BOOST_TEST(w.rewind({.to = number}).revision.value() == number);
    BOOST_TEST(Staged::fingerprint(w.sides.host) == tree);
  }
  w.rewind({.to = first.displaced});
  BOOST_TEST(Staged::fingerprint(w.sides.host) == with_draft);
  w.stage();
  w.check_same();
}

BOOST_AUTO_TEST_CASE(the_log_counts_changes_and_skips_commands_that_changed_nothing) {
  const Revised w(OnLocal().make(), "echo 0 | tee a b");
  BOOST_TEST(w.kinds() == "");
  BOOST_TEST(error_of([&] { w.rewind({.to = 1}); }).errc() == Errc::not_found);
  w.stage();
  BOOST_TEST(!w.stage().revision);
  BOOST_TEST(!w.restore().revision);
  w.box("echo 1 | tee a c d; rm b");
  BOOST_TEST(w.save().revision.value() == 2U);
  BOOST_TEST(w.save().revision.value() == 2U);
  const auto saved = w.workspace().log().revisions.at(1);
  BOOST_TEST((saved.added == 2 && saved.modified == 1 && saved.deleted == 1));
  BOOST_TEST((saved.sandbox_id == "box" && saved.from_sandbox));
  BOOST_TEST(w.kinds() == "stage save");
  BOOST_TEST(contains(error_of([&] { w.rewind({.to = 9}); }).message(), "the last is 2"));
  BOOST_TEST(error_of([&] { w.rewind({.to = 1, .only = {"typo"}}); }).details().path == "typo");
}

GIT_CASE(a_rewind_takes_the_branch_along_and_keeps_what_it_leaves, BothWays) {
  const Revised w(transport, two_commits);
  const auto start = w.host("git rev-parse HEAD");
  w.stage();
  const auto head = w.box("echo 1 > a; git commit -qam work; echo 2 > b; git rev-parse HEAD");
  const auto turn = w.restore().revision;
  const auto back = w.rewind({.to = start_revision});
  BOOST_TEST(w.host("git rev-parse main; git status --porcelain") == start);
  BOOST_TEST(w.host("git rev-parse " + back.git.value().refs_kept.at(0)) == head);
  w.rewind({.to = turn, .only = {"a"}});
  BOOST_TEST(w.host("git rev-parse main; git status --porcelain") == start + "\n M a");
  w.rewind({.to = turn});
  BOOST_TEST(w.host("git rev-parse main; git status --porcelain") == head + "\n M b");

  const auto moved = w.host("git commit -qam own; git checkout -qb other; git rev-parse main");
  BOOST_TEST(warns(w.rewind({.to = turn}), "on no branch"));
  BOOST_TEST(w.host("git rev-parse HEAD main other") == head + "\n" + moved + "\n" + moved);
}

GIT_CASE(a_saved_sandbox_starts_several_others_and_each_brings_its_work, TransportsWithGit) {
  const Revised w(transport, two_commits + "echo secret > key; echo log > x.log");
  w.stage({.exclude = {"*.log"}, .send_only = {"key"}});
  const auto head = w.box(R"(
    echo 1 > a; git commit -qam one; git rm -q b; git commit -qm two
    echo draft > draft; ln -s /etc/passwd out; git rev-parse HEAD)");
  const auto before = Staged::fingerprint(w.sides.host);
  const auto saved = w.save();
  BOOST_TEST(paths_in(saved.left_behind) == "");
  BOOST_TEST(Staged::fingerprint(w.sides.host) == before);
  w.in_store("! grep -r secret .");
  const auto tree = Staged::fingerprint(w.sides.box);
  w.sides.sh("rm -r box");

  std::vector<Workspace> forks;
  forks.push_back(w.sibling("one", OnStream().make()));
  forks.push_back(w.sibling("two", OnLocal().make()));
  for (const auto& result : stage_all(forks, {.from = saved.revision})) BOOST_TEST(!result.error);
  for (const char* name : {"one", "two"}) {
    BOOST_TEST(Staged::fingerprint(w.sides.top / name) == tree);
    BOOST_TEST(sh(w.sides.top / name, "git log --format=%s | xargs") == "two one second");
  }
  const auto brought = forks[0].restore();
  BOOST_TEST(summary(brought) == "+draft ~a -b");
  BOOST_TEST(paths_in(brought.left_behind) == "out");
  BOOST_TEST(w.host("git rev-parse HEAD") == head);
  BOOST_TEST(summary(forks[1].restore()) == "");
  BOOST_TEST(summary(forks[1].stage()) == "");
}

EVERY_TRANSPORT_CASE(a_fork_brings_only_what_the_host_has_not_taken_since) {
  const Revised w(transport, "echo 0 | tee taken left");
  w.stage();
  w.box("echo saved | tee taken left");
  const auto saved = w.save().revision;
  w.restore({.only = {"taken"}});
  w.host("echo later > taken");
  auto fork = w.sibling("fork", transport);
  fork.stage({.from = saved});
  BOOST_TEST(summary(fork.restore()) == "~left");
  BOOST_TEST(summary(fork.stage()) == "~taken");
}

GIT_CASE(rolling_a_sandbox_back_can_be_taken_back_with_its_commits, BothWays) {
  const Revised w(transport, two_commits);
  w.stage();
  const auto good = w.box(
      "echo out/ >> .gitignore; git commit -qam good; mkdir out; echo 1 > out/x; git rev-parse "
      "HEAD");
  const auto saved = w.save().revision;
  const auto bad = w.box("echo bad > a; git commit -qam bad; echo bad > new; git rev-parse HEAD");
  const auto back = w.stage({.from = saved});
  BOOST_TEST(summary(back) == "~a -new");
  BOOST_TEST(warns(back, "'a', 'new', and its commits"));
  BOOST_TEST(w.box("git rev-parse HEAD; git status --porcelain; cat out/x") == good + "\n1");
  w.stage({.from = back.displaced});
  BOOST_TEST(w.box("git rev-parse HEAD; git status --porcelain") == bad + "\n?? new");
  BOOST_TEST(summary(w.restore()) == "+new ~.gitignore ~a");
  BOOST_TEST(w.host("git rev-parse HEAD") == bad);
}

BOOST_AUTO_TEST_CASE(saving_and_rolling_back_move_only_the_change) {
  const Revised w(OnStream().make(), noise + "noise 300000 a b c");
  w.stage();
  w.box(noise + "noise 300000 work");
  const auto saved = w.save().revision;
  w.box("echo 1 > small");
  BOOST_TEST(w.save().traffic.bytes_received < 10'000U);
  w.box("echo 2 > small");
  const auto back = w.stage({.from = saved}).traffic;
  BOOST_TEST(back.bytes_sent + back.bytes_received < 60'000U);
  const auto restored = w.restore();
  BOOST_TEST(summary(restored) == "+work");
  BOOST_TEST(restored.traffic.bytes_received < 10'000U);
}

BOOST_AUTO_TEST_CASE(rolling_an_image_back_leaves_its_own_files) {
  const Revised w(OnStream().make(), "echo 0 > a; echo 1 > ../box/tool");
  w.stage({.attach = true});
  w.box("echo 1 | tee a new");
  BOOST_TEST(summary(w.stage({.from = start_revision})) == "~a -new");
  BOOST_TEST(w.box("cat a tool") == "0\n1");
}

GIT_CASE(a_diff_since_a_revision_shows_conflicting_and_withheld_paths, BothWays) {
  const Revised w(transport, two_commits + "git config core.hooksPath hooks");
  w.stage();
  w.box("echo one > one; rm c");
  const auto turn = w.restore().revision;
  w.host("echo host > a");
  w.box("echo box > a; mkdir hooks; echo : > hooks/pre-commit");
  BOOST_TEST(summary(w.workspace().diff({.since = turn})) == "+hooks +hooks/pre-commit ~a");
  BOOST_TEST(summary(w.workspace().diff({.only = {"o*"}, .since = start_revision})) == "+one");
  write_file(w.sides.top / "patch", w.workspace().diff({.patch = true, .since = 1}).patch);
  w.rewind({.to = 1, .to_dir = w.sides.top / "first"});
  w.sides.sh("cd first; git apply ../patch");
  BOOST_TEST(Staged::fingerprint(w.sides.top / "first") == Staged::fingerprint(w.sides.box));

  w.box("mkdir empty");
  const auto plain = w.workspace().diff({.patch = true});
  for (const char* path : {"'a'", "'hooks'", "'empty'"})
    BOOST_TEST(warns(plain, std::string("the patch leaves out ") + path));
}

GIT_CASE(what_a_sandbox_saved_lands_only_through_the_policy, BothWays) {
  const Revised w(transport, two_commits + R"(
    git config core.hooksPath hooks; echo .env >> .gitignore; git commit -qam rules
    echo secret > .env; ln -s /etc own-link)");
  const auto head = w.host("git rev-parse HEAD");
  w.stage();
  w.box(R"(
    mkdir hooks; echo : > hooks/pre-commit; : > .gitignore; echo theirs > .env; rm own-link
    ln -s /etc out; git add -A; git commit -qm all)");
  const auto saved = w.save().revision;
  BOOST_TEST(summary(w.stage()) == "");
  const auto report = w.rewind({.to = saved});
  BOOST_TEST(summary(report) == "~.gitignore -own-link");
  BOOST_TEST(paths_in(report.skipped) == ".env hooks out");
  BOOST_TEST(w.host("git rev-parse HEAD; cat .env") == head + "\nsecret");
  w.sibling("other", transport).stage();
  w.sides.sh("test ! -e other/.env");
  BOOST_TEST(summary(w.rewind({.to = report.displaced})) == "+own-link ~.gitignore");
}

BOOST_AUTO_TEST_SUITE_END()
