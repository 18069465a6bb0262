// What takes a sandbox more than one tree, or a commit, to try; and what the guards must let be.

#include "inbound/scene.hpp"
#include "sandsync/transport/copy.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(inbound_in_several_steps)
using namespace sandsync;
using namespace sandsync::test;

const std::string keeps_a_secret = "repo .; echo .env > .gitignore; commit; echo secret > .env\n";

bool has_warning(const Report& report, std::string_view part) {
  return std::ranges::any_of(report.warnings,
                             [&](const auto& text) { return contains(text, part); });
}

BOOST_AUTO_TEST_CASE(tracking_a_path_under_an_ignored_files_name_does_not_get_it_sent) {
  const InboundScene s(LocalTransport(), keeps_a_secret);
  s.workspace().stage();
  s.run(s.box, "mkdir .env; touch .env/x; git add -f .env/x");
  s.workspace().restore();
  s.run(s.box, "rm -r .env");
  s.workspace().restore();
  s.workspace().stage();
  BOOST_TEST(s.run(s.box, "ls -A .env 2>/dev/null || :") == "");
}

BOOST_AUTO_TEST_CASE(a_commit_cannot_add_a_bare_repository_that_the_working_files_lack) {
  const InboundScene s(LocalTransport(), "repo .");
  s.workspace().stage();
  const auto head = s.run(s.host, "git rev-parse HEAD");
  s.run(s.box,
        "mkdir -p fx/objects fx/refs; touch fx/{HEAD,config,objects/k,refs/k}; commit; rm -r fx");
  BOOST_TEST(has_warning(s.workspace().restore(), "may not come back"));
  BOOST_TEST(s.run(s.host, "git rev-parse HEAD") == head);
}

BOOST_AUTO_TEST_CASE(an_ignore_file_that_comes_through_git_alone_releases_nothing) {
  for (const bool to_ref : {true, false}) {
    const InboundScene s(LocalTransport(), keeps_a_secret);
    s.workspace().stage();
    s.run(s.box, ": > .gitignore; commit; echo .env > .gitignore");
    s.workspace().restore({.to_ref = to_ref ? "work" : ""});
    s.run(s.host, to_ref ? "git checkout -q work .gitignore" : "git checkout -q .gitignore");
    BOOST_TEST_REQUIRE(s.run(s.host, "git status --porcelain .env") == "?? .env");
    s.workspace().stage({.replace = true});
    BOOST_TEST(s.run(s.box, "ls -A .env 2>/dev/null || :") == "");
  }
}

BOOST_AUTO_TEST_CASE(ignoring_a_directory_first_does_not_free_its_ignore_file) {
  const InboundScene s(LocalTransport(), "repo .; mkdir sub; echo .env > sub/.gitignore");
  s.run(s.box, "echo sub/ > .gitignore");
  pull(s.transport, s.box, s.host);
  s.run(s.box, "mkdir sub; : > sub/.gitignore");
  BOOST_TEST(paths_in(pull(s.transport, s.box, s.host).skipped) == "sub/.gitignore");
  BOOST_TEST(s.run(s.host, "cat sub/.gitignore") == ".env");
}

BOOST_AUTO_TEST_CASE(a_replacing_pull_removes_a_directory_along_with_its_ignore_file) {
  const InboundScene s(LocalTransport(),
                       "repo .; mkdir pkg; echo '*.o' > pkg/.gitignore; touch pkg/a");
  s.run(s.box, "touch new");
  pull(s.transport, s.box, s.host, {.replace = true});
  BOOST_TEST(s.run(s.host, "ls") == "new");
}

BOOST_AUTO_TEST_CASE(a_replacing_copy_sends_what_is_kept_and_deletes_nothing_excluded) {
  const InboundScene s(LocalTransport(), "mkdir build; touch build/{new.txt,new.o}");
  s.run(s.box, "mkdir build; touch build/old.txt gone");
  const CopyOptions options{.replace = true, .exclude = {"build"}, .keep = {"*.txt"}};
  push(s.transport, s.host, s.box, options);
  BOOST_TEST(s.run(s.box, "echo * build/*") == "build build/new.txt build/old.txt");
  s.run(s.box, "rm build/new.txt");
  pull(s.transport, s.box, s.host, options);
  BOOST_TEST(s.run(s.host, "echo build/*") == "build/new.o build/new.txt build/old.txt");
}

BOOST_AUTO_TEST_CASE(pulling_one_file_that_is_withheld_warns) {
  const InboundScene s(LocalTransport(), keeps_a_secret);
  s.run(s.box, ": > .gitignore");
  BOOST_TEST(has_warning(pull(s.transport, s.box + "/.gitignore", s.host), "was not copied"));
}

BOOST_AUTO_TEST_CASE(a_git_directory_that_git_cannot_read_stops_no_stage_and_no_pull) {
  const InboundScene s(LocalTransport(),
                       R"(repo broken future; mkdir -p fixture/.git; echo x > fixture/.git/HEAD
      echo '[[[' >> broken/.git/config; echo '*.o' > future/.gitignore; touch future/a.o
      git -C future config core.repositoryFormatVersion 1; git -C future config extensions.unknown 1
      touch {broken,future,fixture}/file; mkdir dangling; echo 'gitdir: /nowhere' > dangling/.git)");
  s.workspace().stage();
  BOOST_TEST(s.run(s.box, "echo */file") == "broken/file fixture/file future/file");
  pull(s.transport, s.box + "/future", s.host + "/dangling");
  BOOST_TEST(s.run(s.host, "cat dangling/.gitignore") == "*.o");
}

BOOST_AUTO_TEST_CASE(a_file_that_only_an_outer_repository_ignores_is_sent_with_a_warning) {
  const InboundScene s(LocalTransport(),
                       keeps_a_secret + "repo lib kept; echo 1 > kept/.env; (cd kept; commit)");
  BOOST_TEST(!has_warning(s.workspace().stage(), "was sent"));
  s.run(s.host, "echo 1 > lib/.env");
  BOOST_TEST(has_warning(s.workspace().stage(), "'lib/.env' was sent"));
}

BOOST_AUTO_TEST_CASE(an_ignore_file_saved_as_utf16_is_named_in_a_warning) {
  const InboundScene s(LocalTransport(), "repo .; mkdir d; echo .env > d/.gitignore");
  BOOST_TEST(!has_warning(s.workspace().stage(), "UTF-16"));
  s.run(s.host, "echo .env | iconv -t UTF-16 > d/.gitignore");
  BOOST_TEST(has_warning(s.workspace().stage(), "d/.gitignore' is UTF-16"));
}

BOOST_AUTO_TEST_SUITE_END()
