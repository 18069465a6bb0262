#include "sandsync/detail/os/dir.hpp"

#include "sandsync/detail/os/lock.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(directories)
using namespace sandsync;
using namespace sandsync::test;
using detail::Dir;
using detail::DirLock;

struct Linked : TwoSides {
  Linked()
      : TwoSides(
            "mkdir -p host/a/b; echo text > host/a/b/file; echo secret > outside/file\n"
            "ln -s ../outside host/out; ln -s ../outside/file host/link; mkfifo host/pipe") {}

  Dir root = Dir::open(host);
};

BOOST_FIXTURE_TEST_CASE(no_member_follows_a_link, Linked) {
  BOOST_TEST(root.find("a/b").value().read("file").value() == "text\n");
  BOOST_TEST(!root.find("out"));
  BOOST_TEST(!root.read("link"));
  BOOST_TEST((root.status("link").kind == EntryKind::symlink));
  BOOST_TEST(root.read_link("link").value() == "../outside/file");
  BOOST_TEST(error_of([&] { static_cast<void>(root.make("out/new")); }).errc() == Errc::io_error);
  BOOST_TEST(error_of([&] { static_cast<void>(root.create_file("link")); }).errc() ==
             Errc::io_error);
  root.write("link", "mine");
  root.remove_tree("out");
  BOOST_TEST(sh("ls outside; cat outside/file host/link") == "file\nsecret\nmine");
}

BOOST_FIXTURE_TEST_CASE(a_name_is_one_component_inside_the_directory, Linked) {
  for (const std::string& name : std::vector<std::string>{"", "..", "a/b", "/", {"a\0b", 3}}) {
    BOOST_TEST(error_of([&] { static_cast<void>(root.status(name)); }).errc() ==
               Errc::not_confined);
  }
  BOOST_TEST(error_of([&] { static_cast<void>(root.find("a/../..")); }).errc() ==
             Errc::not_confined);
}

BOOST_FIXTURE_TEST_CASE(absence_is_an_answer_and_any_other_failure_throws, Linked) {
  BOOST_TEST((root.status("missing").kind == EntryKind::absent));
  BOOST_TEST((!root.read("missing") && !root.find("missing/deeper") && !root.read_link("a")));
  BOOST_TEST((!root.open_file("pipe") && !root.open_file("a")));
  root.remove_file("missing");
  const FailingCalls faults("stat", EIO);
  const auto error = error_of([&] { static_cast<void>(root.status("a")); });
  BOOST_TEST(error.errc() == Errc::io_error);
  BOOST_TEST(error.details().path == host + "/a");
}

BOOST_FIXTURE_TEST_CASE(an_open_directory_stays_itself_when_a_link_takes_its_place, Linked) {
  const auto inner = root.find("a").value();
  sh("mv host/a host/moved; ln -s ../outside host/a");
  inner.write("new", "x");
  BOOST_TEST(sh("ls outside; cat host/moved/new") == "file\nx");
}

BOOST_FIXTURE_TEST_CASE(names_are_sorted_by_their_bytes, Linked) {
  sh("cd box; touch b B $'\\xff' .hidden $'new\\nline'");
  const std::vector<std::string> expected{".hidden", "B", "b", "new\nline", "\xff"};
  BOOST_TEST(Dir::open(box).names() == expected, boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(a_file_over_the_limit_is_not_read, Linked) {
  const auto inner = root.find("a/b").value();
  BOOST_TEST(inner.read("file", 5).value() == "text\n");
  BOOST_TEST(error_of([&] { static_cast<void>(inner.read("file", 4)); }).errc() ==
             Errc::limit_exceeded);
}

BOOST_FIXTURE_TEST_CASE(a_write_that_fails_leaves_the_old_content_and_can_be_repeated, Linked) {
  for (const char* operation : {"open", "write", "sync", "rename"}) {
    root.write("note", "old");
    const FailingCalls faults(operation, ENOSPC, 1, 1);
    const auto write = [&] { root.write("note", "new", Dir::Durability::synced); };
    BOOST_TEST(error_of(write).errc() == Errc::io_error);
    BOOST_TEST(read_file(host + "/note") == "old");
    write();
    BOOST_TEST(sh("cat host/note*") == "new");
  }
}

BOOST_FIXTURE_TEST_CASE(a_taken_name_is_kept_with_or_without_the_kernels_help, Linked) {
  for (const int unsupported : {0, EINVAL, ENOSYS}) {
    sh("rm -f host/free; echo new > host/new; echo taken > host/taken");
    for (const std::string name : {"taken", "free"}) {
      const FailingCalls faults("rename", unsupported, 1, 1);
      BOOST_TEST(root.rename_if_absent("new", root, name) == (name == "free"));
    }
    BOOST_TEST(sh("cat host/taken host/free") == "taken\nnew");
  }
}

BOOST_FIXTURE_TEST_CASE(only_remove_tree_removes_a_directory_that_holds_something, Linked) {
  sh("chmod 500 host/a/b");
  BOOST_TEST((!root.remove_dir("a") && !root.remove_dir("out")));
  root.remove_tree("a");
  BOOST_TEST(tree("host") == "link out pipe");
}

BOOST_FIXTURE_TEST_CASE(a_walker_finds_paths_in_any_order_and_none_behind_a_link, Linked) {
  sh("mkdir -p host/c/b; echo other text > host/c/b/file");
  detail::Walker walker(root);
  for (int round = 0; round < 2; ++round) {
    BOOST_TEST(walker.status("a/b/file").size == 5U);
    BOOST_TEST(walker.status("c/b/file").size == 11U);
    BOOST_TEST((walker.status("out/file").kind == EntryKind::absent));
    BOOST_TEST(!walker.open_file("c/b/file/below"));
  }
}

BOOST_FIXTURE_TEST_CASE(a_path_is_resolved_although_its_end_is_missing, Linked) {
  const auto real = sh("pwd -P");
  BOOST_TEST(detail::resolve_path(host + "/out/new/./deep/") == real + "/outside/new/deep");
  BOOST_TEST(detail::resolve_path(host + "/out/../missing/../box") == real + "/box");
}

BOOST_FIXTURE_TEST_CASE(an_exclusive_lock_waits_for_every_other_and_shared_ones_do_not, Linked) {
  using enum DirLock::Kind;
  const auto refusal = [&](DirLock::Kind kind, const std::stop_token& stop = {}) {
    return error_of([&] { const DirLock lock(root, kind, Duration(30), stop); }).errc();
  };
  {
    const DirLock first(root, shared, Duration(0), {});
    const DirLock second(root, shared, Duration(0), {});
    BOOST_TEST(refusal(exclusive) == Errc::busy);
  }
  const DirLock only(root, exclusive, Duration(0), {});
  BOOST_TEST(refusal(shared) == Errc::busy);
  BOOST_TEST(try_sh(host, "flock -n -E 9 . true").first == 9);
  const std::stop_source stop;
  stop.request_stop();
  BOOST_TEST(refusal(exclusive, stop.get_token()) == Errc::cancelled);
}

BOOST_AUTO_TEST_CASE(a_temporary_directory_is_private_and_goes_with_its_last_owner) {
  std::string path;
  {
    std::optional<TempDir> first(std::in_place);
    path = first->path();
    const TempDir second(std::move(*first));
    first.reset();
    BOOST_TEST(sh(path, "mkdir d; touch d/file; stat -c %a .") == "700");
  }
  BOOST_TEST(!std::filesystem::exists(path));
}

BOOST_AUTO_TEST_SUITE_END()
