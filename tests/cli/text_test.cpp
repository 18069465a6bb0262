#include "../../cli/flag_names.hpp"
#include "../../cli/split_words.hpp"
#include "program.hpp"

BOOST_AUTO_TEST_SUITE(command_text)
using namespace sandsync;
using sandsync::cli::split_words;
using sandsync::cli::with_flag_names;
using sandsync::test::contains;
using sandsync::test::error_of;
using sandsync::test::Program;

BOOST_AUTO_TEST_CASE(a_prefix_is_split_as_a_shell_would_and_operators_are_refused) {
  const std::vector<std::string> words{"docker", "a b", "", "c\"$d", "e f"};
  BOOST_TEST(split_words(R"( docker 'a b' "" "c\"$d" e\ f )") == words);
  for (const auto* bad : {"a | b", "'open", "end\\"}) {
    BOOST_TEST(error_of([&] { split_words(bad); }).errc() == Errc::invalid_argument);
  }
}

BOOST_AUTO_TEST_CASE(an_option_becomes_its_flag_only_as_a_whole_word_outside_quotes) {
  BOOST_TEST(
      with_flag_names("the sandbox's limit (Limits::max_files), at 'it's Limits::max_files'; "
                      "use StageOptions::attach.") ==
      "the sandbox's limit (--max-files), at 'it's Limits::max_files'; use --attach.");
  for (const std::string same : {"Limits::max_files2", "MyLimits::max_files", "a/Limits::max_files",
                                 "::", "'", "'open Limits::max_files"}) {
    BOOST_TEST(with_flag_names(same) == same);
  }
}

BOOST_AUTO_TEST_CASE(every_sentence_of_the_library_gets_flags_and_the_sandboxs_output_does_not) {
  const auto shown = with_flag_names(Error(
      Errc::limit_exceeded, "see Limits::max_bytes",
      {.output = "Limits::max_bytes",
       .problems = {{"a' Limits::max_depth", "'a' Limits::max_depth' passes Limits::max_depth"}},
       .report = {.warnings = {"see Limits::max_files"},
                  .failed_projects = {{"p", "see Limits::max_files"}}}}));
  BOOST_TEST(shown.what() ==
             "see --max-bytes: 'a' Limits::max_depth' passes --max-depth: Limits::max_bytes");
  BOOST_TEST(shown.details().report.warnings.at(0) == "see --max-files");
  BOOST_TEST(shown.details().report.failed_projects.at(0).cause == "see --max-files");
}

BOOST_FIXTURE_TEST_CASE(errors_name_flags_in_text_and_in_json, Program) {
  must(
      "mkdir full; touch full/x; sandsync stage host ./box; sandsync stage host ./box2; "
      "sandsync stage host ./lost; rm -r lost/.sandsync; mkdir -p {box,box2}/d/e; "
      "seq 100 | tee {box,box2}/d/e/{one,two}");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"restore host ./box --max-files 1", "--max-files"},
      {"restore host ./box --max-bytes 1", "--max-bytes"},
      {"restore host ./box --max-depth 1", "--max-depth"},
      {"pull ./box pulled --max-path-length 2", "--max-path-length"},
      {"restore host ./box ./box2 --to-dir copies --max-files 1", "--max-files"},
      {"run host ./box --max-bytes 1 -- true", "--max-bytes"},
      {"stage host ./full", "--attach"},
      {"stage host ./full ./box", "--replace"},
      {"restore host ./lost", "--adopt"},
      {"stage host ./box --state host/state", "--state"},
  };
  for (const auto& [words, flag] : cases) {
    BOOST_TEST_CONTEXT(words) {
      const auto verb = words.find(' ');
      BOOST_TEST(run("sandsync " + words.substr(0, verb) + " --json" + words.substr(verb)) != 0);
      CHECK_CONTAINS(err, flag);
      CHECK_CONTAINS(out, flag);
      BOOST_TEST(!contains(out + err, "::"), out << err);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_path_that_looks_like_an_option_is_shown_as_it_is, Program) {
  must(R"(d="a' StageOptions::attach b"; mkdir "$d"; touch "$d/x"
          sandsync stage host "./$d" --json)",
       1);
  for (const auto& text : {err, json(".error.message")}) {
    CHECK_CONTAINS(text, "/a' StageOptions::attach b' ");
    CHECK_CONTAINS(text, "--attach");
  }
}

BOOST_AUTO_TEST_SUITE_END()
