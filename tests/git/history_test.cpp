#include "git/fixture.hpp"
#include "sandsync/detail/endpoint/local/git.hpp"

BOOST_AUTO_TEST_SUITE(git_history)
using namespace sandsync;
using namespace sandsync::test;
namespace git = detail::git;

/// Two repositories between which history alone moves.
struct Pair {
  TempDir root;
  std::string state;
  Limits limits;

  explicit Pair(const std::string& setup = two_commits) {
    sh(root.path(), "mkdir host box scratch; cd host; " + setup);
    stage();
    box("git checkout -q .");
  }

  std::string host(const std::string& script) const { return sh(root / "host", script); }
  std::string box(const std::string& script) const { return sh(root / "box", script); }
  [[nodiscard]] git::Repository repository() const { return *git::Repository::find(root / "host"); }

  [[nodiscard]] git::History history() const {
    return {repository(), {"", ".sandsync", "k", root / "scratch", limits}, state};
  }

  void stage() {
    auto out = history();
    if (out.needs_status({})) git::read_local_status({&out}, root / "box");
    const auto push = out.plan_push({});
    git::push_locally(out, root / "box", push);
    state = push.state;
  }

  [[nodiscard]] git::Outcome fetch() const {
    auto in = history();
    git::read_local_status({&in, git::Ask::all}, root / "box");
    const auto arrival = in.receive();
    const auto allow = [](const git::Changes&, const git::Args&) { return git::Args(); };
    auto outcome = arrival.conclude(arrival.decide(false, allow, true), {}, true);
    arrival.store().keep();
    return outcome;
  }

  /// Receives what `script` prints as though it were the sandbox's reply.
  [[nodiscard]] Error refusal_of(const std::string& script) const {
    box("{ " + script + "\n} > ../reply");
    const auto before = host("find .git -type f | sort");
    auto error = error_of([&] {
      auto in = history();
      in.open_status().write(read_file(root / "reply"));
      static_cast<void>(in.receive());
    });
    BOOST_TEST(host("find .git -type f | sort") == before);
    return error;
  }
};

const std::string says_head =
    R"sh(printf 'head %s refs/heads/main\n\0\0' "$(git rev-parse HEAD)"; )sh";

BOOST_AUTO_TEST_CASE(a_plan_can_be_stored_repeated_and_undone) {
  for (const std::string move : {"", "git checkout -qb fix;", "git checkout -q --detach;"}) {
    const Pair pair(two_commits + (contains(move, "--detach") ? move : ""));
    const std::string where = "git rev-parse HEAD --symbolic-full-name HEAD; git ls-files -s";
    const auto before = pair.host(where + "; git branch");
    pair.box(move + "echo 1 > a; git rm -q b; git commit -qam one");
    const auto plan = git::parse_plans(git::serialize_plans({pair.fetch().plan})).at(0);
    BOOST_TEST(pair.host(where + "; git branch") == before);
    for (int round = 0; round < 2; ++round) {
      BOOST_TEST(plan.apply(pair.repository()));
      BOOST_TEST(pair.host(where) == pair.box(where));
    }
    for (int round = 0; round < 2; ++round) {
      BOOST_TEST(plan.undo(pair.repository()));
      BOOST_TEST(pair.host(where + "; git branch") == before);
    }
    BOOST_TEST(pair.host("git rev-parse " + plan.rescue_ref) == pair.box("git rev-parse HEAD"));
  }
}

BOOST_AUTO_TEST_CASE(a_commit_made_after_planning_is_never_overwritten) {
  const Pair pair;
  const auto theirs = pair.box("echo 1 > a; git commit -qam one; git rev-parse HEAD");
  const auto plan = pair.fetch().plan;
  const auto ours = pair.host("echo 2 > b; git commit -qam late; git rev-parse HEAD");
  BOOST_TEST(!plan.apply(pair.repository()));
  BOOST_TEST(pair.host("git rev-parse HEAD; git status --porcelain") == ours);
  BOOST_TEST(pair.host("git rev-parse " + plan.rescue_ref) == theirs);
  BOOST_TEST(!plan.can_undo(pair.repository()));
}

BOOST_AUTO_TEST_CASE(a_later_stage_sets_history_and_the_index) {
  Pair pair;
  const std::string where =
      "git branch --show-current; git ls-files -s; git rev-parse -q --verify HEAD || :";
  for (const char* move :
       {"echo 1 > a; git commit -qam one", "git commit -q --amend -m again",
        "git checkout -qb old HEAD~2", "echo staged > a; git add a", "git reset -q --hard",
        "git checkout -q --detach main", "git checkout -q --orphan fresh"}) {
    BOOST_TEST_CONTEXT(move) {
      pair.host(move);
      pair.stage();
      BOOST_TEST(pair.box("git fsck --no-dangling 2>/dev/null; " + where) == pair.host(where));
      BOOST_TEST(!pair.history().needs_status({}));
    }
  }
}

BOOST_AUTO_TEST_CASE(malformed_and_incomplete_replies_are_refused) {
  const Pair pair;
  pair.box("echo 1 > a; git commit -qam one");
  const std::string pack = "echo HEAD | git pack-objects -q --revs --stdout";
  for (const std::string& reply :
       {says_head, says_head + pack + " | head -c -60", says_head + "echo rubbish, and more",
        std::string(R"(printf 'head --all\n\0\0')"), std::string("echo absent")}) {
    BOOST_TEST(pair.refusal_of(reply).errc() == Errc::corrupt_data, reply);
  }
  const auto commit_alone =
      pair.refusal_of(says_head + "git rev-parse HEAD | git pack-objects -q --stdout");
  BOOST_TEST(commit_alone.errc() == Errc::git_failed);
  BOOST_TEST(pair.refusal_of(R"(printf 'absent\n\0A\0../x\0\0')").errc() == Errc::not_confined);
}

BOOST_AUTO_TEST_CASE(a_commit_that_holds_a_git_directory_is_refused) {
  const Pair pair;
  pair.box(R"sh(tree=$(printf '040000 tree %s\t.GIT\n' "$(git rev-parse HEAD:)" | git mktree)
    git update-ref HEAD "$(git commit-tree -p HEAD -m bad "$tree")")sh");
  const auto error = error_of([&] { static_cast<void>(pair.fetch()); });
  BOOST_TEST(error.errc() == Errc::git_failed);
  BOOST_TEST(contains(error.what(), "hasDotgit"));
}

BOOST_AUTO_TEST_CASE(history_is_bounded_by_what_it_unpacks_to) {
  Pair pair;
  pair.limits = {.max_bytes = 100'000, .max_files = 1000};
  pair.box("head -c 1000000 /dev/zero > big; git add big; git commit -qm big");
  BOOST_TEST(error_of([&] { static_cast<void>(pair.fetch()); }).errc() == Errc::limit_exceeded);
  pair.box(R"sh(tree=$(git mktree </dev/null)
    for level in $(seq 12); do tree=$(for n in 0 1 2 3 4 5 6 7 8 9; do printf '040000 tree %s\t%s\n' $tree $n; done | git mktree); done
    git update-ref HEAD "$(git commit-tree -p HEAD~ -m wide "$tree")")sh");
  const auto wide = pair.refusal_of(says_head + "echo HEAD | git pack-objects -q --revs --stdout");
  BOOST_TEST(contains(wide.what(), "more than 2000000 files"));
}

BOOST_AUTO_TEST_CASE(a_local_sandboxs_configuration_hooks_and_links_are_not_used) {
  Pair pair;
  pair.box(R"sh(printf '#!/bin/sh\ntouch %s/../ran\n' "$PWD" > ../tool; chmod +x ../tool
    for hook in reference-transaction post-index-change; do cp ../tool .git/hooks/$hook; done
    git config core.fsmonitor "$PWD/../tool"; echo '[broken' >> .git/config
    mkdir ../outside; rm -rf .git/logs; ln -s ../../outside .git/refs/heads/linked
    echo 1111111111111111111111111111111111111111 > ../outside/branch; rm .git/packed-refs
    mkfifo .git/packed-refs)sh");
  const auto commit = pair.host("echo 1 > a; git commit -qam one; git rev-parse HEAD");
  pair.stage();
  BOOST_TEST(pair.fetch().plan.kept.empty());
  BOOST_TEST(pair.box("cat .git/refs/heads/main; ls ../outside; test ! -e ../ran") ==
             commit + "\nbranch");
}

BOOST_AUTO_TEST_CASE(credentials_are_taken_out_of_every_form_of_address) {
  for (const auto& [url, plain] : std::map<std::string, std::string>{
           {"https://user:secret@example.com/r.git", "https://example.com/r.git"},
           {"https://secret@example.com:8443/a@b.git", "https://example.com:8443/a@b.git"},
           {"https://example.com:8443/a@b.git", "https://example.com:8443/a@b.git"},
           {"https://user:se/cret@example.com/r?token=secret", "https://example.com/r"},
           {"ssh://git:secret@[::1]:22/r", "ssh://git@[::1]:22/r"},
           {"git@example.com:team/r.git", "git@example.com:team/r.git"},
           {"ext::tool secret", ""}}) {
    BOOST_TEST(git::without_credentials(url) == plain);
  }
}

BOOST_AUTO_TEST_SUITE_END()
