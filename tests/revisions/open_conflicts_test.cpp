#include "revisions/world.hpp"

BOOST_AUTO_TEST_SUITE(open_conflicts)
using namespace sandsync;
using namespace sandsync::test;

Report resolve(const Revised& w, Side side, std::vector<std::string> only = {}) {
  return w.workspace().resolve({.take = side, .only = std::move(only)});
}

EVERY_TRANSPORT_CASE(a_path_has_one_copy_unless_the_user_has_edited_it) {
  const Revised w(transport, "echo 0 > f");
  w.stage();
  w.host("echo host > f");
  std::vector<Report> reports;
  for (const char* word : {"one", "two"}) {
    w.box(std::string("echo ") + word + " > f");
    BOOST_REQUIRE(summary(reports.emplace_back(w.restore())) == "!f");
    BOOST_TEST(w.host("cat f* | xargs") == std::string("host ") + word);
  }
  BOOST_TEST(w.in_revision(reports[0].revision, "cat f") == "one");
  w.host("echo merging >> f.*");
  w.box("echo three > f");
  w.restore();
  BOOST_TEST(w.host("cat f* | sort | xargs") == "host merging three two");
  const auto report = resolve(w, Side::sandbox);
  BOOST_TEST(w.host("ls; cat f") == "f\nthree");
  BOOST_TEST(warns(report, "had been edited"));
  BOOST_TEST(w.in_revision(report.displaced, "cat f") == "host");
  BOOST_TEST(w.in_revision(report.displaced.value() - 1, "cat f | xargs") == "two merging");
}

GIT_CASE(a_later_edit_to_other_lines_goes_to_the_copy_too, BothWays) {
  const Revised w(transport, two_commits);
  w.stage();
  w.host("sed -i s/^5$/host/ lines");
  for (const char* edit : {"s/^5$/box/", "s/^90$/later/"}) {
    w.box(std::string("sed -i ") + edit + " lines");
    BOOST_TEST(summary(w.restore()) == "!lines");
  }
  resolve(w, Side::sandbox);
  w.check_same();
}

BOOST_AUTO_TEST_CASE(every_kind_of_conflict_is_listed_and_settled_for_either_side) {
  for (const auto side : {Side::host, Side::sandbox}) {
    const Revised w(OnLocal().make(),
                    "mkdir dir modes; echo 0 | tee edit gone kept type dir/idle dir/edit modes/x");
    w.stage();
    w.host("rm -r kept dir; echo host | tee edit gone new type dir; chmod 700 modes");
    w.box(
        "rm gone type; mkdir type; echo box | tee edit kept new type/in dir/edit; chmod 750 modes");
    const auto wanted = Staged::fingerprint(side == Side::host ? w.sides.host : w.sides.box);
    const std::string all = "dir edit gone kept modes new type";
    BOOST_TEST(paths_in(w.restore().conflicts) == all);
    BOOST_TEST(summary(w.restore()) == "");
    BOOST_TEST(paths_in(w.status().conflicts) == all);
    BOOST_TEST(error_of([&] { resolve(w, side, {"edit", "typo"}); }).details().path == "typo");
    BOOST_TEST(paths_in(resolve(w, side, {"edit"}).conflicts) == "edit");
    BOOST_TEST(paths_in(w.status().conflicts) == "dir gone kept modes new type");
    resolve(w, side);
    BOOST_TEST(w.status().conflicts.empty());
    BOOST_TEST(Staged::fingerprint(w.sides.host) == wanted);
    BOOST_TEST(w.stage().conflicts.empty());
    w.check_same();
  }
}

BOOST_AUTO_TEST_CASE(a_conflict_outlasts_a_stage_and_its_record_and_closes_with_its_copy) {
  const Revised w(OnLocal().make(), "echo 0 | tee f g");
  w.stage();
  w.host("echo host | tee f g own");
  w.box("echo box | tee f g");
  w.restore();
  BOOST_TEST(paths_in(w.status().host_changes.value().modified) == "f g");
  w.stage();
  w.host("rm g.*");
  BOOST_TEST(paths_in(w.status().conflicts) == "f");
  w.sides.sh("truncate -s -3 state/*/conflicts");
  BOOST_TEST(paths_in(w.status().conflicts) == "f");
  resolve(w, Side::sandbox);
  BOOST_TEST(summary(w.stage()) == "~f");
  BOOST_TEST(w.box("cat f g") == "box\nhost");
}

GIT_CASE(markers_never_nest_and_either_side_of_them_can_be_taken, BothWays) {
  for (const auto& setup : {two_commits, std::string("seq 100 > lines")}) {
    const Revised w(transport, setup);
    w.stage();
    w.host("sed -i 's/^5$/host/; s/^50$/own/' lines; echo host > new");
    w.box("sed -i 's/^90$/clean/' lines; echo box > new");
    for (const char* word : {"one", "two"}) {
      w.box(std::string("sed -i 5c") + word + " lines");
      const auto report = w.restore({.on_conflict = OnConflict::markers});
      BOOST_TEST(report.conflicts.at(0).kept_at.empty());
      BOOST_TEST(w.host("grep -v '^[0-9]' lines | xargs") ==
                 std::string("<<<<<<< host host ======= ") + word + " >>>>>>> sandbox own clean");
    }
    BOOST_TEST(paths_in(w.status().conflicts) == "lines new");
    resolve(w, Side::sandbox, {"lines"});
    resolve(w, Side::host);
    BOOST_TEST(w.host("grep -hv '^[0-9]' lines new | xargs") == "two own clean host");
    BOOST_TEST(w.status().conflicts.empty());
  }
}

BOOST_AUTO_TEST_CASE(what_markers_cannot_show_keeps_both_versions) {
  const Revised w(OnLocal().make(), two_commits + R"(seq 100001 > long; printf '\0' > binary)");
  w.stage();
  w.host("sed -i 1chost long; echo host >> binary; echo ======= > b");
  w.box("echo box | tee -a long binary b");
  const auto report = w.restore({.on_conflict = OnConflict::markers});
  BOOST_REQUIRE(summary(report) == "!b !binary !long");
  for (const auto& conflict : report.conflicts) {
    w.host("cmp " + conflict.kept_at + " ../box/" + conflict.path);
    BOOST_TEST(contains(conflict.reason, "too large to merge") == (conflict.path == "long"));
  }
}

EVERY_TRANSPORT_CASE(without_revisions_a_second_conflict_does_not_overwrite_the_first_copy) {
  Revised w(transport, "echo 0 > f");
  w.options.revisions.off = true;
  w.stage();
  w.host("echo host > f");
  for (const auto* word : {"one", "two"}) {
    w.box(std::string("echo ") + word + " > f");
    BOOST_REQUIRE(summary(w.restore()) == "!f");
  }
  BOOST_TEST(w.host("cat f* | sort | xargs") == "host one two");
}

BOOST_AUTO_TEST_CASE(a_copy_does_not_replace_a_later_version_from_the_sandbox) {
  const Revised w(OnLocal().make(), "echo 0 > f");
  w.stage();
  w.host("echo host > f");
  w.box("echo old > f");
  w.restore();
  w.stage();
  w.box("echo later > f");
  w.restore();
  const auto report = resolve(w, Side::sandbox);
  BOOST_TEST(w.host("cat f*") == "later");
  BOOST_TEST(warns(report, "older than the file"));
  BOOST_TEST(w.in_revision(report.displaced, "cat f") == "old");
  BOOST_TEST(warns(resolve(w, Side::host), "no conflict of files is open"));
}

BOOST_AUTO_TEST_CASE(markers_stay_markers_and_keep_each_sides_last_line_as_it_was) {
  for (const auto side : {Side::host, Side::sandbox}) {
    const Revised w(OnLocal().make(), "echo 0 > f");
    w.stage();
    w.host("printf host > f");
    w.box("echo one > f");
    w.restore({.on_conflict = OnConflict::markers});
    w.box("echo two > f");
    BOOST_TEST(w.restore().conflicts.at(0).kept_at.empty());
    BOOST_TEST(warns(w.stage(), "conflict markers were sent to the sandbox, in 'f'"));
    resolve(w, side);
    BOOST_TEST(read_file(w.sides.host + "/f") == (side == Side::host ? "host" : "two\n"));
  }
}

BOOST_AUTO_TEST_CASE(a_text_that_quotes_markers_gets_none) {
  const Revised w(OnLocal().make(),
                  R"(printf '<<<<<<< host\na\n=======\nb\n>>>>>>> sandbox\n' > f; seq 9 >> f)");
  w.stage();
  w.host("echo host >> f");
  w.box("echo box >> f");
  BOOST_TEST(!w.restore({.on_conflict = OnConflict::markers}).conflicts.at(0).kept_at.empty());
}

BOOST_AUTO_TEST_SUITE_END()
