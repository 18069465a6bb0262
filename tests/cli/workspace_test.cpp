#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(workspace_commands, sandsync::test::Program)

using sandsync::test::contains;

BOOST_AUTO_TEST_CASE(diff_restore_and_undo_say_what_they_do) {
  must("echo 0 > host/gone; sandsync stage host ./box");
  CHECK_CONTAINS(out, "Staged: 2 added");
  const std::string rows = "  added     new\n  modified  a\n  deleted   gone\n";
  must("echo 1 > box/a; echo 1 > box/new; rm box/gone; sandsync diff host ./box");
  BOOST_TEST(out == "To restore: 1 added, 1 modified, 1 deleted\n" + rows);
  must("sandsync restore host $PWD/box/");
  BOOST_TEST(out == "Restored: 1 added, 1 modified, 1 deleted\n" + rows +
                        "  revision  2; what it replaced is in 1\n");
  must("sandsync undo host/ host/../box");
  BOOST_TEST(look("cd host; grep . *") == "a:0\ngone:0");
}

BOOST_AUTO_TEST_CASE(a_patch_is_alone_on_standard_output) {
  must(R"(sandsync stage host ./box; printf 'x\t\033[2J\n' > box/a; echo n > box/new
          sandsync diff host ./box --patch > patch; cd host; git apply ../patch)");
  BOOST_TEST(look("cmp host/a box/a; cat host/new; head -c 4 patch") == "n\ndiff");
}

BOOST_AUTO_TEST_CASE(a_conflict_names_where_the_other_version_is_even_when_quiet) {
  must("sandsync stage host ./box; echo host > host/a; echo box > box/a");
  must("sandsync stage host ./box", 3);
  CHECK_CONTAINS(out, "Nothing was staged: 1 conflict");
  must("sandsync restore host ./box --quiet", 3);
  BOOST_TEST(out == "");
  BOOST_TEST(look("cd host; cat \"$(sed -n 's/.*other version is in //p' ../err)\"") == "box");
}

BOOST_AUTO_TEST_CASE(a_conflict_that_a_policy_settled_is_a_success) {
  must("sandsync stage host ./box; echo host > host/a; echo box > box/a");
  must("sandsync restore host ./box --on-conflict sandbox --json");
  BOOST_TEST(look("cat host/a") == "box");
  BOOST_TEST(json(".conflicts[].path") == "a");
}

BOOST_AUTO_TEST_CASE(long_lists_are_cut_with_a_count_unless_verbose) {
  must("sandsync stage host ./box -q; touch box/f{10..39}; sandsync restore host ./box");
  CHECK_CONTAINS(out, "f19\n  added     ... and 20 more");
  must("rm box/f*; sandsync restore host ./box --verbose");
  BOOST_TEST(look("grep -c '^  deleted' out") == "30");
}

BOOST_AUTO_TEST_CASE(a_skipped_path_is_shown_with_its_reason) {
  must("sandsync stage host ./box -q; ln -s /etc box/out; sandsync restore host ./box --report r");
  CHECK_CONTAINS(out, "  skipped   out: " + json(".skipped[0].reason", "r") + "\n");
}

BOOST_AUTO_TEST_CASE(nothing_from_the_sandbox_reaches_a_terminal_unescaped) {
  must(R"(sandsync stage host ./box; printf '\033]0;title\a\tx\n' > box/$'\e]0;name\a\n\xff')");
  for (const std::string verb : {"diff", "diff --patch", "diff --json", "restore"}) {
    on_terminal("sandsync " + verb + " host ./box");
    BOOST_TEST((!contains(out, "\x1b]") && !contains(out, "\a") && !contains(out, "\xff")), out);
    CHECK_CONTAINS(out, "]0;name");
  }
  must(R"(printf '#!/bin/sh\nprintf "\\033]0;x\\a" >&2; exit 1\n' > noisy; chmod +x noisy
          sandsync stage host exec:$PWD/other --exec ./noisy --retries 0)",
       1);
  CHECK_CONTAINS(err, "\\x1b]0;x\\x07");
}

BOOST_AUTO_TEST_CASE(progress_is_a_bar_on_a_terminal_and_lines_elsewhere) {
  must("head -c 1200000 /dev/zero > host/a; sandsync stage host exec:$PWD/box --exec env");
  CHECK_CONTAINS(err, "Syncing workspace to sandbox: 100% (1.2/1.2 MB)\n");
  BOOST_TEST(!contains(err, "\r"));
  on_terminal("sandsync stage host ./second");
  CHECK_CONTAINS(out, "\r[####################] Syncing workspace");
  CHECK_CONTAINS(out, "\r\x1b[KStaged");
  on_terminal("sandsync stage host ./third --quiet");
  BOOST_TEST(out == "");
}

BOOST_AUTO_TEST_CASE(an_exclude_file_reads_the_same_however_it_was_saved) {
  must(R"(touch host/{x.log,keep.log,café,'two words'}
          printf '*.log\n# note\n\ncafé\n!keep.log\ntwo words  ' > unix
          sed 's/$/\r/' unix > crlf
          tr '\n' '\r' < unix > cr
          { printf '\xef\xbb\xbf'; cat crlf; } > bom
          { printf '\xff\xfe'; iconv -f utf-8 -t utf-16le crlf; } > utf16)");
  for (const std::string file : {"unix", "crlf", "cr", "bom", "utf16", "<(cat unix)", "- < unix"}) {
    must("rm -rf box home/.local; sandsync stage host ./box --exclude-from " + file);
    BOOST_TEST(look("ls box | xargs") == "a keep.log", file);
  }
  must("tail -c +3 utf16 > bare; sandsync stage host ./other --exclude-from bare", 2);
  CHECK_CONTAINS(err, "save it as UTF-8");
}

BOOST_AUTO_TEST_CASE(each_limit_refuses_a_restore) {
  must("sandsync stage host ./box; mkdir -p box/a1/b2/c3; seq 999 > box/a1/b2/c3/file");
  for (const std::string limit :
       {"--max-bytes 1k", "--max-files 2", "--max-depth 3", "--max-path-length 9"}) {
    must("sandsync restore host ./box --json " + limit, 1);
    BOOST_TEST(json(".error.code") == "limit_exceeded");
  }
  must("sandsync restore host ./box --max-bytes 0.5MB --max-depth 4 --max-path-length 13");
  BOOST_TEST(look("tail -1 host/a1/b2/c3/file") == "999");
}

BOOST_AUTO_TEST_CASE(the_depth_of_history_can_be_chosen) {
  must(R"(cd host; git init -q; for n in 1 2 3; do echo $n > a; git add a; git commit -qm $n; done
          sandsync stage . ../box --git-depth 2)");
  BOOST_TEST(look("git -C box rev-list --count HEAD") == "2");
}

BOOST_AUTO_TEST_CASE(declared_limits_bound_every_call) {
  must(R"(printf '#!/bin/sh\nprintf %%s "$3" | wc -c >> sizes; exec "$@" </dev/null\n' > provider
          chmod +x provider; head -c 100000 /dev/urandom > host/blob
          sandsync stage host exec:$PWD/box --exec ./provider --no-stdin --max-command-bytes 16K)");
  BOOST_TEST(look("cmp host/blob box/blob; awk '$1 > 16384' sizes") == "");
}

BOOST_AUTO_TEST_CASE(saved_state_can_be_listed_and_removed) {
  must("mkdir other; sandsync stage host ./box --id one; sandsync stage other ./box2 --id two");
  must("sandsync state list --json");
  BOOST_TEST(json("[.states[].id] | sort") == R"(["one","two"])");
  must("sandsync state list other");
  BOOST_TEST((contains(out, "two\n") && !contains(out, "one\n")), out);
  must("sandsync state remove one three", 1);
  must("sandsync state remove --older-than 1 --json");
  BOOST_TEST(json(".removed") == "[]");
  must("sandsync state remove one --json");
  BOOST_TEST(json("[.removed[].id]") == R"(["one"])");
  must("sandsync restore host ./box --id one --json", 1);
  BOOST_TEST(json(".error.code") == "not_staged");
  must("sandsync state remove --all -q; sandsync state list --json");
  BOOST_TEST(json(".states") == "[]");
}

BOOST_AUTO_TEST_CASE(closed_standard_streams_damage_no_file) {
  must("sandsync stage host ./box <&- >&- 2>&-; echo 1 > box/a; sandsync restore host ./box >&-");
  BOOST_TEST(look("cat host/a") == "1");
}

BOOST_AUTO_TEST_CASE(a_held_lock_and_a_call_that_hangs_each_end_at_their_timeout) {
  must("flock host sandsync stage host ./box --lock-timeout 0.1 --json", 1);
  BOOST_TEST(json(".error.code") == "busy");
  must("sandsync stage host exec:/x --exec 'sh -c \"sleep 60\"' --timeout 0.1 --retries 0 --json",
       1);
  BOOST_TEST(json(".error.code") == "timed_out");
}

BOOST_AUTO_TEST_SUITE_END()
