#include "cli/program.hpp"

BOOST_FIXTURE_TEST_SUITE(daily, sandsync::test::Program)

using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(input_is_passed_on_only_when_asked) {
  for (const auto& target : every_target) {
    must("head -c 100000 /dev/urandom > in; sandsync run host " + target +
         " --replace --stdin -- sh -c 'cat > got' < in; cmp in host/got");
    BOOST_TEST(!contains(err, "no input"));
  }
  must("sandsync run host ./other -- cat < in");
  BOOST_TEST(out == "");
  CHECK_CONTAINS(err, "--stdin passes it on");
}

BOOST_AUTO_TEST_CASE(input_that_never_ends_does_not_hold_the_restore_up) {
  must(
      "mkfifo in; exec 3<>in; sandsync run host ./box --stdin -- sh -c 'echo 1 > a' <&3; cat "
      "host/a");
  BOOST_TEST(out == "1\n");
}

BOOST_AUTO_TEST_CASE(a_staged_sandbox_is_reached_from_anywhere_in_the_workspace) {
  must(R"(mkdir host/sub; printf 'exec "$@"' > enter
       sandsync stage host exec:$PWD/box --exec 'sh enter' --binary --runtime-dir .rt
       sandsync run host -- sh -c 'echo 1 > a'
       cd host/sub; sandsync run -- sh -c 'echo 2 >> a'; echo 3 > ../../box/b; sandsync restore)");
  BOOST_TEST(look("cat host/a host/b; LC_ALL=C ls -A box | xargs") == "1\n2\n3\n.rt a b sub");
  must("sandsync status host/sub", 2);
  CHECK_CONTAINS(err, "an operand is missing");
}

BOOST_AUTO_TEST_CASE(one_of_several_sandboxes_is_picked_by_its_id) {
  must("sandsync stage host ./one --id one; sandsync stage host ./two --id two; echo 2 > two/a");
  must("cd host; sandsync restore", 2);
  CHECK_CONTAINS(err, "--id: 'one', 'two'");
  must("cd host; sandsync restore --id three", 2);
  must("cd host; sandsync restore --id two -q; cat a");
  BOOST_TEST(out == "2\n");
}

BOOST_AUTO_TEST_CASE(a_secret_in_a_prefix_is_not_saved) {
  for (const std::string prefix :
       {"env API_TOKEN=hunter2", "env U=https://me:hunter2@example.invalid", "env K=sk-hunter2",
        "sh enter --password hunter2"}) {
    const auto target = "host exec:$PWD/box --exec '" + prefix + "'";
    must("rm -rf box home/.local; echo 'shift 2; exec \"$@\"' > enter; sandsync stage " + target +
         "; sandsync restore " + target);
    must("grep -r hunter2 home", 1);
    must("sandsync restore host", 2);
    CHECK_CONTAINS(err, "not remembered");
  }
}

BOOST_AUTO_TEST_CASE(an_id_with_a_secret_that_is_saved_already_stays_in_use) {
  must(
      R"(sandsync stage host exec:$PWD/box --exec env --id "exec:$PWD/box env TOKEN=x"; echo 1 > box/a
       sandsync restore host exec:$PWD/box --exec 'env TOKEN=x')");
  BOOST_TEST(look("cat host/a") == "1");
}

BOOST_AUTO_TEST_CASE(a_prefix_that_the_sandbox_can_rewrite_is_not_remembered) {
  must(R"(printf '#!/bin/sh\nexec "$@"' > host/enter; chmod +x host/enter; ln -s host/enter link)");
  for (const std::string prefix : {"host/enter", "sh host/enter", "./link", "enter"}) {
    must("rm -rf box home/.local; PATH=$PWD/host:$PATH sandsync stage host exec:$PWD/box --exec '" +
         prefix + "'");
    must("sandsync diff host", 2);
    CHECK_CONTAINS(err, "not remembered");
  }
}

BOOST_AUTO_TEST_CASE(a_dry_run_lists_sizes_and_makes_no_call) {
  must(
      "head -c 1500 /dev/zero > host/big; sandsync stage host exec:$PWD/box --exec false "
      "--dry-run");
  CHECK_CONTAINS(out, "1.5 KB  big\n");
  CHECK_CONTAINS(out, "1.5 KB in 2 files\n");
  must("sandsync stage host ./one ./two --dry-run; test ! -e one -a ! -e two");
}

BOOST_AUTO_TEST_CASE(a_restore_that_deletes_too_much_is_refused) {
  must("touch host/b; sandsync stage host ./box; rm box/a box/b");
  must("sandsync restore host --max-delete 1", 1);
  CHECK_CONTAINS(err, "--max-delete");
  must("test -e host/a; sandsync restore host --max-delete 2; test ! -e host/a");
}

BOOST_AUTO_TEST_CASE(what_one_short_command_is_given_is_not_remembered) {
  must(R"(mkdir host/sub; cd host/sub
    sandsync stage .. exec:${PWD%/*/*}/box --exec 'env GIT_AUTHOR_NAME=me' --timeout 20m
    cd ..; sandsync run --exec 'env GH_PAT=hunter5' -- mv sub lib
    sandsync run -q -- sh -c 'echo $GIT_AUTHOR_NAME$GH_PAT > a')");
  BOOST_TEST(
      look("cat host/a; grep -rl -e hunter5 -e 20m home/.local/state/*/*/*/connection || :") ==
      "me");
}

BOOST_AUTO_TEST_CASE(a_cleaned_sandbox_gives_way_to_the_next) {
  must("cd host; sandsync stage . ../one; sandsync clean; sandsync log");
  must("cd host; sandsync stage . ../two; sandsync run -- touch b");
  BOOST_TEST(look("ls one two | xargs") == "one: a two: a b");
}

BOOST_AUTO_TEST_CASE(a_restore_that_was_limited_is_not_offered_without_its_limit) {
  must("sandsync run host ./box --max-delete 0 -- rm a", 125);
  CHECK_CONTAINS(err, "the same options again");
}

BOOST_AUTO_TEST_CASE(clean_waits_for_the_work_to_be_restored) {
  must("sandsync stage host ./box; echo 1 > box/a");
  must("sandsync clean host", 1);
  must("sandsync restore host; sandsync clean host");
  BOOST_TEST(look("ls -A box") == "a");
}

BOOST_AUTO_TEST_CASE(what_needs_attention_comes_first_and_routine_skips_take_one_line) {
  must("touch host/{1,2,3,4}.log; mkfifo host/pipe; sandsync stage host ./box --exclude '*.log'");
  CHECK_CONTAINS(out, "1.log, 2.log, 3.log and 1 more");
  CHECK_CONTAINS(look("sed -n 2p out"), "skipped   pipe");
  must("echo 1 > host/a; echo 2 > box/a; touch box/b; sandsync restore host", 3);
  CHECK_CONTAINS(look("sed -n 2p out"), "conflict  a");
}

/// Starts a watch, and waits for its first round.
std::string watching(const std::string& options) {
  return "sandsync watch host ./box " + options +
         " & pid=$!; trap 'kill $pid || :' EXIT; wait_until '[ -s out ]'\n";
}

BOOST_AUTO_TEST_CASE(a_watch_tells_each_round_and_ends_with_a_last_one) {
  must(watching("") + R"(echo 1 > host/ours; wait_until 'grep -q "to sandbox .*ours" out'
       echo 2 > box/theirs; wait_until 'grep -q "to host .*theirs" out'
       echo 3 > box/last; kill $pid; wait $pid)");
  BOOST_TEST(look("cat box/ours host/theirs host/last") == "1\n2\n3");
}

BOOST_AUTO_TEST_CASE(a_watch_gives_a_line_of_json_for_each_round) {
  must(watching("--json") + "echo 1 > box/b; wait_until '[ -e host/b ]'; kill $pid; wait $pid");
  BOOST_TEST(
      look("jq -sc '[.[0].from, (.[] | select(.added[0].path == \"b\").from), .[-1].from]' out") ==
      R"(["host","sandbox",null])");
}

BOOST_AUTO_TEST_CASE(a_command_can_be_watched_while_it_runs) {
  must(
      R"(sandsync run host ./box --watch --json -- sh -c 'echo 1 > asked; until [ -e answer ]; do sleep 0.05; done; echo 2 > a' &
       pid=$!; trap 'kill $pid || :' EXIT; wait_until '[ -e host/asked ]'; touch host/answer; wait $pid)");
  BOOST_TEST(json("[.added[].path, .modified[].path]") == R"(["asked","a"])");
}

BOOST_AUTO_TEST_SUITE_END()
