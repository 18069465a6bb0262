#include "recovery/world.hpp"
#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/scripts/job.sh.hpp"

BOOST_AUTO_TEST_SUITE(full_disks)
using namespace sandsync;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(what_cannot_fit_is_named_before_anything_changes) {
  if (!have_own_mounts()) return;
  for (const std::string place : {"host", "host/mounted", "state"}) {
    const Revised w(OnLocal().make());
    const SmallDisk disk(w.sides.top / place);
    w.host("mkdir -p mounted; echo old > a");
    w.stage();
    w.box("echo new > a; head -c 5M /dev/zero > mounted/core");
    const auto error = error_of([&] { w.restore(); });
    BOOST_TEST(contains(error.what(), "no room in '" + (w.sides.top / place)), error.what());
    BOOST_TEST(error.details().path == "mounted/core");
    BOOST_TEST(w.host("cat a") == "old");
    BOOST_TEST(w.kinds() == "stage");
    BOOST_TEST(summary(w.restore({.only = {"a"}})) == "~a");
    w.box("rm mounted/core");
    BOOST_TEST(w.restore().warnings.empty());
    w.check_same();
  }
}

BOOST_AUTO_TEST_CASE(the_revision_counts_where_it_shares_the_workspaces_disk) {
  if (!have_own_mounts()) return;
  Revised w(OnLocal().make());
  const SmallDisk disk(w.sides.top / "disk");
  w.sides.sh("mkdir disk/host");
  w.options.host_dir = w.sides.top / "disk/host";
  w.options.state_dir = w.sides.top / "disk/state";
  w.stage();
  w.box("head -c 1500K /dev/urandom > core");
  const auto error = error_of([&] { w.restore(); });
  BOOST_TEST(contains(error.what(), "so nothing was changed"), error.what());
  BOOST_TEST(w.kinds() == "stage");
  w.options.revisions.off = true;
  BOOST_TEST(summary(w.restore()) == "+core");
}

BOOST_AUTO_TEST_CASE(a_large_file_that_grew_a_little_needs_little_room_for_its_revision) {
  if (!have_own_mounts()) return;
  Staged w(OnLocal().make());
  const SmallDisk disk(w.sides.top / "disk", 46);
  w.sides.sh("mkdir disk/host; head -c 10M /dev/urandom > disk/host/log");
  w.options.host_dir = w.sides.top / "disk/host";
  w.options.state_dir = w.sides.top / "disk/state";
  w.stage();
  w.box("echo more >> log");
  BOOST_TEST(summary(w.restore()) == "~log");
}

EVERY_TRANSPORT_CASE(a_fork_on_a_full_disk_is_saved) {
  if (!have_own_mounts()) return;
  const Revised w(transport, "echo 0 > a");
  const SmallDisk disk(w.sides.box);
  w.stage();
  w.sides.sh("cp -a box/.sandsync outside/; echo 1 > box/a");
  w.restore();
  w.box(fill + "rm -r .sandsync; cp -a ../outside/.sandsync .; echo fork > a; fill log");
  const auto error = error_of([&] { w.restore(); });
  BOOST_TEST_REQUIRE(contains(error.what(), "holds its work"), error.what());
  BOOST_TEST(w.in_revision(error.details().report.revision, "cat a") == "fork");
}

BOOST_AUTO_TEST_CASE(a_piece_without_room_is_not_taken_for_a_damaged_one) {
  if (!have_own_mounts() || !OnBusyBox::present()) return;
  const TempDir top;
  const SmallDisk disk(top / "disk");
  sh(top.path(), fill + "fill disk/log");
  // BusyBox's base64 says nothing if its last write is the one that overflows its buffer.
  for (const std::size_t size : {100U, 4097U, 8250U}) {
    const auto text = detail::base64_encode(std::string(size, 'x'));
    const auto script = detail::Script()
                            .add("ss_new=disk/new ss_sum=cksum\n")
                            .run(detail::sh::job::ss_put, {"in", "", "printf", "%s", text})
                            .text();
    const auto [status, output] =
        try_sh(top.path(), "PATH=" + OnBusyBox::bin() + " sh -c " + shell_quote(script) + " 2>&1");
    BOOST_TEST((status == 1 && contains(output, "No space left")), size << ": " << output);
  }
}

GIT_CASE(a_restore_that_cannot_be_finished_is_taken_back, BothWays) {
  const Staged w(transport, two_commits + "mkdir tree; echo 0 | tee tree/leaf to-dir");
  w.stage();
  const auto before = Staged::fingerprint(w.sides.host) + w.host("git rev-parse HEAD");
  w.box(
      "echo 1 | tee a c added; rm b to-dir; mkdir to-dir; echo 1 > to-dir/x; rm -r tree\n"
      "git add -A; git commit -qm work; ln -s a tree; echo 1 > zz");
  const FailingCalls no_links("symlink", EDQUOT);
  BOOST_TEST(contains(error_of([&] { w.restore(); }).what(), "run this command again"));
  BOOST_TEST(w.host("cat a c added | xargs") == "1 1 1");
  w.host("echo mine > c");
  BOOST_TEST(warns(w.workspace().status(), "could not be finished, and was taken back"));
  BOOST_TEST(w.host("cat c; echo c > c") == "mine");
  BOOST_TEST(Staged::fingerprint(w.sides.host) + w.host("git rev-parse HEAD") == before);
  w.box("rm tree");
  BOOST_TEST(w.restore().conflicts.empty());
  w.check_same();
  BOOST_TEST(w.host("git log -1 --format=%s") == "work");
}

BOOST_AUTO_TEST_CASE(a_rollback_is_finished_wherever_it_fails_itself) {
  for (int nth = 1;; nth += 3) {
    const Staged w(OnLocal().make(), "echo 0 | tee a b");
    w.stage();
    w.box("echo 1 | tee a new; rm b; ln -s a z");
    const auto restore_failing_from = [&](int first) {
      const HostOperations faults([&](int number, std::string_view name) {
        return name == "symlink" || number >= first ? ENOSPC : 0;
      });
      error_of([&] { w.restore(); });
      return HostOperations::count();
    };
    restore_failing_from(INT_MAX);
    if (restore_failing_from(nth) < nth) return;
    w.box("rm z");
    BOOST_TEST_CONTEXT("operation " << nth) {
      BOOST_TEST(w.restore().conflicts.empty());
      w.check_same();
    }
  }
}

GIT_CASE(a_full_sandbox_gives_its_work_back, TransportsWithGit) {
  if (!have_own_mounts()) return;
  const Staged w(transport);
  const SmallDisk disk(w.sides.box);
  w.host(two_commits + "mkdir ignored many; for n in $(seq 200); do echo $n > many/$n; done");
  w.stage();
  w.box("head -c 400000 /dev/urandom > large; git add large; git commit -qm work; mkdir ignored");
  w.box(fill + "echo edit > a; rm b; fill ignored/log");
  auto report = w.restore();
  BOOST_TEST(summary(report) == "+large ~a -b");
  BOOST_TEST(report.left_behind.empty());
  BOOST_TEST(w.host("git log -1 --format=%s") == "work");
  BOOST_TEST(summary(w.stage()) == "");

  // With a little room, and then with none for the marker.
  w.box(fill + "truncate -s -8192 ignored/log; echo 2 1<> c");
  BOOST_TEST(summary(w.restore()) == "~c");
  w.box(fill + "rm -r .sandsync; echo 3 1<> c; fill ignored/log");
  BOOST_TEST(summary(w.restore()) == "~c");
  w.host("echo host > a");
  w.box(fill + "fill ignored/log");
  error_of([&] { w.stage(); });
  w.box("rm ignored/log");
  BOOST_TEST(summary(w.stage()) == "~a");
}

BOOST_AUTO_TEST_CASE(a_command_runs_although_the_temporary_directory_is_full) {
  if (!have_own_mounts()) return;
  const TwoSides sides;
  const SmallDisk disk(sides.box);
  sides.sh(fill + "fill box/log");
  const Transport transport =
      Base64TarTransport(ProcessRunner({.prefix = {"env", "TMPDIR=" + sides.box}}));
  BOOST_TEST(transport.run("echo ran").out == "ran\n");
}

BOOST_AUTO_TEST_SUITE_END()
