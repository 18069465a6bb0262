#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(run_command, sandsync::test::Program)

using sandsync::test::every_target;

BOOST_AUTO_TEST_CASE(words_and_variables_arrive_as_text) {
  for (const auto& target : every_target) {
    must("rm -rf box home/.local; sandsync run host " + target + R"sh( -q --env 'V=a=$(b) "c"' -- \
           sh -c 'printf "<%s>" "$V" "$@"' sh '' 'a  b' '$HOME;*' --json "it's" -- '[x,y]')sh");
    BOOST_TEST(out == R"(<a=$(b) "c"><><a  b><$HOME;*><--json><it's><--><[x,y]>)");
    BOOST_TEST(err == "");
  }
}

BOOST_AUTO_TEST_CASE(a_restore_that_is_bound_to_fail_stops_the_command_from_running) {
  for (const std::string option : {"--only /abs", "--to-dir host", "--to-ref out"}) {
    BOOST_TEST(run("sandsync run host ./box " + option + " -- true") != 0);
    BOOST_TEST(look("test -e box || echo untouched") == "untouched");
  }
}

BOOST_AUTO_TEST_CASE(a_failed_command_is_restored_and_gives_its_status) {
  for (const auto& target : every_target) {
    must("rm -rf box host/new; sandsync run host " + target +
             " --json -- sh -c 'echo made > new; echo said; exit 7'",
         7);
    BOOST_TEST(look("cat host/new") == "made");
    BOOST_TEST(json("[.added[].path, .command.status, .stage.added[].path]") == R"(["new",7,"a"])");
    CHECK_CONTAINS(err, "said\n");
  }
}

BOOST_AUTO_TEST_CASE(output_is_live) {
  for (const auto& target : every_target) {
    must("rm -rf box go; sandsync run host " + target + R"( --env GO=$PWD/go --timeout 100 -- \
           sh -c 'echo ready; until test -e "$GO"; do sleep 0.05; done' > live &
         wait_until 'grep -q ready live'; touch go; wait $!)");
    BOOST_TEST(look("cat live") == "ready");
  }
}

BOOST_AUTO_TEST_CASE(a_signal_ends_the_command_and_its_work_is_restored) {
  for (const auto& target : every_target) {
    for (const auto& [signal, status] : {std::pair{"INT", 130}, std::pair{"TERM", 143}}) {
      must("rm -rf box host/work; sandsync run host " + target + R"( --json -- \
             sh -c 'echo half > work; echo $$ > ../pid; exec sleep 100' &
           wait_until 'test -s pid'; kill -)" +
               signal + " $!; wait $!",
           status);
      BOOST_TEST(look("cat host/work") == "half");
      BOOST_TEST(json(".command.interrupted") == "true");
      must(R"sh(wait_until '! ps -o stat= -p "$(cat pid)" | grep -qv Z'; rm pid)sh");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_command_that_runs_out_of_time_is_restored) {
  must("sandsync run host ./box --command-timeout 2 --json -- sh -c 'echo 1 > a; sleep 100'", 124);
  BOOST_TEST(json(".command.timed_out") == "true");
  BOOST_TEST(look("cat host/a") == "1");
}

BOOST_AUTO_TEST_CASE(a_reader_that_leaves_ends_the_command) {
  must("set -o pipefail; sandsync run host ./box -- sh -c 'echo 1 > a; yes' | head -1", 141);
  BOOST_TEST(look("cat host/a") == "1");
}

BOOST_AUTO_TEST_CASE(checkpoints_restore_while_it_runs_and_the_report_gives_the_net_change) {
  must(R"(sandsync run host ./box --checkpoint 0.1 --timeout 100 --json -- sh -c '
            echo 1 > brief; echo 1 > lasting; rm a
            until test -e ../host/brief -a -e ../host/lasting -a ! -e ../host/a; do sleep 0.05; done
            rm brief; echo 2 > lasting; echo 2 > a')");
  BOOST_TEST(json("[.added, .modified, .deleted | map(.path)]") == R"([["lasting"],["a"],[]])");
  BOOST_TEST(look("cd host; grep . *") == "a:2\nlasting:2");
}

BOOST_AUTO_TEST_CASE(a_conflict_gives_3_only_after_a_success) {
  must("sandsync run host ./box -- sh -c 'echo box > a; echo host > ../host/a'", 3);
  CHECK_CONTAINS(err, ".sandsync-conflict");
  must("sandsync run host ./box -- sh -c 'echo box2 > a; echo host2 > ../host/a; exit 9'", 9);
}

BOOST_AUTO_TEST_CASE(a_stage_that_conflicts_does_not_run_the_command) {
  must("sandsync stage host ./box; echo host > host/a; echo box > box/a");
  must("sandsync run host ./box --json -- touch ran", 125);
  BOOST_TEST(json("[.error.code, .conflicts[].path]") == R"(["conflict","a"])");
  BOOST_TEST(look("ls box; cat box/a host/a") == "a\nbox\nhost");
}

BOOST_AUTO_TEST_CASE(a_failed_sync_gives_125_and_still_reports_the_commands_status) {
  must("sandsync run host ./box --max-bytes 1K --json -- sh -c 'seq 9999 > big; exit 4'", 125);
  BOOST_TEST(json("[.error.code, .command.status]") == R"(["limit_exceeded",4])");
  must("sandsync restore host ./box");
  BOOST_TEST(look("tail -1 host/big") == "9999");
}

BOOST_AUTO_TEST_CASE(the_command_finds_its_projects_in_the_environment) {
  must(R"sh(mkdir docs host/sub; echo manual > docs/d
         sandsync run host ./box --project docs=docs --project gone=absent --cwd sub -- \
           sh -c 'cat "$(printf %s "$SANDSYNC_PROJECTS" | jq -r .docs)/d"; basename "$PWD"')sh");
  BOOST_TEST(out == "manual\nsub\n");
  CHECK_CONTAINS(err, "project gone");
}

BOOST_AUTO_TEST_CASE(a_whole_script_as_one_word_gets_a_hint) {
  must("sandsync run host ./box -- 'echo hello'", 127);
  CHECK_CONTAINS(err, "sh -c 'echo hello'");
}

BOOST_AUTO_TEST_SUITE_END()
