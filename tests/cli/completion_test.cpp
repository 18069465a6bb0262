#include "cli/program.hpp"

BOOST_FIXTURE_TEST_SUITE(completion, sandsync::test::Program)

using namespace sandsync::test;

/// What is typed, and what one Tab makes of its last word.
constexpr std::array<std::pair<const char*, const char*>, 6> typed{
    {{"wat", "watch"},
     {"state rem", "remove"},
     {"state remove --old", "--older-than"},
     {"restore --max-del", "--max-delete"},
     {"run --on-conflict ma", "markers"},
     {"stage --exclude-from host/", "host/a"}}};

/// Types each line into an interactive shell, in which `sandsync` only records its last word.
void check_tabs(Program& program, const std::string& shell, const std::string& setup) {
  std::string keys = setup + "\nsandsync() { echo \"${@: -1}\" | tr -d = >> words; }; : > ready\n";
  write_file(program.root / "setup", keys);
  keys.clear();
  std::string wanted;
  for (const auto& [line, word] : typed) {
    keys += "sandsync " + std::string(line) + "\t\n";
    wanted += word + std::string("\n");
  }
  write_file(program.root / "keys", keys + ": > over; exit\n");
  program.must(
      "{ echo '. ./setup'; wait_until '[ -e ready ]'; cat keys; wait_until '[ -e over ]'; } | "
      "script -qec '" +
      shell + "' /dev/null");
  BOOST_TEST(read_file(program.root / "words") == wanted);
}

BOOST_AUTO_TEST_CASE(bash_completes) {
  check_tabs(*this, "bash --norc", "eval \"$(sandsync completion bash)\"");
}

BOOST_AUTO_TEST_CASE(zsh_completes) {
  if (!have_tool("zsh")) return;
  check_tabs(*this, "zsh -f",
             "mkdir f; sandsync completion zsh > f/_sandsync; fpath=($PWD/f $fpath); autoload "
             "compinit; compinit -uD");
}

BOOST_AUTO_TEST_CASE(fish_completes) {
  if (!have_tool("fish")) return;
  for (const auto& [line, word] : typed) {
    must("fish -Nc 'sandsync completion fish | source; complete -C \"sandsync " +
         std::string(line) + "\"' | cut -f1");
    BOOST_TEST(out == word + std::string("\n"));
    BOOST_TEST(err == "");
  }
}

BOOST_AUTO_TEST_CASE(the_manual_page_is_valid_and_has_the_options) {
  if (!have_tool("man")) return;
  must("sandsync manual > page; LC_ALL=C MANWIDTH=120 man --warnings -l page");
  BOOST_TEST(err == "");
  for (const auto* part : {"sandsync watch DIR TARGET", "--tty-exec PREFIX", "-q, --quiet"})
    CHECK_CONTAINS(out, part);
}

BOOST_AUTO_TEST_SUITE_END()
