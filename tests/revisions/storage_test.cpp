#include "revisions/world.hpp"
#include "sandsync/detail/revisions/store.hpp"

BOOST_AUTO_TEST_SUITE(revision_storage)
using namespace sandsync;
using namespace sandsync::test;
using detail::revisions::RevisionStore;

RevisionStore store_of(const Revised& w) {
  return {detail::Dir::open(w.sides.sh("echo $PWD/state/*")), std::chrono::seconds(10), {}};
}

void make_older(const Revised& w, RevisionNumber number, int days) {
  auto store = store_of(w);
  const RevisionStore::Lock lock(store);
  auto header = store.header(number);
  header.about.time -= std::chrono::days(days);
  store.folder.write(std::to_string(number), header.serialize());
  store.summarize();
}

EVERY_TRANSPORT_CASE(content_is_stored_once_for_a_fleet_and_for_copies) {
  const Revised w(transport,
                  noise + "noise 100000 small; noise 500000 large; cp small s; cp large l");
  std::vector<Workspace> fleet;
  for (const char* name : {"one", "two", "three"}) fleet.push_back(w.sibling(name, transport));
  for (const auto& result : stage_all(fleet)) BOOST_TEST(result.report.warnings.empty());
  w.stage();
  w.box("mv large moved");
  w.restore();
  BOOST_TEST(w.stored_bytes() < 620'000U);
  BOOST_TEST(w.in_revision(1, "cat * | cksum") == w.sides.sh("cat one/* | cksum"));
}

BOOST_AUTO_TEST_CASE(an_append_to_a_large_file_stores_only_its_last_block) {
  for (const auto& transport : {OnLocal().make(), OnStream().make()}) {
    const Revised w(transport, noise + "noise 8400000 large");
    const auto sum = w.host("cksum large");
    w.stage();
    w.host("echo 1 >> large");
    w.stage();
    w.box("echo 2 >> large");
    const auto last = w.restore().revision;
    BOOST_TEST(w.stored_bytes() < 8'500'000U);
    BOOST_TEST(w.in_revision(last, "cksum large") == w.box("cksum large"));
    BOOST_TEST(w.in_revision(1, "cksum large") == sum);
  }
}

GIT_CASE(what_git_holds_is_referred_to_and_outlives_its_history, BothWays) {
  const Revised w(transport, noise + new_repository + R"(
    noise 2500000 large; echo '*.txt eol=crlf' > .gitattributes; echo a > a.txt
    git add -A 2>/dev/null; git commit -qm first; rm a.txt; git checkout -q a.txt)");
  const auto tree = Staged::fingerprint(w.sides.host);
  w.stage();
  BOOST_TEST(w.stored_bytes() < 10'000U);
  w.host(R"(
    git checkout -q --orphan other; git rm -qrf .; git commit -qm new --allow-empty; git branch -qD main
    git reflog expire --expire=now --all; git gc -q --prune=now)");
  w.rewind({.to = 1});
  BOOST_TEST(Staged::fingerprint(w.sides.host) == tree);
  remove_saved_state(list_saved_state(w.options.state_dir).at(0));
  BOOST_TEST(w.host("git for-each-ref refs/sandsync-revisions") == "");
}

BOOST_AUTO_TEST_CASE(many_revisions_have_few_layers_and_each_reads_back) {
  const Revised w(OnLocal().make(), "for n in $(seq 200); do echo 0 > f$n; done");
  std::map<RevisionNumber, std::map<std::string, std::string>> expected;
  std::map<std::string, std::string> edits;
  std::mt19937 random(1);
  w.stage();
  const auto first = w.stored_bytes();
  for (int turn = 0; turn < 60; ++turn) {
    const auto name = "f" + std::to_string(1 + random() % 200);
    write_file(w.sides.host + "/" + name, edits[name] = std::to_string(turn));
    expected[w.stage().revision.value()] = edits;
  }
  BOOST_TEST(w.stored_bytes() - first < 60 * 800U);
  auto store = store_of(w);
  const RevisionStore::Lock lock(store);
  for (const auto& [number, files] : expected) {
    const auto header = store.header(number);
    BOOST_TEST(header.layers.size() <= 7U);
    const auto tree = store.tree(header);
    BOOST_TEST_REQUIRE(tree.size() == 200U);
    for (const auto& entry : tree) {
      const auto text = files.contains(entry.path) ? files.at(entry.path) : "0\n";
      BOOST_REQUIRE(entry.content.digest == detail::sha256(text));
    }
  }
}

BOOST_AUTO_TEST_CASE(displaced_work_is_the_last_to_go_and_never_goes_in_silence) {
  Revised w(OnLocal().make(), "echo 0 > a");
  w.options.revisions.keep_bytes = 500'000;
  w.stage();
  w.options.revisions = {};
  w.box(noise + "noise 100000 work");
  const auto sum = w.box("cksum work");
  const auto displaced = w.stage({.replace = true}).displaced;
  for (int turn = 0; turn < 12; ++turn) {
    w.host(noise + "noise 60000 a");
    BOOST_TEST(w.stage().warnings.empty());
    BOOST_TEST(w.stored_bytes() < 510'000U);
  }
  BOOST_TEST(list_saved_state(w.options.state_dir).at(0).keep_bytes == 500'000U);
  BOOST_TEST(contains(error_of([&] { w.rewind({.to = 1}); }).message(), "made room"));
  BOOST_TEST(w.in_revision(displaced, "cksum work") == sum);
  for (const auto& revision : w.workspace().log().revisions)
    static_cast<void>(w.in_revision(revision.number, ":"));

  w.host(noise + "noise 400000 b");
  BOOST_TEST(warns(w.stage(), "revision " + std::to_string(*displaced) + ", which held displaced"));
}

BOOST_AUTO_TEST_CASE(a_file_beyond_the_limit_is_named_and_is_still_saved_when_it_is_displaced) {
  Revised w(OnLocal().make(), noise + "noise 400000 large; echo 0 > a");
  const auto sum = w.host("cksum large");
  w.options.revisions.keep_bytes = 100'000;
  BOOST_TEST(warns(w.stage(), "revision 1 has no copy of 'large'"));
  BOOST_TEST(w.stored_bytes() < 100'000U);
  w.box("rm large");
  BOOST_TEST(w.in_revision(w.restore().displaced, "cksum large") == sum);
}

BOOST_AUTO_TEST_CASE(old_revisions_go_with_their_content_and_their_pins) {
  const Revised w(OnLocal().make(), noise + two_commits + "noise 50000 old");
  w.stage();
  const auto head = w.host("rm old; echo 1 > a; git commit -qam next; git rev-parse HEAD");
  w.stage();
  make_older(w, 1, 32);
  make_older(w, 2, 29);
  w.host("echo 2 > a");
  BOOST_TEST(w.stage().revision.value() == 4U);
  BOOST_TEST(w.kinds() == "stage displaced stage");
  BOOST_TEST(w.stored_bytes() < 10'000U);
  BOOST_TEST(w.host("git for-each-ref --format='%(objectname)' refs/sandsync-revisions") == head);
  BOOST_TEST(w.in_revision(2, "cat a b") == "1\nb");
}

BOOST_AUTO_TEST_CASE(damaged_content_is_named_and_never_lands) {
  const Revised w(OnLocal().make(), "echo precious > a; echo fine > b");
  w.stage();
  w.host("echo 1 | tee a b");
  w.in_store("sed -i s/precious/PRECIOUS/ pack-*");
  for (const auto& error : {error_of([&] { w.rewind({.to = 1}); }),
                            error_of([&] { w.sibling("new", w.transport).stage({.from = 1}); })}) {
    BOOST_TEST((error.errc() == Errc::state_error && error.details().path == "a"));
    BOOST_TEST(contains(error.message(), "revision 1"));
  }
  BOOST_TEST(w.sides.sh("cat host/*; test ! -e new/a") == "1\n1");
  BOOST_TEST(summary(w.rewind({.to = 1, .only = {"b"}})) == "~b");
  BOOST_TEST(w.in_revision(w.stage().displaced, "cat a") == "precious");
}

BOOST_AUTO_TEST_CASE(no_damage_to_the_store_blocks_a_sync_or_the_saving_of_what_it_displaces) {
  for (const char* files : {"pack-*", "index-1", "summary", "1", "retention", "*"}) {
    for (const char* harm :
         {"rm $f", ": > $f", "truncate -s -7 $f", "tr a-y b-z < $f > x; mv x $f"}) {
      BOOST_TEST_CONTEXT(harm << " for " << files) {
        Revised w(OnLocal().make(), "echo first > a; echo second > b");
        w.options.revisions.keep_days = 7;
        w.stage();
        w.options.revisions = {};
        w.in_store(std::string("for f in ") + files + "; do " + harm + "; done");
        w.box("echo box > a");
        BOOST_TEST(w.in_revision(w.restore().displaced, "cat a") == "first");
        w.host("echo host > b");
        const auto report = w.stage();
        BOOST_TEST(w.in_revision(report.displaced, "cat b") == "second");
        BOOST_TEST(w.in_revision(report.revision, "cat a b") == "box\nhost");
        w.check_same();
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(what_is_displaced_is_kept_from_that_day_on) {
  for (const bool inward : {true, false}) {
    const Revised w(OnLocal().make(), "echo 0 > a");
    w.stage();
    make_older(w, 1, 29);
    inward ? w.host("echo 1 > a") : w.box("echo 1 > a");
    BOOST_TEST((inward ? w.stage() : w.restore()).displaced.value() == 2U);
  }
}

BOOST_AUTO_TEST_CASE(a_revision_that_holds_what_is_displaced_becomes_one_of_work) {
  const Revised w(OnLocal().make(), "echo 0 | tee a b");
  w.stage();
  w.box("echo agent > new");
  const auto first = w.restore().revision;
  BOOST_TEST(!list_saved_state(w.options.state_dir).at(0).holds_losers);
  w.box("rm new");
  BOOST_TEST((w.restore().displaced == first));
  BOOST_TEST(list_saved_state(w.options.state_dir).at(0).holds_losers);
}

EVERY_TRANSPORT_CASE(a_save_does_not_rest_on_a_damaged_copy) {
  const Revised w(transport, "echo 0 > a");
  w.stage();
  w.box("echo precious > work");
  w.save();
  w.in_store("sed -i s/precious/PRECIOUS/ pack-*");
  w.box("echo 1 > a");
  BOOST_TEST(w.in_revision(w.save().revision, "cat work") == "precious");
}

BOOST_AUTO_TEST_CASE(a_damaged_block_spoils_only_the_files_that_have_it) {
  const Revised w(OnLocal().make(),
                  noise + "noise 2097152 a; cp a b; echo precious >> a; echo fine >> b");
  w.stage();
  w.host("rm a b");
  w.in_store("sed -i s/precious/PRECIOUS/ pack-*");
  BOOST_TEST(paths_in(error_of([&] { w.rewind({.to = 1}); }).details().problems) == "a");
}

BOOST_AUTO_TEST_CASE(pruning_tells_of_damage_and_leaves_what_a_newer_release_wrote) {
  for (const std::string line : {"sandsync revision 2", "rubbish"}) {
    const Revised w(OnLocal().make(), "echo 0 > a");
    for (const char* word : {"1", "2", "3"}) {
      w.host(std::string("echo ") + word + " > a");
      w.stage();
    }
    make_older(w, 1, 40);
    w.in_store("echo " + line + " > 2");
    w.host("echo 4 > a");
    BOOST_TEST(warns(w.stage(), line == "rubbish" ? "revision 2 was damaged" : "a newer release"));
    BOOST_TEST(w.in_store("ls ? | xargs") == (line == "rubbish" ? "3 4" : "1 2 3 4"));
  }
}

BOOST_AUTO_TEST_CASE(a_store_that_cannot_be_opened_names_the_way_on) {
  Revised w(OnLocal().make(), "echo 0 > a");
  w.stage();
  w.in_store("rm index-1; mkdir index-1");
  w.box("echo 1 > a");
  BOOST_TEST(contains(error_of([&] { w.restore(); }).message(), "RevisionOptions::off"));
  w.options.revisions.off = true;
  BOOST_TEST(summary(w.restore()) == "~a");
}

BOOST_AUTO_TEST_SUITE_END()
