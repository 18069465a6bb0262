#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(usage, sandsync::test::Program)

BOOST_AUTO_TEST_CASE(every_command_has_help_with_examples) {
  must("sandsync --help");
  const auto overview = out;
  for (const std::string verb :
       {"run", "stage", "diff", "restore", "undo", "push", "pull", "apply", "doctor", "state list",
        "state remove", "watch", "clean", "serve", "completion", "manual"}) {
    CHECK_CONTAINS(overview, "sandsync " + verb.substr(0, verb.find(' ')));
    must("sandsync " + verb + " --help");
    CHECK_CONTAINS(out, "Examples:\n  sandsync " + verb);
    BOOST_TEST(look("awk 'length > 100' out") == "");
    const auto help = out;
    must("sandsync help " + verb);
    BOOST_TEST(out == help);
  }
}

BOOST_AUTO_TEST_CASE(the_manual_lists_every_option) {
  must("manual=" + sandsync::shell_quote(SANDSYNC_SOURCE_DIR "/docs/cli.md") + R"sh(
    for verb in run watch stage diff restore undo push pull apply doctor 'state remove'; do
      sandsync $verb --help | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -- '--[a-z-]+'
    done | sort -u > options
    test "$(wc -l < options)" -gt 40
    while read -r option; do
      grep -qE -- "$option([^a-z-]|$)" "$manual" || echo "$option"
    done < options)sh");
  BOOST_TEST(out == "");
}

BOOST_AUTO_TEST_CASE(the_version_is_one_line) {
  must("sandsync --version | grep -xE 'sandsync [0-9]+[.][0-9]+[.][0-9]+'");
  BOOST_TEST(look("wc -l < out") == "1");
}

BOOST_AUTO_TEST_CASE(wrong_usage_gets_one_sentence_and_a_report_and_changes_nothing) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"frobnicate", "'frobnicate' is not a command"},
      {"stage host", "an operand is missing"},
      {"stage '' ./box", "an operand is empty"},
      {"undo host ./box ./more", "'./more' is one operand too many"},
      {"stage host ./box --frob=1", "stage has no option '--frob'"},
      {"restore host ./box --attach", "restore has no option '--attach'"},
      {"restore host ./box --to-dir ''", "--to-dir needs DIR"},
      {"restore host ./box --to-dir", "--to-dir needs DIR, and got the option --json"},
      {"stage host ./box --replace=no", "--replace takes no value"},
      {"run host ./box", "the command is missing"},
      {"run host ./box ls -l", "the command must follow '--'"},
      {"run host ./box --env A", "--env takes NAME=VALUE"},
      {"run host ./box -it", "'run --tty' gives"},
      {"run host ./box -ti", "'run --tty' gives"},
      {"run host ./box -t", "'run --tty' gives"},
      {"run host ./box --watch --to-dir x", "cannot be used together"},
      {"run host ./box --stdin --exclude-from -", "cannot be used together"},
      {"watch host ./box --to-ref x", "watch has no option '--to-ref'"},
      {"stage host box", "write ./box"},
      {"stage host '~/box'", "no shell expanded"},
      {"stage host exec:work --exec env", "needs an absolute path"},
      {"stage host exec:/a/../b --exec env", "'..'"},
      {"stage host exec:$PWD/box", "needs --exec"},
      {"stage host exec:$PWD/box --exec \"env 'x\"", "never closed"},
      {"stage host 127.0.0.1:work", "needs an absolute path"},
      {"stage host 127.0.0.1:2222:/work", "ssh://host:port/path"},
      {"stage host ssh://127.0.0.1:99999/work", "port from 1 to 65535"},
      {"stage host ssh:///work", "names no host"},
      {"stage host ftp://127.0.0.1/work", "unknown scheme"},
      {"stage host ./box ./box/", "is given twice"},
      {"stage host ./box ./other --id x", "--id names one sandbox"},
      {"stage host ./box --replace --attach", "cannot be used together"},
      {"stage host ./box --on-conflict mine", "one of keep-both, markers, host, sandbox"},
      {"stage host ./box --timeout 0", "--timeout takes a number of seconds"},
      {"stage host ./box --timeout nan", "--timeout takes a number of seconds"},
      {"stage host ./box --max-bytes -1", "--max-bytes takes a size"},
      {"stage host ./box --max-bytes 1,5G", "--max-bytes takes a size"},
      {"stage host ./box --max-bytes 99999999999T", "--max-bytes takes a size"},
      {"stage host ./box --jobs 0", "from 1 to 1024"},
      {"stage host host/box", "inside"},
      {"stage host ./box --state host/state", "inside"},
      {"apply ops.json ./box", "--source-root is missing"},
      {"state remove", "say what to remove"},
  };
  for (const auto& [words, part] : cases) {
    BOOST_TEST_CONTEXT(words) {
      BOOST_TEST(run("sandsync " + words + " --json") == 2);
      CHECK_CONTAINS(err, part);
      BOOST_TEST(std::count(err.begin(), err.end(), '\n') == 1);
      CHECK_CONTAINS(out, R"("code":"invalid_argument")");
    }
  }
  BOOST_TEST(look("find . -mindepth 1 | LC_ALL=C sort | xargs") ==
             "./err ./home ./host ./host/a ./out");
}

BOOST_AUTO_TEST_CASE(a_password_in_a_target_is_refused_without_being_shown) {
  must("sandsync stage host ssh://me:hunter2@127.0.0.1/work --json", 2);
  BOOST_TEST(!sandsync::test::contains(out + err, "hunter2"));
}

BOOST_AUTO_TEST_CASE(a_failure_is_in_the_report_file_too) {
  must("sandsync stage absent ./box --report report", 1);
  BOOST_TEST(json(".error.code", "report") == "not_found");
  CHECK_CONTAINS(err, "absent");
  must("sandsync stage --report=report", 2);
  BOOST_TEST(json(".error.code", "report") == "invalid_argument");
  BOOST_TEST(out == "");
}

BOOST_AUTO_TEST_CASE(a_report_that_cannot_be_written_stops_the_command_first) {
  must("sandsync stage host ./box --report absent/report --json", 1);
  BOOST_TEST(json(".error.path") == "absent/report");
  BOOST_TEST(look("test -e box || echo untouched") == "untouched");
}

BOOST_AUTO_TEST_CASE(an_option_takes_one_word_and_leaves_it_as_it_is) {
  must("touch host/{b,c,[b,c]}; mv host run; sandsync stage --exclude '[b,c]' run ./box");
  BOOST_TEST(look("LC_ALL=C ls box | xargs") == "[b a c]");
}

BOOST_AUTO_TEST_CASE(operands_after_two_dashes_are_no_options) {
  must("mv host ./--json; sandsync stage -- --json ./box");
  CHECK_CONTAINS(out, "Staged: 1 added");
}

BOOST_AUTO_TEST_SUITE_END()
