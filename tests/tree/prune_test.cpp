#include "sandsync/detail/ignore/prune.hpp"

#include "support/ignore_world.hpp"

BOOST_AUTO_TEST_SUITE(find_pruning)
using namespace sandsync::detail;
using namespace sandsync::test;
using Strings = std::vector<std::string>;

std::string quoted_words(const Strings& words) {
  std::string text;
  for (const auto& word : words) text += " " + sandsync::shell_quote(word);
  return text;
}

std::set<std::string> pruned_by(const std::string& find, const std::string& root,
                                const Strings& words) {
  if (words.empty()) return {};
  return nul_separated(sandsync::test::sh(
      root, "LC_ALL=C " + find + " ." + quoted_words(words) + " -prune -print0"));
}

Strings find_programs() {
  Strings programs{"find"};
  for (const std::string box : {"busybox", "toybox"}) {
    if (have_tool(box)) programs.push_back(box + " find");
  }
  return programs;
}

/// Whether the path or a directory above it is ignored, with later files overriding earlier ones.
bool ignored_by(const std::vector<RuleFile>& files, std::string_view path, bool directory) {
  if (path.empty()) return false;
  auto verdict = Match::none;
  for (const auto& [base, patterns] : files) {
    if (!is_within(path, base)) continue;
    const auto match = patterns.match(relative_to(path, base), directory);
    if (match != Match::none) verdict = match;
  }
  return verdict == Match::matched || ignored_by(files, parent_path(path), true);
}

BOOST_AUTO_TEST_CASE(find_never_prunes_what_random_rules_keep_or_spare) {
  IgnoreWorld world;
  Strings all;
  Strings directories;
  for (const auto& [path, directory] : world.paths) {
    all.push_back(path);
    if (directory && path.find('/') == std::string::npos) directories.push_back(path);
  }
  const auto programs = find_programs();
  std::size_t pruned = 0;
  for (int round = 0; round < 100; ++round) {
    const std::vector<RuleFile> files{{"", Patterns(world.lines(5))},
                                      {world.pick(directories), Patterns(world.lines(3))}};
    const auto spared_path = world.pick(all);
    const Patterns spared(world.chance(3) ? world.lines(2) : Strings{});
    const auto words = prune_tests(files, {spared_path}, spared);
    for (const auto& find : programs) {
      for (const auto& found : pruned_by(find, world.root.path(), words)) {
        const auto path = found.substr(2);
        const bool directory = world.paths.at(path);
        ++pruned;
        if (ignored_by(files, path, directory) && !is_within(spared_path, path) &&
            !spared.covers(path, directory) && !(directory && spared.may_match_below(path))) {
          continue;
        }
        BOOST_FAIL("round " << round << ": " << find << quoted_words(words) << " pruned " << path);
      }
    }
  }
  BOOST_TEST(pruned > 1000 * programs.size());
}

BOOST_AUTO_TEST_CASE(everyday_rules_are_all_pruned) {
  const TempDir temp;
  sandsync::test::sh(temp.path(), R"(
    mkdir -p node_modules/x web/node_modules web/dist build src/build vendor/kept vendor/other
    touch a.log keep.log src/b.log dist src/main.c vendor/kept/tracked)");
  const std::vector<RuleFile> files{
      {"", Patterns(Strings{"node_modules/", "/build", "*.log", "!keep.log", "vendor/*"})},
      {"web", Patterns(Strings{"dist"})}};
  const std::set<std::string> expected{"./a.log",           "./build",        "./node_modules",
                                       "./src/b.log",       "./vendor/other", "./web/dist",
                                       "./web/node_modules"};
  for (const auto& find : find_programs()) {
    BOOST_TEST(
        pruned_by(find, temp.path(), prune_tests(files, {"vendor/kept/tracked"}, {})) == expected,
        boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(thousands_of_rules_fit_a_command_line_and_directories_come_first) {
  Strings lines;
  for (int count = 0; count < 3000; ++count) lines.push_back("*.'" + std::to_string(count));
  lines.emplace_back("target/");
  const auto text = quoted_words(prune_tests({{"", Patterns(lines)}}, {}, {}));
  BOOST_TEST(text.size() <= 8192U);
  BOOST_TEST(contains(text, "target"));
}

BOOST_AUTO_TEST_CASE(no_rules_give_no_words) { BOOST_TEST(prune_tests({}, {"a"}, {}).empty()); }

BOOST_AUTO_TEST_SUITE_END()
