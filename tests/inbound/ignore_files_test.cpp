// Ignore files mean what they mean to git, which is asked in each repository.

#include "inbound/scene.hpp"

BOOST_AUTO_TEST_SUITE(ignore_files_as_git_reads_them)
using namespace sandsync;
using namespace sandsync::test;

/// Defines `files`, which lists a tree, and `unignored`, which lists what git does not ignore: it
/// asks each repository for its own files, and takes every file that is in none.
constexpr const char* listings = R"sh(
files() { find . \( -name .git -o -name .sandsync \) -prune -o ! -type d -printf '%P\n' | LC_ALL=C sort; }
unignored() {
  files | while IFS= read -r path; do
    directory=$(dirname "$path")
    if ! git -C "$directory" rev-parse 2>/dev/null ||
      [ -n "$(git -C "$directory" ls-files -co --exclude-standard -- ":(literal)${path##*/}")" ]; then
      printf '%s\n' "$path"
    fi
  done
}
)sh";

/// After `setup`, the host gets the files `names` in each of `directories`, and stages them. The
/// sandbox then writes the same names in a new subdirectory of each, and edits all the others.
/// `ignored` is what git is expected to ignore of the first, so that no case is idle.
void check_against_git(const std::string& setup, const std::string& directories,
                       const std::string& names, const std::string& ignored) {
  const auto write_under = [&](const std::string& subdirectory, const std::string& text) {
    return "for d in " + directories + "; do mkdir -p $d/" + subdirectory + "; for n in " + names +
           "; do echo " + text + " > $d/" + subdirectory + "/$n; done; done\n";
  };
  for (const bool is_local : {true, false}) {
    BOOST_TEST_CONTEXT((is_local ? "local" : "shell")) {
      const InboundScene scene(
          is_local ? Transport(LocalTransport()) : StreamTransport(ProcessRunner()),
          setup + "\n" + write_under(".", "host"));
      const auto ask = [&](const std::string& directory, const std::string& script) {
        return scene.run(directory, listings + ("{ " + script + "\n} | paste -sd ' '"));
      };
      BOOST_TEST_REQUIRE(ask(scene.host, "LC_ALL=C comm -23 <(files) <(unignored)") == ignored);

      scene.workspace().stage();
      BOOST_TEST(ask(scene.box, "files") == ask(scene.host, "unignored"));

      const auto work = write_under(".", "sandbox") + write_under("new", "sandbox");
      const std::string keep_the_work = " | xargs -d '\\n' grep -lx sandbox";
      scene.run(scene.box, work);
      BOOST_TEST(scene.workspace().restore().conflicts.empty());
      const auto restored = ask(scene.host, "files" + keep_the_work);
      scene.run(scene.host, work);
      BOOST_TEST(restored == ask(scene.host, "unignored" + keep_the_work));
    }
  }
}

BOOST_AUTO_TEST_CASE(utf16_is_not_decoded) {
  check_against_git(
      "repo .; printf 'a\\nbb\\n' | iconv -t UTF-16 > .gitignore\n"
      "mkdir d; printf 'a\\nbb\\n' | iconv -t UTF-16LE > d/.gitignore",
      ". d", "a b bb", "d/a");
}

BOOST_AUTO_TEST_CASE(a_utf8_byte_order_mark_counts_only_at_the_start) {
  check_against_git(R"(repo .; printf '\xef\xbb\xbfa\n\xef\xbb\xbfb\n' > .gitignore
                       printf '\xef\xbb\xbfc\n' > .git/info/exclude)",
                    ".", "a b c", "a c");
}

BOOST_AUTO_TEST_CASE(a_carriage_return_ends_a_line_only_before_a_line_feed) {
  check_against_git(R"(repo .; printf 'a\r\nb\rc\nd \r\ne\r\r\nf\r' > .gitignore)", ".",
                    "a b c d e f", "a d f");
}

BOOST_AUTO_TEST_CASE(a_large_ignore_file_of_the_hosts_counts_to_its_end) {
  check_against_git("repo .; { echo a; comments 2200000; echo b; } > .gitignore; commit", ".",
                    "a b c", "a b");
}

BOOST_AUTO_TEST_CASE(letter_case_counts_by_default) {
  check_against_git(R"(repo .; printf 'secret\n*.KEY\n' > .gitignore)", ".",
                    "secret SECRET a.key b.KEY", "b.KEY secret");
}

BOOST_AUTO_TEST_CASE(letter_case_does_not_count_where_a_repository_says_so) {
  check_against_git(R"(repo . strict; git config core.ignoreCase true
                       printf 'secret\n*.KEY\n!PUBLIC.key\n' | tee .gitignore > strict/.gitignore)",
                    ". strict", "SECRET a.key public.KEY", "SECRET a.key strict/public.KEY");
}

BOOST_AUTO_TEST_CASE(a_nested_repository_has_its_own_exclude_files) {
  check_against_git(R"(repo . nested; echo a > nested/.git/info/exclude; echo b > "$top/excludes"
                       git -C nested config core.excludesFile "$top/excludes")",
                    ". nested", "a b c", "nested/a nested/b");
}

BOOST_AUTO_TEST_CASE(a_submodule_has_its_own_exclude_file) {
  check_against_git(R"(repo . "$top/upstream"
                       git -c protocol.file.allow=always submodule -q add "$top/upstream" module
                       commit; mkdir -p .git/modules/module/info
                       echo a > .git/modules/module/info/exclude)",
                    ". module", "a b", "module/a");
}

BOOST_AUTO_TEST_CASE(a_tracked_file_is_not_ignored_in_any_repository) {
  check_against_git(R"(repo . nested
                       for d in . nested; do
                         (cd $d; echo '*.log' > .gitignore; : > kept.log; git add -f kept.log
                          git commit -qm log)
                       done)",
                    ". nested", "kept.log other.log", "nested/other.log other.log");
}

BOOST_AUTO_TEST_CASE(the_outer_repositorys_rules_end_at_a_nested_one) {
  check_against_git(R"(repo . nested; echo a > .gitignore; echo b > .git/info/exclude
                       echo c > "$top/excludes"; git config core.excludesFile "$top/excludes")",
                    ". nested", "a b c d", "a b c");
}

BOOST_AUTO_TEST_CASE(the_users_global_excludes_hold_in_every_repository_and_nowhere_else) {
  check_against_git(R"(repo one one/nested; echo a > "$top/excludes"
                       git config --global core.excludesFile "$top/excludes")",
                    ". one one/nested", "a b", "one/a one/nested/a");
}

BOOST_AUTO_TEST_CASE(repositories_in_a_plain_workspace_have_their_rules_and_the_rest_has_none) {
  check_against_git(R"(repo one deep/two; echo c > .gitignore; echo a > one/.gitignore
                       echo b > deep/two/.git/info/exclude)",
                    ". one deep/two", "a b c", "deep/two/b one/a");
}

BOOST_AUTO_TEST_SUITE_END()
