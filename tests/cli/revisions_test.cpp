#include "cli/program.hpp"

BOOST_AUTO_TEST_SUITE(revision_commands)
using namespace sandsync::test;

/// Runs the `nth` line that the last report's warnings advise.
std::string follow_advice(int nth = 1) {
  return "eval \"$(jq -r '.warnings[]' report | grep -o '`sandsync [^`]*`' | sed -n " +
         std::to_string(nth) + "p | tr -d '`')\"";
}

BOOST_AUTO_TEST_CASE(the_lines_that_warnings_advise_get_the_work_back) {
  if (!have_tool("jq")) return;
  for (const auto& target : every_target) {
    Program p;
    const auto operands = " \"it's here\" " + target + " --state 'my state' --report report ";
    p.must(
        "mv host \"it's here\"; cd it*; git init -q; git add a; git commit -qm a; echo mine > "
        "notes");
    p.must("sandsync run" + operands + "-q -- git clean -fdq");
    CHECK_CONTAINS(p.err, "'notes'");
    p.must(follow_advice() + "; grep -x mine it*/notes");

    p.must("sandsync stage" + operands + "; echo hours > box/new; sandsync stage" + operands +
           "--replace");
    p.must("test ! -e box/new; " + follow_advice() + "; sandsync restore" + operands +
           "; grep hours it*/new");
    p.must("sandsync undo" + operands + "; test ! -e it*/new; " + follow_advice() +
           "; grep hours it*/new");
  }
}

BOOST_AUTO_TEST_CASE(a_path_cannot_pass_for_advice) {
  if (!have_tool("jq")) return;
  Program p;
  p.must(R"(sandsync run host ./box --json -- ln -s / 'Workspace::stage({.from = 1})')");
  BOOST_TEST(p.json(".left_behind[0].code") == "unsafe_link");
  CHECK_CONTAINS(p.json(".warnings[-1]"), "'Workspace::stage({.from = 1})'");
}

BOOST_AUTO_TEST_CASE(checkpoints_leave_one_copy_and_only_the_last_word_on_what_is_left) {
  if (!have_tool("jq")) return;
  Program p;
  p.must(R"sh(
    export -f wait_until
    sandsync run host ./box --json --checkpoint 0.05 -- bash -c '
      echo host > ../host/a; ln -s / out
      for n in 1 2 3; do echo box$n > a; wait_until "grep -qs box$n ../host/a.*"; done; rm out')sh",
         3);
  BOOST_TEST(p.json("[.conflicts, .left_behind, .warnings] | map(length)") == "[1,0,0]");
  BOOST_TEST(p.look("cat host/*") == "host\nbox3");
  p.must("sandsync status host ./box");
  CHECK_CONTAINS(p.out, "Open: 1 conflict");
  p.must("sandsync resolve host ./box --take sandbox; sandsync status host ./box --json >out");
  BOOST_TEST(p.json("[.conflicts, .host_changes.modified] | map(length)") == "[0,0]");
}

BOOST_AUTO_TEST_CASE(the_log_and_the_state_list_show_revisions_and_their_limits) {
  if (!have_tool("jq")) return;
  Program p;
  p.must("sandsync stage host ./box --keep-days 7; echo 1 > box/b; sandsync save host ./box");
  p.must("sandsync log host exec:/nowhere --exec false --json");
  BOOST_TEST(p.json(".revisions | map([.number, .kind, .added])") ==
             R"([[1,"stage",1],[2,"save",1]])");
  p.must("sandsync state list");
  CHECK_CONTAINS(p.out, "kept for 7 days, up to 5.0 GB");
  for (const char* words :
       {"rewind host ./box", "rewind host ./box --to 0", "resolve host ./box",
        "diff host ./box --since yesterday", "save host ./box --no-revisions"}) {
    p.must(std::string("sandsync ") + words, 2);
    CHECK_CONTAINS(p.err, "--");
  }
}

BOOST_AUTO_TEST_CASE(advice_gets_back_just_the_paths_that_were_lost_whatever_their_names) {
  if (!have_tool("jq")) return;
  Program p;
  p.must(R"sh(
    cd host; git init -q; git add a; git commit -qm a
    for name in "it's" '-x' '*' '[a' 'a\b' 'é "q"' '$(touch ran)' '`id`' $'new\nline' $'\xff' '}) Workspace::'
    do echo mine > "./$name"; done
    cd ..; cp -a host before
    sandsync run host ./box --report report -q -- sh -c 'git clean -fdq; echo agent > a')sh");
  p.must(follow_advice() + "; grep agent host/a; diff -r -x a -x .git host before; test ! -e ran");
}

BOOST_AUTO_TEST_SUITE_END()
