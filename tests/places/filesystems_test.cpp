#include <sys/resource.h>

#include "inbound/host_filesystem.hpp"
#include "places/mounted.hpp"
#include "places/userlands.hpp"
#include "support/every_transport.hpp"

BOOST_AUTO_TEST_SUITE(filesystems)

using namespace sandsync;
using namespace sandsync::test;

std::vector<Transport> both_kinds() { return {LocalTransport(), StreamTransport(ProcessRunner())}; }

BOOST_AUTO_TEST_CASE(modes_that_the_sandbox_does_not_keep_are_no_changes) {
  if (!BindFs::can_mount()) return;
  for (const auto* flags :
       {"--perms=0777 --chmod-ignore", "--perms=0755 --chmod-deny", "--perms=0644,a+D"}) {
    for (const auto& transport : both_kinds()) {
      BOOST_TEST_INFO_SCOPE(flags);
      const Staged staged(transport,
                          "mkdir -m 700 d; echo 0 | tee a key run; chmod 600 key; chmod 755 run");
      const BindFs disk(staged.sides.box, flags);
      staged.stage();
      staged.box("echo 1 | tee -a key run; mkdir e; echo 1 >e/new");
      BOOST_TEST(summary(staged.restore()) == "+e +e/new ~key ~run");
      staged.host("echo 2 >>key; chmod 640 a");
      BOOST_TEST(summary(staged.stage()) == "~a ~key");
      BOOST_TEST(summary(staged.restore()) == "");
      BOOST_TEST(staged.host("echo $(stat -c %a a d e e/new key run)") ==
                 "640 700 755 644 600 755");
    }
  }
}

BOOST_AUTO_TEST_CASE(the_bits_that_the_sandbox_does_keep_still_travel) {
  if (!BindFs::can_mount()) return;
  for (const auto& transport : both_kinds()) {
    const Staged staged(transport, "echo 0 >a; chmod 600 a");
    const BindFs disk(staged.sides.box, "--perms=a+rw");
    staged.stage();
    staged.box("chmod u+x a");
    staged.restore();
    BOOST_TEST(staged.host("stat -c %a a") == "700");
  }
}

BOOST_AUTO_TEST_CASE(a_mount_further_down_changes_no_mode_either) {
  if (!BindFs::can_mount()) return;
  for (const auto& transport : both_kinds()) {
    const Staged staged(transport, "mkdir data ../box/data; echo 0 >data/key; chmod 600 data/key");
    const BindFs disk(staged.sides.box + "/data", "--perms=0777 --chmod-ignore");
    staged.stage({.attach = true});
    staged.box("echo 1 | tee -a data/key data/new");
    staged.restore();
    BOOST_TEST(staged.host("echo $(stat -c %a data data/*)") == "755 600 644");
  }
}

BOOST_AUTO_TEST_CASE(git_on_a_disk_with_fixed_modes_commits_none) {
  if (!BindFs::can_mount()) return;
  for (const auto& transport : both_kinds()) {
    const Staged staged(transport,
                        "git init -q; echo 0 >a; git add a; git -c user.name=T -c "
                        "user.email=t@example.com commit -qm 0");
    const BindFs disk(staged.sides.box, "--perms=0777 --chmod-ignore");
    staged.stage();
    staged.box("echo 1 >a; git commit -qam work");
    staged.restore();
    BOOST_TEST(staged.host(
                   "git status --porcelain; git ls-tree HEAD | cut -c-6; git log -1 --format=%s") ==
               "100644\nwork");
  }
}

BOOST_AUTO_TEST_CASE(modes_that_the_host_does_not_keep_are_no_changes) {
  if (!BindFs::can_mount()) return;
  for (const auto& transport : both_kinds()) {
    const Staged staged(transport);
    const BindFs disk(staged.sides.host, "--perms=0777 --chmod-deny");
    staged.host("echo 0 >a");
    staged.stage();
    staged.box("chmod 644 a; mkdir d; echo 1 | tee d/key gone; chmod 600 d/key");
    const auto report = staged.restore();
    BOOST_TEST(summary(report) == "+d +d/key +gone");
    BOOST_TEST(report.skipped.empty());
    BOOST_TEST(summary(staged.stage()) == "");
    staged.host("echo 2 >d/key");
    BOOST_TEST(summary(staged.stage()) == "~d/key");
    BOOST_TEST(staged.box("stat -c %a a d/key; rm gone") == "644\n600");
    BOOST_TEST(summary(staged.restore()) == "-gone");
  }
}

BOOST_AUTO_TEST_CASE(a_host_on_fuse_works) {
  if (!BindFs::can_mount()) return;
  const Staged staged(LocalTransport{});
  const BindFs disk(staged.sides.host, "");
  check_turns(staged);
}

BOOST_AUTO_TEST_CASE(a_host_that_folds_names_loses_neither_spelling_and_follows_a_change_of_it) {
  if (!HostFilesystem::can_fold()) return;
  using Spellings = std::tuple<Folding, std::string, std::string>;
  for (const auto& [folding, one, other] :
       {Spellings{Folding::letter_case, "Readme", "readme"},
        Spellings{Folding::unicode_form, "caf\xC3\xA9", "cafe\xCC\x81"}}) {
    const HostFilesystem disk(folding);
    Staged staged(StreamTransport(ProcessRunner{}));
    staged.options.host_dir = staged.sides.host = disk.path();
    staged.host("echo first >" + one);
    staged.stage();
    staged.box("mv " + one + " " + other);
    BOOST_TEST(staged.restore().conflicts.empty());
    BOOST_TEST(staged.host("ls") == other);
    staged.box("echo second >" + one);
    const auto report = staged.restore();
    BOOST_TEST(staged.host("cat " + other) == "first");
    BOOST_TEST(staged.host("cat " + report.conflicts.at(0).kept_at) == "second");
    staged.stage();
    BOOST_TEST(staged.box("cat " + other) == "first");
  }
}

BOOST_AUTO_TEST_CASE(a_workspace_needs_no_more_descriptors_than_macos_allows) {
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{.rlim_cur = 256, .rlim_max = usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  const std::shared_ptr<void> reset(nullptr, [&](void*) { ::setrlimit(RLIMIT_NOFILE, &usual); });
  const Staged staged(LocalTransport(),
                      "mkdir -p $(seq -s / 40) d{1..300}; for d in d*; do echo 0 >$d/f; done");
  staged.stage();
  staged.box("for d in d* $(seq -s / 40); do echo 1 >$d/f; done");
  BOOST_TEST(staged.restore().modified.size() == 300U);
  staged.check_same();
}

BOOST_AUTO_TEST_CASE(holes_stay_holes_both_ways) {
  if (!have_tool("bsdtar")) return;
  const auto bsd = Userland::bsd();
  auto transports = both_kinds();
  transports.emplace_back(StreamTransport(bsd.runner()));
  // More parts than a tar header and its first extension have places for.
  const std::string make = R"sh(make() { truncate -s 16M $1
    for n in $(seq $2); do echo $1$n | dd of=$1 bs=256K seek=$n conv=notrunc status=none; done; }; make )sh";
  for (const auto& transport : transports) {
    const Staged staged(transport, make + "first 30; echo end >>first");
    staged.stage();
    staged.host(make + "later 0");
    staged.stage();
    staged.box(make + "back 3");
    staged.restore();
    staged.check_same();
    push(transport, staged.sides.host, staged.sides.top / "outside");
    BOOST_TEST(staged.sides.sh("du -k {host,box,outside}/* | awk '$1 > 1000'") == "");
  }
}

EVERY_TRANSPORT_CASE(lost_and_found_stays_on_its_volume) {
  const Staged staged(transport, "echo 0 >a; mkdir lost+found; echo host >lost+found/1");
  staged.box("mkdir -m 700 lost+found; echo box >lost+found/2");
  staged.stage();
  BOOST_TEST(summary(staged.restore()) == "");
  staged.stage({.replace = true});
  BOOST_TEST(staged.sides.sh("cat {host,box}/lost+found/*") == "host\nbox");
}

BOOST_AUTO_TEST_CASE(a_copy_that_replaces_a_volume_leaves_its_lost_and_found) {
  for (const auto& transport : both_kinds()) {
    const TwoSides sides("echo 0 | tee host/a box/old; mkdir box/lost+found");
    push(transport, sides.host, sides.box, {.replace = true});
    BOOST_TEST(sides.tree("box") == "a lost+found/");
  }
}

EVERY_TRANSPORT_CASE(a_runtime_directory_outside_leaves_nothing_in_the_workspace) {
  Staged staged(transport, "mkdir ../asset; echo secret >../asset/key");
  staged.options.runtime_dir = staged.sides.top / "outside/runtime";
  const auto report =
      staged.stage({.assets = {{.key = "home", .dir = staged.sides.top / "asset"}}});
  BOOST_TEST(report.assets.at("home") == staged.options.runtime_dir + "/default/home");
  BOOST_TEST(read_file(report.assets.at("home") + "/key") == "secret\n");
  BOOST_TEST(staged.workspace().run("ls -A").out == "");
  check_turns(staged);
  BOOST_TEST(staged.sides.tree("box") == staged.sides.tree("host"));

  staged.box("mkdir ../all; mv * ../all; mv ../all .");
  BOOST_TEST(!staged.restore().deleted.empty());

  // Its marker outlives the workspace, which must not pass for the agent's deletions.
  for (const char* loss : {"rm -r box/*", "mv box old; mkdir box; echo image >box/a"}) {
    staged.sides.sh(loss);
    BOOST_TEST(error_of([&] { staged.restore(); }).errc() == Errc::sandbox_lost);
    staged.stage({.replace = true});
    staged.check_same();
  }
}

BOOST_AUTO_TEST_CASE(repositories_can_share_a_runtime_directory_outside) {
  for (const auto& transport : both_kinds()) {
    const std::string setup =
        "git init -q; echo 0 >a; git add a; git -c user.name=T -c user.email=t@example.com commit "
        "-qm 0";
    Staged one(transport, setup);
    Staged other(transport, setup);
    other.options.runtime_dir = one.options.runtime_dir = one.sides.top / "outside";
    for (const auto* staged : {&one, &other}) staged->stage();
    for (const auto* staged : {&one, &other}) {
      BOOST_TEST(staged->box("echo 1 >a; git commit -qam work; ls -A") == ".git\na");
      BOOST_TEST(summary(staged->restore()) == "~a");
    }
    one.options.runtime_dir = one.sides.box + "/sub";
    BOOST_TEST(contains(error_of([&] { one.stage(); }).message(), "is inside the workspace"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
