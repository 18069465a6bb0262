#include "sandsync/detail/tree/live_scan.hpp"

#include "sandsync/detail/git/repo/repository.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(live_scans)
using namespace sandsync;
using namespace sandsync::detail;
using namespace sandsync::test;

struct Tree {
  TwoSides sides{"cd host; git init -q; mkdir a b; touch a/f; echo '*.o' > .gitignore"};
  Dir host = Dir::open(sides.host);
  LiveScan live;
  FilterSpec spec = git::with_git_rules({}, sides.host, git::Repository::find(sides.host), {});

  static std::string text_of(const HostSnapshot& snapshot) {
    std::string text;
    for (const auto& [path, content, mtime, stamp] : snapshot.found.entries)
      text += path + ' ' + std::to_string(content.mode) + ' ' + std::to_string(content.size) + '|';
    return text;
  }

  /// Whether the live scan had to look at everything.
  bool check() {
    live.was_whole = false;
    BOOST_TEST(text_of(live.snapshot(host, {}, spec, {}, {})) ==
               text_of(HostSnapshot::take(host, {}, spec, {})));
    return live.was_whole;
  }
};

BOOST_FIXTURE_TEST_CASE(it_equals_a_fresh_scan_after_any_edits, Tree) {
  const std::vector<std::string> places{"a", "b", "a/b", "a/b/c", "a/f", "b/x.o", "b/f", "c"};
  const std::vector<std::string> edits{"mkdir -p $1",
                                       "echo x >> $1",
                                       "rm -rf $1",
                                       "mv -T $1 $2",
                                       "chmod 700 $1",
                                       "ln -s f $1",
                                       "mv -T $1 ../box/out",
                                       "mv -T ../box/out $1",
                                       "cp -rT $1 ../box/copy && mv -T ../box/copy $2",
                                       "echo f > $1/.gitignore"};
  std::mt19937 random(1);
  const auto any = [&](const auto& list) { return list[random() % list.size()]; };
  unsigned whole = 0;
  for (int round = 0; round < 150; ++round) {
    std::string script = "cd host";
    for (auto left = 1 + random() % 4; left > 0; --left) {
      script += "; set -- " + any(places);
      script += " " + any(places);
      script += "; { " + any(edits) + "; } 2>/dev/null || :";
    }
    sides.sh(script);
    BOOST_TEST_CONTEXT(script) { whole += check() ? 1U : 0U; }
  }
  BOOST_TEST(whole < 100U);
}

BOOST_FIXTURE_TEST_CASE(an_edit_takes_no_whole_scan_and_an_ignored_one_is_no_news, Tree) {
  BOOST_TEST(check());
  sides.sh("touch host/a/x.o");
  BOOST_TEST(!live.collect());
  sides.sh("mkdir -p host/a/new/deep; echo 1 > host/a/new/deep/f");
  BOOST_TEST(live.collect());
  BOOST_TEST(!check());
}

BOOST_FIXTURE_TEST_CASE(an_overflow_is_made_up_for_and_told, Tree) {
  check();
  const auto most = std::stoul(read_file("/proc/sys/fs/inotify/max_queued_events"));
  sides.sh("touch host/0.o host/1.o");
  for (std::size_t n = 0; n <= most; ++n)
    ::chmod((sides.host + (n % 2 == 0 ? "/0.o" : "/1.o")).c_str(), 0644);
  sides.sh("touch host/untold");
  while (live.warnings.empty()) live.collect();
  BOOST_TEST(contains(live.warnings.at(0), "dropped"));
  BOOST_TEST(check());
}

BOOST_FIXTURE_TEST_CASE(with_too_few_watches_every_look_is_a_scan, Tree) {
  {
    const FailingCalls limit("notify", ENOSPC, 3);
    check();
  }
  sides.sh("touch host/b/new");
  BOOST_TEST(check());
  BOOST_TEST(live.warnings.size() == 1U);
  BOOST_TEST(contains(live.warnings.at(0), "max_user_watches"));
}

BOOST_AUTO_TEST_SUITE_END()
