#include "sandsync/detail/endpoint/endpoint.hpp"
#include "support/every_transport.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(operations_in)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

FileMapping file(const TwoSides& w, const std::string& from, const std::string& to) {
  return {.source_path = w.host + "/" + from, .target_path = w.box + "/" + to};
}

FileMapping directory(const TwoSides& w, const std::string& from, const std::string& to) {
  auto mapping = file(w, from, to);
  mapping.kind = Kind::directory;
  return mapping;
}

OperationResult send(const Transport& transport, const TwoSides& w, std::vector<FileMapping> files,
                     std::vector<PostUploadCommand> commands = {}) {
  const auto result =
      transport.sync_in(confine({{"op", std::move(files), std::move(commands)}}, w.roots()));
  BOOST_REQUIRE(result.operations.size() == 1);
  return result.operations[0];
}

/// A provider that takes whole operations copies users' files itself, and answers for the details.
bool copies_itself(const Transport& transport) {
  return endpoint_of(transport).hand_over({}, {}).has_value();
}

EVERY_TRANSPORT_CASE(files_arrive_under_new_names_with_their_modes_and_are_counted) {
  const TwoSides w("echo one > host/a; echo three > host/b; chmod 750 host/b; echo old > box/c");
  auto secret = file(w, "a", "deep/er/it's a");
  secret.mode = 0400;
  const auto result = send(transport, w, {secret, file(w, "b", "c")});
  BOOST_TEST(result.id == "op");
  BOOST_TEST(result.files_transferred == 2U);
  BOOST_TEST(result.bytes_transferred == 10U);
  BOOST_TEST(w.tree("box") == "c deep/ deep/er/ deep/er/it's a");
  BOOST_TEST(w.sh("cd box; cat deep/er/* c; stat -c %a deep/er/* c") == "one\nthree\n400\n750");
}

EVERY_TRANSPORT_CASE(a_tree_arrives_exactly_whatever_its_names) {
  const TwoSides w(std::string("mkdir -m 750 host/t; cd host/t; mkdir .git") + awkward_tree);
  send(transport, w, {directory(w, "t", "new/t")});
  BOOST_TEST(w.fingerprint("box/new/t") == w.fingerprint("host/t"));
  BOOST_TEST(w.sh("ls -A box/new") == "t");
  send(transport, w, {directory(w, "t", "new/t")});
  BOOST_TEST(w.fingerprint("box/new/t") == w.fingerprint("host/t"));
  auto merged = directory(w, "t", "new/t");
  merged.merge = true;
  send(transport, w, {merged});
  BOOST_TEST(w.fingerprint("box/new/t") == w.fingerprint("host/t"));
}

EVERY_TRANSPORT_CASE(a_directory_replaces_its_target) {
  const TwoSides w("mkdir -p host/t/d box/t/a box/t/d; touch host/t/{a,d/b} box/t/{a/x,d/y,.z}");
  auto mapping = directory(w, "t", "t");
  mapping.mode = 0700;
  send(transport, w, {mapping});
  BOOST_TEST(w.tree("box") == "t/ t/a t/d/ t/d/b");
  BOOST_TEST(w.sh("stat -c %a box/t") == "700");
}

EVERY_TRANSPORT_CASE(an_empty_directory_arrives_and_empties_its_target) {
  const TwoSides w("mkdir host/t box/full; touch box/full/a");
  send(transport, w, {directory(w, "t", "new"), directory(w, "t", "full")});
  BOOST_TEST(w.tree("box") == "full/ new/");
}

EVERY_TRANSPORT_CASE(a_merge_keeps_the_rest_and_writes_through_no_link) {
  const TwoSides w(R"(mkdir -p host/t/{d,was-link,was-file} box/t/{d,was-empty}
    for f in d/new was-link/x was-file/x was-empty to-dir to-file; do echo new > host/t/$f; done
    echo old | tee box/t/{d/old,d/new,was-file} > outside/file
    ln -s ../../outside box/t/was-link; ln -s ../../outside box/t/to-dir
    ln -s ../../outside/file box/t/to-file)");
  auto mapping = directory(w, "t", "t");
  mapping.merge = true;
  send(transport, w, {mapping});
  BOOST_TEST(w.tree("box/t") ==
             "d/ d/new d/old to-dir to-file was-empty was-file/ was-file/x "
             "was-link/ was-link/x");
  BOOST_TEST(w.sh("cat box/t/{d/new,d/old,to-dir,to-file} outside/*") == "new\nold\nnew\nnew\nold");
}

EVERY_TRANSPORT_CASE(a_merge_that_would_put_a_file_over_a_full_directory_changes_nothing) {
  const TwoSides w(
      "mkdir -p host/t box/t/z; echo new | tee host/t/{a,b} > host/t/z;"
      "echo old | tee box/t/a > box/t/z/work");
  const auto before = w.fingerprint("box");
  auto mapping = directory(w, "t", "t");
  mapping.merge = true;
  const auto error = error_of([&] { send(transport, w, {mapping}); });
  BOOST_TEST(error.errc() == Errc::conflict);
  BOOST_TEST(contains(error.what(), "/t/z' is a directory"));
  BOOST_TEST(w.fingerprint("box") == before);
}

EVERY_TRANSPORT_CASE(a_failed_transfer_leaves_the_old_target_whole) {
  if (copies_itself(transport)) return;
  const TwoSides w(
      "mkdir host/t box/t; echo old > box/t/a; for n in 1 2 3; do "
      "head -c 2500000 /dev/urandom > host/t/$n; done");
  const auto before = w.fingerprint("box");
  const auto error = error_of([&] {
    const FailingCalls fault("read", EIO, 10);
    send(transport, w, {directory(w, "t", "t")});
  });
  BOOST_TEST(error.errc() == Errc::io_error);
  BOOST_TEST(w.sh("cat box/t/a; ls box/t") == "old\na");
  w.sh("rm -rf box/t/.sandsync-tmp-*");  // A call that is killed cannot clean up.
  BOOST_TEST(w.fingerprint("box") == before);
}

BOOST_AUTO_TEST_CASE(a_local_replacement_is_taken_back_whichever_rename_fails) {
  const TwoSides w(
      "mkdir -p {host,box}/t/d; echo new | tee host/t/{a,b} > host/t/d/c;"
      "echo old | tee box/t/{a,z} > box/t/d/c");
  for (const bool merge : {true, false}) {
    auto mapping = directory(w, "t", "t");
    mapping.merge = merge;
    const auto before = w.fingerprint("box");
    int nth = 1;
    for (;; ++nth) {
      try {
        const FailingCalls fault("rename", EIO, nth, 1);
        send(LocalTransport(), w, {mapping});
        break;
      } catch (const Error&) {
        BOOST_REQUIRE(w.fingerprint("box") == before);
      }
    }
    BOOST_TEST(nth > 3);
  }
  BOOST_TEST(w.fingerprint("box/t") == w.fingerprint("host/t"));
}

BOOST_AUTO_TEST_CASE(a_remote_replacement_is_taken_back_when_a_move_fails) {
  for (const char* direction : {"*/old/", "*/t/"}) {
    const TwoSides w(R"(mkdir bin {host,box}/t; touch host/t/{a,b} box/t/{y,z}
      cat > bin/mv <<END
#!/bin/sh
for last; do :; done
case \$last in )" + std::string(direction) +
                     R"() if mkdir $PWD/once; then /bin/mv "\$2" "\$last"; exit 1; fi; esac
exec /bin/mv "\$@"
END
      chmod +x bin/mv)");
    const StreamTransport transport(
        ProcessRunner({.prefix = {"env", "PATH=" + w.top / "bin" + ":/usr/bin:/bin"}}));
    BOOST_TEST(error_of([&] { send(transport, w, {directory(w, "t", "t")}); }).errc() ==
               Errc::sandbox_failed);
    BOOST_TEST(w.tree("box") == "t/ t/y t/z");
  }
}

EVERY_TRANSPORT_CASE(excludes_apply_before_links_are_followed_and_skips_are_reported) {
  if (copies_itself(transport)) return;
  const TwoSides w(R"(mkdir -p host/t host/lib/sub; cd host; echo f > f; echo s > lib/sub/s
    touch t/a.log lib/b.log; mkfifo t/pipe; ln -s ../f t/file; ln -s ../lib t/dir; ln -s ../lib t/build
    ln -s ../../outside t/secret; ln -s nothing t/dangling; ln -s ../../t lib/sub/up)");
  auto mapping = directory(w, "t", "t");
  mapping.exclude = {"*.log", "/secret", "build/"};
  mapping.follow_symlinks = true;
  const auto result = send(transport, w, {mapping});
  BOOST_TEST(w.tree("box/t") == "dir/ dir/sub/ dir/sub/s file");
  BOOST_TEST(w.sh("find box -type l; cat box/t/file") == "f");
  BOOST_TEST(paths_in(result.skipped, w.host + "/t") ==
             "a.log build dangling dir/b.log dir/sub/up pipe secret");
}

EVERY_TRANSPORT_CASE(commands_run_in_order_after_the_files_and_stop_at_a_failure) {
  const TwoSides w("echo key > host/key; mkdir box/sub");
  const auto error = error_of([&] {
    send(transport, w, {file(w, "key", "key")},
         {{"cat key >> log"},
          {.command = "pwd >> ../log; echo oops >&2; exit 4", .cwd = w.box + "/sub"},
          {"echo third >> log"}});
  });
  BOOST_TEST(error.errc() == Errc::command_failed);
  BOOST_TEST(error.details().status.value_or(0) == 4);
  BOOST_TEST(contains(error.details().output, "oops"));
  BOOST_TEST(w.sh("cat box/log") == "key\n" + w.box + "/sub");
}

EVERY_TRANSPORT_CASE(a_command_that_takes_too_long_is_ended) {
  const TwoSides w;
  const auto error =
      error_of([&] { send(transport, w, {}, {{.command = "sleep 60", .timeout = 200ms}}); });
  BOOST_TEST(error.errc() == Errc::timed_out);
}

EVERY_TRANSPORT_CASE(one_escape_through_a_link_rejects_the_whole_batch) {
  const TwoSides w(R"(echo a > host/a; echo secret > outside/secret; mkdir host/t box-sibling
    ln -s ../outside host/out; ln -s ../outside box/out; ln -s ../box-sibling box/next
    ln -s ../outside/secret box/last; ln -s ../../outside/secret host/t/link)");
  auto followed = directory(w, "t", "t");
  followed.follow_symlinks = true;
  const std::vector<SandboxSyncOperation> batch{
      {"good", {file(w, "a", "a")}, {{"touch ran"}}},
      {"bad",
       {file(w, "out/secret", "b"), file(w, "a", "out/new/b"), file(w, "a", "next/b"),
        file(w, "a", "last"), followed},
       {{.command = "touch ran", .cwd = w.box + "/out"}}}};
  const auto before = w.fingerprint(".");
  const auto error = error_of([&] { transport.sync_in(confine(batch, w.roots())); });
  BOOST_TEST(error.errc() == Errc::not_confined);
  BOOST_TEST(paths_in(error.details().problems, w.top.path()) ==
             "box/last box/next/b box/out box/out/new/b host/out/secret host/t/link");
  BOOST_TEST(w.fingerprint(".") == before);
}

EVERY_TRANSPORT_CASE(a_link_that_the_batch_itself_brings_leads_nothing_out) {
  if (copies_itself(transport)) return;
  const TwoSides w("mkdir host/t; echo a > host/a; ln -s ../../outside host/t/out");
  const auto tree = directory(w, "t", "t");
  BOOST_TEST(error_of([&] { send(transport, w, {tree, file(w, "a", "t/out/a")}); }).errc() ==
             Errc::not_confined);
  w.sh("rm -r box/t");
  BOOST_TEST(error_of([&] {
               send(transport, w, {tree}, {{.command = "touch a", .cwd = w.box + "/t/out"}});
             }).errc() == Errc::not_confined);
  BOOST_TEST(w.tree("outside") == "");
}

EVERY_TRANSPORT_CASE(links_that_stay_inside_the_roots_are_followed) {
  const TwoSides w(
      "rmdir box; mkdir -p real/v1; ln -s real box; ln -s v1 real/now; echo a > host/a");
  send(transport, w, {file(w, "a", "now/a")});
  BOOST_TEST(w.tree("real") == "now v1/ v1/a");
}

EVERY_TRANSPORT_CASE(every_missing_source_and_wrong_kind_is_named_before_anything_moves) {
  const TwoSides w("touch host/a box/f; mkdir host/d box/d");
  const auto error = error_of([&] {
    send(transport, w,
         {file(w, "a", "ok"), file(w, "gone", "x"), file(w, "d", "y"), directory(w, "a", "z"),
          file(w, "a", "d"), directory(w, "d", "f")});
  });
  BOOST_TEST(error.errc() == Errc::not_found);
  BOOST_TEST(paths_in(error.details().problems, w.top.path()) ==
             "box/d box/f host/a host/d host/gone");
  BOOST_TEST(w.tree("box") == "d/ f");
}

EVERY_TRANSPORT_CASE(a_batch_may_hold_more_mappings_than_one_command_can_name) {
  const TwoSides w("echo a > host/a");
  std::string deep;
  for (int level = 0; level < 15; ++level) deep += std::string(200, 'd') + "/";
  std::vector<FileMapping> files(24);
  for (std::size_t n = 0; n < files.size(); ++n) files[n] = file(w, "a", deep + std::to_string(n));
  BOOST_TEST(send(transport, w, files).files_transferred == 24U);
  BOOST_TEST(w.sh("find box -type f | wc -l") == "24");
}

EVERY_TRANSPORT_CASE(a_stopped_batch_moves_nothing) {
  const TwoSides w("touch host/a");
  const std::stop_source stop;
  stop.request_stop();
  const auto batch = confine({{"op", {file(w, "a", "a")}}}, w.roots());
  BOOST_TEST(error_of([&] { transport.sync_in(batch, {.stop = stop.get_token()}); }).errc() ==
             Errc::cancelled);
  BOOST_TEST(w.tree("box") == "");
}

EVERY_TRANSPORT_CASE(a_command_gives_its_status_and_output) {
  const auto result = transport.run("printf %s \"$A\"; exit 3", {.env = {{"A", "it's $b"}}});
  BOOST_TEST(result.status == 3);
  BOOST_TEST(result.out == "it's $b");
}

BOOST_AUTO_TEST_SUITE_END()
