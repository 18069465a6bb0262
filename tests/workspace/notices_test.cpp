#include "sandsync/workspace/saved.hpp"
#include "support/every_transport.hpp"
#include "support/staged.hpp"
#include "support/windows_text.hpp"

BOOST_AUTO_TEST_SUITE(what_leaves_the_machine)
using namespace sandsync;
using namespace sandsync::test;

/// The one warning that has `part`; "" if there is none.
std::string warning_with(const Report& report, std::string_view part) {
  const auto has = [&](const std::string& text) { return contains(text, part); };
  BOOST_REQUIRE(std::ranges::count_if(report.warnings, has) <= 1);
  const auto found = std::ranges::find_if(report.warnings, has);
  return found != report.warnings.end() ? *found : "";
}

BOOST_AUTO_TEST_CASE(the_exclude_file_counts_beside_the_given_patterns_however_it_was_saved) {
  auto texts = saved_on_windows("# logs\n*.log\n!keep.log\nbuild/\n");
  texts.emplace_back("*.log\r!keep.log\rbuild/");
  for (const auto& text : texts) {
    const Staged w(LocalTransport(), "mkdir build; touch a b.log keep.log c.tmp build/o");
    write_file(w.sides.host + "/.sandsyncignore", text);
    BOOST_TEST(summary(w.stage({.exclude = {"*.tmp"}})) == "+.sandsyncignore +a +keep.log");
    w.host("echo 'build/' > .sandsyncignore");
    BOOST_TEST(summary(w.stage()) == "+b.log ~.sandsyncignore");
    BOOST_TEST(summary(w.stage({.forget_lists = true})) == "+c.tmp");
  }
}

BOOST_AUTO_TEST_CASE(an_exclude_file_that_cannot_be_read_stops_a_stage) {
  for (const auto* setup : {"printf 'a\\0' > .sandsyncignore", "ln -s a .sandsyncignore"}) {
    const Staged w(LocalTransport(), std::string("touch a; ") + setup);
    BOOST_TEST(error_of([&] { w.stage(); }).details().path == w.sides.host + "/.sandsyncignore");
    BOOST_TEST(w.box("ls -A") == "");
  }
}

BOOST_AUTO_TEST_CASE(a_pattern_added_since_the_stage_holds_for_a_restore) {
  const Staged w(LocalTransport(), "touch a");
  w.stage();
  w.box("touch junk.o work");
  w.host("echo '*.o' > .sandsyncignore");
  BOOST_TEST(summary(w.restore()) == "+work");
}

BOOST_AUTO_TEST_CASE(an_exclude_file_from_the_sandbox_never_widens_what_is_sent) {
  for (const auto* edit : {": > .sandsyncignore", "rm .sandsyncignore", "ln -sf a .sandsyncignore",
                           "echo '!secret' >> .sandsyncignore", "printf '\\0' >> .sandsyncignore",
                           "printf 'secret\\r!sec*' > .sandsyncignore"}) {
    const Staged w(StreamTransport(ProcessRunner{}),
                   "touch a secret; echo secret > .sandsyncignore");
    w.stage();
    w.box(edit);
    const auto report = w.restore();
    BOOST_TEST(summary(report) == "", edit);
    BOOST_TEST(paths_in(report.left_behind) == ".sandsyncignore", edit);
    BOOST_TEST(summary(w.stage()) == "", edit);
  }
}

BOOST_AUTO_TEST_CASE(one_that_narrows_comes_back_and_so_does_one_that_was_reviewed) {
  const Staged w(LocalTransport(), "touch secret; echo secret > .sandsyncignore");
  w.stage();
  w.box("echo '*.o' >> .sandsyncignore");
  BOOST_TEST(summary(w.restore()) == "~.sandsyncignore");
  w.box("rm .sandsyncignore");
  BOOST_TEST(summary(w.restore({.accept = {".sandsyncignore"}})) == "-.sandsyncignore");
  BOOST_TEST(contains(warning_with(w.stage(), "release"), "'secret'"));
}

BOOST_AUTO_TEST_CASE(a_commit_cannot_carry_a_wider_one_either) {
  const std::string commit = "git -c user.name=Test -c user.email=test@example.com commit -qam one";
  const Staged w(LocalTransport(),
                 "git init -q; echo secret > .sandsyncignore; git add .; " + commit);
  w.stage();
  w.box("echo '*.o' >> .sandsyncignore; " + commit);
  w.restore();
  BOOST_TEST(w.host("git show HEAD:.sandsyncignore") == "secret\n*.o");
  w.box(": > .sandsyncignore; " + commit + "; git show HEAD~:.sandsyncignore > .sandsyncignore");
  BOOST_TEST(w.restore().git.value().refs_kept.size() == 1U);
  BOOST_TEST(w.host("git show HEAD:.sandsyncignore") == "secret\n*.o");
}

BOOST_AUTO_TEST_CASE(a_secret_is_announced_the_first_time_that_it_travels) {
  const Staged w(LocalTransport(), R"(mkdir .aws
    for name in .env .env.example .aws/credentials cert.pem main.c; do echo x > $name; done
    echo '-----BEGIN OPENSSH PRIVATE KEY-----' | tee deploy > server.pem; chmod 600 deploy)");
  BOOST_TEST(contains(warning_with(w.stage(), "secret"),
                      ": '.aws/credentials', '.env', 'deploy', 'server.pem'. "));
  w.host("echo y > .env");
  BOOST_TEST(w.stage().warnings.empty());
  w.host("touch new.env .env~");
  BOOST_TEST(contains(warning_with(w.stage(), "secret"), ": '.env~', 'new.env'. "));
}

BOOST_AUTO_TEST_CASE(new_lists_say_what_they_release_and_what_they_strand) {
  const Staged w(LocalTransport(), "mkdir notes logs; touch a notes/n logs/l");
  w.stage({.exclude = {"notes"}});
  const auto report = w.stage({.exclude = {"logs"}});
  BOOST_TEST(warning_with(report, "release").ends_with(": 'notes'"));
  BOOST_TEST(contains(warning_with(report, "still in the sandbox"), ": 'logs'. "));
  BOOST_TEST(w.stage().warnings.empty());
}

BOOST_AUTO_TEST_CASE(a_dropped_ignore_rule_says_what_it_releases) {
  const Staged w(LocalTransport(), "git init -q; touch notes; echo notes > .gitignore");
  w.stage();
  w.host("rm .gitignore");
  BOOST_TEST(warning_with(w.stage(), "release").ends_with(": 'notes'"));
}

BOOST_AUTO_TEST_CASE(a_gitignore_outside_a_repository_is_said_not_to_count) {
  const Staged w(LocalTransport(),
                 "git init -q inner; echo '*.o' | tee .gitignore > inner/.gitignore");
  BOOST_TEST(contains(warning_with(w.stage(), "outside a git"), "by '.gitignore'. "));
}

BOOST_AUTO_TEST_CASE(a_dry_run_lists_what_a_stage_then_sends_and_changes_nothing) {
  const Staged w(StreamTransport(ProcessRunner{}), "echo 12345 > .env; touch b c.log");
  const auto first = w.stage({.exclude = {"*.log"}, .dry_run = true});
  BOOST_TEST(summary(first) == "+.env +b");
  BOOST_TEST(first.added.at(0).size == 6U);
  BOOST_TEST(contains(warning_with(first, "secret"), "would be sent"));
  BOOST_TEST(w.transport.traffic().calls == 0U);
  BOOST_TEST(w.sides.sh("ls . box") == ".:\nbox\nhost\noutside\n\nbox:");
  w.stage({.exclude = {"*.log"}});
  w.host("rm .env; echo 1 > b; touch d");
  BOOST_TEST(summary(w.stage({.dry_run = true})) == "+d ~b -.env");
  BOOST_TEST(summary(w.stage()) == "+d ~b -.env");
}

BOOST_AUTO_TEST_CASE(a_restore_that_deletes_too_much_changes_nothing) {
  const Staged w(LocalTransport(), "mkdir d; touch a d/b d/c");
  w.stage();
  w.box("rm -r d; echo 1 > a");
  BOOST_TEST(error_of([&] { w.restore({.max_delete = 1}); }).errc() == Errc::limit_exceeded);
  BOOST_TEST(w.host("cat a; ls d") == "b\nc");
  BOOST_TEST(summary(w.restore({.max_delete = 2})) == "~a -d -d/b -d/c");
}

EVERY_TRANSPORT_CASE(cleaning_waits_for_the_work_and_then_leaves_nothing_of_ours) {
  for (const bool is_outer : {false, true}) {
    Staged w(transport, "git init -q; touch a");
    if (is_outer) w.options.runtime_dir = w.sides.top / "outside/runtime";

    w.stage();
    w.box("echo 1 > a");
    BOOST_TEST(error_of([&] { w.workspace().clean(); }).errc() == Errc::conflict);
    w.restore();
    w.workspace().clean();
    BOOST_TEST(w.sides.sh("find box outside -name '*sandsync*' -o -name runtime; cat box/a") ==
               "1");
    BOOST_TEST(find_saved_state(w.sides.host, w.options.state_dir).at(0).is_cleaned);
    BOOST_TEST(contains(error_of([&] { w.stage(); }).message(), "was cleaned"));
    w.stage({.attach = true});
    BOOST_TEST(!find_saved_state(w.sides.host, w.options.state_dir).at(0).is_cleaned);
  }
}

BOOST_AUTO_TEST_CASE(a_stage_remembers_its_connection_for_every_directory_of_the_workspace) {
  Staged w(LocalTransport(), "mkdir -p d/e");
  const std::vector<std::string> words{"a b", "c"};
  w.options.connection = words;
  w.stage();
  const auto found = find_saved_state(w.sides.host + "/d/e", w.options.state_dir);
  BOOST_TEST(found.at(0).connection == words);
  BOOST_TEST(found.at(0).host_dir == w.sides.host);
  BOOST_TEST(find_saved_state(w.sides.box, w.options.state_dir).empty());
}

BOOST_AUTO_TEST_CASE(a_sandbox_under_another_id_is_not_offered_for_replacing) {
  Staged w(StreamTransport(ProcessRunner{}), "touch a");
  w.stage();
  w.options.sandbox_id = "other";
  BOOST_TEST(contains(error_of([&] { w.restore(); }).message(), "at that path: 'box'"));
  const auto refusal = error_of([&] { w.stage(); }).message();
  BOOST_TEST(contains(refusal, "give 'box' as"));
  BOOST_TEST(!contains(refusal, "replace"));
}

BOOST_AUTO_TEST_CASE(the_other_sides_lines_are_joined_in_a_message) {
  const Error error(Errc::git_failed, "failed", {.output = "one\r\n\n  two\n"});
  BOOST_TEST(error.what() == "failed: one | two");
}

BOOST_AUTO_TEST_SUITE_END()
