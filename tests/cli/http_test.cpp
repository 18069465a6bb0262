#include "http/loopback_server.hpp"
#include "program.hpp"

BOOST_FIXTURE_TEST_SUITE(http_targets, sandsync::test::Program)

using sandsync::shell_quote;
using sandsync::test::LoopbackServer;

/// Sets `$at` to a target and `$tree` to its worktree.
std::string reach(const LoopbackServer& server) {
  return "at=" + server.url() + "/task tree=" + shell_quote(server.worktree("task")) + "\n";
}

BOOST_AUTO_TEST_CASE(binary_files_make_a_round_trip_and_undo_needs_no_server) {
  LoopbackServer server;
  must(reach(server) + R"(head -c 300000 /dev/urandom > host/in
       sandsync run host $at -- sh -c 'gzip < in > out.gz; echo 1 > a'
       gunzip < host/out.gz | cmp - host/in; cat host/a; test -f $tree/.git; test ! -e host/.git)");
  BOOST_TEST(out == "1\n");
  const auto undo = reach(server) + "sandsync undo host $at -q; ls host; cat host/a";
  server.stop();
  must(undo);
  BOOST_TEST(out == "a\nin\n0\n");
}

BOOST_AUTO_TEST_CASE(a_repository_that_replaces_a_worktree_leaves_its_git_file_alone) {
  const LoopbackServer server;
  must(reach(server) + R"(git -C host init -q; git -C host add .; git -C host commit -qm first
       sandsync push host/a $at/notes/ -q; cp $tree/.git before; cat $tree/notes/a
       sandsync stage host $at --replace -q; cmp before $tree/.git; ls $tree)");
  BOOST_TEST(out == "0\na\n");
}

BOOST_AUTO_TEST_CASE(a_restore_creates_no_worktree_and_a_bad_task_is_refused) {
  const LoopbackServer server;
  must(reach(server) + "sandsync stage host $at -q; rm -r $tree; sandsync restore host $at --json",
       1);
  BOOST_TEST(json(".error.code") == "sandbox_lost");
  BOOST_TEST(look("cat host/a") == "0");
  BOOST_TEST(!std::filesystem::exists(server.worktree("task")));
  for (const char* task : {"", "/", "/.", "/..", "/a/../b"}) {
    must("sandsync stage host " + server.url() + task, 2);
  }
}

BOOST_AUTO_TEST_CASE(a_server_that_is_down_fails_alone_in_a_fleet) {
  const LoopbackServer server;
  LoopbackServer gone;
  gone.stop();
  must(reach(server) + "sandsync stage host " + gone.url() + "/x $at --json", 1);
  BOOST_TEST(json("[.targets[] | has(\"error\")]") == "[true,false]");
  BOOST_TEST(look("cat " + shell_quote(server.worktree("task")) + "/a") == "0");
}

BOOST_AUTO_TEST_CASE(a_dry_run_creates_no_worktree_and_input_reaches_a_short_command) {
  const LoopbackServer server;
  must(reach(server) + R"(sandsync stage host $at --dry-run -q; test ! -e $tree
       sandsync stage host $at -q; echo typed | sandsync run host --stdin -- cat)");
  CHECK_CONTAINS(out, "2 B in 1 file\ntyped\n");
}

BOOST_AUTO_TEST_SUITE_END()
