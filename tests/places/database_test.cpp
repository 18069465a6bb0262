#include "sandsync/sandsync.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(databases)

using namespace sandsync;
using namespace sandsync::test;

/// A command that runs SQL. A program that is `killed` leaves its rows in the log.
std::string sql(const std::string& statements, bool killed = false,
                const std::string& file = "app.db") {
  const std::string program =
      "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1], isolation_level=None); "
      "c.executescript(sys.argv[2]); "
      "print(*(row[0] for row in c.execute('select v from t')), flush=True); ";
  return "python3 -c " + shell_quote(program + (killed ? "os._exit(0)" : "c.close()")) + " " +
         shell_quote(file) + " " + shell_quote(statements) + ";";
}

std::string insert(const std::string& value, bool killed) {
  return sql("insert into t values('" + value + "')", killed);
}

/// Reads a copy, so that the database itself stays as it is.
std::string rows(const std::string& path) {
  const TempDir copy;
  return sh(copy.path(), "for end in '' -wal; do cp " + shell_quote(path) +
                             "$end app.db$end 2>/dev/null || :; done; " + sql(""));
}

struct StagedDatabase : Staged {
  explicit StagedDatabase(const std::string& more = "")
      : Staged(StreamTransport(ProcessRunner()),
               sql("pragma journal_mode=wal; create table t(v)") + more) {
    stage();
  }
  [[nodiscard]] std::string host_rows() const { return rows(sides.host + "/app.db"); }
  [[nodiscard]] std::string box_rows() const { return rows(sides.box + "/app.db"); }
};

BOOST_AUTO_TEST_CASE(wherever_each_sides_rows_are_a_restore_keeps_both_whole) {
  for (const bool in_hosts_log : {false, true}) {
    for (const bool in_boxs_log : {false, true}) {
      const StagedDatabase staged;
      staged.host(insert("host", in_hosts_log));
      staged.box(insert("box", in_boxs_log));
      const auto report = staged.restore();
      BOOST_TEST(paths_in(report.conflicts) == "app.db");
      BOOST_TEST(staged.host_rows() == "host");
      BOOST_TEST(rows(staged.sides.host + "/" + report.conflicts.at(0).kept_at) == "box");

      staged.box(insert("more", !in_boxs_log));
      BOOST_TEST(staged.restore().conflicts.at(0).kept_at == report.conflicts.at(0).kept_at);
      BOOST_TEST(paths_in(staged.workspace().status().conflicts) == "app.db");
      staged.workspace().resolve({.take = Side::sandbox});
      BOOST_TEST(staged.host_rows() == "box more");
      staged.check_same();
    }
  }
}

BOOST_AUTO_TEST_CASE(the_winner_of_a_restore_brings_all_its_files_and_no_others) {
  const StagedDatabase staged;
  staged.host(insert("host", false));
  staged.box(insert("box", true));
  staged.restore({.on_conflict = OnConflict::sandbox});
  BOOST_TEST(staged.host_rows() == "box");
  staged.check_same();
}

BOOST_AUTO_TEST_CASE(a_stage_lays_no_database_beside_the_sandboxs_log) {
  const StagedDatabase staged;
  staged.box(insert("box", true));
  staged.host(insert("host", false));
  BOOST_TEST(summary(staged.stage()) == "!app.db");
  staged.stage({.on_conflict = OnConflict::sandbox});
  BOOST_TEST(staged.box_rows() == "box");
  const auto report = staged.stage({.on_conflict = OnConflict::host});
  BOOST_TEST(staged.box_rows() == "host");
  BOOST_TEST(rows(report.conflicts.at(0).kept_at) == "box");
  staged.check_same();
}

BOOST_AUTO_TEST_CASE(a_side_that_only_read_it_has_no_conflict) {
  const StagedDatabase staged;
  staged.host(sql("", true));
  staged.box(insert("box", true));
  BOOST_TEST(staged.restore().conflicts.empty());
  BOOST_TEST(staged.host_rows() == "box");
}

BOOST_AUTO_TEST_CASE(the_log_of_an_ignored_database_stays_with_it) {
  const StagedDatabase staged("git init -q; echo '*.db' >.gitignore");
  staged.box(sql("pragma journal_mode=wal; create table t(v); insert into t values('box')", true));
  BOOST_TEST(summary(staged.restore()) == "");
}

BOOST_AUTO_TEST_CASE(an_ignored_log_holds_the_hosts_database_in_place) {
  const StagedDatabase staged("git init -q; echo '*.db-*' >.gitignore");
  staged.host(insert("host", true));
  staged.box(insert("box", false));
  BOOST_TEST(paths_in(staged.restore({.on_conflict = OnConflict::sandbox}).conflicts) == "app.db");
  const auto take = [&] { staged.workspace().resolve({.take = Side::sandbox}); };
  BOOST_TEST(contains(error_of(take).message(), "app.db-wal"));
  BOOST_TEST(staged.host(sql("")) == "host");
  take();
  BOOST_TEST(staged.host_rows() == "box");
}

BOOST_AUTO_TEST_CASE(an_ignored_log_in_the_sandbox_is_left_behind_and_stops_a_stage) {
  const StagedDatabase staged("git init -q; echo '*.db-*' >.gitignore");
  staged.box(insert("box", true));
  BOOST_TEST(paths_in(staged.restore().left_behind) == "app.db-wal");
  staged.host(insert("host", false));
  BOOST_TEST(summary(staged.stage()) == "!app.db");
  BOOST_TEST(staged.box_rows() == "box");
}

BOOST_AUTO_TEST_CASE(no_list_and_no_way_back_parts_a_database_from_its_log) {
  const StagedDatabase staged(insert("first", true));
  staged.stage({.preserve = {"*"}});
  staged.box(insert("box", false));
  BOOST_TEST(summary(staged.restore({.only = {"*-wal"}})) == "");
  staged.restore({.only = {"app.db"}});
  BOOST_TEST(staged.host_rows() == "first box");
  staged.workspace().rewind({.to = start_revision, .only = {"app.db"}});
  BOOST_TEST(staged.host_rows() == "first");

  const StagedDatabase other;
  other.box(insert("box", false));
  other.restore();
  other.host(insert("host", true));
  BOOST_TEST(contains(error_of([&] { other.workspace().undo(); }).what(), "app.db-wal"));
}

BOOST_AUTO_TEST_CASE(a_database_that_is_open_on_the_host_is_not_replaced) {
  const StagedDatabase staged;
  const auto hold =
      "cd " + shell_quote(staged.sides.host) + R"sh(; exec python3 -c "import sqlite3, sys
c = sqlite3.connect('app.db'); c.execute('select * from t').fetchall(); open('../ready', 'w'); sys.stdin.read(); c.close()")sh";
  std::shared_ptr<FILE> server(::popen(hold.c_str(), "we"), ::pclose);
  staged.host("for _ in $(seq 600); do [ ! -e ../ready ] || exit 0; sleep 0.05; done; false");
  staged.box(insert("box", false));
  BOOST_TEST(summary(staged.restore()) == "!app.db");
  const auto take = [&] { staged.workspace().resolve({.take = Side::sandbox}); };
  BOOST_TEST(contains(error_of(take).message(), "is in use"));
  server.reset();
  take();
  BOOST_TEST(staged.host_rows() == "box");
}

BOOST_AUTO_TEST_CASE(texts_with_such_names_are_separate_files) {
  const Staged staged(LocalTransport(), "echo 0 | tee work work-journal");
  staged.stage();
  staged.host("echo 1 >work");
  staged.box("echo 1 >work-journal");
  BOOST_TEST(summary(staged.restore()) == "~work-journal");
}

BOOST_AUTO_TEST_SUITE_END()
