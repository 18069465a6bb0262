#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <future>

#include "toolkit/scene.hpp"

BOOST_AUTO_TEST_SUITE(tree_copies)
using namespace sandsync;
using namespace sandsync::test;
using Scene = ToolkitScene;

EVERY_TRANSPORT_CASE(every_direction_follows_the_same_rules) {
  const Scene scene(transport);
  sh(scene.host,
     "mkdir -p from/deps/{a,b,'[c] '} from/src; cd from; ln -s src/m link;"
     "touch x.log keep.log src/{m,y.log} deps/{top,a/{1,2.log},b/3,'[c] '/{4,keep.log}};"
     "chmod 750 src/m; cp -a . " +
         shell_quote(scene.root + "/from"));
  const TreeCopyOptions rules{.exclude = {"*.log", "deps/"},
                              .include = {"keep.log", "deps/a/"},
                              .files = {{"src/made.log", std::string("\0\xFF", 2)}}};
  sh(scene.root, "for d in {.,../host}/{1,2}; do mkdir $d; touch $d/old; done");
  BOOST_TEST(copy_to_sandbox(scene.host + "/from", scene.sandbox, "1", rules).files_transferred >
             5U);
  copy_within_sandbox(scene.sandbox, "from", "/workspace/2", rules);
  copy_from_sandbox(scene.sandbox, "from", scene.host + "/1", rules);
  copy_on_host(scene.host + "/from", scene.host + "/2", rules);
  for (const auto& copy :
       {scene.root + "/1", scene.root + "/2", scene.host + "/1", scene.host + "/2"}) {
    BOOST_TEST(Scene::files_in(copy) ==
               "deps/[c] /keep.log deps/a/1 deps/a/2.log keep.log link old src/m src/made.log");
    BOOST_TEST(sh(copy, "stat -c %a src/m; readlink link; ls deps") == "750\nsrc/m\n[c] \na");
    BOOST_TEST(read_file(copy + "/src/made.log") == std::string("\0\xFF", 2));
  }
}

EVERY_TRANSPORT_CASE(replacing_spares_git_and_excluded_paths_in_every_direction) {
  const Scene scene(transport);
  for (const auto& side : {scene.root, scene.host}) {
    sh(side, "mkdir -p from {1,2}/.git; touch from/new {1,2}/{old,x.log,.git/HEAD}");
  }
  const TreeCopyOptions options{.exclude = {"*.log"}, .replace = true};
  BOOST_TEST(copy_to_sandbox(scene.host + "/from", scene.sandbox, "1", options).files_transferred ==
             1U);
  copy_within_sandbox(scene.sandbox, "from", "2", options);
  copy_from_sandbox(scene.sandbox, "from", scene.host + "/1", options);
  copy_on_host(scene.host + "/from", scene.host + "/2", options);
  for (const auto& side : {scene.root, scene.host}) {
    BOOST_TEST(sh(side, "find 1 2 -type f | LC_ALL=C sort | xargs") ==
               "1/.git/HEAD 1/new 1/x.log 2/.git/HEAD 2/new 2/x.log");
  }
  sh(scene.root, "ln -s ../host/from out");
  BOOST_TEST(code_of_failure([&] {
               copy_to_sandbox(scene.host + "/1", scene.sandbox, "out", options);
             }) == Errc::not_confined);
}

EVERY_TRANSPORT_CASE(a_copy_can_replace_its_target_and_give_it_away) {
  const Scene scene(transport);
  const auto owner = ::geteuid() == 0 ? "1234:5678" : sh("/", "echo $(id -u):$(id -g)");
  sh(scene.root, "mkdir to; touch to/old ../host/old");
  copy_to_sandbox("", scene.sandbox, "to",
                  {.files = {{"d/f", "1"}}, .owner = owner, .replace = true});
  copy_from_sandbox(scene.sandbox, "to", scene.host, {.owner = owner, .replace = true});
  for (const auto& copy : {scene.root + "/to", scene.host}) {
    BOOST_TEST(Scene::files_in(copy) == "d/f");
    BOOST_TEST(sh(copy, "stat -c %u:%g . d d/f | sort -u") == owner);
  }
}

EVERY_USERLAND_CASE(a_copy_counts_all_that_travels_even_when_the_target_has_it) {
  const Scene scene(transport);
  sh(scene.host,
     "mkdir -p from/{d,.git}; cd from; printf 123 | tee f d/g x.log keep.log >.git/HEAD; ln -s f "
     "link");
  const TreeCopyOptions options{
      .exclude = {"*.log"}, .include = {"keep.log"}, .files = {{"made", "1"}}};
  for (int round = 0; round < 2; ++round) {
    const auto sent =
        copy_to_sandbox(scene.host + "/from", scene.sandbox, "to", {.exclude = {".git"}});
    BOOST_TEST(sent.files_transferred == 5U);
    BOOST_TEST(sent.bytes_transferred == 12U);
    sh(scene.root, "ln -sfn /etc to/escape");
    const auto fetched = copy_from_sandbox(scene.sandbox, "to", scene.host + "/back", options);
    BOOST_TEST(fetched.files_transferred == 5U);
    BOOST_TEST(fetched.bytes_transferred == 10U);
    BOOST_TEST(std::ranges::count(fetched.skipped, SkipCode::unsafe_link, &Skipped::code) == 1);
  }
  BOOST_TEST(code_of_failure([&] { copy_from_sandbox(scene.sandbox, "to/f", scene.host); }) ==
             Errc::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(a_diff_gives_a_code_for_what_it_cannot_compare, Scene) {
  sh(root, "seq 100 >large");
  const auto diff =
      diff_against(Sandbox<>(sandbox.transport(), {.root = root, .max_reply_bytes = 99}), "", host);
  BOOST_TEST(diff.patch == "");
  BOOST_TEST(to_string(diff.skipped.at(0).code) == "too_large");
}

BOOST_FIXTURE_TEST_CASE(a_diff_tells_an_unreadable_file_from_a_pipe, Scene) {
  sh(root, "echo new | tee pipe >shut");
  sh(host, "mkfifo pipe; echo old >shut; chmod 0 shut");
  const auto diff = std::async(std::launch::async, [&] {
                      // Permissions bind even root on a thread that has no capabilities.
                      __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
                      std::array<__user_cap_data_struct, 2> none{};
                      ::syscall(SYS_capset, &header, none.data());
                      return diff_against(sandbox, "", host);
                    }).get();
  BOOST_TEST(diff.patch == "");
  std::string codes;
  for (const auto& skip : diff.skipped)
    codes.append(skip.path + ":").append(to_string(skip.code)) += ' ';
  BOOST_TEST(codes == "pipe:special_file shut:unreadable ");
}

EVERY_USERLAND_CASE(a_replacing_copy_counts_links_as_a_merging_one_does) {
  const Scene scene(transport);
  sh(scene.host, "printf 123 >f; ln -s f link");
  for (const bool replace : {true, false}) {
    const auto sent = copy_to_sandbox(scene.host, scene.sandbox, "to", {.replace = replace});
    BOOST_TEST(sent.files_transferred == 2U);
    BOOST_TEST(sent.bytes_transferred == 3U);
  }
}

EVERY_USERLAND_CASE(limits_on_copying_out_do_not_stop_a_merge_into_the_sandbox) {
  const Scene scene(transport);
  sh(scene.host, "mkdir d; touch a b d/c");
  const Sandbox<> tight(transport,
                        {.root = scene.root, .limits = {.max_files = 1, .max_depth = 1}});
  copy_to_sandbox(scene.host, tight, "to");
  BOOST_TEST(copy_to_sandbox(scene.host, tight, "to").files_transferred == 3U);
  BOOST_TEST(code_of_failure([&] { copy_from_sandbox(tight, "to", scene.top / "back"); }) ==
             Errc::limit_exceeded);
}

BOOST_FIXTURE_TEST_CASE(a_bad_copy_moves_nothing, Scene) {
  write_file(host + "/f", "");
  const FileMap files{{"../up", ""}, {"/abs", ""}, {"a", ""}, {"a/b", ""}};
  const auto error = error_of([&] { copy_to_sandbox(host, sandbox, "", {.files = files}); });
  BOOST_TEST(error.details().problems.size() == 3U);
  sh(root, "ln -s ../host out");
  BOOST_TEST(code_of_failure([&] { copy_to_sandbox(host, sandbox, "out/x"); }) ==
             Errc::not_confined);
  BOOST_TEST(code_of_failure([&] { copy_within_sandbox(sandbox, "out", "x"); }) ==
             Errc::not_confined);
  BOOST_TEST(code_of_failure([&] { copy_from_sandbox(sandbox, "no", host); }) == Errc::not_found);
  BOOST_TEST(code_of_failure([&] { copy_to_sandbox("", sandbox, "", {.replace = true}); }) ==
             Errc::invalid_argument);
  BOOST_TEST(files_in(root) + " " + files_in(host) == "out f");
}

EVERY_USERLAND_CASE(a_diff_follows_the_references_ignore_rules_and_applies) {
  const Scene scene(transport);
  sh(scene.host,
     "git init -q; mkdir sub; printf '*.log\\nbuild/\\n' >.gitignore; echo '*.o' >sub/.gitignore;"
     "echo private >.git/info/exclude; echo 1 | tee edited gone tracked.log host.log >mode;"
     "git add -f tracked.log; cp -a . " +
         shell_quote(scene.root));
  BOOST_TEST(diff_against(scene.sandbox, "", scene.host).patch == "");
  sh(scene.root,
     "echo 2 | tee -a edited tracked.log new.log sub/x.o private >hidden; rm gone host.log;"
     "chmod +x mode; mkdir build; touch build/out; echo hidden >>.gitignore;"
     "printf '\\0\\1' >sub/binary; ln -s edited link; ln -s /etc escape");
  const auto diff = diff_against(scene.sandbox, "/workspace", scene.host);
  BOOST_REQUIRE(diff.skipped.size() == 1U);
  BOOST_TEST(diff.skipped[0].path == "escape");
  write_file(scene.top / "patch", diff.patch);
  BOOST_TEST(sh(scene.host, "git apply --numstat ../patch | cut -f3 | paste -sd ' '") ==
             ".gitignore edited gone hidden link mode sub/binary tracked.log");
  sh(scene.host, "git apply ../patch");
  BOOST_TEST(diff_against(scene.sandbox, "", scene.host).patch == "");
  BOOST_TEST(
      contains(diff_against(scene.sandbox, "sub", scene.host + "/sub", {.include = {"*.o"}}).patch,
               "+++ b/x.o\n"));
}

BOOST_AUTO_TEST_SUITE_END()
