#include "support/every_transport.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(operations_out)

using namespace sandsync;
using namespace sandsync::test;

FileMapping file(const TwoSides& w, const std::string& from, const std::string& to) {
  return {.source_path = w.box + "/" + from, .target_path = w.host + "/" + to};
}

FileMapping directory(const TwoSides& w, const std::string& from, const std::string& to) {
  auto mapping = file(w, from, to);
  mapping.kind = Kind::directory;
  return mapping;
}

OperationResult fetch(const Transport& transport, const TwoSides& w, std::vector<FileMapping> files,
                      const Limits& limits = {}) {
  const auto batch = confine<Direction::out>({{"op", std::move(files)}}, w.roots());
  return transport.sync_out(batch, {.limits = limits}).operations.at(0);
}

EVERY_TRANSPORT_CASE(files_arrive_under_new_names_with_their_modes_and_are_counted) {
  const TwoSides w(R"(echo one > 'box/a\tb'; echo three > box/b; chmod 4750 box/b; ln -s b box/link
    echo old > host/c)");
  auto secret = file(w, "a\\tb", "deep/er/a");
  secret.mode = 0400;
  const auto result = fetch(transport, w, {secret, file(w, "link", "c")});
  BOOST_TEST(result.files_transferred == 2U);
  BOOST_TEST(result.bytes_transferred == 10U);
  BOOST_TEST(w.tree("host") == "c deep/ deep/er/ deep/er/a");
  BOOST_TEST(w.sh("cd host; cat deep/er/a c; stat -c %a deep/er/a c") == "one\nthree\n400\n750");
}

EVERY_TRANSPORT_CASE(a_tree_arrives_exactly_whatever_its_names) {
  const TwoSides w(std::string("mkdir -m 700 box/t; cd box/t") + awkward_tree);
  BOOST_TEST(fetch(transport, w, {directory(w, "t", "new/t")}).skipped.empty());
  BOOST_TEST(w.fingerprint("host/new/t") == w.fingerprint("box/t"));
}

EVERY_TRANSPORT_CASE(a_directory_replaces_its_target_except_for_git_and_excluded_paths) {
  const TwoSides w(R"(mkdir -p box/t/d host/t/{a,d,.git,old/sub/.git,logs} box/empty host/full
    touch box/t/{a,d/b,theirs.log} host/t/{a/x,d/y,.z,.git/HEAD,old/x,logs/my.log} host/full/a)");
  auto mapping = directory(w, "t", "t");
  mapping.exclude = {"*.log"};
  const auto result = fetch(transport, w, {mapping, directory(w, "empty", "full")});
  BOOST_TEST(w.tree("host/t") ==
             ".git/ .git/HEAD a d/ d/b logs/ logs/my.log old/ old/sub/ old/sub/.git/");
  BOOST_TEST(w.tree("host/full") == "");
  BOOST_TEST(paths_in(result.skipped, w.box) == "t/theirs.log");
}

EVERY_TRANSPORT_CASE(nothing_that_could_reach_past_the_target_or_run_on_the_host_lands) {
  const TwoSides w(R"(mkdir -p box/t/{.git/hooks,sub/.GIT,bare/{objects,refs}}; cd box/t
    touch ok .git/hooks/pre-commit sub/.GIT/config bare/{HEAD,config}; mkfifo pipe
    ln -s /etc/passwd absolute; ln -s ../../outside up; ln -s ok fine; ln -s .git/config to-git)");
  const auto result = fetch(transport, w, {directory(w, "t", "t")});
  BOOST_TEST(w.tree("host/t") == "bare/ fine ok sub/");
  BOOST_TEST(paths_in(result.skipped, w.box + "/t") ==
             ".git absolute bare/HEAD bare/config bare/objects bare/refs pipe sub/.GIT to-git up");
  BOOST_TEST(result.files_transferred == 2U);
}

EVERY_TRANSPORT_CASE(a_merge_writes_through_no_link_of_the_host) {
  const TwoSides w(
      "mkdir -p box/t/d host/t; echo a > box/t/d/a; ln -s ../../outside host/t/d;"
      "touch host/t/mine");
  auto mapping = directory(w, "t", "t");
  mapping.merge = true;
  fetch(transport, w, {mapping});
  BOOST_TEST(w.tree("host/t") == "d/ d/a mine");
  BOOST_TEST(w.tree("outside") == "");
}

EVERY_TRANSPORT_CASE(links_are_followed_inside_the_roots_after_the_excludes) {
  const TwoSides w(R"(mkdir -p box/t box/lib/sub; cd box; echo f > f; echo s > lib/sub/s
    touch lib/b.log; ln -s ../f t/file; ln -s ../f t/again; ln -s ../lib t/dir; ln -s ../../f lib/sub/f
    ln -s ../../outside t/secret; ln -s nothing t/dangling; ln -s ../../t lib/sub/up)");
  auto mapping = directory(w, "t", "t");
  mapping.follow_symlinks = true;
  const auto error = error_of([&] { fetch(transport, w, {mapping}); });
  BOOST_TEST(error.errc() == Errc::not_confined);
  BOOST_TEST(error.details().path == w.box + "/t/secret");
  BOOST_TEST(w.tree("host") == "");

  mapping.exclude = {"*.log", "secret/"};
  const auto result = fetch(transport, w, {mapping});
  BOOST_TEST(w.tree("host/t") == "again dir/ dir/sub/ dir/sub/f dir/sub/s file");
  BOOST_TEST(w.sh("find host -type l; cd host/t; cat file again dir/sub/f") == "f\nf\nf");
  BOOST_TEST(paths_in(result.skipped, w.box + "/t") == "dangling dir/b.log dir/sub/up secret");
}

EVERY_TRANSPORT_CASE(one_escape_or_missing_source_rejects_the_whole_batch) {
  const TwoSides w(R"(echo a > box/a; echo secret > outside/secret
    ln -s ../outside/secret box/link; ln -s ../outside host/out)");
  const auto before = w.fingerprint(".");
  const auto error = error_of([&] {
    fetch(transport, w,
          {file(w, "a", "a"), file(w, "gone", "b"), file(w, "link", "c"), file(w, "a", "out/a")});
  });
  BOOST_TEST(error.errc() == Errc::not_confined);
  BOOST_TEST(paths_in(error.details().problems, w.top.path()) == "box/gone box/link host/out/a");
  BOOST_TEST(w.fingerprint(".") == before);
}

EVERY_TRANSPORT_CASE(a_limit_covers_the_batch_and_refuses_all_of_it) {
  const TwoSides w(
      "mkdir -p box/t/a/b host/t; head -c 600 /dev/zero | tee box/f > box/t/a/b/c;"
      "echo old > host/t/old");
  const std::vector files{file(w, "f", "f"), directory(w, "t", "t")};
  for (const Limits& limits : {Limits{.max_bytes = 1199}, Limits{.max_files = 3},
                               Limits{.max_path_length = 4}, Limits{.max_depth = 2}}) {
    BOOST_TEST(error_of([&] { fetch(transport, w, files, limits); }).errc() ==
               Errc::limit_exceeded);
    BOOST_TEST(w.tree("host") == "t/ t/old");
  }
  BOOST_TEST(fetch(transport, w, files, {.max_bytes = 1200, .max_files = 4}).bytes_transferred ==
             1200U);
}

EVERY_TRANSPORT_CASE(what_is_excluded_counts_towards_no_limit) {
  const TwoSides w(
      "mkdir -p box/t/{cache,.git}; touch box/t/{a,cache/{1..9}};"
      "head -c 9999 /dev/zero | tee box/t/.git/pack > box/t/cache/big");
  auto mapping = directory(w, "t", "t");
  mapping.exclude = {"cache/"};
  fetch(transport, w, {mapping}, {.max_bytes = 10, .max_files = 1});
  BOOST_TEST(w.tree("host/t") == "a");
}

/// A sandbox in which `program` is this script.
Transport with_fake(const TwoSides& w, const std::string& program, const std::string& script) {
  write_file(w.top / "bin/" + program,
             "#!/bin/sh\nPATH=/usr/bin:/bin\ncase $* in *--version*) exec " + program +
                 " \"$@\"; esac\n" + script);
  w.sh("chmod +x bin/*");
  return StreamTransport(
      ProcessRunner({.prefix = {"env", "PATH=" + w.top / "bin" + ":/usr/bin:/bin"}}));
}

BOOST_AUTO_TEST_CASE(a_sandbox_that_answers_with_other_files_lands_none_of_them) {
  const TwoSides w("mkdir box/t; touch box/t/{a,b.log}");
  auto mapping = directory(w, "t", "t");
  mapping.exclude = {"*.log"};
  const auto error_with = [&](const std::string& program, const std::string& script) {
    return error_of([&] { fetch(with_fake(w, program, script), w, {mapping}); }).errc();
  };
  BOOST_TEST(error_with("tar", "tar -cPf - ../t/a") == Errc::not_confined);
  BOOST_TEST(error_with("tar", "tar -cf - b.log") == Errc::busy);
  BOOST_TEST(error_with("tar", "tar -cf - a | head -c 600") == Errc::corrupt_data);
  w.sh("rm bin/tar");
  BOOST_TEST(error_with("find", "printf '%s\\000' '-rw------- 1 1 1 1 ./../x'") ==
             Errc::not_confined);
  BOOST_TEST(error_with("find", "printf '../x\\000'") == Errc::corrupt_data);
  BOOST_TEST(error_with("find", "exit 1") == Errc::sandbox_failed);
  BOOST_TEST(w.tree("host") == "");
  w.sh("rm bin/find");
  fetch(with_fake(w, "tar", "tar -cf - a b.log"), w, {mapping});
  BOOST_TEST(w.tree("host") == "t/ t/a");
}

BOOST_AUTO_TEST_SUITE_END()
