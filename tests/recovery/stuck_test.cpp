#include <sys/resource.h>

#include <future>

#include "recovery/world.hpp"

BOOST_AUTO_TEST_SUITE(never_stuck)
using namespace sandsync;
using namespace sandsync::test;

GIT_CASE(branches_hold_no_file_back_however_many_or_broken, BothWays) {
  const Staged w(transport, two_commits);
  w.stage();
  w.box(R"sh(seq -f "create refs/heads/pr/%g $(git rev-parse HEAD)" 1500 | git update-ref --stdin
             printf '%040d\n' 1 > .git/refs/heads/broken; echo 1 > a; git commit -qam work)sh");
  const auto report = w.restore();
  BOOST_TEST(summary(report) == "~a");
  BOOST_TEST(report.left_behind.empty());
  BOOST_TEST(warns(report, "leads to no commit"));
  BOOST_TEST(w.host("git log -1 --format=%s") == "work");
}

GIT_CASE(each_branch_at_a_new_commit_is_kept_and_those_at_old_ones_do_not_count, BothWays) {
  const Staged w(transport, two_commits);
  w.stage();
  w.box(R"sh(seq -f "$(git rev-parse HEAD) refs/heads/pr/%05g" 20001 > .git/packed-refs
             work=$(git commit-tree -p HEAD -m work HEAD^{tree})
             git branch work $work; git branch same $work)sh");
  BOOST_TEST(w.restore().left_behind.empty());
  BOOST_TEST(w.host("git for-each-ref --format='%(refname:lstrip=3)' refs/sandsync | xargs") ==
             "branch-same branch-work");
}

GIT_CASE(a_branch_that_cannot_be_sent_does_not_hold_back_heads_commits, BothWays) {
  const Staged w(transport, two_commits);
  w.stage();
  w.box(R"sh(git checkout -qb side; echo lost > lost; git add lost; git commit -qm side
             rm -f .git/objects/$(git rev-parse HEAD:lost | sed 's|..|&/|'); git checkout -qf main
             echo 1 > a; git commit -qam work)sh");
  const auto report = w.restore();
  BOOST_TEST(w.host("git log -1 --format=%s") == "work");
  BOOST_TEST(warns(report, "the branch 'side' of the sandbox did not come back"));
  BOOST_TEST(paths_in(report.left_behind) == ".git");
}

GIT_CASE(commits_that_a_stage_sets_aside_reach_the_host_although_the_state_was_lost, BothWays) {
  for (const bool replace : {false, true}) {
    const Staged w(transport, two_commits);
    w.stage();
    const auto head = w.box("echo 1 > a; git commit -qam work; git rev-parse HEAD");
    w.sides.sh("rm state/*/*/state");
    w.restore({.adopt = true});
    BOOST_TEST(warns(w.stage({.replace = replace}), "its commits"));
    BOOST_TEST(w.host("git gc -q --prune=now; git log -1 --format=%s " + head) == "work");

    w.sides.sh("rm state/*/*/state");
    w.restore({.adopt = true});
    w.host("git commit -q --allow-empty -m later");
    BOOST_TEST(!warns(w.stage({.replace = replace}), "its commits"));
  }
}

BOOST_AUTO_TEST_CASE(more_new_branches_than_one_restore_takes_come_with_the_next) {
  const Staged w(OnStream().make(), two_commits);
  w.stage();
  w.box(R"sh(for n in $(seq 1003); do
      printf 'commit refs/heads/b%d\ncommitter A <a@example.com> %d +0000\ndata 0\nfrom main^0\n' $n $n
    done | git fast-import --quiet; echo 1 > a)sh");
  const auto report = w.restore();
  BOOST_TEST(summary(report) == "~a");
  BOOST_TEST(paths_in(report.left_behind) == ".git");
  BOOST_TEST(report.warnings.size() < 30U);
  BOOST_TEST(w.restore().left_behind.empty());
  BOOST_TEST(w.host("git for-each-ref refs/sandsync | wc -l") == "1003");
}

/// Defines `dig COUNT NAME`, which makes and enters so many directories, one inside the other.
const std::string digging = "dig() { for _ in $(seq $1); do mkdir $2; cd $2; done; }\n";

EVERY_TRANSPORT_CASE(a_path_beyond_a_limit_stays_behind_alone_until_the_limit_is_raised) {
  Staged w(transport, "echo 0 > a");
  w.stage();
  w.box(digging + "echo 1 | tee a b; dig 260 d; echo 1 > deep");
  w.options.limits = {.max_depth = 3};
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::limit_exceeded);
  BOOST_TEST(summary(w.restore({.only = {"a"}})) == "~a");
  w.options.limits = {};
  const auto report = w.restore();
  BOOST_TEST(w.host("cat b") == "1");
  BOOST_TEST(detail::depth_of(report.left_behind.at(0).path) == 257U);
  BOOST_TEST((report.left_behind.at(0).code == SkipCode::path_too_long));
  BOOST_TEST(warns(report, "raise Limits::max_path_length and Limits::max_depth"));
  w.options.limits = {.max_depth = 300};
  BOOST_TEST(w.restore().left_behind.empty());
  w.check_same();
}

EVERY_TRANSPORT_CASE(a_path_too_long_for_any_program_holds_nothing_back_on_either_side) {
  const std::string dig_long = "(dig 30 $(printf %0200d 0); echo 1 > f); ";
  const Staged w(transport, digging + "echo 0 > a; mkdir host; cd host; " + dig_long);
  const auto staged = w.stage();
  const bool arrived = w.box("find . -name f -printf x") == "x";
  BOOST_TEST(warns(staged, "too long for the sandbox's programs") == !arrived);
  w.box(digging + "echo 1 > a; mkdir agents; cd agents; " + dig_long);
  BOOST_TEST(summary(w.restore({.only = {"a"}})) == "~a");
  BOOST_TEST(!w.restore().left_behind.empty());
  w.host("echo 2 > a");
  BOOST_TEST(summary(w.stage()) == "~a");
  BOOST_TEST(w.host("find host -name f -printf x") == "x");
}

GIT_CASE(what_was_staged_comes_back_however_deep_it_is, BothWays) {
  const Staged w(transport, new_repository + digging +
                                "(dig 300 d; echo 0 > f); git add -A; git commit -qm deep");
  w.stage();
  w.box("cd $(dirname $(find d -name f)); echo 1 | tee f g; git add -A; git commit -qm work");
  BOOST_TEST(w.restore().left_behind.empty());
  w.check_same();
  BOOST_TEST(w.host("git log -1 --format=%s") == "work");
}

BOOST_AUTO_TEST_CASE(a_deep_tree_needs_few_descriptors_and_few_calls_a_directory) {
  const auto operations_at = [](int depth) {
    const Staged w(OnLocal().make(), "mkdir -p $(printf 'd/%.0s' $(seq " + std::to_string(depth) +
                                         ")); find d -type d -printf '%p/f\\n' | xargs touch");
    rlimit usual{};
    BOOST_REQUIRE(::getrlimit(RLIMIT_NOFILE, &usual) == 0);
    const rlimit low{.rlim_cur = 256, .rlim_max = usual.rlim_max};
    const auto limited = [&](const std::function<void()>& command) {
      const HostOperations counter([](int, std::string_view) { return 0; });
      ::setrlimit(RLIMIT_NOFILE, &low);
      BOOST_CHECK_NO_THROW(command());
      ::setrlimit(RLIMIT_NOFILE, &usual);
      return HostOperations::count();
    };
    const int staging = limited([&] { w.stage(); });
    w.box("find d -type f | xargs sh -c 'echo 1 | tee \"$@\" >/dev/null' sh");
    const int restoring = limited([&] { w.restore(); });
    w.check_same();
    return staging + restoring + limited([&] { w.workspace().undo(); });
  };
  BOOST_TEST(operations_at(400) < 6 * operations_at(100));
}

BOOST_AUTO_TEST_CASE(our_own_index_lock_goes_after_a_kill_and_the_users_stays) {
  const Staged w(OnLocal().make(), two_commits);
  w.stage();
  w.box("echo 1 > a; git commit -qam work");
  // A kill leaves the files as they are at that moment.
  w.sides.sh(R"sh(mkdir bin; printf '%s\n' '#!/bin/sh' \
      "case \"\$*\" in *update-index*) cp -a $PWD/host $PWD/state $PWD/outside/ ;; esac" \
      "exec $(command -v git) \"\$@\"" > bin/git; chmod +x bin/git)sh");
  const auto path = detail::environment("PATH");
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
  ::setenv("PATH", ((w.sides.top / "bin") + ":" + path).c_str(), 1);
  BOOST_CHECK_NO_THROW(w.restore());
  ::setenv("PATH", path.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  w.sides.sh("rm -rf host state; mv outside/* .; test -e host/.git/index.lock");
  BOOST_TEST(warns(w.restore(), "was finished first"));
  BOOST_TEST(w.host("git status --porcelain; ls .git | grep index") == "index");

  w.box("echo 2 > a; git commit -qam more");
  w.host("touch .git/index.lock");
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::busy);
  BOOST_TEST(w.host("rm .git/index.lock; cat a") == "1");
  BOOST_TEST(summary(w.restore()) == "~a");
}

GIT_CASE(stale_locks_in_the_sandbox_do_not_stop_a_replacement, BothWays) {
  const Staged w(transport, two_commits);
  w.stage();
  w.box("echo 1 > a; git commit -qam work; touch .git/{index,HEAD,refs/heads/main}.lock");
  w.stage({.replace = true});
  BOOST_TEST(w.box("git commit -q --allow-empty -m next; git log -2 --format=%s | xargs") ==
             "next second");
}

BOOST_AUTO_TEST_CASE(a_lack_of_descriptors_is_not_taken_for_a_missing_git) {
  const Staged w(OnLocal().make(), two_commits);
  rlimit usual{};
  BOOST_REQUIRE(::getrlimit(RLIMIT_NOFILE, &usual) == 0);
  bool staged = false;
  std::string messages;
  for (rlim_t most = 8; !staged && most < 200; ++most) {
    const rlimit low{.rlim_cur = most, .rlim_max = usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &low);
    try {
      w.stage();
      staged = true;
    } catch (const Error& error) {
      messages += error.what() + std::string("\n");
    }
    ::setrlimit(RLIMIT_NOFILE, &usual);
  }
  BOOST_TEST(staged);
  BOOST_TEST(contains(messages, "Too many open files"));
  BOOST_TEST(!contains(messages, "needs git"), messages);
  w.check_same();
}

BOOST_AUTO_TEST_CASE(the_advice_for_each_damaged_record_leads_to_the_work) {
  const auto damaged_workspace = [] {
    auto w = std::make_unique<Staged>(OnLocal().make(), two_commits);
    w->stage();
    w->box(": > .gitignore");
    w->restore();
    w->box("echo work > new; ln -s a link");
    const FailingCalls no_links("symlink", EIO);
    error_of([&] { w->restore(); });
    w->sides.sh("find state -type f -exec truncate -s 3 {} +");
    return w;
  };
  const auto removed = damaged_workspace();
  remove_saved_state(list_saved_state(removed->options.state_dir).at(0));
  removed->restore({.adopt = true});
  removed->check_same();

  const auto advised = damaged_workspace();
  for (int tries = 0;; ++tries) {
    try {
      advised->restore({.adopt = true});
      break;
    } catch (const Error& error) {
      BOOST_REQUIRE_MESSAGE(tries < 5 && contains(error.what(), "delete it"), error.what());
      std::filesystem::remove(error.details().path);
    }
  }
  advised->check_same();
}

BOOST_AUTO_TEST_CASE(without_file_locks_threads_take_turns_and_the_user_is_warned) {
  const Staged w(OnLocal().make(), "echo 0 > a");
  const FailingCalls no_locks("lock", ENOLCK);
  auto impatient = w.options;
  impatient.lock_timeout = Duration(20);
  std::optional<Errc> second;
  auto options = w.options;
  options.on_progress = [&](const ProgressEvent&) {
    if (second) return;
    second = std::async(std::launch::async, [&] {
               try {
                 Workspace(w.transport, impatient).stage();
                 return Errc::conflict;
               } catch (const Error& error) {
                 return error.errc();
               }
             }).get();
  };
  const auto report = Workspace(w.transport, options).stage();
  BOOST_TEST(second.value() == Errc::busy);
  BOOST_TEST(warns(report, w.sides.host + "' is on a filesystem without locks"));
  BOOST_TEST(summary(w.restore()) == "");
}

BOOST_AUTO_TEST_SUITE_END()
