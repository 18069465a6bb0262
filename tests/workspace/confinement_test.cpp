#include "support/every_transport.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(confinement)
using namespace sandsync;
using namespace sandsync::test;

EVERY_TRANSPORT_CASE(what_could_reach_past_the_workspace_or_run_on_the_host_is_withheld) {
  const Staged w(transport, "mkdir d; echo 0 > d/a");
  w.stage();
  w.box(R"sh(ln -s ../outside up; ln -s "$PWD" absolute; ln -s .. d/top; ln -s d/top/.. chain
    mkdir -p d/.GIT/hooks 'git~1' bare/objects bare/refs; echo x | tee d/.GIT/hooks/x bare/HEAD
    mkfifo pipe; echo x > tool; chmod 6755 tool; ln tool twin)sh");
  const auto report = w.restore();
  BOOST_TEST(paths_in(report.skipped) ==
             "absolute bare/HEAD bare/objects bare/refs chain d/.GIT git~1 pipe up");
  BOOST_TEST(w.sides.tree("host") == "bare/ d/ d/a d/top tool twin");
  BOOST_TEST(w.host("stat -c %a:%h tool twin") == "755:1\n755:1");
}

EVERY_TRANSPORT_CASE(nothing_is_written_or_read_through_a_link_on_either_side) {
  const Staged w(transport, "mkdir d; echo 0 > d/a; ln -s ../outside out; echo s > ../outside/a");
  w.stage();
  w.host("rm out; ln -s ../outside late");
  w.box("rm -r out d; mkdir out late; echo x | tee out/a late/a; ln -s ../outside d");
  w.restore();
  w.host("mkdir -p d; echo 1 > d/a");
  w.stage({.on_conflict = OnConflict::host});
  BOOST_TEST(w.sides.sh("ls outside; cat outside/a") == "a\ns");
  BOOST_TEST(w.host("find . -type f -exec cat {} + | sort | paste -sd ' '") == "1 x x");
}

EVERY_TRANSPORT_CASE(a_hard_link_on_the_host_is_replaced_and_not_written_into) {
  const Staged w(transport, "echo 0 > a; ln a ../outside/twin");
  w.stage();
  w.box("echo 1 > a");
  w.restore();
  BOOST_TEST(w.sides.sh("cat host/a outside/twin") == "1\n0");
}

EVERY_TRANSPORT_CASE(only_declared_outputs_come_back_and_the_rest_waits) {
  const Staged w(transport, "mkdir src; echo 0 > src/a; echo 0 > gone");
  w.stage();
  w.box("mkdir -p out/deep; echo 1 | tee src/a out/deep/r.txt out/r.log top.log; rm gone");
  const auto first = w.restore({.only = {"out/**/*.txt", "*.log"}});
  BOOST_TEST(summary(first) == "+out +out/deep +out/deep/r.txt +top.log");
  BOOST_TEST(paths_in(first.skipped) == "gone out/r.log src/a");
  BOOST_TEST(summary(w.restore({.only = {"src"}})) == "~src/a");
  BOOST_TEST(summary(w.restore()) == "+out/r.log -gone");
}

EVERY_TRANSPORT_CASE(passing_a_limit_names_its_option_and_changes_nothing) {
  Staged w(transport, "echo 0 > a");
  w.stage();
  w.box("echo 1 > a; mkdir -p x/y/z; truncate -s 3M x/y/z/a-long-name; touch $(seq 60)");
  const std::vector<std::pair<Limits, std::string>> cases{
      {{.max_bytes = 1 << 20}, "Limits::max_bytes"},
      {{.max_files = 10}, "Limits::max_files"},
      {{.max_path_length = 10}, "Limits::max_path_length"},
      {{.max_depth = 3}, "Limits::max_depth"}};
  for (const auto& [limits, option] : cases) {
    w.options.limits = limits;
    const auto error = error_of([&] { w.restore(); });
    BOOST_TEST(error.errc() == Errc::limit_exceeded);
    BOOST_TEST(contains(error.what(), option), error.what());
    BOOST_TEST(w.host("ls; cat a") == "a\n0");
  }
  w.options.limits = {};
  w.restore();
  w.check_same();
}

EVERY_TRANSPORT_CASE(a_huge_file_is_refused_before_it_travels) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.box("truncate -s 1T hole");
  const auto error = error_of([&] { w.restore(); });
  BOOST_TEST(error.errc() == Errc::limit_exceeded);
  BOOST_TEST(error.details().report.traffic.bytes_received < 100'000U);
}

/// A staged workspace whose sandbox then has `script` in place of one of its programs.
struct Tampered : Staged {
  TempDir bin;

  Tampered(const std::string& program, const std::string& script)
      : Staged(LocalTransport(), "echo 0 > a") {
    const auto path = "PATH=" + bin.path() + ":" + detail::environment("PATH");
    transport = StreamTransport(ProcessRunner({.prefix = {"env", path}}));
    stage();
    box("echo 1 > a");
    write_file(bin / program, "#!/bin/bash\nPATH=${PATH#*:}\n" + script);
    sh(bin.path(), "chmod +x *");
  }
};

BOOST_AUTO_TEST_CASE(an_archive_or_a_listing_that_leaves_the_tree_is_refused) {
  const std::vector<std::pair<std::string, std::string>> lies{
      {"tar", "tar -cPf - --transform 's,.*,../outside/x,' a"},
      {"tar", "tar -cPf - --transform \"s,.*,${PWD%/*}/outside/x,\" a"},
      {"find", R"(printf -- '-rw-r--r-- 1 1.0 1 1.0 ./../outside/x\0')"}};
  for (const auto& [program, script] : lies) {
    const Tampered w(program, script);
    BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::not_confined);
    BOOST_TEST(w.sides.sh("ls outside; cat host/a") == "0");
  }
}

BOOST_AUTO_TEST_CASE(files_that_were_not_asked_for_do_not_land) {
  const Tampered w("tar",
                   "case $1 in -c*) tar -cf - a --transform s,^a,b, a;; *) tar \"$@\";; esac");
  BOOST_TEST(paths_in(w.restore().skipped) == "a");
  BOOST_TEST(w.host("ls; cat a") == "a\n0");
}

BOOST_AUTO_TEST_CASE(a_loser_that_cannot_be_saved_is_not_overwritten) {
  const Tampered w("tar", "case $1 in -c*) exit 2;; esac; tar \"$@\"");
  w.host("echo 2 > a");
  const auto error = error_of([&] { w.stage({.on_conflict = OnConflict::host}); });
  BOOST_TEST(error.details().path == w.sides.box + "/a");
  BOOST_TEST(w.box("cat a") == "1");
}

BOOST_AUTO_TEST_CASE(an_empty_workspace_never_asks_tar_for_an_empty_archive) {
  const Tampered w("tar", "case $1 in -c*) echo >> ../asked; exit 2;; esac; tar \"$@\"");
  w.box("rm a");
  BOOST_TEST(summary(w.restore()) == "-a");
  BOOST_TEST(summary(w.restore()) + summary(w.stage()) == "");
  w.sides.sh("test ! -e asked");
}

BOOST_AUTO_TEST_CASE(a_listing_without_an_end_is_cut_off) {
  Tampered w("cat", R"sh([[ $1 = */changed ]] || exec cat "$@"
    while printf -- '-rw-r--r-- 1 1.0 1 1.0 ./%s\0' $((n++)); do :; done)sh");
  w.options.limits.max_files = 1000;
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::limit_exceeded);
}

BOOST_AUTO_TEST_CASE(a_failed_listing_deletes_nothing_and_its_words_are_escaped) {
  const Tampered w("find", R"(printf '\033]0;title\007broken\n' >&2; exit 2)");
  const auto error = error_of([&] { w.restore(); });
  BOOST_TEST((contains(error.what(), "broken") && !contains(error.what(), "\033")));
  BOOST_TEST(w.host("cat a") == "0");
}

BOOST_AUTO_TEST_CASE(a_file_that_a_listing_leaves_out_is_not_taken_for_deleted) {
  const Tampered w("find", "exit 1");
  BOOST_TEST(w.restore().deleted.empty());
  BOOST_TEST(w.host("ls") == "a");
}

BOOST_AUTO_TEST_SUITE_END()
