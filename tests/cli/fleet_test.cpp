#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(fleets, sandsync::test::Program)

const std::string write_fleet = R"(cat > fleet <<END
{"id": "left", "target": "./one"}

{"id": 7, "target": "exec:$PWD/two", "exec": ["env", "A=b c"]}
{"target": "exec:$PWD/three", "exec": "env 'A=b c'"}
END
)";

BOOST_AUTO_TEST_CASE(one_sandbox_fails_alone) {
  must("mkdir full; touch full/theirs; sandsync stage host ./one ./full ./two -j 2 --json", 1);
  BOOST_TEST(json("[.targets[] | .error.code // .added[].path]") == R"(["a","not_empty","a"])");
  BOOST_TEST(json(".error.message") == "1 of 3 sandboxes failed");
  BOOST_TEST(look("cat one/a two/a; ls full") == "0\n0\ntheirs");
}

BOOST_AUTO_TEST_CASE(each_sandbox_is_diffed_and_restored_into_its_own_directory) {
  must(write_fleet + "sandsync stage host --targets fleet");
  must("for n in one two three; do echo $n > $n/$n; done");
  must("sandsync diff host --targets fleet --json");
  BOOST_TEST(json("[.targets[] | .id + \":\" + .added[].path]") ==
             R"(["left:one","7:two","3:three"])");
  must("sandsync restore host --targets fleet", 2);
  must("sandsync restore host --targets fleet --to-dir results");
  BOOST_TEST(look("cat results/{left/one,7/two,3/three,3/a}; ls host") == "one\ntwo\nthree\n0\na");
}

BOOST_AUTO_TEST_CASE(each_sandbox_is_restored_into_its_own_ref) {
  must(write_fleet + R"(git -C host init -q; git -C host add a; git -C host commit -qm first
       sandsync stage host --targets fleet; echo one > one/a; echo two > two/a
       sandsync restore host --targets fleet --to-ref refs/heads/try)");
  BOOST_TEST(look("cd host; git show try/left:a try/7:a; cat a") == "one\ntwo\n0");
}

BOOST_AUTO_TEST_CASE(one_of_a_fleet_is_picked_by_its_id) {
  must(write_fleet + "sandsync stage host --targets fleet; echo 1 > one/a; echo 2 > two/b");
  must("sandsync restore host --targets fleet --id 7; sandsync restore host ./one --id left");
  BOOST_TEST(look("cat host/a host/b") == "1\n2");
  must("sandsync restore host --targets fleet --id right", 2);
}

BOOST_AUTO_TEST_CASE(a_targets_file_reads_the_same_when_saved_on_windows) {
  must(write_fleet + R"(sed 's/$/\r/' fleet > crlf
       { printf '\xef\xbb\xbf'; cat crlf; } > bom
       { printf '\xff\xfe'; iconv -f utf-8 -t utf-16le crlf; } > utf16)");
  for (const std::string file : {"crlf", "bom", "utf16"}) {
    must("sandsync stage host --json --targets " + file);
    BOOST_TEST(json("[.targets[].id]") == R"(["left","7","3"])");
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_line_is_named_and_no_sandbox_is_touched) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"target": "./two")", "line 2 of 'fleet' is not valid JSON"},
      {R"({"targte": "./two"})", "line 2 of 'fleet' is not valid: target is missing"},
      {R"({"target": "exec:two", "exec": "env"})", "line 2 of 'fleet': the target 'exec:two'"},
      {R"([{"target": "./two"}])", "line 2 of 'fleet' must be one object"},
      {R"({"target": "./two", "id": "x"})", "two sandboxes are called 'x'"},
      {R"({"target": "./two", "ID": 2})", "is not valid: ID is not a known field"},
      {R"({"target": null})", "is not valid: target is missing"},
      {R"({"target": 2})", "is not valid: target must be a string"},
      {R"({"target": "./two", "target": "./three"})", "target is given twice"},
      {R"({"target": "./two", "id": 1.5, "exec": ["env", 1]})",
       "id must be a string or a whole number; exec must hold only strings"},
      {R"({"target": "host/inner"})", "inside"},
  };
  for (const auto& [line, part] : cases) {
    sandsync::test::write_file(root / "fleet", "{\"target\": \"./one\", \"id\": \"x\"}\n" + line);
    must("sandsync stage host --targets fleet", 2);
    CHECK_CONTAINS(err, part);
    BOOST_TEST(look("test -e one || echo untouched") == "untouched");
  }
}

BOOST_AUTO_TEST_CASE(one_command_runs_in_all_at_once_with_the_same_input_and_labelled_output) {
  must(write_fleet +
           R"sh(echo prompt | sandsync run host --targets fleet --to-dir results --stdin -- sh -c '
         cat > a; until [ "$(cat ../one/a ../two/a ../three/a | grep -c prompt)" = 3 ]; do sleep 0.05; done
         printf "in "; printf %s "${PWD##*/}"; case $PWD in */two) exit 5; esac')sh",
       5);
  BOOST_TEST(look("LC_ALL=C sort out") == "3    | in three\n7    | in two\nleft | in one");
  CHECK_CONTAINS(err, "7     5       1 modified  results/7\n");
  BOOST_TEST(look("cat results/{left,7,3}/a host/a") == "prompt\nprompt\nprompt\n0");
}

BOOST_AUTO_TEST_CASE(a_run_goes_on_without_the_sandbox_that_could_not_be_staged) {
  must(write_fleet + "sandsync run host --targets fleet -- true", 2);
  must("mkdir two; touch two/x; sandsync run host --targets fleet --to-dir r -j 1 --json -- true",
       125);
  BOOST_TEST(json("[.targets[] | .error.code // .command.status]") == R"([0,"not_empty",0])");
}

BOOST_AUTO_TEST_CASE(a_file_of_one_sandbox_is_a_plain_run) {
  must(R"(echo '{"target": "./one"}' | sandsync run host --targets - -- sh -c 'echo 1 | tee a')");
  BOOST_TEST(out + look("cat host/a") == "1\n1");
}

BOOST_AUTO_TEST_SUITE_END()
