#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(hardships, sandsync::test::Program)

using sandsync::shell_quote;
using sandsync::test::available;
using sandsync::test::every_target;

/// For a script that mounts filesystems, which nothing outside it sees.
std::string with_own_mounts(const std::string& script) {
  return "unshare --map-root-user --mount bash -ec " + shell_quote(script);
}

BOOST_AUTO_TEST_CASE(a_full_disk_on_any_side_loses_nothing_and_the_next_command_finishes) {
  if (!available(run(with_own_mounts("mount -t tmpfs none home")) == 0, "a mount namespace"))
    return;
  for (const auto& target : every_target) {
    for (const std::string disk : {"host", "state", "box"}) {
      must(with_own_mounts("full=" + disk + "; to=(" + target + " --state state/s -q)\n" + R"(
        mkdir -p box state; for disk in host state box; do mount -t tmpfs -o size=4m none $disk; done
        echo 0 | tee host/a host/b >/dev/null
        sandsync stage host "${to[@]}"
        if [ $full = box ]; then verb=stage from=host into=box; else verb=restore from=box into=host; fi
        head -c 600000 /dev/urandom > $from/b; echo 1 > $from/a
        head -c 3700000 /dev/zero > $full/.sandsync-tmp-ballast
        sandsync $verb host "${to[@]}" 2>&1 | grep -cE 'No space left|no room'
        cat $into/a $into/b
        rm $full/.sandsync-tmp-ballast
        sandsync $verb host "${to[@]}"
        diff -r -x .sandsync host box)"));
      BOOST_TEST(out == "1\n0\n0\n", target << ", with " << disk << " full: " << out);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_kill_at_a_random_moment_leaves_each_file_old_or_new) {
  for (const auto& target : every_target) {
    must("to=(" + target + " -q)\n" + R"sh(
      RANDOM=7; rm -rf box home/.local host/*
      fill() { for n in $(seq 150); do echo $2 > $1/$n; done; }
      fill host 0; sandsync stage host "${to[@]}"
      for round in 1 2 3 4; do
        if ((round % 2)); then verb=restore from=box into=host; else verb=stage from=host into=box; fi
        fill $from $round
        sandsync $verb host "${to[@]}" & sleep 0.$((RANDOM % 3))$((RANDOM % 10))
        kill -9 $! 2>/dev/null || :; wait $! || :
        test "$(cat $into/* | grep -cxE "$round|$((round - 1))")" = 150
        sandsync $verb host "${to[@]}"
        diff -r -x .sandsync host box; test "$(cat host/* | uniq)" = $round
      done)sh");
  }
}

BOOST_AUTO_TEST_SUITE_END()
