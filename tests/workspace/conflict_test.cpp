#include "support/every_transport.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(conflicts)
using namespace sandsync;
using namespace sandsync::test;

/// Scripts that change the file or the directory `$p`, leaving `$who` in what they write.
const std::vector<std::string> file_changes{"echo $who > $p", "rm $p", "chmod $mode $p",
                                            "rm $p; mkdir $p; echo $who > $p/in",
                                            "rm $p; ln -s $who $p"};
const std::vector<std::string> directory_changes{"echo $who > $p/old", "echo $who > $p/new",
                                                 "rm -r $p", "rm -r $p; echo $who > $p"};

/// Makes each pair of changes, each at a path of its own. A side's words are "SIDE-PATH".
struct EveryPair : Staged {
  explicit EveryPair(const Transport& way) : Staged(way) {
    std::string setup;
    std::string ours = "mode=755\n";
    std::string theirs = "mode=600\n";
    int count = 0;
    for (const auto* changes : {&file_changes, &directory_changes}) {
      for (const auto& on_host : *changes) {
        for (const auto& in_box : *changes) {
          const auto p = "p" + std::to_string(++count) + "x";
          setup += changes == &file_changes ? "echo 0 > " + p
                                            : "mkdir " + p + "; echo 0 > " + p + "/old";
          setup += '\n';
          ours += "p=" + p + " who=host-" + p + "; " + on_host + '\n';
          theirs += "p=" + p + " who=box-" + p + "; " + in_box + '\n';
        }
      }
    }
    host(setup);
    stage();
    host(ours);
    box(theirs);
    host_words = words("host", "host");
    box_words = words("box", "box");
  }

  /// One side's words that the files and links under some directories hold.
  [[nodiscard]] std::string words(const std::string& side, const std::string& places) const {
    return sides.sh("{ find " + places + " -name .sandsync -prune -o -type l -printf '%l\\n' " +
                    "-o -type f -exec cat {} +; } | grep -ax '" + side +
                    "-p[0-9]*x' | sort -u | xargs");
  }

  static std::string shelves(const Report& report) {
    std::string paths;
    for (const auto& conflict : report.conflicts) {
      if (conflict.kept_at.starts_with('/')) paths += " " + shell_quote(conflict.kept_at);
    }
    return paths;
  }

  std::string host_words;
  std::string box_words;
};

EVERY_TRANSPORT_CASE(no_pair_of_changes_loses_work_under_any_policy_of_restore) {
  for (const auto policy : {OnConflict::keep_both, OnConflict::host, OnConflict::sandbox}) {
    const EveryPair w(transport);
    const auto report = w.restore({.on_conflict = policy});
    const auto shelves = EveryPair::shelves(report);
    BOOST_TEST(w.words("host", policy == OnConflict::sandbox ? "host" + shelves : "host") ==
               w.host_words);
    BOOST_TEST(w.words("box", policy == OnConflict::host ? "host" + shelves : "host") ==
               w.box_words);
    BOOST_TEST(summary(w.restore()) == "");
    BOOST_TEST(w.stage().conflicts.empty());
    BOOST_TEST(w.box("find . -name '*sandsync-conflict*'") == "");
    w.host("find . -name '*sandsync-conflict*' -prune -exec rm -r {} +");
    w.check_same();
  }
}

EVERY_TRANSPORT_CASE(a_stage_that_conflicts_changes_nothing_unless_told_who_wins) {
  const EveryPair w(transport);
  const auto before = Staged::fingerprint(w.sides.box);
  BOOST_TEST(!w.stage().conflicts.empty());
  BOOST_TEST(Staged::fingerprint(w.sides.box) == before);
  w.stage({.on_conflict = OnConflict::sandbox});
  BOOST_TEST(w.words("box", "box") == w.box_words);
  const auto report = w.stage({.on_conflict = OnConflict::host});
  BOOST_TEST(w.words("box", "box" + EveryPair::shelves(report)) == w.box_words);
  BOOST_TEST(w.words("host", "box") == w.host_words);
  BOOST_TEST(w.restore().conflicts.empty());
  w.check_same();
}

EVERY_TRANSPORT_CASE(the_host_wins_a_stage_where_no_restore_could_settle_it) {
  const Staged w(transport, "echo 0 | tee sent kept ../box/own");
  w.stage({.send_only = {"sent"}, .preserve = {"kept"}, .attach = true});
  w.box("echo work > sent; rm kept");
  w.host("echo 1 | tee sent kept own");
  const auto report = w.stage();
  BOOST_TEST(summary(report) == "+kept ~own ~sent !kept !own !sent");
  BOOST_TEST(std::ranges::all_of(report.conflicts, &Conflict::settled));
  BOOST_TEST(read_file(report.conflicts.back().kept_at) == "work\n");
  w.check_same();
}

EVERY_TRANSPORT_CASE(a_conflict_that_the_chosen_side_cannot_win_is_not_settled) {
  const Staged w(transport, "echo 0 > a");
  w.stage();
  w.box("rm a; mkfifo a");
  w.host("echo 1 > a");
  BOOST_TEST(!w.stage({.on_conflict = OnConflict::host}).conflicts.at(0).settled);
}

EVERY_TRANSPORT_CASE(a_mode_and_an_edit_from_different_sides_combine) {
  for (const bool inward : {true, false}) {
    const Staged w(transport, "echo 0 > a; echo 0 > b; echo 0 > same; echo 0 > touched");
    w.stage();
    w.host("chmod 755 a; echo host > b; echo 1 > same; echo 1 > touched");
    w.box("echo box > a; chmod 600 b; echo 1 > same; touch touched");
    BOOST_TEST((inward ? w.stage() : w.restore()).conflicts.empty());
    BOOST_TEST((inward ? w.restore() : w.stage()).conflicts.empty());
    w.check_same();
    BOOST_TEST(w.host("cat a b; stat -c %a a b") == "box\nhost\n755\n600");
  }
}

EVERY_TRANSPORT_CASE(undo_takes_a_restore_back_and_refuses_to_overwrite_later_edits) {
  const Staged w(transport, "mkdir d; echo 0 > d/f; echo 0 > e; ln -s e l; echo 0 > m");
  const auto before = Staged::fingerprint(w.sides.host);
  w.stage();
  w.box("rm -r d l; echo file > d; echo 1 > e; mkdir n; echo 1 > n/f; chmod 700 m");
  w.restore();
  w.restore();
  w.host("echo later > e");
  const auto refusal = error_of([&] { w.workspace().undo(); });
  BOOST_TEST((refusal.errc() == Errc::conflict && refusal.details().path == "e"));
  BOOST_TEST(w.host("cat d e") == "file\nlater");
  w.host("echo 1 > e");
  BOOST_TEST(summary(w.workspace().undo()) == "+d/f +l ~d ~e ~m -n -n/f");
  BOOST_TEST(Staged::fingerprint(w.sides.host) == before);
  BOOST_TEST(error_of([&] { w.workspace().undo(); }).errc() == Errc::not_found);
  w.stage();
  BOOST_TEST(Staged::fingerprint(w.sides.box) == before);
}

EVERY_TRANSPORT_CASE(diff_changes_nothing_and_its_patch_applies) {
  if (!have_tool("git")) return;
  const Staged w(transport, "seq 9 > e; echo 0 > gone; echo 0 > m; echo 0 > both");
  w.stage();
  w.box(
      "sed -i s/5/x/ e; rm gone; chmod 755 m; head -c 99 /dev/urandom > bin; ln -s e l; echo box > "
      "both");
  w.host("echo host > both");
  const auto before = Staged::fingerprint(w.sides.host);
  const auto report = w.workspace().diff({.patch = true});
  BOOST_TEST(summary(report) == "+bin +l ~e ~m -gone !both");
  BOOST_TEST(Staged::fingerprint(w.sides.host) == before);
  write_file(w.sides.top / "patch", report.patch);
  w.host("git apply ../patch; echo box > both");
  w.check_same();
}

BOOST_AUTO_TEST_SUITE_END()
