#include "support/every_transport.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(watches)
using namespace sandsync;
using namespace sandsync::test;

constexpr const char* repository = R"(git init -q; git config user.name Test
  git config user.email test@example.com; seq 9 > a; echo 0 > b; git add .; git commit -qm first)";
constexpr const char* as_agent =
    "git() { command git -c user.name=A -c user.email=a@example.com \"$@\"; }; ";

/// A watch on a thread of its own, which has made its first round.
class Watching {
 public:
  explicit Watching(const Staged& w, WatchOptions options = {}) : w_(&w) {
    options.stop = stop_.get_token();
    options.on_round = [this](const WatchRound& round) {
      const std::lock_guard lock(mutex_);
      rounds_ += (round.from == Side::host ? "[host " : "[sandbox ") + summary(round.report);
      for (const auto& warning : round.report.warnings) rounds_ += " " + warning;
      rounds_ += (round.error ? " " + round.error->message() : "") + "]";
    };
    last_ = std::async(std::launch::async, [&w, options] { return w.workspace().watch(options); });
    until_told("[host");
  }
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;
  Watching(Watching&&) = delete;
  Watching& operator=(Watching&&) = delete;
  ~Watching() { stop_.request_stop(); }

  [[nodiscard]] std::string rounds() const {
    const std::lock_guard lock(mutex_);
    return rounds_;
  }

  void until_told(const std::string& part) const {
    wait(part, [&] { return contains(rounds(), part); });
  }

  /// The script runs in the directory that holds both sides.
  void until(const std::string& script) const {
    wait(script, [&] { return try_sh(w_->sides.top.path(), "exec 2>&1; " + script).first == 0; });
  }

  Report end() {
    stop_.request_stop();
    return last_.get();
  }

  Error failure() {
    BOOST_REQUIRE(last_.wait_for(std::chrono::minutes(2)) == std::future_status::ready);
    return error_of([&] { last_.get(); });
  }

 private:
  void wait(const std::string& what, const std::function<bool()>& is_done) const {
    for (int waits = 0; !is_done(); ++waits) {
      BOOST_REQUIRE_MESSAGE(waits < 1200, "never: " << what << "; rounds: " << rounds());
      std::this_thread::sleep_for(Duration(50));
    }
  }

  const Staged* w_;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  std::string rounds_;
  std::future<Report> last_;
};

EVERY_TRANSPORT_CASE(edits_go_both_ways_once_and_a_last_round_follows) {
  const Staged w(transport, "echo 0 > a");
  Watching watch(w);
  w.sides.sh("mkdir -p new/deep; echo host > new/deep/f; mv new host");
  watch.until_told("+new/deep/f]");
  w.sides.sh("echo agent > a; mv a box");
  watch.until_told("[sandbox ~a]");
  w.host("rm -r new/deep");
  watch.until_told("-new/deep/f]");
  BOOST_TEST(watch.rounds() ==
             "[host +a][host +new +new/deep +new/deep/f][sandbox ~a][host -new/deep -new/deep/f]");
  w.sides.sh("echo last > box/b; echo last > host/c");
  BOOST_TEST(watch.end().left_behind.empty());
  w.check_same();
}

EVERY_TRANSPORT_CASE(a_stop_in_the_first_stage_still_brings_the_work_back) {
  Staged w(transport, "echo 0 > a");
  std::stop_source stop;
  const auto stopped_watch = [&](const StageOptions& stage) {
    stop = {};
    return w.workspace().watch({.stage = stage, .stop = stop.get_token()});
  };
  w.options.on_progress = [&](const ProgressEvent& /*event*/) { stop.request_stop(); };
  BOOST_TEST(error_of([&] { stopped_watch({}); }).errc() == Errc::cancelled);

  w.stage();
  w.sides.sh("echo agent > box/a; echo host > host/b");
  for (const auto& stage : {StageOptions{.replace = true}, {.from = 1}, {.send_only = {"a"}}})
    BOOST_TEST(error_of([&] { stopped_watch(stage); }).errc() == Errc::cancelled);
  BOOST_TEST(w.host("cat a") == "0");
  BOOST_TEST(summary(stopped_watch({})) == "~a");
  BOOST_TEST(w.host("cat a b") == "agent\nhost");
}

using TwoWays = std::tuple<OnLocal, OnStream>;

BOOST_AUTO_TEST_CASE_TEMPLATE(commits_go_both_ways_and_git_is_waited_for, Way, TwoWays) {
  const Staged w(Way().make(), repository);
  Watching watch(w);
  const auto* same_head = "test $(git -C host rev-parse HEAD) = $(git -C box rev-parse HEAD)";
  w.box(as_agent + std::string("git commit -q --allow-empty -m agent"));
  watch.until(same_head);
  watch.until("git -C host commit -q --allow-empty -m host");
  watch.until(same_head);
  BOOST_TEST(w.box("git log --format=%s") == "host\nagent\nfirst");

  for (const std::string side : {"host", "box"}) {
    w.sides.sh("mkdir " + side + "/.git/rebase-merge");
    watch.until("date +%N > host/busy; sleep 0.3; ! cmp host/busy box/busy");
    watch.until_told("git is at work in '" + w.sides.top / side);
    w.sides.sh("touch host/h-" + side + " box/b-" + side + "; sleep 1.5");
    BOOST_TEST(w.sides.sh("find . -name '?-" + side + "' | wc -l") == "2");
    w.sides.sh("rmdir " + side + "/.git/rebase-merge");
    watch.until("test -e box/h-" + side + " -a -e host/b-" + side);
  }
}

BOOST_AUTO_TEST_CASE(edits_to_one_file_merge_or_are_both_kept) {
  const Staged w(StreamTransport(ProcessRunner{}), repository);
  w.stage();
  w.sides.sh(
      "sed -i 1s/.*/host/ host/a; sed -i 9s/.*/agent/ box/a; echo h > host/b; echo s > box/b");
  Watching watch(w);
  const auto last = watch.end();
  BOOST_TEST(w.box("sed -n '1p;9p' a; cat b") == "host\nagent\nh");
  BOOST_TEST(w.host("cat " + last.conflicts.at(0).kept_at) == "s");
}

/// A connection that can be cut.
struct Cable {
  std::atomic<bool> is_cut{false};

  ExecResult exec(const ExecRequest& request) const {
    if (is_cut) throw Error(Errc::not_started, "the cable is cut");
    return ProcessRunner().exec(request);
  }
};

BOOST_AUTO_TEST_CASE(it_outlasts_a_dropped_connection_and_a_recycled_sandbox) {
  const auto cable = std::make_shared<Cable>();
  const Staged w(Base64TarTransport(cable, {.retries = 0}), "echo 0 > a; touch ../outside/skill");
  Watching watch(w, {.stage = {.assets = {{.key = "k", .dir = w.sides.top / "outside"}}}});
  cable->is_cut = true;
  w.sides.sh("echo 1 > host/a; echo 2 > box/b");
  watch.until_told("the cable is cut");
  cable->is_cut = false;
  watch.until("grep 1 box/a && grep 2 host/b");
  w.sides.sh("mv box gone");
  watch.until("grep 1 box/a && grep 2 box/b && test -e box/.sandsync/default/k/skill");
  watch.end();
  w.check_same();
}

BOOST_AUTO_TEST_CASE(new_rules_and_other_commands_take_effect_while_it_runs) {
  const Staged w(StreamTransport(ProcessRunner{}), repository);
  Watching watch(w);
  w.host("echo '*.log' > .gitignore; echo '*.tmp' > .sandsyncignore; touch x.log x.tmp y");
  watch.until("test -e box/y");
  w.box("echo 1 > b");
  w.stage();
  watch.until("grep 1 host/b");
  BOOST_TEST(w.box("ls") == "a\nb\ny");
}

BOOST_AUTO_TEST_CASE(rules_that_go_missing_release_nothing_until_the_user_stages) {
  const Staged w(LocalTransport(), repository + std::string(R"(; git branch old
    echo .env > .gitignore; echo prod > .sandsyncignore; git add .; git commit -qm rules)"));
  Watching watch(w);
  w.host("touch .env prod .env~ .env.swp .prod.swp '#prod#' a~");
  watch.until("test -e box/a~");
  w.host("git checkout -q old");
  watch.until("test ! -e box/.gitignore -a ! -e box/.sandsyncignore");
  watch.until_told("stays home until you stage, or watch again: '.env'");
  watch.end();
  BOOST_TEST(w.box("LC_ALL=C ls -A | xargs") == ".git .sandsync a a~ b");
  w.stage();
  w.check_same();
}

BOOST_AUTO_TEST_CASE(a_conflict_that_cannot_be_settled_neither_holds_the_rest_back_nor_spins) {
  const Staged w(StreamTransport(ProcessRunner{}), "ln -s a link");
  w.stage();
  w.sides.sh("ln -sfn b host/link; ln -sfn /etc box/link; touch host/other");
  Watching watch(w);
  watch.until("test -e box/other");
  // Each restore leaves a new step in the marker.
  watch.until("m=box/.sandsync/default/.sync/marker; cp $m before; sleep 1.5; cmp $m before");
  BOOST_TEST(contains(watch.rounds(), "!link"));
}

BOOST_AUTO_TEST_CASE(a_limit_ends_it_with_nothing_deleted) {
  const Staged w(LocalTransport(), "mkdir d; touch d/a d/b");
  Watching watch(w, {.restore = {.max_delete = 1}});
  w.sides.sh("mv box/d gone");
  BOOST_TEST(watch.failure().errc() == Errc::limit_exceeded);
  BOOST_TEST(w.host("ls d") == "a\nb");
}

BOOST_AUTO_TEST_CASE(it_scans_where_there_are_no_notifications) {
  const FailingCalls limit("notify", EMFILE);
  const Staged w(LocalTransport(), "touch a");
  Watching watch(w);
  BOOST_TEST(contains(watch.rounds(), "max_user_instances"));
  w.host("touch b");
  watch.until("test -e box/b");
}

BOOST_AUTO_TEST_CASE(old_saves_are_thinned_but_not_what_the_other_side_replaced) {
  const Staged w(LocalTransport(), "echo 0 | tee a > b");
  Watching watch(w);
  w.sides.sh("echo mine > new; mv new host/b");
  watch.until_told("[host ~b]");
  w.sides.sh("echo theirs > new; mv new box/b");
  watch.until_told("[sandbox ~b]");
  w.sides.sh(R"(for n in $(seq 215); do
    echo $n > new; mv new host/a
    for _ in $(seq 6000); do read -r now < box/a; [ "$now" != $n ] || break; sleep 0.01; done
  done)");
  watch.end();
  const auto kept = w.workspace().log().revisions;
  BOOST_TEST(kept.size() < 130U);
  for (const std::size_t at : {0U, 1U})
    w.workspace().rewind({.to = kept.at(at).number, .to_dir = w.sides.top / std::to_string(at)});
  BOOST_TEST(w.sides.sh("cat 0/b 1/b host/a") == "0\nmine\n215");
}

BOOST_AUTO_TEST_SUITE_END()
