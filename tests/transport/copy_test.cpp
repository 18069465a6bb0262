#include "sandsync/transport/copy.hpp"

#include "support/every_transport.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(push_and_pull)

using namespace sandsync;
using namespace sandsync::test;

/// Copies from `host` to `box` with `push`, and then the same from `box` to `host` with `pull`.
using Copy =
    std::function<Report(const std::string& from, const std::string& to, const CopyOptions&)>;

void both_ways(const Transport& transport, const std::string& setup,
               const std::function<void(const TwoSides&, const Copy&)>& check) {
  for (const auto copy : {push, pull}) {
    BOOST_TEST_CONTEXT((copy == push ? "push" : "pull")) {
      const TwoSides w(setup);
      check(w, [&](const std::string& from, const std::string& to, const CopyOptions& options) {
        return copy(transport, w.top / from, w.top / to, options);
      });
    }
  }
}

EVERY_TRANSPORT_CASE(a_directory_merges_into_its_target_and_the_report_says_what_came) {
  const auto* setup = R"(mkdir -p from/{d,e} to/d; echo new | tee from/{d/a,d/b,e/c} > from/x.log
    echo old | tee to/d/a > to/mine)";
  both_ways(transport, setup, [](const TwoSides& w, const Copy& copy) {
    std::uint64_t done = 0;
    const auto report = copy(
        "from", "to", {.exclude = {"*.log"}, .on_progress = [&](auto now, auto) { done = now; }});
    BOOST_TEST(w.tree("to") == "d/ d/a d/b e/ e/c mine");
    BOOST_TEST(w.sh("cat to/d/a") == "new");
    BOOST_TEST(paths_in(report.added) == "d/b e e/c");
    BOOST_TEST(paths_in(report.modified) == "d/a");
    BOOST_TEST(paths_in(report.skipped) == "x.log");
    BOOST_TEST(report.deleted.empty());
    BOOST_TEST(done >= 12U);
  });
}

EVERY_TRANSPORT_CASE(a_replaced_target_equals_the_source) {
  const auto setup =
      std::string("mkdir -p from to/{run/x,old}; touch to/{empty,old/a}; cd from") + awkward_tree;
  both_ways(transport, setup, [](const TwoSides& w, const Copy& copy) {
    const auto report = copy("from", "to", {.replace = true});
    BOOST_TEST(w.fingerprint("to") == w.fingerprint("from"));
    BOOST_TEST(paths_in(report.deleted) == "old old/a run/x");
  });
}

EVERY_TRANSPORT_CASE(excluded_paths_and_names_to_preserve_when_absent_survive_a_replacement) {
  const auto* setup =
      R"(mkdir -p from/{both,d} to/{both,d,kept,old,flat}; touch from/{both/new,flat}
    touch to/{both/old,d/old,d/my.log,kept/a,old/a,flat/a})";
  both_ways(transport, setup, [](const TwoSides& w, const Copy& copy) {
    const auto report =
        copy("from", "to", {.replace = true, .exclude = {"*.log"}, .preserve = {"kept/", "both"}});
    BOOST_TEST(w.tree("to") == "both/ both/new d/ d/my.log flat kept/ kept/a");
    BOOST_TEST(paths_in(report.deleted) == "both/old d/old flat/a old old/a");
  });
}

EVERY_TRANSPORT_CASE(a_file_goes_into_a_directory_or_becomes_the_target) {
  both_ways(transport, "echo a > a; mkdir d; echo old > old",
            [](const TwoSides& w, const Copy& copy) {
              BOOST_TEST(paths_in(copy("a", "d", {}).added) == "a");
              BOOST_TEST(paths_in(copy("a", "made/", {}).added) == "a");
              BOOST_TEST(paths_in(copy("a", "deep/name", {}).added) == "name");
              BOOST_TEST(paths_in(copy("a", "old", {.replace = true}).modified) == "old");
              BOOST_TEST(w.sh("cat d/a made/a deep/name old") == "a\na\na\na");
            });
}

EVERY_TRANSPORT_CASE(bad_paths_are_named_and_change_nothing) {
  both_ways(transport, "mkdir d; touch f; mkfifo pipe", [](const TwoSides& w, const Copy& copy) {
    const auto before = w.tree(".");
    const auto missing = error_of([&] { copy("gone", "x", {}); });
    BOOST_TEST(missing.errc() == Errc::not_found);
    BOOST_TEST(contains(missing.what(), "/gone' does not exist"));
    BOOST_TEST(contains(error_of([&] { copy("d", "f", {}); }).what(), "/f' is not a directory"));
    BOOST_TEST(contains(error_of([&] { copy("pipe", "x", {}); }).what(), "not a regular file"));
    BOOST_TEST(error_of([&] { copy("d", "x", {.preserve = {"../a"}}); }).errc() ==
               Errc::invalid_argument);
    BOOST_TEST(w.tree(".") == before);
  });
  const TwoSides w;
  BOOST_TEST(contains(error_of([&] { push(transport, w.host, "box"); }).what(), "not an absolute"));
  BOOST_TEST(contains(error_of([&] { push(transport, w.host, "/"); }).what(), "root"));
}

EVERY_TRANSPORT_CASE(a_link_that_the_sandbox_left_in_a_paths_place_is_not_followed_out) {
  const TwoSides w(
      "echo secret > outside/s; ln -s ../outside box/out; ln -s ../outside/s box/s;"
      "echo new > host/s");
  for (const char* name : {"/out", "/s"}) {
    BOOST_TEST(error_of([&] { pull(transport, w.box + name, w.top / "got"); }).errc() ==
               Errc::not_confined);
  }
  BOOST_TEST(error_of([&] { push(transport, w.host, w.box + "/out"); }).errc() ==
             Errc::not_confined);
  BOOST_TEST(error_of([&] { push(transport, w.host + "/s", w.box); }).errc() == Errc::not_confined);
  pull(transport, w.box + "/out/", w.top / "got");
  BOOST_TEST(w.sh("cat got/s outside/s") == "secret\nsecret");
}

BOOST_AUTO_TEST_CASE(a_local_copy_into_or_over_its_own_source_is_refused) {
  both_ways(LocalTransport(), "mkdir -p a/b; touch a/b/c", [](const TwoSides& w, const Copy& copy) {
    BOOST_TEST(contains(error_of([&] { copy("a", "a/b", {}); }).what(), "overlap"));
    BOOST_TEST(contains(error_of([&] { copy("a/b", "a", {.replace = true}); }).what(), "overlap"));
    BOOST_TEST(w.tree("a") == "b/ b/c");
  });
}

EVERY_TRANSPORT_CASE(a_file_gets_its_mode_while_it_still_has_a_temporary_sibling_name) {
  const TwoSides w("echo a > box/a; chmod 640 box/a");
  static std::string host;
  static std::string seen;
  host = w.host;
  seen.clear();
  detail::fault_hook = [](const char* operation) {
    if (std::string_view(operation) == "rename") {
      seen += try_sh(host, "find . -type f -printf '%P %m\\n'").second;
    }
    return 0;
  };
  pull(transport, w.box, w.host);
  detail::fault_hook = nullptr;
  BOOST_TEST(seen.starts_with(".sandsync-tmp-"), seen);
  BOOST_TEST(seen.ends_with(" 640"), seen);
  BOOST_TEST(w.sh("cd host; find . -type f -printf '%P %m'") == "a 640");
}

EVERY_TRANSPORT_CASE(if_setting_the_mode_fails_neither_sibling_nor_target_exists) {
  const TwoSides w("echo a > box/a");
  for (const int cause : {EPERM, EIO}) {
    const auto error = error_of([&] {
      const FailingCalls fault("chmod", cause);
      pull(transport, w.box, w.host);
    });
    BOOST_TEST(error.errc() == Errc::io_error);
    BOOST_TEST(error.details().path == w.host + "/a");
    BOOST_TEST(w.tree("host") == "");
  }
}

/// Runs as a user whom file permissions bind.
Transport unprivileged() {
  if (::geteuid() != 0) return StreamTransport(ProcessRunner());
  return StreamTransport(ProcessRunner(
      {.prefix = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "-C/"}}));
}

BOOST_AUTO_TEST_CASE(extraction_works_in_a_directory_that_the_sandbox_user_does_not_own) {
  const TwoSides w("chmod 755 .; chmod 777 box; mkdir host/d; echo a > host/d/a; touch box/old");
  push(unprivileged(), w.host, w.box, {.replace = true});
  push(unprivileged(), w.host, w.box);
  BOOST_TEST(w.tree("box") == "d/ d/a");
  BOOST_TEST(w.sh("stat -c %a box") == "777");
}

BOOST_AUTO_TEST_CASE(no_archive_in_either_direction_has_an_entry_for_the_directory_itself) {
  const TwoSides w(R"(mkdir bin host/d; echo a > host/d/a; cat > bin/tar <<END
#!/bin/sh
case \$1 in
  -x*) tee $PWD/in.tar | /bin/tar "\$@" ;;
  -c*) /bin/tar "\$@" | tee $PWD/out.tar ;;
  *) /bin/tar "\$@" ;;
esac
END
    chmod +x bin/tar)");
  const StreamTransport transport(
      ProcessRunner({.prefix = {"env", "PATH=" + w.top / "bin" + ":/usr/bin:/bin"}}));
  push(transport, w.host, w.box);
  pull(transport, w.box, w.top / "back");
  BOOST_TEST(w.sh("tar -tf in.tar") == "new/d\nnew/d/a\nto-remove");
  BOOST_TEST(w.sh("tar -tf out.tar") == "./d/\n./d/a");
}

BOOST_AUTO_TEST_CASE(what_may_not_be_read_fails_a_pull_unless_it_is_excluded) {
  const TwoSides w(
      "chmod 755 .; mkdir box/shut; touch box/{a,key} host/key; chmod 0 box/{shut,key}");
  const auto message = [&](const char* exclude) {
    return std::string(
        error_of([&] { pull(unprivileged(), w.box, w.host, {true, {exclude}}); }).what());
  };
  BOOST_TEST(contains(message("key"), "shut' may not be read"));
  BOOST_TEST(contains(message("shut"), "key"));
  BOOST_TEST(w.tree("host") == "key");
  pull(unprivileged(), w.box, w.host, {.exclude = {"key", "shut"}});
  BOOST_TEST(w.tree("host") == "a key");
  w.sh("chmod 700 box/shut");
}

EVERY_TRANSPORT_CASE(a_diagnosis_names_the_transport_and_leaves_nothing_behind) {
  const TwoSides w;
  const auto diagnosis = diagnose(transport, w.box + "/new");
  const std::map facts(diagnosis.facts.begin(), diagnosis.facts.end());
  BOOST_TEST(!facts.at("transport").empty());
  BOOST_TEST(facts.at("directory") == "does not exist yet");
  const bool is_local = facts.at("transport") == "local";
  BOOST_TEST(facts.contains("reflinks") == is_local);
  BOOST_TEST(std::count(diagnosis.tools.begin(), diagnosis.tools.end(), "tar") ==
             (is_local ? 0 : 1));
  BOOST_TEST(w.tree("box") == "");
}

BOOST_AUTO_TEST_SUITE_END()
