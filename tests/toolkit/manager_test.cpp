#include "sandsync/toolkit/manager.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "sandsync/detail/os/dir.hpp"
#include "toolkit/scene.hpp"

BOOST_AUTO_TEST_SUITE(sandbox_manager)
using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;
namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// A provider whose sandboxes are the directories in `boxes`, and a clock that moves when told to.
struct Managed {
  Managed() {
    sh(top.path(), "mkdir host boxes; echo first >host/file");
    restart();
    manager->assign("ann", {.host_dir = host});
  }

  void restart() {
    manager.reset();
    manager.emplace(options);
  }

  [[nodiscard]] Names boxes() const { return detail::Dir::open(top / "boxes").names(); }
  [[nodiscard]] std::string box() const { return top / ("boxes/" + boxes().at(0)); }
  std::string out(const std::string& command) { return manager->run("ann", command).out; }

  /// Fails each call while the file `offline` exists.
  [[nodiscard]] Sandbox<> open(const std::string& id) const {
    const ProcessRunner runner(
        {.prefix = {"sh", "-c", R"([ ! -e "$0" ] && exec "$@")", top / "offline"}});
    return {StreamTransport(runner), {.root = top / ("boxes/" + id + "/work")}};
  }

  [[nodiscard]] std::string states() const {
    std::string all;
    for (const auto& event : read_events(options.state_dir)) {
      const auto* change = std::get_if<StateChanged>(&event.what);
      if (change != nullptr) all.append(all.empty() ? "" : " ").append(to_string(change->state));
    }
    return all;
  }

  TempDir top;
  std::string host = top / "host";
  std::chrono::system_clock::time_point now;
  std::vector<SandboxSpec> created;
  bool stop_fails = false;
  ManagerOptions options{
      .state_dir = top / "state",
      .factory = {.create =
                      [this](const SandboxSpec& spec) {
                        created.push_back(spec);
                        fs::create_directories(top / ("boxes/" + spec.id + "/work"));
                        return open(spec.id);
                      },
                  .find =
                      [this](const std::string& id) {
                        return fs::exists(top / ("boxes/" + id)) ? std::optional(open(id))
                                                                 : std::nullopt;
                      },
                  .stop =
                      [this](const std::string& id) {
                        if (stop_fails) throw std::runtime_error("the provider is down");
                        fs::remove_all(top / ("boxes/" + id));
                      },
                  .list = [this] { return boxes(); }},
      .ceilings = {.millicpus = 2000, .memory_bytes = 100, .hosts = Names{"*.example.com"}},
      .clock = [this] { return now; }};
  std::optional<SandboxManager> manager;
};

BOOST_FIXTURE_TEST_CASE(each_owner_gets_one_sandbox_on_first_use_and_may_share_it, Managed) {
  manager->assign("bob", {.host_dir = host, .resources = {.millicpus = 500}});
  manager->share("ann", "guest");
  BOOST_TEST(created.empty());
  BOOST_TEST(manager->run("guest", "cat file; echo ann >mine").out == "first\n");
  BOOST_TEST(out("cat mine") == "ann\n");
  manager->use("bob", [](const Sandbox<>& sandbox) { BOOST_TEST(!sandbox.exists("mine")); });
  BOOST_REQUIRE(created.size() == 2U);
  BOOST_TEST(created[0].owner == "ann");
  BOOST_TEST((created[1].resources == Resources{500, 100}));
  BOOST_TEST(code_of_failure([&] { manager->share("ann", "bob"); }) == Errc::conflict);
  BOOST_TEST(code_of_failure([&] { manager->assign("guest", {host}); }) == Errc::conflict);

  manager->release("guest");
  BOOST_TEST(code_of_failure([&] { manager->run("guest", "true"); }) == Errc::not_found);
  BOOST_TEST(manager->release("ann").added.at(0).path == "mine");
  manager->run("bob", "touch dropped");
  manager->release("bob", {.discard = true});
  BOOST_TEST(ToolkitScene::files_in(host) == "file mine");
  BOOST_TEST(boxes().empty());
  BOOST_TEST(manager->owners().empty());
  BOOST_TEST(list_saved_state(top / "state/workspaces").empty());
}

BOOST_FIXTURE_TEST_CASE(commands_run_one_at_a_time, Managed) {
  std::vector<std::future<std::string>> runs;
  runs.reserve(4);
  for (int n = 0; n < 4; ++n) {
    runs.push_back(std::async(std::launch::async, [&] {
      return out("mkdir lock && sleep 0.05 && rmdir lock && echo alone");
    }));
  }
  for (auto& run : runs) BOOST_TEST(run.get() == "alone\n");
  BOOST_TEST(created.size() == 1U);

  manager->use("ann", [&](const Sandbox<>&) {
    BOOST_TEST(code_of_failure([&] { out("true"); }) == Errc::busy);
    std::stop_source stop;
    auto waiting = std::async(
        std::launch::async, [&] { manager->run("ann", "touch ran", {.stop = stop.get_token()}); });
    stop.request_stop();
    BOOST_TEST(code_of_failure([&] { waiting.get(); }) == Errc::cancelled);
    now += 1h;
    BOOST_TEST(manager->sweep().stopped.empty());
  });
  BOOST_TEST(out("ls") == "file\n");
}

BOOST_FIXTURE_TEST_CASE(a_sweep_restores_and_stops_what_was_idle_for_15_minutes, Managed) {
  out("echo second >file");
  now += 14min;
  BOOST_TEST(manager->sweep().stopped.empty());
  now += 1min;
  BOOST_TEST(manager->sweep().stopped == Names{"ann"});
  BOOST_TEST(read_file(host + "/file") == "second\n");
  BOOST_TEST(boxes().empty());
  write_file(host + "/new", "third\n");
  BOOST_TEST(out("cat file new") == "second\nthird\n");
  BOOST_TEST(states() == "starting ready stopped starting ready");
}

BOOST_FIXTURE_TEST_CASE(an_unreachable_sandbox_is_neither_lost_nor_stopped, Managed) {
  out("echo precious >file");
  write_file(top / "offline", "");
  BOOST_TEST(code_of_failure([&] { out("true"); }) != Errc::sandbox_lost);
  now += 1h;
  BOOST_TEST(manager->sweep().failures.at(0).path == "ann");
  BOOST_TEST(code_of_failure([&] { manager->release("ann"); }) != Errc::sandbox_lost);
  fs::remove(top / "offline");
  BOOST_TEST(out("cat file") == "precious\n");
  BOOST_TEST(states() == "starting ready");
}

BOOST_FIXTURE_TEST_CASE(a_command_that_may_have_run_is_not_reported_as_unreachable, Managed) {
  out("true");
  options.factory.find = [this, find = options.factory.find](const std::string& id) {
    if (fs::exists(top / "ran")) throw Error(Errc::not_started, "the provider is down");
    return find(id);
  };
  restart();
  BOOST_TEST(code_of_failure([&] {
               manager->use("ann", [&](const Sandbox<>&) {
                 write_file(top / "ran", "");
                 throw Error(Errc::outcome_unknown, "the call was lost");
               });
             }) == Errc::outcome_unknown);
}

BOOST_FIXTURE_TEST_CASE(the_loser_of_an_earlier_conflict_outlives_a_release, Managed) {
  out("echo theirs >file");
  write_file(host + "/file", "ours");
  const auto report = manager->restore("ann", {.on_conflict = OnConflict::sandbox});
  manager->release("ann");
  BOOST_TEST(read_file(report.conflicts.at(0).kept_at) == "ours");
}

BOOST_FIXTURE_TEST_CASE(a_restore_after_a_restart_calls_hooks_and_logs_what_it_withheld, Managed) {
  int hooks = 0;
  options.stage_options = [&](const std::string&) {
    return StageOptions{.assets = {{.key = "k", .dir = host, .restore = [&](auto&) { ++hooks; }}}};
  };
  restart();
  out("ln -s / out");
  restart();
  manager->restore("ann");
  BOOST_TEST(hooks == 1);
  auto events = read_events(options.state_dir);
  std::erase_if(events, [](const Event& e) { return !std::holds_alternative<Restored>(e.what); });
  BOOST_TEST(std::get<Restored>(events.at(0).what).skipped.at(0).path == "out");
}

BOOST_FIXTURE_TEST_CASE(a_lost_sandbox_is_staged_again_and_reported_once, Managed) {
  out("echo restored >file");
  manager->restore("ann");
  out("echo later >file");
  fs::remove_all(box());
  BOOST_TEST(code_of_failure([&] { out("touch ran"); }) == Errc::sandbox_lost);
  BOOST_TEST(states() == "starting ready lost starting ready");
  BOOST_TEST(out("cat file; ls") == "restored\nfile\n");
}

BOOST_FIXTURE_TEST_CASE(a_loss_that_a_sweep_finds_is_told_to_the_next_user, Managed) {
  out("true");
  sh(box(), "rm -rf work; mkdir work");
  now += 1h;
  BOOST_TEST(manager->sweep().lost == Names{"ann"});
  BOOST_TEST(boxes().empty());
  restart();
  BOOST_TEST(code_of_failure([&] { out("true"); }) == Errc::sandbox_lost);
  BOOST_TEST(out("cat file") == "first\n");
}

BOOST_FIXTURE_TEST_CASE(work_in_a_sandbox_that_lost_only_its_marker_is_saved, Managed) {
  out("echo precious >file; rm -rf .sandsync");
  const auto saved = top / ("state/rescued/" + created.at(0).id);
  BOOST_TEST(contains(error_of([&] { out("true"); }).what(), saved));
  BOOST_TEST(read_file(saved + "/file") == "precious\n");
  BOOST_TEST(read_file(host + "/file") == "first\n");
}

BOOST_FIXTURE_TEST_CASE(git_clean_does_not_count_as_a_loss, Managed) {
  sh(host, "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a");
  out("echo kept >file; git clean -fdxq");
  BOOST_TEST(out("cat file") == "kept\n");
  BOOST_TEST(created.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_sandbox_cannot_unignore_a_secret_for_its_successor, Managed) {
  sh(host, "git init -q; echo .env >.gitignore; echo secret >.env");
  out("echo other >.gitignore");
  now += 1h;
  manager->sweep();
  BOOST_TEST(out("cat .gitignore .env") == "other\n");
}

BOOST_FIXTURE_TEST_CASE(a_restart_finds_its_sandboxes_and_removes_only_its_orphans, Managed) {
  manager->share("ann", "guest");
  out("echo unrestored >file");
  manager->assign("bob", {.host_dir = host});
  manager->run("bob", "true");
  stop_fails = true;
  manager->release("bob");
  BOOST_TEST(manager->sweep().failures.at(0).path == created.at(1).id);
  stop_fails = false;
  fs::create_directory(top / "boxes/sandsync-of-another-manager");
  BOOST_TEST(code_of_failure([&] { SandboxManager second(options); }) == Errc::busy);

  restart();
  BOOST_TEST(manager->sweep().orphans == Names{created.at(1).id});
  BOOST_TEST(boxes().size() == 2U);
  BOOST_TEST(manager->run("guest", "cat file").out == "unrestored\n");
  BOOST_TEST(manager->restore("ann").modified.size() == 1U);
  BOOST_TEST(created.size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_sandbox_that_fails_to_start_is_stopped, Managed) {
  write_file(top / "offline", "");
  error_of([&] { out("true"); });
  BOOST_TEST(boxes().empty());
  fs::remove(top / "offline");
  options.stage_options = [](const std::string&) { return StageOptions{.exclude = {"file"}}; };
  restart();
  BOOST_TEST(out("ls") == "");
  write_file(host + "/new", "");
  BOOST_TEST(manager->stage("ann").added.size() == 1U);
  BOOST_TEST(states() == "starting stopped starting ready");
}

BOOST_FIXTURE_TEST_CASE(every_violation_of_the_ceilings_is_reported_together, Managed) {
  const Names hosts{"a.EXAMPLE.com", "*.a.example.com", "example.com", "badexample.com",
                    "x/.example.com"};
  const auto error = error_of([&] { manager->assign("bob", {host, {2001, 101, hosts}}); });
  BOOST_TEST(error.errc() == Errc::limit_exceeded);
  BOOST_TEST(error.details().problems.size() == 5U);
  BOOST_TEST(contains(error.what(), "millicpus is 2001, above the ceiling of 2000"));
  manager->assign("ann", {host, {2000, 100, {hosts[0], hosts[1]}}});
  options.ceilings.millicpus = 1000;
  restart();
  BOOST_TEST(code_of_failure([&] { out("true"); }) == Errc::limit_exceeded);
  BOOST_TEST(created.empty());
}

BOOST_FIXTURE_TEST_CASE(commands_join_the_stream_which_goes_on_after_a_restart, Managed) {
  manager->share("ann", "guest");
  out("true");
  const auto cursor = read_events(options.state_dir).back().sequence;
  std::vector<Event> told;
  options.on_event = [&](const Event& event) { told.push_back(event); };
  restart();
  now += 1s;
  manager->run("guest", "exit 3");
  const auto events = read_events(options.state_dir, cursor);
  BOOST_REQUIRE(events.size() >= 2U);
  BOOST_TEST(events.size() == told.size());
  BOOST_TEST(events[0].sequence == cursor + 1);
  BOOST_TEST(std::get<CommandStarted>(events[events.size() - 2].what).user == "guest");
  BOOST_TEST(std::get<CommandFinished>(events.back().what).status == 3);
  BOOST_TEST(events.back().sandbox_id == created.at(0).id);
  BOOST_TEST((events.back().time == now));
}

BOOST_FIXTURE_TEST_CASE(bad_options_and_newer_state_are_refused, Managed) {
  BOOST_TEST(error_of([] { SandboxManager empty({}); }).details().problems.size() == 5U);
  BOOST_TEST(code_of_failure([&] { manager->assign("", {host}); }) == Errc::invalid_argument);
  BOOST_TEST(code_of_failure([&] { manager->assign("b", {top.path()}); }) ==
             Errc::invalid_argument);
  BOOST_TEST(code_of_failure([&] { manager->assign("b", {top / "no"}); }) == Errc::not_found);
  write_file(top / "state/owners.json", R"({"version":2})");
  BOOST_TEST(code_of_failure([&] { restart(); }) == Errc::state_error);
}

BOOST_FIXTURE_TEST_CASE(a_sandbox_with_work_left_behind_is_not_stopped, Managed) {
  out("echo 1 > new; ln -s /etc out");
  now += 1h;
  const auto swept = manager->sweep();
  BOOST_TEST(swept.stopped.empty());
  BOOST_TEST(contains(swept.failures.at(0).message, "'out'"));
  const auto error = error_of([&] { manager->release("ann"); });
  BOOST_TEST(error.errc() == Errc::conflict);
  BOOST_TEST(error.details().report.left_behind.at(0).path == "out");
  BOOST_TEST(out("readlink out; rm out") == "/etc\n");
  now += 1h;
  BOOST_TEST(manager->sweep().stopped == Names{"ann"});
  BOOST_TEST(read_file(host + "/new") == "1\n");
}

BOOST_FIXTURE_TEST_CASE(a_lost_sandbox_is_revived_from_its_last_revision, Managed) {
  out("echo saved > work");
  const auto saved = manager->save("ann").revision.value();
  sh(host, "echo host > later");
  for (int losses = 0; losses < 2; ++losses) {
    fs::remove_all(box());
    restart();
    const auto error = error_of([&] { out(":"); });
    BOOST_TEST(error.errc() == Errc::sandbox_lost);
    BOOST_TEST((losses != 0 || contains(error.message(), "revision " + std::to_string(saved))));
    BOOST_TEST(out("cat work later") == "saved\nhost\n");
  }
  manager->release("ann");
  BOOST_TEST(read_file(host + "/work") == "saved\n");
}

BOOST_FIXTURE_TEST_CASE(a_revival_has_what_a_restore_left_and_not_what_one_overtook, Managed) {
  const auto lose = [&] {
    fs::remove_all(box());
    BOOST_TEST(code_of_failure([&] { out(":"); }) == Errc::sandbox_lost);
  };
  out("echo 1 | tee taken left");
  manager->restore("ann", {.only = {"taken"}});
  lose();
  BOOST_TEST(out("cat taken left; rm left") == "1\n1\n");
  manager->restore("ann");
  lose();
  BOOST_TEST(out("test -e left || echo gone") == "gone\n");
}

BOOST_AUTO_TEST_SUITE_END()
