#include <set>

#include "sandsync/detail/workspace/assets/assets.hpp"
#include "support/every_transport.hpp"
#include "support/staged.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(assets_and_projects)

using namespace sandsync;
using namespace sandsync::test;

struct World : TwoSides {
  Transport transport;
  std::string root = box + "/.sandsync/agent";
  std::string remembered;
  std::vector<std::string> lines;
  detail::ProgressEmitter progress{
      [this](const ProgressEvent& event) { lines.push_back(to_string(event)); }};

  World(Transport way, const std::string& setup) : TwoSides(setup), transport(std::move(way)) {}

  detail::ExtrasContext context() {
    return {.endpoint = endpoint_of(transport),
            .runtime_root = root,
            .bounds = box,
            .runtime_name = ".sandsync",
            .owner = "test",
            .progress = progress};
  }

  Report stage(const std::vector<Asset>& assets, const std::vector<Project>& projects = {}) {
    Report report;
    lines.clear();
    detail::stage_extras(context(), assets, projects, remembered, report);
    return report;
  }

  Report restore(const std::vector<Asset>& assets) {
    Report report;
    detail::restore_extras(context(), assets, remembered, report);
    return report;
  }

  /// The names that the last stage sent.
  [[nodiscard]] std::string sent() const {
    std::string names;
    for (const auto& line : lines) {
      const auto end = line.find(" to sandbox: 100%");
      if (end != std::string::npos) names += (names.empty() ? "" : " ") + line.substr(8, end - 8);
    }
    return names;
  }

  [[nodiscard]] std::string runtime_tree() const {
    sh("rm -rf " + root + "/.sync");
    return tree(root);
  }
};

std::string extract(const AssetPaths& paths) {
  return "tar -xf " + shell_quote(paths.archive) + " -C " + shell_quote(paths.dir);
}

EVERY_TRANSPORT_CASE(an_asset_lands_in_the_runtime_root_and_restore_leaves_it_alone) {
  World w(transport,
          "mkdir -p host/d box/.sandsync/agent; echo s > host/d/s; touch host/._s "
          "box/.sandsync/agent/earlier");
  const std::vector<Asset> assets{{.key = "my skills", .dir = w.host}};
  const auto report = w.stage(assets);
  BOOST_TEST(report.assets.at("my skills") == w.root + "/my skills");
  BOOST_TEST(w.runtime_tree() == "earlier my skills/ my skills/d/ my skills/d/s");
  BOOST_TEST(w.lines.front() == "Syncing runtime assets to sandbox");
  BOOST_TEST(w.lines.back() == "Syncing my skills to sandbox: 100% (2/2 B)");
  w.sh("echo changed > box/.sandsync/agent/my*/d/s");
  const auto calls = transport.traffic().calls;
  BOOST_TEST(w.restore(assets).warnings.empty());
  w.stage({});
  BOOST_TEST(transport.traffic().calls == calls);
  BOOST_TEST(w.sh("cat host/d/s") == "s");
}

EVERY_TRANSPORT_CASE(an_assets_excludes_apply_before_links_are_followed) {
  World w(transport,
          "echo a > outside/a; echo secret > outside/b; ln -s ../outside/{a,b} host;"
          "touch -a -d 2001-01-01 outside/b");
  const auto report =
      w.stage({{.key = "k", .dir = w.host, .exclude = {"b"}, .follow_symlinks = true}});
  BOOST_TEST(w.sh("cd box/.sandsync/agent/k; find . -mindepth 1 -printf '%P %y '; cat a") ==
             "a f a");
  BOOST_TEST(paths_in(report.skipped, w.host) == "b");
  BOOST_TEST(w.sh("stat -c %x outside/b").starts_with("2001"));
}

EVERY_TRANSPORT_CASE(a_provision_command_gets_a_private_plain_tar_and_its_helpers) {
  World w(transport, "chmod 700 host; echo token > host/auth");
  const auto provision = [](const AssetPaths& paths) {
    return shell_quote(paths.runtime_root + "/install") + " " + shell_quote(paths.archive) + " " +
           shell_quote(paths.dir);
  };
  const AssetHelper install{.name = "install",
                            .content =
                                "#!/bin/sh\nstat -c %a \"$1\" \"$2\" data > \"$2/modes\"\n"
                                "head -c 4 \"$1\" > \"$2/start\"; tar -xf \"$1\" -C \"$2\"\n",
                            .mode = 0700};
  w.stage(
      {{.key = "home", .dir = w.host, .helpers = {install, {"data", ""}}, .provision = provision}});
  BOOST_TEST(w.runtime_tree() == "data home/ home/auth home/modes home/start install");
  BOOST_TEST(w.sh("cd box/.sandsync/agent/home; cat auth modes start") ==
             "token\n600\n700\n600\nauth");
}

EVERY_TRANSPORT_CASE(a_failed_provision_leaves_no_secret_and_is_tried_again) {
  World w(transport, "echo token > host/auth; touch ready");
  const auto provision = [&](const AssetPaths& paths) {
    return "ls " + shell_quote(w.top / "ready") + " && " + extract(paths);
  };
  const std::vector<Asset> assets{{.key = "home", .dir = w.host, .provision = provision}};
  w.stage(assets);
  const auto saved = w.remembered;
  w.sh("rm -r ready box/.sandsync");
  const auto error = error_of([&] { w.stage(assets); });
  BOOST_TEST(error.errc() == Errc::command_failed);
  BOOST_TEST(contains(error.what(), "asset 'home'"));
  BOOST_TEST(w.sh("grep -rl token box || true") == "");
  w.sh("touch ready");
  w.remembered = saved;  // As if the process had died before it could save its state.
  w.stage(assets);
  BOOST_TEST(w.runtime_tree() == "home/ home/auth");
}

EVERY_TRANSPORT_CASE(a_private_asset_is_closed_to_others_also_over_an_open_directory) {
  World w(transport,
          "chmod 700 host; echo token > host/auth; chmod 644 host/auth;"
          "mkdir -p box/.sandsync/agent/old");
  w.stage({{.key = "new", .dir = w.host}, {.key = "old", .dir = w.host}});
  BOOST_TEST(w.sh("cd box/.sandsync/agent; stat -c %a new old") == "700\n700");
}

EVERY_TRANSPORT_CASE(only_what_changed_or_is_gone_is_sent_again) {
  World w(transport, "mkdir host/{a,b,p}; echo 1 | tee host/{a,b}/f > host/p/f");
  std::vector<Asset> assets{{.key = "a", .dir = w.host + "/a"},
                            {.key = "b", .dir = w.host + "/b", .helpers = {{"h", "1"}}}};
  const auto sent_after = [&](const std::string& script) {
    w.sh(script);
    const auto report = w.stage(assets, {{"p", w.host + "/p"}});
    BOOST_TEST(report.assets.size() + report.projects.size() == 3U);
    return w.sent();
  };
  BOOST_TEST(sent_after(":") == "a b project-p");
  const auto calls = transport.traffic().calls;
  BOOST_TEST(sent_after("touch host/a/f; sleep 0.05") == "");
  BOOST_TEST(transport.traffic().calls - calls <= 1U);
  BOOST_TEST(sent_after("cp -p host/a/f was; echo 2 > host/a/f; touch -r was host/a/f") == "a");
  BOOST_TEST(sent_after("mv host/p/f host/p/g; chmod +x host/a/f") == "a project-p");
  assets[1].helpers[0].content = "2";
  BOOST_TEST(sent_after(":") == "b");
  BOOST_TEST(sent_after("rm box/.sandsync/agent/h") == "b");
  BOOST_TEST(sent_after("rm -r box/.sandsync") == "a b project-p");
  BOOST_TEST(w.runtime_tree() == "a/ a/f b/ b/f h project-p/ project-p/g");
}

EVERY_TRANSPORT_CASE(a_link_that_the_agent_left_in_the_runtime_root_is_never_written_through) {
  World w(transport,
          "touch host/a; mkdir -p box/{src,.sandsync/agent}; touch box/src/work;"
          "cd box/.sandsync/agent; ln -s ../../src k; ln -s ../../src p;"
          "ln -s ../../src/work h");
  const std::vector<Asset> assets{{.key = "k", .dir = w.host, .helpers = {{"h", "text"}}},
                                  {.key = "p", .dir = w.host, .provision = extract}};
  w.stage(assets);
  BOOST_TEST(w.runtime_tree() == "h k/ k/a p/ p/a");
  BOOST_TEST(w.sh("ls box/src; cat box/src/work") == "work");
  w.sh(
      "rm -r box/.sandsync/agent; mkdir outside/k; touch outside/k/work;"
      "ln -s ../../outside box/.sandsync/agent");
  error_of([&] { w.stage(assets); });
  BOOST_TEST(w.tree("outside/k") == "work");
}

EVERY_TRANSPORT_CASE(a_restore_hook_reads_sandbox_files_and_is_missed_after_a_restart) {
  World w(transport, "echo old > host/auth; echo secret > outside/s");
  std::string got;
  const auto hook = [&](const AssetRestore& sandbox) {
    got = sandbox.read_file("auth").value_or("none") + sandbox.read_file("gone").value_or("none") +
          sandbox.read_file(sandbox.dir + "/auth").value_or("none");
    for (const char* path : {"leak", "../../../../outside/s"}) {
      BOOST_TEST(error_of([&] { sandbox.read_file(path); }).errc() == Errc::not_confined);
    }
  };
  const std::vector<Asset> assets{{.key = "home", .dir = w.host, .restore = hook}};
  BOOST_TEST(contains(w.restore(assets).warnings.at(0), "never staged"));
  w.stage(assets);
  w.sh("top=$PWD; cd box/.sandsync/agent/home; echo new > auth; ln -s $top/outside/s leak");
  BOOST_TEST(w.restore(assets).warnings.empty());
  BOOST_TEST(got == "new\nnonenew\n");
  BOOST_TEST(contains(w.restore({}).warnings.at(0), "'home' was not restored"));
}

BOOST_AUTO_TEST_CASE(a_hook_that_throws_does_not_stop_the_others) {
  World w(LocalTransport(), "");
  bool called = false;
  const std::vector<Asset> assets{
      {.key = "a", .dir = w.host, .restore = [](const auto&) { throw std::out_of_range("a"); }},
      {.key = "b", .dir = w.host, .restore = [&](const auto&) { called = true; }}};
  w.stage(assets);
  BOOST_CHECK_THROW(w.restore(assets), std::out_of_range);
  BOOST_TEST(called);
}

BOOST_AUTO_TEST_CASE(names_that_are_not_simple_or_collide_are_refused_before_anything_is_written) {
  World w(LocalTransport(), "");
  const Asset good{.key = "good", .dir = w.host};
  const auto refused = [&](const Asset& asset, const std::vector<Project>& projects = {}) {
    return error_of([&] { w.stage({good, asset}, projects); }).errc() == Errc::invalid_argument;
  };
  for (const char* name : {"../x", "..", "a/b", "a\\b", "", "."}) {
    BOOST_TEST(refused({.key = name, .dir = w.host}), name);
    BOOST_TEST(refused({.key = "k", .dir = w.host, .helpers = {{name}}}), name);
    BOOST_TEST(refused({.key = "k", .dir = w.host}, {{name, w.host}}), name);
  }
  BOOST_TEST(refused(good));
  BOOST_TEST(refused({.key = ".sync", .dir = w.host}));
  BOOST_TEST(refused({.key = "k", .dir = w.host, .helpers = {{"good"}}}));
  BOOST_TEST(refused({.key = "project-p", .dir = w.host}, {{"p", w.host}}));
  BOOST_TEST(error_of([&] { w.stage({good, {"k", w.top / "gone"}}); }).errc() == Errc::not_found);
  BOOST_TEST(w.tree("box") == "");
}

EVERY_TRANSPORT_CASE(a_project_honours_its_own_ignore_files) {
  World w(transport, R"(cd host; mkdir build d; echo build > .gitignore; echo '*.o' > d/.gitignore
    touch build/x d/a.{c,o} top.o)");
  const auto report = w.stage({}, {{"docs", w.host}});
  BOOST_TEST(w.tree(report.projects.at("docs")) == ".gitignore d/ d/.gitignore d/a.c top.o");
  BOOST_TEST(paths_in(report.skipped, w.host) == "build d/a.o");
}

BOOST_AUTO_TEST_CASE(a_project_takes_exclude_patterns_too) {
  World w(LocalTransport(), "cd host; echo a > .gitignore; touch a b c");
  const auto report = w.stage({}, {{.id = "docs", .dir = w.host, .exclude = {"b"}}});
  BOOST_TEST(w.tree(report.projects.at("docs")) == ".gitignore c");
}

BOOST_AUTO_TEST_CASE(a_project_in_git_sends_what_is_tracked_and_no_history) {
  World w(LocalTransport(),
          R"(cd host; git init -q; mkdir node_modules; echo .env > .git/info/exclude
    touch .env node_modules/{patched,other}; git add -f node_modules/patched)");
  const auto report = w.stage({}, {{"docs", w.host}});
  BOOST_TEST(w.tree(report.projects.at("docs")) == "node_modules/ node_modules/patched");
  BOOST_TEST(paths_in(report.skipped, w.host) == ".env .git node_modules/other");
}

BOOST_AUTO_TEST_CASE(each_asset_or_project_is_one_operation_with_its_access_intents) {
  const FakeOperationProvider provider;
  World w(make_transport(provider), "echo token > host/auth");
  w.stage({{.key = "plain", .dir = w.host},
           {.key = "home", .dir = w.host, .helpers = {{"h", "text"}}, .provision = extract}},
          {{"docs", w.host}});
  std::vector<SandboxSyncOperation> all;
  for (const auto& call : provider.calls->sync_ins) all.insert(all.end(), call.begin(), call.end());
  BOOST_REQUIRE(all.size() == 3);
  BOOST_TEST(provider.calls->execs.size() == 1U);  // The probe.
  std::set<std::string> ids;
  std::string intents;
  for (const auto& operation : all) {
    ids.insert(operation.id);
    BOOST_TEST(detail::from_hex(operation.id).has_value());
    for (const auto& file : operation.files) {
      intents += file.access == Access::read_write ? "rw:" : "ro:";
      intents += file.writable_path.value_or("") + " ";
      BOOST_TEST(file.mode.value_or(0) == 0600);
    }
    intents += "| ";
  }
  BOOST_TEST(ids.size() == 3U);
  BOOST_TEST(intents == "rw:" + w.root + "/plain | rw:" + w.root + "/home ro: | ro: | ");
  const auto command = extract({.archive = w.root + "/home-upload.tar", .dir = w.root + "/home"});
  BOOST_TEST(std::count_if(all[1].post_upload.begin(), all[1].post_upload.end(),
                           [&](const auto& given) { return given.command == command; }) == 1);
}

EVERY_TRANSPORT_CASE(nothing_in_the_sandbox_shows_a_credential_to_others_on_the_way) {
  World w(transport, "echo token > host/auth; chmod 600 host/auth");
  const auto provision = [&](const AssetPaths& paths) {
    return "find " + shell_quote(w.box) + " -type d ! -perm -001 -prune -o -type f -perm -004 " +
           "-print > " + shell_quote(w.top / "open") + " && " + extract(paths);
  };
  w.stage({{.key = "plain", .dir = w.host},
           {.key = "home", .dir = w.host, .helpers = {{"h", "token"}}, .provision = provision}});
  BOOST_TEST(w.sh("cat open; find box -type f -perm /077") == "");
  BOOST_TEST(w.sh("cat box/.sandsync/agent/{plain,home}/auth") == "token\ntoken");
}

EVERY_TRANSPORT_CASE(a_project_that_fails_is_reported_and_the_others_arrive) {
  World w(transport, "mkdir host/{ok,torn}; touch host/ok/a; echo b > host/torn/b");
  const auto report = [&] {
    const FailingCalls fault("read", EIO, 1, 1);
    return w.stage(
        {}, {{"gone", w.host + "/gone"}, {"torn", w.host + "/torn"}, {"\"ok\"", w.host + "/ok"}});
  }();
  BOOST_REQUIRE(report.failed_projects.size() == 2);
  BOOST_TEST(report.failed_projects[0].id == "gone");
  BOOST_TEST(contains(report.failed_projects[0].cause, "/gone' does not exist"));
  BOOST_TEST(report.failed_projects[1].id == "torn");
  BOOST_TEST(contains(report.failed_projects[1].cause, "Input/output error"));
  BOOST_TEST(projects_json(report) == R"({"\"ok\"":")" + w.root + R"(/project-\"ok\""})");
  BOOST_TEST(w.sh("ls box/.sandsync/agent/*") == "a");
}

BOOST_AUTO_TEST_SUITE_END()
