#include "support/every_transport.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(round_trip)
using namespace sandsync;
using namespace sandsync::test;

EVERY_TRANSPORT_CASE(edits_travel_both_ways_and_are_reported) {
  const Staged w(transport, "mkdir src old; echo a > src/a; echo b > src/b; echo c > old/c");
  BOOST_TEST(summary(w.stage()) == "+old +old/c +src +src/a +src/b");
  w.check_same();
  w.box("echo more >> src/a; rm -r src/b old; mkdir -p new/deep; echo n > new/deep/n");
  BOOST_TEST(summary(w.restore()) == "+new +new/deep +new/deep/n ~src/a -old -old/c -src/b");
  w.check_same();
  BOOST_TEST(summary(w.restore()) == "");
  w.host("echo again >> src/a; rm -r new/deep; mkdir -p src/x/y; echo z > src/x/y/z");
  BOOST_TEST(summary(w.stage()) == "+src/x +src/x/y +src/x/y/z ~src/a -new/deep -new/deep/n");
  w.check_same();
  BOOST_TEST(summary(w.stage()) == "");
  BOOST_TEST(summary(w.restore()) == "");
}

EVERY_TRANSPORT_CASE(any_name_survives_every_direction) {
  const Staged w(transport, awkward_tree);
  w.stage();
  w.check_same();
  const std::string edit_all = R"sh(find . -name .sandsync -prune -o -type f -links 1 \
    -exec sh -c 'for f; do printf x >> "$f"; done' sh {} +; )sh";
  w.box(edit_all + "rm -- '*' $'end\\n'; mkdir $'a\\nb'; echo 1 > $'a\\nb/c'");
  w.restore();
  w.check_same();
  w.host(edit_all + "rm -r $'new\\nline' $'a\\nb'; echo 2 > $'sp ace/x\\ny'");
  w.stage();
  w.check_same();
  w.box("find . -name .sandsync -prune -o -type f -exec touch {} +");
  BOOST_TEST(summary(w.restore()) == "");
}

EVERY_TRANSPORT_CASE(types_and_modes_change_in_both_directions) {
  const std::string tree = R"sh(mkdir d1 d2 real; for d in d1 d2 real; do echo $d > $d/x; done
    echo f > f1; echo f > f2; echo m > m; ln -s real l1; ln -s real l2)sh";
  const std::string change = R"sh(rm -r d1 d2 f1 f2 l1; echo file > d1; ln -s real d2; mkdir f1 l1
    echo in > f1/x; echo new > l1/x; ln -s d1 f2; ln -sfn f1 l2; chmod 700 m; chmod 750 real)sh";
  for (const bool inward : {true, false}) {
    const Staged w(transport, tree);
    w.stage();
    inward ? w.host(change) : w.box(change);
    BOOST_TEST((inward ? w.stage() : w.restore()).conflicts.empty());
    w.check_same();
    BOOST_TEST(w.host("cat real/x") == "real");
    BOOST_TEST(summary(inward ? w.restore() : w.stage()) == "");
  }
}

BOOST_AUTO_TEST_CASE(a_sandbox_with_only_toybox_and_a_shell_makes_the_round_trip) {
  if (!have_tool("toybox")) return;
  const TempDir bin;
  sh(bin.path(),
     "for name in $(toybox); do ln -s $(command -v toybox) $name; done; ln -sf /bin/sh");
  const Staged w(Base64TarTransport(ProcessRunner({.prefix = {"env", "PATH=" + bin.path()}})),
                 R"(mkdir d; echo 0 | tee d/a b $'new\nline'; ln -s b link)");
  w.stage();
  w.box(R"(echo 1 | tee d/a $'new\nline'; rm b)");
  BOOST_TEST(summary(w.restore()) == "~d/a ~new\nline -b");
  w.host("echo 2 | tee d/a c");
  BOOST_TEST(summary(w.stage()) == "+c ~d/a");
  w.check_same();
}

EVERY_TRANSPORT_CASE(an_empty_workspace_stages_and_restores) {
  const Staged w(transport);
  BOOST_TEST(summary(w.stage()) == "");
  BOOST_TEST(summary(w.restore()) == "");
  w.box("echo 1 > first");
  BOOST_TEST(summary(w.restore()) == "+first");
}

EVERY_TRANSPORT_CASE(excluded_preserved_and_new_host_files_survive_a_restore) {
  const Staged w(transport, R"sh(mkdir -p sub/cache .sandsync; echo h > sub/cache/x; echo a > sub/a
    echo m > ._a; echo k > keep; echo r > .sandsync/mine; echo s > secret)sh");
  const auto report =
      w.stage({.exclude = {"cache"}, .send_only = {"secret"}, .preserve = {"keep"}});
  BOOST_TEST(paths_in(report.skipped) == "._a .sandsync sub/cache");
  w.box("test ! -e sub/cache; test ! -e ._a; test ! -e .sandsync/mine; test -f secret");
  w.host("echo new > meanwhile");
  w.box("rm -r sub keep; mkdir cache; echo s > cache/x; echo changed > secret");
  const auto back = w.restore();
  BOOST_TEST(summary(back) == "-sub/a");
  BOOST_TEST(paths_in(back.skipped) == "cache keep secret");
  BOOST_TEST(w.host("cat sub/cache/x ._a keep .sandsync/mine meanwhile secret") ==
             "h\nm\nk\nr\nnew\ns");
}

EVERY_TRANSPORT_CASE(lists_are_remembered_until_they_are_replaced) {
  const Staged w(transport, "mkdir a b; echo 1 > a/f; echo 1 > a/f.log; echo 1 > b/f");
  BOOST_TEST(summary(w.stage({.exclude = {"*.log"}, .paths = {"./a/"}})) == "+a +a/f");
  w.box("mkdir c; echo 1 > c/f; echo 2 > a/other.log");
  BOOST_TEST(summary(w.restore()) == "");
  BOOST_TEST(summary(w.stage()) == "");
  BOOST_TEST(summary(w.stage({.forget_lists = true})) == "+a/f.log +b +b/f");
  BOOST_TEST(summary(w.restore()) == "+a/other.log +c +c/f");
  BOOST_TEST(error_of([&] { w.stage({.paths = {"typo"}}); }).errc() == Errc::not_found);
}

EVERY_TRANSPORT_CASE(a_new_file_keeps_its_time_and_a_replacement_gets_the_receivers) {
  const Staged w(transport, "echo 1 > a; echo 1 > b; touch -d @1600000000 a b");
  w.stage();
  w.host("echo 2 > a; echo 1 > c; touch -d @1500000000 a c");
  w.stage();
  w.box("echo 2 > b; echo 1 > d; touch -d @1400000000 b d");
  w.restore();
  BOOST_TEST(w.box("stat -c %Y c") == "1500000000");
  BOOST_TEST(w.host("stat -c %Y d; cat b") == "1400000000\n2");
  BOOST_TEST(std::stoll(w.box("stat -c %Y a")) > 1700000000);
  BOOST_TEST(std::stoll(w.host("stat -c %Y b")) > 1700000000);
}

EVERY_TRANSPORT_CASE(what_the_runtime_directory_held_survives_and_counts_as_empty) {
  const Staged w(transport, "echo a > a");
  w.box("mkdir -p .sandsync/other; echo kept > .sandsync/other/file");
  w.stage();
  BOOST_TEST(w.box("cat a .sandsync/other/file") == "a\nkept");
}

EVERY_TRANSPORT_CASE(staging_can_send_assets_alone) {
  const Staged w(transport, "echo a > a; echo s > ../outside/skill");
  w.box("echo theirs > file");
  const auto report =
      w.stage({.assets = {{.key = "skills", .dir = w.sides.top / "outside"}}, .assets_only = true});
  BOOST_TEST(read_file(report.assets.at("skills") + "/skill") == "s\n");
  BOOST_TEST(w.box("ls") == "file");
  BOOST_TEST(summary(w.restore()) == "");
}

EVERY_TRANSPORT_CASE(a_command_runs_in_the_sandboxs_directory) {
  const Staged w(transport, "mkdir sub; echo a > sub/a");
  w.stage();
  BOOST_TEST(w.workspace().run("cat sub/a").out == "a\n");
  BOOST_TEST(w.workspace().run("cat a; exit 3", {.cwd = "sub"}).status == 3);
}

EVERY_TRANSPORT_CASE(progress_opens_each_phase_and_ends_each_transfer_at_100_percent) {
  Staged w(transport, "for n in $(seq 30); do head -c 40000 /dev/urandom > f$n; done");
  std::vector<ProgressEvent> events;
  w.options.on_progress = [&](const ProgressEvent& event) { events.push_back(event); };
  const auto check = [&](const std::string& label, Phase phase) {
    BOOST_REQUIRE(events.size() >= 3U);
    BOOST_TEST(to_string(events.front()) == label);
    BOOST_TEST((events.front().phase == phase && events.back().phase == Phase::finalize));
    BOOST_TEST(to_string(events.back()) == "Finalizing sandbox workspace");
    BOOST_TEST(to_string(events[events.size() - 2]) == label + ": 100% (1.2/1.2 MB)");
    BOOST_TEST(events.size() <= 13U);
    BOOST_TEST(events.back().sequence == events.size());
    events.clear();
  };
  w.stage();
  check("Syncing workspace to sandbox", Phase::config_sync);
  w.box("for f in f*; do head -c 40001 /dev/urandom > $f; done");
  static_cast<void>(w.workspace().status());
  BOOST_TEST(to_string(events.at(0)) == "Reading changes in sandbox");
  events.clear();
  w.restore();
  check("Restoring workspace from sandbox", Phase::restore);
}

EVERY_TRANSPORT_CASE(a_sandbox_that_overlaps_the_workspace_is_refused) {
  Staged w(transport, "echo a > a; ln -s host ../alias");
  for (const auto* path : {"host/inner", "alias/inner", "host", "."}) {
    w.options.sandbox_dir = w.sides.top / path;
    BOOST_TEST(error_of([&] { w.stage({.replace = true}); }).errc() == Errc::invalid_argument);
  }
  BOOST_TEST(w.sides.tree("host") == "a");
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused_by_name) {
  const Staged w(OnStream().make(), "echo a > a");
  const auto refusal = [&](std::string WorkspaceOptions::* member, const std::string& value) {
    auto options = w.options;
    options.*member = value;
    return error_of([&] { const Workspace unused(w.transport, options); }).message();
  };
  BOOST_TEST(refusal(&WorkspaceOptions::host_dir, "/no/such") == "'/no/such' does not exist");
  BOOST_TEST(
      contains(refusal(&WorkspaceOptions::host_dir, w.sides.host + "/a"), "not a directory"));
  BOOST_TEST(refusal(&WorkspaceOptions::host_dir, "/") == "'/' cannot be a workspace");
  BOOST_TEST(refusal(&WorkspaceOptions::sandbox_dir, "//") == "'/' cannot be a workspace");
  BOOST_TEST(refusal(&WorkspaceOptions::sandbox_dir, "w") == "'w' is not an absolute path");
  BOOST_TEST(contains(refusal(&WorkspaceOptions::state_dir, w.sides.host + "/s"), "is inside"));
  for (const auto* name : {"../x", "..", "a/b", "a\\b", ".git"}) {
    BOOST_TEST(contains(refusal(&WorkspaceOptions::adapter_key, name), "not a simple name"));
  }
  BOOST_TEST(error_of([&] { w.restore(); }).errc() == Errc::not_staged);
  BOOST_TEST(w.sides.sh("ls") == "box\nhost\noutside");
}

BOOST_AUTO_TEST_SUITE_END()
