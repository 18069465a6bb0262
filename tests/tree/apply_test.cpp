#include "sandsync/detail/tree/apply.hpp"

#include "sandsync/detail/tree/scan.hpp"
#include "support/host_operations.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(applying)
using namespace sandsync;
using namespace sandsync::test;
using detail::Dir;

/// A journal that turns the host, as `setup` makes it, into what `change` makes of a copy.
struct Planned : TwoSides {
  Dir root = Dir::open(host);
  Dir replaced = Dir::create(top / "replaced");
  detail::Spool spool{Dir::open(top.path())};
  detail::Journal journal;

  Planned(const std::string& setup, const std::string& change)
      : TwoSides("cd host\n" + setup + "\ncp -a . ../box; cd ../box\n" + change) {
    const auto before = spooled(host);
    const auto after = spooled(box);
    detail::merge_manifests(before, after, [&](const detail::Entry* from, const detail::Entry* to) {
      const detail::Entry absent{.path = from != nullptr ? from->path : to->path};
      from = from != nullptr ? from : &absent;
      to = to != nullptr ? to : &absent;
      if (same(from->content, to->content)) return;
      journal.actions.push_back(make_action(*from, *to, spool));
    });
    spool.file();
  }

  detail::Leftovers apply() {
    return detail::Applier(journal, spool.file(), root, &replaced).run();
  }

  void apply_cleanly() {
    const auto left = apply();
    BOOST_TEST(paths_in(left.raced) + paths_in(left.refused) == "");
    BOOST_TEST(fingerprint("host") == fingerprint("box"));
  }

  detail::Manifest spooled(const std::string& path) {
    const auto directory = Dir::open(path);
    detail::PathFilter everything;
    auto entries = detail::scan(directory, everything).entries;
    detail::Walker walker(directory);
    for (auto& entry : entries) {
      if (entry.content.has_bytes()) entry = spool.add(walker, entry.path, entry.content.kind);
    }
    return entries;
  }
};

Planned every_kind_of_change() {
  return {
      "mkdir -p tree/deep shut; echo old | tee edited gone mode to-dir tree/deep/a > idle\n"
      "ln -s idle link; ln -s idle to-file",
      "echo new > edited; rm -r gone to-dir tree to-file; chmod 755 mode; chmod 700 shut\n"
      "mkdir -p to-dir new/deep; echo new | tee to-dir/a new/deep/a > to-file\n"
      "ln -s idle tree; ln -sf mode link"};
}

BOOST_AUTO_TEST_CASE(every_kind_of_change_is_made_once_and_what_it_replaces_is_kept) {
  auto planned = every_kind_of_change();
  for (int round = 0; round < 2; ++round) {
    planned.apply_cleanly();
    BOOST_TEST(planned.tree("replaced") ==
               "edited gone link mode to-dir to-file tree/ tree/deep/ tree/deep/a");
    BOOST_TEST(planned.sh("cd replaced; cat edited gone; readlink link") == "old\nold\nidle");
  }
}

BOOST_AUTO_TEST_CASE(whichever_operation_fails_no_file_is_torn_and_a_second_run_finishes) {
  int nth = 1;
  for (;; ++nth) {
    auto planned = every_kind_of_change();
    try {
      const HostOperations faults([&](int n, std::string_view) { return n == nth ? ENOSPC : 0; });
      planned.apply();
    } catch (const Error& error) {
      BOOST_TEST(error.errc() == Errc::io_error);
    }
    if (HostOperations::count() < nth) break;
    BOOST_TEST_CONTEXT("operation " << nth) {
      BOOST_TEST(planned.sh("find host -name '.sandsync-*'; grep -rLx -e old -e new host || :") ==
                 "");
      planned.apply_cleanly();
      BOOST_TEST(read_file(planned.top / "replaced/edited") == "old\n");
    }
  }
  BOOST_TEST(nth > 50);
}

BOOST_AUTO_TEST_CASE(nothing_changes_until_all_new_content_is_synced) {
  auto planned = every_kind_of_change();
  const auto before = planned.fingerprint("host");
  const FailingCalls faults("sync", EIO);
  BOOST_TEST(error_of([&] { planned.apply(); }).errc() == Errc::io_error);
  BOOST_TEST(planned.fingerprint("host") == before);
}

BOOST_AUTO_TEST_CASE(a_path_that_changed_since_the_plan_is_kept_with_the_new_version_beside_it) {
  for (const bool during_the_run : {false, true}) {
    Planned planned("echo old | tee edited gone > idle",
                    "echo new | tee added edited > idle; rm gone");
    bool edited = false;
    const auto edit = [&] {
      if (!std::exchange(edited, true)) planned.sh("cd host; echo own | tee added edited > gone");
    };
    if (!during_the_run) edit();
    const HostOperations hook([&](int, std::string_view name) {
      if (name == "sync") edit();
      return 0;
    });
    const auto left = planned.apply();
    BOOST_TEST(planned.sh("cd host; cat added edited gone idle") == "own\nown\nown\nnew");
    BOOST_TEST_REQUIRE(paths_in(left.raced) == "added edited gone");
    for (const auto& conflict : left.raced) {
      BOOST_TEST(to_string(conflict.code) == "changed_meanwhile");
      BOOST_TEST((conflict.path == "gone" ? conflict.kept_at.empty()
                                          : planned.root.read(conflict.kept_at) == "new\n"));
    }
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_written_through_a_link_that_took_a_directorys_place) {
  Planned planned("mkdir d; echo old | tee d/a > d/gone", "echo new | tee d/a > d/b; rm d/gone");
  planned.sh("mv host/d/* outside; rmdir host/d; ln -s ../outside host/d");
  const auto left = planned.apply();
  BOOST_TEST(planned.sh("cd outside; ls; cat *") == "a\ngone\nold\nold");
  BOOST_TEST(paths_in(left.raced) == "d/a d/b");
  for (const auto& conflict : left.raced) {
    BOOST_TEST(planned.root.read(conflict.kept_at).value() == "new\n");
  }
}

BOOST_AUTO_TEST_CASE(a_directory_that_gained_a_file_is_neither_deleted_nor_replaced) {
  Planned planned("mkdir gone to-file; touch gone/a to-file/a", "rm -r *; echo new > to-file");
  planned.sh("touch host/gone/own host/to-file/own");
  const auto left = planned.apply();
  BOOST_TEST_REQUIRE(paths_in(left.raced) == "to-file");
  BOOST_TEST(planned.tree("host") ==
             "gone/ gone/own " + left.raced[0].kept_at + " to-file/ to-file/own");
}

BOOST_AUTO_TEST_CASE(a_name_that_the_filesystem_refuses_does_not_stop_the_rest) {
  Planned planned(":", "echo new | tee a b > c");
  const FailingCalls second("rename", EILSEQ, 2, 1);
  const auto left = planned.apply();
  BOOST_TEST_REQUIRE(paths_in(left.refused) == "b");
  BOOST_TEST(to_string(left.refused[0].code) == "unwritable");
  BOOST_TEST(planned.tree("host") == "a c");
}

BOOST_AUTO_TEST_CASE(a_read_only_directory_takes_a_file_and_stays_read_only) {
  Planned planned("mkdir d", "echo new > d/a");
  planned.sh("chmod 555 host/d");
  planned.apply();
  BOOST_TEST(planned.sh("stat -c %a host/d; cat host/d/a; chmod 755 host/d") == "555\nnew");
}

BOOST_AUTO_TEST_CASE(only_a_file_whose_bytes_are_replaced_gets_the_current_time) {
  Planned planned("echo old | tee edited > mode; touch -d @1000 *",
                  "echo new | tee added > edited; chmod 755 mode; touch -d @2000 *");
  planned.apply_cleanly();
  BOOST_TEST(planned.sh("cd host; stat -c %Y added mode; find edited -mmin -10") ==
             "2000\n1000\nedited");
}

BOOST_AUTO_TEST_CASE(a_spool_that_lost_its_end_changes_nothing) {
  Planned planned("echo old > a", "echo new > a");
  planned.sh("truncate -s -1 spool");
  BOOST_TEST(error_of([&] { planned.apply(); }).errc() == Errc::state_error);
  BOOST_TEST(planned.sh("ls -A host; cat host/a") == "a\nold");
}

BOOST_AUTO_TEST_SUITE_END()
