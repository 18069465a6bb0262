// Carries on from what commit 99bbd9d saved. released_state/make shows how each scene came about.

#include "cli/program.hpp"
#include "compat/directory_factory.hpp"
#include "sandsync/sandsync.hpp"
#include "support/own_mounts.hpp"

BOOST_AUTO_TEST_SUITE(released_state)
using namespace sandsync;
using namespace sandsync::test;

/// One scene of the archive, at the path where it was written.
class Scene {
 public:
  explicit Scene(const std::string& name, std::string target = "")
      : path("/dev/shm/released/" + name), target_(std::move(target)) {
    BOOST_REQUIRE(::mount("none", "/dev/shm", "tmpfs", 0, nullptr) == 0);
    sh("/dev/shm",
       "mkdir released; tar -C released --no-same-owner --warning=no-timestamp -xpzf " +
           shell_quote(SANDSYNC_SOURCE_DIR "/tests/compat/released_state/state.tar.gz") + " " +
           name);
  }
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  Scene(Scene&&) = delete;
  Scene& operator=(Scene&&) = delete;
  ~Scene() { ::umount2("/dev/shm", MNT_DETACH); }

  /// Runs a verb on the workspace. Returns "+added ~modified -deleted !conflict".
  std::string sandsync(const std::string& verb, const std::string& options = "", int status = 0) {
    run("sandsync " + verb + " host " + target_ + " --state state --json " + options, status);
    return json(R"([("+" + .added[].path), ("~" + .modified[].path), ("-" + .deleted[].path),
                    ("!" + .conflicts[].path)] | join(" "))");
  }

  /// Returns the script's output on one line.
  std::string run(const std::string& script, int status = 0) {
    program_.must("cd " + path + "\n" + script, status);
    return program_.look("paste -sd ' ' out");
  }

  [[nodiscard]] std::string json(const std::string& filter) const { return program_.json(filter); }

  std::string path;

 private:
  std::string target_;
  Program program_;
};

void on_both_targets(const std::string& name, const std::function<void(Scene&)>& body) {
  if (!have_own_mounts() || !have_tool("jq")) return;
  const std::string id = name.starts_with("interrupted") ? " --id box" : "";
  for (const auto& [kind, target] :
       {std::pair("-local", "./box"), std::pair("-exec", "exec:$PWD/box --exec env")}) {
    BOOST_TEST_CONTEXT(name << kind) {
      Scene scene(name + kind, target + id);
      body(scene);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_restore_brings_pending_and_new_work_under_the_remembered_lists) {
  on_both_targets("plain", [](Scene& scene) {
    BOOST_TEST(scene.sandsync("restore") == "+added ~edited ~large ~pending -deleted");
    BOOST_TEST(scene.run("cd host; cmp large ../box/large; cat pending edited both sent kept") ==
               "sandbox later host 0 0");
    BOOST_TEST(scene.sandsync("restore") == "");
  });
}

BOOST_AUTO_TEST_CASE(a_stage_sends_only_what_changed_and_leaves_the_sandboxs_work) {
  on_both_targets("plain", [](Scene& scene) {
    scene.run("echo 1 > host/idle");
    const auto sent = scene.sandsync("stage");
    BOOST_TEST(contains(sent, "~both ~idle"), sent);
    BOOST_TEST(scene.json(".traffic.bytes_sent < 100000") == "true");
    BOOST_TEST(
        scene.run("cd box; test ! -e host.log -a ! -e deleted; cat both idle pending edited") ==
        "host 1 sandbox later");
  });
}

BOOST_AUTO_TEST_CASE(forks_are_told_apart_from_the_first_restore_on) {
  on_both_targets("plain", [](Scene& scene) {
    scene.sandsync("restore");
    scene.run("cp -a box snapshot; echo first > box/idle");
    scene.sandsync("diff");
    scene.run("mv box first; mv snapshot box; echo second > box/idle");
    BOOST_TEST(scene.sandsync("restore") == "~idle");
    scene.run("rm -r box; mv first box");
    scene.sandsync("restore", "", 1);
    BOOST_TEST(scene.json(".error.code") == "sandbox_lost");
    scene.sandsync("rewind", "--to " + scene.json(".revision") + " --to-dir fork");
    BOOST_TEST(scene.run("cat host/idle fork/idle") == "second first");
  });
}

BOOST_AUTO_TEST_CASE(assets_and_projects_that_were_sent_are_known) {
  on_both_targets("plain", [](Scene& scene) {
    scene.run("echo learnt > box/.sandsync/default/skills/a; echo 1 > reference/a");
    scene.sandsync("stage", "--assets-only --asset skills=skills --project reference=reference");
    BOOST_TEST(
        scene.run("cd box/.sandsync/default; cat skills/a skills/learnt project-reference/a") ==
        "learnt later 1");
  });
}

BOOST_AUTO_TEST_CASE(the_last_restore_can_be_undone_and_its_loser_is_kept) {
  on_both_targets("plain", [](Scene& scene) {
    const auto saved = list_saved_state(scene.path + "/state").at(0);
    BOOST_TEST(saved.host_dir == scene.path + "/host");
    BOOST_TEST((saved.holds_losers && !saved.unfinished_restore));
    BOOST_TEST(scene.sandsync("undo") == "~restored");
    for (int round = 0; round < 3; ++round) {
      scene.run("echo more >> box/added");
      scene.sandsync("restore", "--only added");
    }
    BOOST_TEST(scene.run("cat host/restored state/*/*/runs/*/discarded/both") == "0 sandbox");
  });
}

BOOST_AUTO_TEST_CASE(revisions_begin_with_the_first_command_and_hold_what_it_displaces) {
  on_both_targets("plain", [](Scene& scene) {
    scene.run("echo 1 > host/idle");
    scene.sandsync("stage");
    scene.sandsync("rewind", "--to " + scene.json(".displaced") + " --to-dir old --only idle");
    scene.sandsync("save");
    scene.sandsync("rewind", "--to " + scene.json(".revision") + " --to-dir saved");
    BOOST_TEST(scene.run("cmp saved/large box/large; cat old/idle saved/pending") == "0 sandbox");
  });
  on_both_targets("interrupted_restore", [](Scene& scene) {
    BOOST_TEST(scene.sandsync("status") == "!both");
    scene.sandsync("resolve", "--take sandbox");
    BOOST_TEST(scene.run("cat host/both*") == "sandbox");
  });
}

BOOST_AUTO_TEST_CASE(what_an_undo_took_out_is_kept_and_the_workspace_goes_on) {
  on_both_targets("undone", [](Scene& scene) {
    scene.run("echo new > box/b");
    BOOST_TEST(scene.sandsync("restore") == "+b");
    BOOST_TEST(scene.run("cat host/a state/*/*/runs/1000000001/replaced/a") == "0 sandbox");
  });
}

BOOST_AUTO_TEST_CASE(commits_come_back_and_edits_merge_against_a_saved_base) {
  on_both_targets("repository", [](Scene& scene) {
    scene.run("sed -i s/21/host/ host/lines");
    BOOST_TEST(scene.sandsync("restore") == "+committed ~lines");
    BOOST_TEST(scene.run("cd host; git log --format=%s; sed -n '1p;$p' lines; git fsck") ==
               "later ignore nothing first sandbox host");
  });
}

BOOST_AUTO_TEST_CASE(a_file_that_a_sandbox_stopped_ignoring_still_stays_home) {
  on_both_targets("repository", [](Scene& scene) {
    scene.sandsync("restore");
    scene.run("echo new > host/new; git -C host check-ignore .env", 1);
    BOOST_TEST(scene.sandsync("stage") == "+new");
    BOOST_TEST(scene.json(".skipped[].path") == ".env");
    scene.run("test ! -e box/.env");
  });
}

BOOST_AUTO_TEST_CASE(an_undo_takes_a_restored_commit_back) {
  on_both_targets("repository", [](Scene& scene) {
    BOOST_TEST(scene.sandsync("undo") == "~.gitignore");
    BOOST_TEST(scene.run("cd host; git log --format=%s; git check-ignore .env") == "first .env");
  });
}

BOOST_AUTO_TEST_CASE(an_interrupted_restore_is_finished_with_its_conflict_and_its_commit) {
  on_both_targets("interrupted_restore", [](Scene& scene) {
    BOOST_TEST(list_saved_state(scene.path + "/state").at(0).unfinished_restore);
    BOOST_TEST(scene.sandsync("restore", "", 3) == "~a ~z !both");
    BOOST_TEST(scene.json(".conflicts[0].reason") == "both sides changed it");
    const auto kept_at = scene.json(".conflicts[0].kept_at");
    BOOST_TEST(scene.run("cd host; git log --format=%s; ls -A; cat a z both " + kept_at) ==
               "second first .git a both " + kept_at + " z sandbox sandbox host sandbox");
    BOOST_TEST(scene.sandsync("restore") == "");
  });
}

BOOST_AUTO_TEST_CASE(what_an_interrupted_stage_delivered_is_not_taken_for_the_sandboxs_work) {
  on_both_targets("interrupted_stage", [](Scene& scene) {
    scene.run("echo 2 > host/a");
    scene.sandsync("stage");
    BOOST_TEST(scene.json(".modified[].path, .conflicts[]") == "a");
    BOOST_TEST(scene.run("cat box/a box/idle") == "2 0");
    BOOST_TEST(scene.sandsync("restore") == "");
  });
}

BOOST_AUTO_TEST_CASE(a_manager_knows_its_owners_and_sandboxes) {
  if (!have_own_mounts()) return;
  Scene scene("manager");
  SandboxManager manager(
      {.state_dir = scene.path + "/state", .factory = directory_factory(scene.path + "/boxes")});
  const auto owners = manager.owners();
  BOOST_TEST_REQUIRE(owners.size() == 3U);
  BOOST_TEST(owners[0].owner + owners[1].owner + owners[2].owner == "annbobidle");
  BOOST_TEST(owners[0].assignment.host_dir == scene.path + "/ann");
  BOOST_TEST((owners[0].assignment.resources == Resources{2000, 1 << 30, {"*.example.com"}}));
  BOOST_TEST(to_string(owners[0].state) == "ready");
  BOOST_TEST(to_string(owners[2].state) == "stopped");

  BOOST_TEST(manager.run("guest", "cat work").out == "unrestored\n");
  BOOST_TEST(error_of([&] { manager.run("bob", ":"); }).errc() == Errc::sandbox_lost);
  BOOST_TEST(manager.release("ann").conflicts.empty());
  BOOST_TEST(scene.run("cat ann/work ann/both") == "unrestored host");
}

BOOST_AUTO_TEST_CASE(a_managers_events_are_read_whole_and_their_numbers_go_on) {
  if (!have_own_mounts() || !have_tool("jq")) return;
  Scene scene("manager");
  const auto state = scene.path + "/state";
  const auto events = read_events(state);
  std::string lines;
  for (const auto& event : events) lines += json::write(event) + "\n";
  write_file(scene.path + "/rewritten", lines);
  // Later releases may add fields, and must keep every one that was there.
  BOOST_TEST(
      scene.run(
          "jq -n --slurpfile old state/events.jsonl --slurpfile new rewritten "
          "'($old | length) == ($new | length) and "
          "all($old | paths(scalars); . as $p | ($old | getpath($p)) == ($new | getpath($p)))'") ==
      "true");

  const auto restored = std::ranges::find_if(
      events, [](const Event& event) { return std::holds_alternative<Restored>(event.what); });
  BOOST_REQUIRE(restored != events.end());
  BOOST_TEST(std::get<Restored>(restored->what).conflicts.at(0).path == "both");
  BOOST_TEST(std::get<Restored>(restored->what).skipped.at(0).path == "pipe");

  SandboxManager({.state_dir = state, .factory = directory_factory(scene.path + "/boxes")})
      .run("ann", ":");
  BOOST_TEST(read_events(state, events.size()).at(0).sequence == events.size() + 1);
}

BOOST_AUTO_TEST_SUITE_END()
