#include "sandsync/detail/toolkit/replies.hpp"
#include "toolkit/scene.hpp"

BOOST_AUTO_TEST_SUITE(sandbox_files)
using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;
using Scene = ToolkitScene;

const std::string odd_name = "-a\n'b' \\n:1:$(x)*\xFF\n";

BOOST_AUTO_TEST_CASE(a_sandbox_keeps_the_type_of_its_transport) {
  const Sandbox typed{LocalTransport(), {.root = "/work/"}};
  static_assert(std::same_as<decltype(typed.transport()), const LocalTransport&>);
  const Sandbox erased{Transport(typed.transport()), typed.options()};
  static_assert(std::same_as<decltype(erased), const Sandbox<>>);
  for (const auto* path : {"a/b", "./a//b/", "/workspace/a/b", "/work/a/b"}) {
    BOOST_TEST(erased.resolve(path) == "/work/a/b");
  }
  for (const auto* path : {"..", "a/../../b", "/etc", "/workspace2", "/work2/a", "/workspace/.."}) {
    BOOST_TEST(code_of_failure([&] { return typed.resolve(path); }) == Errc::not_confined);
  }
  BOOST_TEST(code_of_failure([] { Sandbox<>(LocalTransport(), {}); }) == Errc::invalid_argument);
}

EVERY_TRANSPORT_CASE(a_commands_outcome_is_classified) {
  const Scene scene(transport);
  sh(scene.root, "mkdir sub; touch sub/plain");
  const auto outcome = [&](const std::string& command) {
    return to_string(scene.sandbox.run(command, {.cwd = "/workspace/sub"}).outcome);
  };
  BOOST_TEST(outcome("test -f plain") == "success");
  BOOST_TEST(outcome("exit 124") == "failure");
  BOOST_TEST(outcome("./plain") == "permission_denied");
  const auto missing = scene.sandbox.run("no-such-tool x");
  BOOST_TEST(to_string(missing.outcome) == "command_not_found");
  BOOST_TEST(missing.missing_command == "no-such-tool");
  const Sandbox<> hasty(transport, {.root = scene.root, .command_timeout = 100ms});
  BOOST_TEST(to_string(hasty.run("sleep 60").outcome) == "timeout");
}

BOOST_AUTO_TEST_CASE(long_output_is_cut_in_the_middle_between_characters) {
  BOOST_TEST(for_display("a\tb\r\n\x1B[2J\xFF\n") == "a\tb\n\\x1b[2J\\xff\n");
  BOOST_TEST(for_display("0123456789", 10) == "0123456789");
  BOOST_TEST(for_display("0123456789", 4) == "01\n[... 6 bytes left out ...]\n89");
  BOOST_TEST(for_display("0123456789", 0) == "\n[... 10 bytes left out ...]\n");
  BOOST_TEST(for_display("€€€€€€", 8) == "€\n[... 9 bytes left out ...]\n€€");
}

EVERY_TRANSPORT_CASE(any_bytes_are_written_and_read_under_any_name) {
  const Scene scene(transport);
  const auto& sandbox = scene.sandbox;
  const auto path = odd_name + "/" + odd_name;
  const auto content = random_bytes(200'000, 1) + "\n\n";
  sandbox.write("/workspace/" + path, content, {.mode = 0750});
  BOOST_TEST((read_file(scene.root + "/" + path) == content));
  BOOST_TEST((sandbox.read(path) == content));
  sandbox.write(path, "");
  BOOST_TEST(sandbox.read(path).empty());
  const auto listed = sandbox.list(odd_name);
  BOOST_TEST(Scene::paths(listed) == path);
  BOOST_TEST(listed.at(0).mode == 0750);
  sandbox.write("usual", "");
  BOOST_TEST(sh(scene.root, "stat -c %a usual") == sh(scene.host, "touch x; stat -c %a x"));
}

EVERY_USERLAND_CASE(what_cannot_be_read_or_written_is_named_with_its_cause) {
  const Scene scene(transport);
  sh(scene.root, "mkdir dir; mkfifo pipe; printf 12345 >five");
  const Sandbox<> sandbox(transport, {.root = scene.root, .max_reply_bytes = 4});
  BOOST_TEST(error_of([&] { (void)sandbox.read("no/ne"); }).what() ==
             "'no/ne' does not exist in the sandbox");
  BOOST_TEST(code_of_failure([&] { return sandbox.read("pipe"); }) == Errc::invalid_argument);
  BOOST_TEST(code_of_failure([&] { return sandbox.read("five"); }) == Errc::limit_exceeded);
  BOOST_TEST(code_of_failure([&] { sandbox.write("dir", "x"); }) == Errc::invalid_argument);
  BOOST_TEST(error_of([&] { sandbox.write("five/x", "x"); }).details().path == "five/x");
  BOOST_TEST(code_of_failure([&] { return sandbox.list("five"); }) == Errc::invalid_argument);
  sh(scene.root, "cd dir; touch $(seq 100)");
  BOOST_TEST(code_of_failure([&] { return sandbox.list("dir"); }) == Errc::limit_exceeded);
}

EVERY_USERLAND_CASE(links_are_followed_only_inside_the_root) {
  const Scene scene(transport);
  const auto& sandbox = scene.sandbox;
  sh(scene.root,
     "echo secret >../host/f; ln -s ../host out; ln -s out/f file; ln -s out/new hole;"
     "echo 1 >real; ln -s real inner");
  BOOST_TEST(code_of_failure([&] { return sandbox.read("file"); }) == Errc::not_confined);
  BOOST_TEST(code_of_failure([&] { sandbox.write("out/a/b", ""); }) == Errc::not_confined);
  BOOST_TEST(code_of_failure([&] { return sandbox.glob("out/*"); }) == Errc::not_confined);
  BOOST_TEST(code_of_failure([&] { sandbox.remove("out/f"); }) == Errc::not_confined);
  BOOST_TEST(sandbox.search("secret").matches.empty());
  BOOST_TEST(!sandbox.exists("hole"));
  sandbox.write("hole", "stays inside");
  sandbox.remove("out/", {.recursive = true});
  BOOST_TEST(Scene::files_in(scene.host) == "f");
  sandbox.write("inner", "2");
  BOOST_TEST(sh(scene.root, "readlink inner; cat real") == "real\n2");
}

EVERY_USERLAND_CASE(an_edit_replaces_exactly_what_it_names) {
  const Scene scene(transport);
  const auto& sandbox = scene.sandbox;
  const auto file = scene.root + "/f";
  write_file(file, "aaa b \xFF b");
  BOOST_TEST(code_of_failure([&] { return sandbox.edit("f", "aa", ""); }) ==
             Errc::invalid_argument);
  BOOST_TEST(code_of_failure([&] { return sandbox.edit("f", "", "x"); }) == Errc::invalid_argument);
  BOOST_TEST(code_of_failure([&] { return sandbox.edit("f", "c", ""); }) == Errc::not_found);
  BOOST_TEST(sandbox.edit("f", "b", "bb", {.all = true}) == 2U);
  BOOST_TEST(sandbox.edit("f", "\xFF", "&") == 1U);
  BOOST_TEST(read_file(file) == "aaa bb & bb");
}

BOOST_AUTO_TEST_CASE(an_edit_does_not_overwrite_a_change_made_meanwhile) {
  const Scene scene;
  write_file(scene.root + "/f", "old");
  // Every call after the probe is preceded by a change to the file.
  const ProcessRunner meddler(
      {.prefix = {"sh", "-c", "printf + >>\"$0\"; exec \"$@\"", scene.root + "/f"}});
  const Sandbox sandbox{StreamTransport(meddler), {.root = scene.root}};
  BOOST_TEST(code_of_failure([&] { return sandbox.edit("f", "old", "new"); }) == Errc::conflict);
  BOOST_TEST(read_file(scene.root + "/f").starts_with("old++"));
  BOOST_TEST(Scene::files_in(scene.root) == "f");
}

EVERY_USERLAND_CASE(removing_a_full_directory_must_be_asked_for) {
  const Scene scene(transport);
  const auto& sandbox = scene.sandbox;
  sh(scene.root, "mkdir -p d/empty; touch d/f");
  BOOST_TEST(contains(error_of([&] { sandbox.remove("d"); }).what(), "not empty"));
  BOOST_TEST(code_of_failure([&] { sandbox.remove("/workspace/."); }) == Errc::invalid_argument);
  sandbox.remove("d/empty");
  sandbox.remove("no/such");
  BOOST_TEST(sh(scene.root, "ls d") == "f");
  BOOST_TEST(sandbox.exists("d/f"));
  sandbox.remove("d", {.recursive = true});
  BOOST_TEST(!sandbox.exists("d"));
}

EVERY_USERLAND_CASE(globs_match_by_component) {
  const Scene scene(transport);
  const auto glob = [&](const std::string& text) { return Scene::paths(scene.sandbox.glob(text)); };
  sh(scene.root,
     "mkdir -p s/t .git .sandsync; touch a.c s/b.c s/t/d.h .git/e.c .sandsync/f.c;"
     "printf 123 >s/t/c.c; ln -s s link");
  BOOST_TEST(glob("*.c") == "a.c");
  BOOST_TEST(glob("**/*.c") == "a.c s/b.c s/t/c.c");
  BOOST_TEST(glob("/workspace/s/*/?.[ch]") == "s/t/c.c s/t/d.h");
  BOOST_TEST(glob("s/*/") == "s/t");
  BOOST_TEST(glob(".git/*") == ".git/e.c");
  BOOST_TEST(glob("none/*") == "");
  BOOST_TEST(scene.sandbox.glob("s/t/c.c").at(0).size == 3U);
  const auto top = scene.sandbox.list();
  BOOST_TEST(Scene::paths(top) == ".git .sandsync a.c link s");
  BOOST_TEST((top.at(3).kind == EntryKind::symlink));
}

EVERY_USERLAND_CASE(search_finds_lines_in_text_files) {
  const Scene scene(transport);
  const auto found = [&](const std::string& pattern, const SearchOptions& options = {}) {
    const auto result = scene.sandbox.search(pattern, options);
    std::string all = result.errors;
    for (const auto& [path, line, text] : result.matches) {
      all += path + "@" + std::to_string(line) + "=" + text + ";";
    }
    return result.truncated ? all + "..." : all;
  };
  sh(scene.root,
     "mkdir s .git; printf 'x\\nab:1\\nAB' >s/a.c; echo 'a+b -v' >z.h; echo ab >.git/c;"
     "printf 'ab\\0' >binary");
  write_file(scene.root + "/" + odd_name, "ab\xFF\n");
  BOOST_TEST(found("a+b") == odd_name + "@1=ab\xFF;s/a.c@2=ab:1;");
  BOOST_TEST(found("a+b -v", {.literal = true}) == "z.h@1=a+b -v;");
  BOOST_TEST(found("ab", {.name = "*.c", .ignore_case = true}) == "s/a.c@2=ab:1;s/a.c@3=AB;");
  BOOST_TEST(found(".", {.path = "s", .max_matches = 1}) == "s/a.c@1=x;...");
  BOOST_TEST(found("-v", {.path = "z.h", .max_matches = 1}) == "z.h@1=a+b -v;");
  sh(scene.root, "ln -s z.h link");
  BOOST_TEST(found("-v", {.path = "link"}) == "link@1=a+b -v;");
  BOOST_TEST(found("ab", {.path = ".git"}) == ".git/c@1=ab;");
  BOOST_TEST(code_of_failure([&] { return found("(a"); }) == Errc::invalid_argument);
}

EVERY_USERLAND_CASE(git_sees_and_commits_new_changed_and_deleted_files) {
  const Scene scene(transport);
  const auto& sandbox = scene.sandbox;
  if (sandbox.run("command -v git").status != 0) {
    BOOST_TEST(code_of_failure([&] { return sandbox.git_status(); }) == Errc::missing_tool);
    return;
  }
  sh(scene.top.path(), "git init -q");
  BOOST_TEST(code_of_failure([&] { return sandbox.git_commit("x"); }) == Errc::git_failed);
  sh(scene.root, "git init -q; echo 1 >changed; echo 2 >gone");
  BOOST_TEST(contains(sandbox.git_diff(), "+++ b/changed\n"));
  const std::string message = "#1 it's $(not) run\n\n-a body";
  const auto commit = sandbox.git_commit(message);
  BOOST_TEST(commit.value() + message == sh(scene.root, "git log --format=%H%B"));
  BOOST_TEST(!sandbox.git_commit("again"));

  sh(scene.root, "git clone -q . ../host; echo 3 >>changed; rm gone");
  write_file(scene.root + "/new/" + odd_name, random_bytes(1000, 2));
  write_file(scene.top / "patch", sandbox.git_diff());
  std::string status;
  for (const auto& [path, index, tree] : sandbox.git_status())
    status += std::string{index, tree} + path;
  BOOST_TEST(status == " Mchanged Dgone??new/" + odd_name);
  BOOST_TEST(sh(scene.host, "git apply ../patch; diff -r -x .git . " + shell_quote(scene.root)) ==
             "");
}

BOOST_AUTO_TEST_CASE(a_forged_reply_is_refused) {
  BOOST_TEST(code_of_failure([] { return detail::parse_matches("./../x\n1:x\n!\n", 5, {}); }) ==
             Errc::not_confined);
  BOOST_TEST(code_of_failure([] { return detail::parse_git_status("M", {}); }) ==
             Errc::corrupt_data);
  BOOST_TEST(code_of_failure([] { return detail::parse_matches("./a\n1:x\n", 5, {}); }) ==
             Errc::corrupt_data);
}

BOOST_AUTO_TEST_SUITE_END()
