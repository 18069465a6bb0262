#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(copy_commands, sandsync::test::Program)

using sandsync::test::every_target;

BOOST_AUTO_TEST_CASE(push_and_pull_merge_unless_told_to_replace) {
  for (const auto& target : every_target) {
    must("rm -rf box back; mkdir box back; touch box/theirs back/mine host/x.log");
    must("sandsync push host " + target + " --exclude '*.log' --json");
    BOOST_TEST(json("[.added[].path]") == R"(["a"])");
    must("sandsync pull " + target + " back");
    BOOST_TEST(look("ls back | xargs") == "a mine theirs");
    must("sandsync pull " + target + " back --replace");
    BOOST_TEST(look("ls back | xargs") == "a theirs");
    must("sandsync push host " + target + " --replace");
    BOOST_TEST(look("ls box | xargs; ls -A home") == "a x.log");
  }
}

BOOST_AUTO_TEST_CASE(a_file_goes_inside_a_destination_that_ends_in_a_slash) {
  must(R"(ln -s a host/link; sandsync push host/link ./box/; sandsync push host/a ./box/renamed
          sandsync push host/a exec:$PWD/box/deep/ --exec env
          sandsync pull exec:$PWD/box/renamed back/ --exec env; sandsync pull ./box/link copy)");
  BOOST_TEST(look("cat box/link box/renamed box/deep/a back/renamed copy | xargs") == "0 0 0 0 0");
}

const std::string write_operations = R"(cat > operations <<END
[{"operationId": "op",
  "files": [{"sourcePath": "$PWD/host/a", "targetPath": "$PWD/box/café", "mode": "0600"}],
  "postUploadCommands": [{"command": "cat café >> log", "cwd": "$PWD/box"}]}]
END
)";

BOOST_AUTO_TEST_CASE(operations_read_the_same_however_they_were_saved) {
  must(write_operations + R"(sed 's/$/\r/' operations > crlf
       { printf '\xef\xbb\xbf'; cat crlf; } > bom
       { printf '\xff\xfe'; iconv -f utf-8 -t utf-16le crlf; } > utf16)");
  for (const std::string file : {"operations", "crlf", "bom", "utf16", "- < operations"}) {
    must("sandsync apply " + file + " ./box --source-root host --json");
    BOOST_TEST(json(".operations") ==
               R"([{"operationId":"op","filesTransferred":1,"bytesTransferred":2}])");
  }
  BOOST_TEST(look("xargs < box/log; stat -c %a box/café") == "0 0 0 0 0\n600");
}

BOOST_AUTO_TEST_CASE(operations_may_reach_their_roots_through_links) {
  must("mkdir real; ln -s real link; mv host real; cd link; " + write_operations +
       "sandsync apply operations $PWD/box --source-root $PWD/host");
  BOOST_TEST(look("cat real/box/log") == "0");
}

BOOST_AUTO_TEST_CASE(a_source_outside_the_roots_moves_nothing) {
  must(write_operations + "sandsync apply operations ./box --source-root home --json", 1);
  BOOST_TEST(json(".error.code") == "not_confined");
  BOOST_TEST(look("test -e box || echo untouched") == "untouched");
}

BOOST_AUTO_TEST_CASE(operations_can_run_outwards) {
  must(R"(mkdir box; echo result > box/r
          echo "[{\"files\": [{\"sourcePath\": \"$PWD/box/r\", \"targetPath\": \"$PWD/host/r\"}]}]" |
            sandsync apply - exec:$PWD/box --exec env --source-root host --out)");
  BOOST_TEST(look("cat host/r") == "result");
}

BOOST_AUTO_TEST_CASE(doctor_shows_the_tools_and_changes_nothing) {
  must("sandsync doctor exec:$PWD/box --exec env --json");
  BOOST_TEST(json(R"(.tools | index("tar") != null)") == "true");
  BOOST_TEST(look("test -e box || echo untouched") == "untouched");
}

BOOST_AUTO_TEST_CASE(doctor_checks_a_provider_and_leaves_nothing_behind) {
  must("sandsync doctor exec:$PWD/box --exec env --binary --check --parallel-calls 1");
  CHECK_CONTAINS(out, "passed   stream.bytes\n");
  CHECK_CONTAINS(out, "passed   transport.workspace\n");
  must(R"(printf '#!/bin/sh\n"$@"; exit 0\n' > careless; chmod +x careless
          sandsync doctor exec:$PWD/box --exec ./careless --check --parallel-calls 1 --json)",
       1);
  BOOST_TEST(json(R"([.checks[] | select(.verdict == "failed").requirement])") ==
             R"(["runner.exit-status","runner.killed"])");
  BOOST_TEST(look("test -e box || echo untouched") == "untouched");
}

BOOST_AUTO_TEST_SUITE_END()
