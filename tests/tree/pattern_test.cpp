#include "sandsync/detail/ignore/pattern.hpp"

#include "support/ignore_world.hpp"
#include "support/windows_text.hpp"

BOOST_AUTO_TEST_SUITE(gitignore_patterns)
using namespace sandsync::detail;
using namespace sandsync::test;
using Strings = std::vector<std::string>;

bool glob_match(std::string_view glob, std::string_view path) {
  return sandsync::detail::Glob::parse(glob).value().matches(path);
}

BOOST_AUTO_TEST_CASE(random_lines_ignore_exactly_what_git_ignores) {
  if (!have_tool("git")) return;
  IgnoreWorld world;
  const TempDir temp;
  std::string list;
  for (const auto& [path, directory] : world.paths) list += "./" + path + '\0';
  sandsync::test::write_file(temp / "list", list);
  sandsync::test::sh(temp.path(), "git init -q --bare repo");
  const auto check = "git -c core.excludesFile=/dev/null --work-tree=. --git-dir=" +
                     sandsync::shell_quote(temp / "repo") +
                     " check-ignore --no-index -z --stdin <" +
                     sandsync::shell_quote(temp / "list") + " || [ $? = 1 ]";
  std::size_t ignored = 0;
  for (int round = 0; round < 150; ++round) {
    const auto text = joined_lines(world.lines(6));
    sandsync::test::write_file(temp / "repo/info/exclude", text);
    const auto by_git = nul_separated(sandsync::test::sh(world.root.path(), check));
    const Patterns patterns(pattern_lines(text));
    for (const auto& [path, directory] : world.paths) {
      if (patterns.covers(path, directory) == by_git.contains("./" + path)) continue;
      BOOST_FAIL("git disagrees about " << path << " under\n" << text);
    }
    ignored += by_git.size();
  }
  BOOST_TEST(ignored > 3000U);
}

BOOST_AUTO_TEST_CASE(an_ignore_file_may_have_a_byte_order_mark_and_crlf_but_as_in_git_not_utf16) {
  const Strings expected{".env", "caf\xC3\xA9/", "\xF0\x9F\x98\x80*", "kept\\ ", "\\#x"};
  const auto text = ".env\n# comment\n\ncaf\xC3\xA9/  \n\xF0\x9F\x98\x80*\nkept\\ \n\\#x";
  BOOST_TEST(pattern_lines(text) == expected);
  for (const auto& saved : saved_on_windows(text)) {
    const bool is_utf16 = saved.find('\0') != std::string::npos;
    BOOST_TEST(Patterns(pattern_lines(saved)).covers(".env", false) == !is_utf16);
    BOOST_TEST((is_utf16 || pattern_lines(saved) == expected));
  }
}

BOOST_AUTO_TEST_CASE(half_a_utf16_character_becomes_a_replacement_character) {
  BOOST_TEST(sandsync::decode_text_file({"\xFF\xFE\x00\xD8x\0y", 7}) ==
             "\xEF\xBF\xBDx\xEF\xBF\xBD");
}

BOOST_AUTO_TEST_CASE(a_pattern_with_a_directory_leads_into_it_and_a_bare_name_does_not) {
  const Patterns patterns(Strings{"node_modules/pkg/**", ".env"});
  BOOST_TEST(patterns.may_match_below("node_modules"));
  BOOST_TEST(patterns.may_match_below("node_modules/pkg/lib"));
  BOOST_TEST(!patterns.may_match_below("node_modules/other"));
  BOOST_TEST(!patterns.may_match_below("build"));
}

BOOST_AUTO_TEST_CASE(a_glob_star_stays_in_a_component_and_two_recurse) {
  BOOST_TEST(glob_match("src/*.c", "src/a.c"));
  BOOST_TEST(!glob_match("src/*.c", "src/lib/a.c"));
  BOOST_TEST(!glob_match("*.c", "src/a.c"));
  BOOST_TEST(glob_match("src/**/*.c", "src/a.c"));
  BOOST_TEST(glob_match("src/**", "src/lib/a.c"));
  BOOST_TEST(!glob_match("src/**", "src"));
}

BOOST_AUTO_TEST_CASE(patterns_that_make_a_backtracking_matcher_hang_are_answered) {
  std::string stars;
  std::string recursions;
  std::string deep;
  for (int count = 0; count < 60; ++count) {
    stars += "*a";
    recursions += "**/a/";
    deep += "a/a/a/";
  }
  BOOST_TEST(!glob_match(stars + "b*", std::string(250, 'a')));
  BOOST_TEST(!glob_match(recursions + "b", deep + "c"));
}

BOOST_AUTO_TEST_SUITE_END()
