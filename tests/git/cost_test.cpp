#include "git/world.hpp"
#include "support/staged.hpp"

// A repository's content travels once, and a turn takes few calls.
BOOST_AUTO_TEST_SUITE(git_cost)
using namespace sandsync;
using namespace sandsync::test;

const std::string noise = "mkdir d; head -c 1000000 /dev/urandom | split -b 50000 - d/f\n";
const std::string commit_all = "git add -A 2>/dev/null; git commit -qm all\n";
const std::string times =
    "find . -name '.*' ! -name . -prune -o -type f -printf '%P %Ts\\n' | sort";

/// A sandbox with the programs of /usr/bin, but for git.
struct WithoutGit {
  TempDir bin;
  Transport transport = StreamTransport(ProcessRunner({.prefix = {"env", "PATH=" + bin.path()}}));

  WithoutGit() { sh(bin.path(), "ln -s /usr/bin/* .; rm git"); }
  /// In `script`, `$real` is the true one.
  void install(const std::string& script = R"(exec "$real" "$@")") const {
    sh(bin.path(), "printf '#!/bin/sh\\nreal=%s\\n%s\\n' \"$(command -v git)\" " +
                       shell_quote(script) + " > git; chmod 755 git");
  }
};

void check_exact(const GitWorld& world) {
  BOOST_TEST(Staged::fingerprint(world.sides.box) == Staged::fingerprint(world.sides.host));
  BOOST_TEST(world.box(times) == world.host(times));
}

BOOST_AUTO_TEST_CASE(files_that_git_can_give_are_not_sent_and_arrive_exactly) {
  const std::string attributes = R"(
    printf '*.txt text eol=crlf ident\n*.utf working-tree-encoding=UTF-16LE\n' > .gitattributes
    seq 2000 > lf.txt; echo '$Id$' >> lf.txt; seq 2000 | sed 's/$/\r/' > crlf.txt
    seq 2000 | iconv -t UTF-16LE > wide.utf; mv d/faa 'd/-a "b
    \c'; chmod 755 d/fab; chmod 400 d/fac; touch -d 2001-02-03 d/fad
  )";
  for (const std::string format : {"sha1", "sha256"}) {
    GitWorld world(OnStream().make(), "export GIT_DEFAULT_HASH=" + format + "\n" + new_repository +
                                          noise + attributes + commit_all +
                                          "echo edit >> d/fae; rm d/faf; echo new > new");
    BOOST_TEST(world.stage().traffic.bytes_sent < 1'150'000U);
    check_exact(world);
    const auto report = world.restore();
    BOOST_TEST(summary(report) == "");
    BOOST_TEST(report.traffic.calls == 1U);
    BOOST_TEST(world.box("ls -A .sandsync | grep -c checkout || :") == "0");
  }
}

BOOST_AUTO_TEST_CASE(nested_repositories_and_lfs_objects_travel_once_too) {
  if (!have_tool("git-lfs")) return;
  GitWorld world(OnStream().make(),
                 new_repository + "git lfs install --local >/dev/null; git lfs track 'd/*'\n" +
                     noise + commit_all + "mkdir in; cd in\n" + new_repository + noise +
                     commit_all);
  world.host("f=$(find .git/lfs/objects -type f | head -1); rm $f; head -c 50000 /dev/zero > $f");
  BOOST_TEST(world.stage().traffic.bytes_sent < 2'150'000U);
  check_exact(world);
}

BOOST_AUTO_TEST_CASE(where_a_checkout_fails_the_files_are_sent) {
  const WithoutGit sandbox;
  sandbox.install(R"(case $* in *checkout-index*) exit 1 ;; esac; exec "$real" "$@")");
  GitWorld world(sandbox.transport, new_repository + noise + commit_all);
  BOOST_TEST(world.stage().traffic.bytes_sent > 2'000'000U);
  check_exact(world);
  world.check_alike();
}

BOOST_AUTO_TEST_CASE(a_sandbox_gets_history_only_once_it_has_git) {
  const WithoutGit sandbox;
  GitWorld world(sandbox.transport, new_repository + noise + commit_all);
  const auto first = world.stage();
  BOOST_TEST(first.traffic.bytes_sent < 1'050'000U);
  BOOST_TEST(warns(first, "has no git"));
  world.box("[ ! -e .git ]; echo work > work");
  world.workspace.restore({.to_ref = "refs/heads/work"});
  BOOST_TEST(world.host("git show work:work") == "work");
  BOOST_TEST(world.restore().warnings.empty());
  world.host(commit_all + "echo more >> work");
  const auto later = world.stage();
  BOOST_TEST((later.traffic.calls == 1U && later.warnings.empty()));
  sandbox.install();
  world.stage();
  world.check_alike();
  world.box("git commit -qam agent");
  world.restore();
  world.check_alike();
}

BOOST_AUTO_TEST_CASE(a_repository_that_an_agent_began_without_history_holds_no_file_back) {
  const WithoutGit sandbox;
  sandbox.install("exit 1");
  GitWorld world(sandbox.transport);
  BOOST_TEST(warns(world.stage(), "has no git"));
  sandbox.install();
  const auto own = world.box(new_repository + "echo 2 > a\n" + commit_all + "git rev-parse HEAD");
  const auto report = world.restore();
  BOOST_TEST(summary(report) == "~a");
  BOOST_TEST(paths_in(report.left_behind) == ".git");
  world.host("echo 3 > b");
  BOOST_TEST(warns(world.stage(), "a repository of its own"));
  BOOST_TEST(world.box("cat b; git rev-parse HEAD") == "3\n" + own);
  world.stage({.replace = true});
  world.check_alike();
  BOOST_TEST(world.host("git cat-file -t " + own) == "commit");
}

BOOST_AUTO_TEST_CASE(a_commit_of_a_small_edit_is_small) {
  GitWorld world(OnStream().make(),
                 new_repository + "head -c 1000000 /dev/urandom > big\n" + commit_all);
  world.stage();
  for (const char* agent : {":", "git commit -qm agent --allow-empty"}) {
    world.box(agent);
    world.restore();
    world.host("echo more >> big\n" + commit_all);
    BOOST_TEST(world.stage().traffic.bytes_sent < 40'000U);
    world.check_alike();
  }
}

BOOST_AUTO_TEST_CASE(a_commit_arrives_although_the_sandbox_has_lost_the_base_of_its_delta) {
  GitWorld world(OnStream().make());
  world.stage();
  world.box("seq 2000 > lines; git commit -qam agent");
  world.restore();
  world.box("rm -f .git/objects/$(git rev-parse HEAD:lines | sed 's|..|&/|')");
  world.host("echo more >> lines\n" + commit_all);
  world.stage();
  BOOST_TEST(world.box("git show HEAD:lines") == world.host("cat lines"));
}

BOOST_AUTO_TEST_CASE(withheld_history_that_arrived_unnoticed_is_not_taken_for_the_agents) {
  const WithoutGit sandbox;
  GitWorld world(sandbox.transport);
  world.stage();
  sandbox.install();
  world.box("git init -q; git add a");
  BOOST_TEST(warns(world.stage(), "a repository of its own"));
  world.box("rm -rf .git; cp -r ../host/.git .");
  BOOST_TEST(!warns(world.stage(), "a repository of its own"));
  world.box("git commit -qm agent --allow-empty");
  world.restore();
  world.check_alike();
}

BOOST_AUTO_TEST_CASE(each_turn_takes_three_calls_and_leaves_no_job) {
  const TempDir temp;
  const ProcessRunner runner({.prefix = {"env", "TMPDIR=" + temp.path()}});
  for (const auto& transport :
       std::vector<Transport>{Base64TarTransport(runner), StreamTransport(runner)}) {
    GitWorld world(transport);
    world.stage();
    for (int turn = 0; turn < 3; ++turn) {
      world.host("echo host >> a");
      const auto before = transport.traffic().calls;
      world.stage({.then_run = true});
      const auto result =
          world.workspace.run("git rev-parse host/main; echo agent >> b; git commit -qam turn");
      BOOST_TEST(result.out == world.host("git rev-parse HEAD") + "\n");
      world.restore();
      BOOST_TEST(transport.traffic().calls - before == 3U);
      world.check_alike();
    }
    BOOST_TEST(world.restore().traffic.calls == 1U);
    BOOST_TEST(sh(temp.path(), "ls | grep job || :") == "");
  }
}

BOOST_AUTO_TEST_SUITE_END()
