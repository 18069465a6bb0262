#include "sandsync/detail/git/repo/repository.hpp"

#include "git/fixture.hpp"
#include "sandsync/detail/git/repo/merge.hpp"
#include "sandsync/detail/inbound/git_paths.hpp"

BOOST_AUTO_TEST_SUITE(git_repository)
using namespace sandsync;
using namespace sandsync::test;
namespace git = detail::git;
using git::Repository;

BOOST_AUTO_TEST_CASE(a_plain_directory_has_no_repository_and_a_broken_one_is_an_error) {
  const TempDir dir;
  BOOST_TEST(!Repository::find(dir.path()));
  sh(dir.path(), two_commits + "mkdir -p inner/.git");
  const auto error = error_of([&] { Repository::find(dir / "inner"); });
  BOOST_TEST(error.errc() == Errc::git_failed);
  BOOST_TEST(contains(error.what(), "not a git repository"));
}

BOOST_AUTO_TEST_CASE(tracked_paths_come_from_the_index_the_commit_and_submodules) {
  const TempDir dir;
  sh(dir.path(), two_commits +
                     "mkdir -p app/lib; echo 1 | tee app/gone app/new app/lib/f app/loose\n" +
                     "(cd app/lib; " + new_repository + "git add f; git commit -qm f)\n" +
                     "git add app/gone app/lib 2>/dev/null; git commit -qm app\n"
                     "git rm -q app/gone; git add app/new");
  const auto repository = Repository::find(dir / "app");
  BOOST_TEST(repository->prefix() == "app");
  const auto tracked = git::with_git_rules({}, dir / "app", repository, {}).tracked;
  BOOST_TEST(git::joined(tracked(""), ' ') == "gone lib new ");
  BOOST_TEST(git::joined(tracked("lib"), ' ') == "lib/f ");
}

BOOST_AUTO_TEST_CASE(a_subdirectory_inherits_every_outer_ignore_file) {
  const TempDir dir;
  sh(dir.path(), two_commits + R"(mkdir -p x/y; echo '!keep.log' > x/.gitignore
    echo '*.log' > .git/info/exclude; echo '*.swp' > .git/mine; git config core.excludesFile .git/mine)");
  const auto rules = Repository::find(dir / "x/y")->ignore_rules();
  BOOST_TEST(rules.match("ignored", true));
  BOOST_TEST(rules.match("a.log", false));
  BOOST_TEST(rules.match("a.swp", false));
  BOOST_TEST(!rules.match("keep.log", false));
}

BOOST_AUTO_TEST_CASE(git_obeys_the_hooks_includes_and_scripts_that_its_settings_name) {
  const TempDir dir;
  sh(dir.path(),
     two_commits +
         "mkdir tools; touch tools/hook tidy.py; ln -s ../../tools/hook .git/hooks/pre-push");
  const auto with_use = [&](detail::GitPaths::Use use) {
    detail::GitPaths paths(detail::resolve_path(dir.path()), {}, {});
    std::string found;
    for (const auto* path : {".husky", ".husky/pre-commit", "a", "shared.config", "tidy.py",
                             "tools", "tools/hook", "tools/merge", "tools/other"}) {
      if (paths.use_of(path) == use) found.append(path) += ' ';
    }
    return found;
  };
  BOOST_TEST(with_use(detail::GitPaths::Use::obeyed) == "tools/hook ");
  BOOST_TEST(with_use(detail::GitPaths::Use::passed) == "tools ");
  sh(dir.path(), R"(git config core.hooksPath .husky/_; git config include.path ../shared.config
      git config filter.x.clean 'python3 tidy.py %f'; git config merge.y.driver './tools/merge %A')");
  BOOST_TEST(with_use(detail::GitPaths::Use::obeyed) ==
             ".husky .husky/pre-commit shared.config tidy.py tools/hook tools/merge ");
}

BOOST_AUTO_TEST_CASE(edits_to_different_lines_merge_and_overlapping_ones_do_not) {
  BOOST_TEST(git::merge_text("1\n2\n3\n", "a\n2\n3\n", "1\n2\nc").value_or("") == "a\n2\nc");
  BOOST_TEST(!git::merge_text("1\n", "a\n", "b\n"));
  BOOST_TEST(!git::merge_text("1\n2\n3\n", std::string("\0\n2\n3\n", 6), "1\n2\nc\n"));
}

BOOST_AUTO_TEST_CASE(a_base_text_is_found_by_its_digest) {
  const TempDir dir;
  sh(dir.path(), two_commits + "echo later > a; git commit -qam later; echo dirty > b; echo u > u");
  const auto repository = *Repository::find(dir.path());
  for (const std::string text : {"first\n", "first\r\n", "later\n"}) {
    BOOST_TEST(git::base_text(repository, "a", detail::sha256(text)).value_or("") == text);
  }
  BOOST_TEST(!git::base_text(repository, "b", detail::sha256("dirty\n")));
  BOOST_TEST(git::joined(git::held_files(repository).paths(), ' ') == ".gitignore a c lines ");
}

BOOST_AUTO_TEST_SUITE_END()
