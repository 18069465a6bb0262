#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(recovery_commands, sandsync::test::Program)

using sandsync::test::every_target;

/// Defines `is_gone PID-FILE`. A zombie has ended.
const std::string is_gone =
    "is_gone() { ! grep -qs '^State:.[^Z]' $(sed 's|.*|/proc/&/status|' $1); }\n";

BOOST_AUTO_TEST_CASE(the_time_limit_holds_after_a_kill) {
  for (const auto& target : every_target) {
    must(is_gone + "rm -rf box home/.local; sandsync run host " + target + R"( -q --timeout 2 -- \
           sh -c 'trap "" TERM; echo $$ > pid; exec sleep 100' &
         wait_until 'test -s box/pid'; kill -9 $!; wait_until 'is_gone box/pid')");
  }
}

BOOST_AUTO_TEST_CASE(no_shell_waits_for_ever_with_the_output_of_a_killed_run) {
  must(R"sh(mkdir temp; sandsync run host exec:$PWD/box --exec "env TMPDIR=$PWD/temp" -q \
              --timeout 2 -- sh -c 'touch begun; sleep 0.7; yes' &
            wait_until 'test -e box/begun'; kill -9 $!
            wait_until "! grep -qs $PWD/tem[p]/ /proc/[0-9]*/cmdline")sh");
  BOOST_TEST(look("cat temp/sandsync-job-*/status") == "0");
}

BOOST_AUTO_TEST_CASE(a_failure_does_not_hide_the_warnings_of_what_came_before) {
  must(R"sh(sandsync stage host ./box -q; echo 1 > box/a; echo 1 > box/b
            for folder in home/.local/state/sandsync/*/*/about; do
              mkdir -p ${folder%/*}/runs/1000000009; echo damaged > ${folder%/*}/runs/1000000009/journal
            done
            sandsync restore host ./box --max-files 1)sh",
       1);
  CHECK_CONTAINS(err, "the journal of an interrupted command is damaged");
}

BOOST_AUTO_TEST_CASE(the_next_run_names_a_command_that_was_left_running_and_how_to_end_it) {
  for (const auto& target : every_target) {
    // A local command has no shell above it that would give it away without its environment.
    must(is_gone + (target.starts_with("./") ? "hidden=" : "hidden='env -i'") + "; to=(host " +
         target + R"sh( -q); rm -rf box home/.local host/pid
         sandsync run "${to[@]}" -- sh -c "echo \$\$ > pid; exec $hidden sleep 100" &
         wait_until 'test -s box/pid'
         sandsync run "${to[@]}" --report beside -- true
         kill -9 $!; wait $! || :
         sandsync run "${to[@]}" --report after -- true
         eval "$(jq -r '.warnings[]' after | grep -o 'kill [0-9 ]*')" || :
         wait_until 'is_gone box/pid'
         wait_until 'sandsync run "${to[@]}" --json -- true | jq -e ".warnings == []"')sh");
    CHECK_CONTAINS(err, "an earlier run left a command running in the sandbox: ''sh' '-c'");
    BOOST_TEST(json(".warnings + .stage.warnings", "beside") == "[]");
  }
}

BOOST_AUTO_TEST_CASE(one_signal_ends_each_command_on_a_hung_provider_and_leaves_no_child) {
  // The provider hangs once the file `hang` is there. Nothing else would end the command in time.
  must(R"sh(printf '%s\n' '#!/bin/sh' "cd $PWD" \
      '[ -e hang ] || { "$@"; status=$?; [ -e hang ] || exit $status; }' \
      'echo $$ >> hung; exec sleep 100' > provider; chmod +x provider)sh");
  for (const std::string flags : {"", "--binary"}) {
    for (const std::string command :
         {"restore host $to", "run host $to -- sh -c 'touch ../hang; sleep 3'",
          "run host $to --checkpoint 0.2 -- touch ../hang", "pull $to pulled"}) {
      const bool hangs_at_once = !command.starts_with("run");
      must(is_gone + "to=\"exec:$PWD/box --exec $PWD/provider -q " + flags +
           "\"; rm -f hang hung; sandsync stage host $to\n" +
           (hangs_at_once ? "touch hang\n" : "") + "sandsync " + command + R"sh( &
           wait_until 'test -e hang && { test -s hung || sleep 0.5; }'; sleep 0.3
           kill $!; echo $! > pid; wait_until 'is_gone pid'; if wait $!; then exit 1; fi
           test ! -e hung || is_gone hung)sh");
    }
  }
}

BOOST_AUTO_TEST_CASE(one_signal_ends_a_run_whose_reader_has_stalled_and_the_work_comes_back) {
  must(is_gone + R"(mkfifo pipe; exec 5<> pipe
       sandsync run host ./box -q -- sh -c 'echo work > a; yes' > pipe &
       wait_until 'grep -qs work box/a'; sleep 0.3; kill $!; echo $! > pid; wait_until 'is_gone pid')");
  BOOST_TEST(look("cat host/a") == "work");
}

BOOST_AUTO_TEST_SUITE_END()
