#include "places/mounted.hpp"
#include "places/userlands.hpp"
#include "sandsync/testing/conformance.hpp"
#include "support/every_transport.hpp"

BOOST_AUTO_TEST_SUITE(shells)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

/// Gives each command to a script, as its third argument.
ProcessRunner through(const std::string& script) {
  return ProcessRunner({.prefix = {"bash", "-c", script, "provider"}});
}

testing::Finding finding_of(const testing::ConformanceReport& report,
                            std::string_view requirement) {
  const auto found =
      std::ranges::find(report.findings, requirement, &testing::Finding::requirement);
  BOOST_REQUIRE(found != report.findings.end());
  return *found;
}

BOOST_AUTO_TEST_CASE(a_bsd_userland_works) {
  if (!have_tool("bsdtar")) return;
  const auto bsd = Userland::bsd();
  const Staged staged(Base64TarTransport(bsd.runner()));
  check_turns(staged);
  pull(staged.transport, staged.sides.box, staged.sides.top / "outside");
  BOOST_TEST(Staged::fingerprint(staged.sides.top / "outside") ==
             Staged::fingerprint(staged.sides.host));
  const auto tools = diagnose(staged.transport).tools;
  for (const char* name : {"bsd-tar", "stat", "uniq"})
    BOOST_TEST(std::ranges::count(tools, name) == 1, name);
  for (const char* name : {"gnu-tar", "gnu-find", "comm"})
    BOOST_TEST(std::ranges::count(tools, name) == 0, name);
}

BOOST_AUTO_TEST_CASE(bsdtar_keeps_names_that_look_like_windows_paths) {
  if (!have_tool("bsdtar")) return;
  const auto bsd = Userland::bsd();
  const Staged w(
      StreamTransport(bsd.runner()),
      R"(echo 1 > y; echo 2 > z:y; echo 3 > '\b'; mkdir D:d; truncate -s 3M D:d/sparse)");
  w.stage();
  w.check_same();
  w.box(R"(echo 4 | tee -a z:y '\b')");
  BOOST_TEST(summary(w.restore()) == R"(~\b ~z:y)");
  w.check_same();
}

BOOST_AUTO_TEST_CASE(gnu_tar_and_find_work_beside_an_old_busybox) {
  const Userland mixed("refusing comm -z; refusing uniq -z");
  check_turns(Staged(StreamTransport(mixed.runner())));
}

BOOST_AUTO_TEST_CASE(a_sandbox_that_could_not_be_restored_from_is_refused_untouched) {
  for (const auto& [name, changes] :
       std::map<std::string, std::string>{{"stat", "refusing find -printf; refusing stat '-*'"},
                                          {"sort", "refusing sort -z"},
                                          {"xargs", "refusing xargs -0"},
                                          {"find", "refusing find +"},
                                          {"tar", "refusing tar -cf"},
                                          {"base64", "refusing base64 -d"},
                                          {"uniq", "rm comm tr; refusing uniq -z"}}) {
    const Userland broken(changes);
    const Staged staged(Base64TarTransport(broken.runner()), "echo 0 >a");
    for (const auto& error :
         {error_of([&] { staged.stage(); }), error_of([&] { diagnose(staged.transport); })}) {
      BOOST_TEST(error.errc() == Errc::missing_tool);
      BOOST_TEST(contains(error.message(), "'" + name + "'"), error.message());
    }
    BOOST_TEST(staged.sides.tree("box") == "");
  }
}

BOOST_AUTO_TEST_CASE(declared_tools_that_cannot_list_fail_the_stage) {
  const Userland broken("refusing stat '-*'");
  const std::vector<std::string> tools{"tar", "find", "stat", "sort", "uniq", "xargs", "gzip"};
  const Staged staged(StreamTransport(broken.runner(), {.limits = {.tools = tools}}), "echo 0 >a");
  BOOST_TEST(contains(error_of([&] { staged.stage(); }).what(), "stat takes neither"));
}

BOOST_AUTO_TEST_CASE(the_providers_own_shell_does_not_matter_and_the_kit_names_it) {
  for (const std::string shell : {"zsh -f", "fish -N", "tcsh -f"}) {
    if (!have_tool(shell.substr(0, shell.find(' ')))) continue;
    const auto provider = through("printf '%s\\n' \"$3\" | " + shell + " 2>&1");
    const Staged staged(Base64TarTransport{provider});
    check_turns(staged);
    BOOST_TEST(staged.workspace().run("x='a b'; set -- $x none*; echo $#").out == "3\n");
  }
  if (!have_tool("zsh")) return;
  const TempDir scratch;
  auto zsh = through("exec zsh -fc \"$3\"");
  const auto report = testing::check_runner(zsh, {.sandbox_dir = scratch.path()});
  BOOST_TEST(report.passed(), to_string(report));
  BOOST_TEST(contains(finding_of(report, "runner.shell").detail, "no POSIX sh"));
}

BOOST_AUTO_TEST_CASE(a_stream_whose_input_never_ends_goes_in_blocks) {
  // The pipe's reader holds it open for writing too.
  const auto endless =
      through(R"sh(pipe=$(mktemp -u); mkfifo "$pipe"; exec 4<&0 <>"$pipe"; rm "$pipe"
    exec 5>&0; cat <&4 >&5 2>/dev/null & exec "$@" 4<&- 5>&-)sh");
  check_turns(Staged(StreamTransport(endless, {.call_timeout = 20s, .retries = 0})));
}

BOOST_AUTO_TEST_CASE(commands_run_where_only_the_workspace_is_writable) {
  if (!have_tool("bwrap") || !OnBusyBox::present() || !is_root()) return;
  for (const auto& path : {detail::environment("PATH"), OnBusyBox::bin()}) {
    Staged staged(LocalTransport(), "echo 0 >a");
    const auto& box = staged.sides.box;
    staged.transport = Base64TarTransport(
        ProcessRunner({.prefix = {"bwrap", "--ro-bind", "/", "/", "--dev-bind", "/dev/null",
                                  "/dev/null", "--dev-bind", "/dev/zero", "/dev/zero", "--bind",
                                  box, box, "--chdir", box, "--setenv", "PATH", path}}));
    staged.stage();
    BOOST_TEST(staged.workspace().run("echo 1 >a; ls -A").out == ".sandsync\na\n");
    BOOST_TEST(summary(staged.restore()) == "~a");
  }
}

Transport as_nobody() {
  return StreamTransport(
      ProcessRunner({.prefix = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                                "env", "-C", "/", "HOME=/nonexistent"}}));
}

BOOST_AUTO_TEST_CASE(an_image_of_roots_that_is_open_to_all_can_be_attached_and_changes_no_mode) {
  if (!is_root()) return;
  const Staged staged(as_nobody(), "mkdir src; echo new >src/f; echo same >src/g");
  staged.box("chmod 755 ..; mkdir src; echo old >src/f; echo same >src/g; chmod -R a+rwX .");
  BOOST_TEST(
      contains(staged.stage({.attach = true}).warnings.at(0), "did not take the mode of 'src'"));
  BOOST_TEST(staged.box("cat src/f") == "new");
  staged.box("echo edit >>src/g; rm .sandsync/default/.sync/list.*");
  BOOST_TEST(summary(staged.restore()) == "~src/g");
  BOOST_TEST(staged.host("stat -c %a src src/f src/g") == "755\n644\n644");
}

BOOST_AUTO_TEST_CASE(git_works_with_no_home_in_another_users_directory) {
  if (!is_root()) return;
  const Staged staged(as_nobody(),
                      "git init -q; echo 0 >a; git add a; git -c user.name=T -c "
                      "user.email=t@example.com commit -qm 0");
  staged.box("chmod 755 ..; chmod 777 .");
  staged.stage();
  const Environment own{
      {"GIT_CONFIG_COUNT", "1"}, {"GIT_CONFIG_KEY_0", "user.name"}, {"GIT_CONFIG_VALUE_0", "Own"}};
  const auto result = staged.workspace().run("echo 1 >a; git commit -qam work", {.env = own});
  BOOST_TEST(result.status == 0, result.err);
  staged.restore();
  BOOST_TEST(staged.host("git log -1 --format='%an %s'") == "Own work");
}

BOOST_AUTO_TEST_CASE(a_real_container_with_a_read_only_root_works) {
  if (!have_tool("runc") || !OnBusyBox::present() || !is_root()) return;
  Staged staged(LocalTransport{});
  const auto runc = sh("/", "PATH=$PATH:/usr/sbin; command -v runc");
  const auto records = staged.sides.top / "records";
  const auto name = "test-" + detail::random_id();
  const auto run = "PATH=$PATH:/usr/sbin; runc --root " + shell_quote(records);
  const auto [status, output] = try_sh(staged.sides.top.path(), R"sh(
    mkdir -p rootfs/{bin,tmp,work}; cp "$(type -P busybox)" rootfs/bin/
    for library in $(ldd rootfs/bin/busybox | grep -o '/[^ ]*'); do cp --parents -L "$library" rootfs; done
    chroot rootfs /bin/busybox --install -s /bin
    )sh" + run + R"sh( spec
    jq --arg box "$PWD/box" '.process += {terminal: false, args: ["sleep", "300"]} | del(.process.rlimits)
      | .mounts = [(.mounts[] | select(.destination | test("^/(proc|dev)$"))),
                   {destination: "/work", type: "bind", source: $box, options: ["bind"]}]' config.json >edited
    mv edited config.json
    )sh" + run + " run -d " + name + " </dev/null >log 2>&1 || { cat log; false; }");
  if (status != 0) {
    std::cerr << "*** NOT RUN: this machine does not let runc start a container: " << output
              << '\n';
    return;
  }
  const std::shared_ptr<void> container(nullptr,
                                        [&](void*) { try_sh("/", run + " delete -f " + name); });
  staged.transport =
      Base64TarTransport(ProcessRunner({.prefix = {runc, "--root", records, "exec", name}}));
  staged.options.sandbox_dir = "/work";
  check_turns(staged);
  BOOST_TEST(staged.workspace().run("cat a; test -e /usr || echo contained").out ==
             "1\n2\ncontained\n");
}

BOOST_AUTO_TEST_SUITE_END()
