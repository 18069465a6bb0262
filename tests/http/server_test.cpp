#include "sandsync/http/server.hpp"

#include "http/loopback_server.hpp"

BOOST_AUTO_TEST_SUITE(sandbox_server)
using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

struct Served {
  LoopbackServer loopback;
  SandboxServer server{{.base_url = loopback.url() + "/"}};
  SandboxServer::Worktree tree = server.create_worktree("t");
};

BOOST_AUTO_TEST_CASE(an_empty_base_url_means_disabled) {
  const SandboxServer server;
  BOOST_TEST(!server.enabled());
  BOOST_TEST(contains(error_of([&] { server.health(); }).what(), "disabled"));
}

BOOST_FIXTURE_TEST_CASE(a_worktree_is_created_once_and_deleted_any_number_of_times, Served) {
  BOOST_TEST(server.enabled());
  BOOST_TEST(server.health() == "ok");
  BOOST_TEST(tree.path == loopback.worktree("t"));
  BOOST_TEST(tree.branch == "agent/t");
  BOOST_TEST(error_of([&] { server.create_worktree("t"); }).errc() == Errc::conflict);
  server.write_file("t", "a", "1");
  server.git_commit("t", "a");
  server.create_worktree("from-t", tree.branch);
  BOOST_TEST(server.read_file("from-t", "a") == "1");
  server.delete_worktree("t");
  server.delete_worktree("t");
  BOOST_TEST(!std::filesystem::exists(tree.path));
  BOOST_TEST(error_of([&] { server.exec("t", "true"); }).errc() == Errc::not_found);
}

BOOST_FIXTURE_TEST_CASE(a_bad_task_id_is_refused_before_any_request, Served) {
  loopback.fault(R"(200 {"status":"unspent"})");
  for (const auto& task :
       std::vector<std::string>{".", "..", "", "a/b", "a&b", "a b", "%2e", std::string(257, 'a')}) {
    BOOST_TEST(error_of([&] { server.delete_worktree(task); }).errc() == Errc::invalid_argument);
    BOOST_TEST(error_of([&] { server.exec(task, "true"); }).errc() == Errc::invalid_argument);
    BOOST_TEST(error_of([&] { (void)server.read_file(task, "a"); }).details().path == task);
  }
  BOOST_TEST(server.health() == "unspent");
}

BOOST_FIXTURE_TEST_CASE(exec_reports_what_the_server_saw, Served) {
  const auto failed = server.exec("t", "echo out; echo err >&2; exit 3");
  BOOST_TEST(failed.out == "out");
  BOOST_TEST(failed.err == "err");
  BOOST_TEST(failed.exit_code == 3);
  BOOST_TEST(failed.classification == "failure");
  BOOST_TEST(server.exec("t", "no-such-tool").missing_command == "no-such-tool");
  const auto slow = server.exec("t", "sleep 60", 50ms);
  BOOST_TEST(slow.timed_out);
  BOOST_TEST(slow.exit_code == -1);
  BOOST_TEST(server.exec("t", "seq 99999").out.substr(102'400) == "\n[output truncated]");
  BOOST_TEST(server.exec("t", "echo 1 #" + std::string(131'063, 'x')).out == "1");
  BOOST_TEST(error_of([&] { server.exec("t", std::string(131'072, '#')); }).errc() ==
             Errc::limit_exceeded);
  BOOST_TEST(error_of([&] { server.exec("t", "true", 6min); }).errc() == Errc::invalid_argument);
  BOOST_TEST(error_of([&] { server.exec("t", "echo \xFF"); }).errc() == Errc::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(text_files_are_written_read_listed_and_searched, Served) {
  const std::string name = "d/a b&path=+%41#\xC3\xA9.txt";
  const std::string content("one\n\"two\" \0 \xE2\x82\xAC\n", 16);
  server.write_file("t", name, content);
  BOOST_TEST(read_file(tree.path + "/" + name) == content);
  BOOST_TEST(server.read_file("t", name) == content);
  BOOST_TEST(server.list("t").at(1).is_dir);
  BOOST_TEST(server.list("t", "d").at(0).name == name.substr(2));
  BOOST_TEST(server.list("t", "d").at(0).size == content.size());
  const auto matches = server.search("t", "tw.", "*.txt");
  BOOST_TEST(matches.at(0).file == name);
  BOOST_TEST(matches.at(0).line == 2U);
  BOOST_TEST(server.search("t", "tw.", "*.c").empty());
  BOOST_TEST(error_of([&] { (void)server.read_file("t", "none"); }).errc() == Errc::not_found);
}

BOOST_FIXTURE_TEST_CASE(content_that_the_server_would_damage_is_an_error, Served) {
  write_file(tree.path + "/binary", "\xF0\x9F\x98");
  BOOST_TEST(error_of([&] { (void)server.read_file("t", "binary"); }).errc() == Errc::corrupt_data);
  BOOST_TEST(error_of([&] { server.write_file("t", "b", "\xFF"); }).details().path == "b");
  server.write_file("t", "full", std::string(1'048'576, 'x'));
  BOOST_TEST(error_of([&] { server.write_file("t", "b", std::string(1'048'577, 'x')); }).errc() ==
             Errc::limit_exceeded);
  const SandboxServer strict({.base_url = loopback.url(), .max_reply_bytes = 100'000});
  BOOST_TEST(error_of([&] { (void)strict.read_file("t", "full"); }).errc() == Errc::limit_exceeded);
}

BOOST_FIXTURE_TEST_CASE(a_commit_lists_its_files_or_only_counts_them, Served) {
  BOOST_TEST(!server.git_commit("t", "nothing"));
  server.write_file("t", "a", "1\n");
  BOOST_TEST(server.git_status("t") == "?? a\n");
  const auto commit = server.git_commit("t", "add a").value();
  BOOST_TEST(commit.hash == sh(tree.path, "git rev-parse HEAD"));
  BOOST_TEST(commit.file_count == 1U);
  BOOST_TEST(commit.files.at(0).operation == "added");
  server.write_file("t", "a", "2\n");
  BOOST_TEST(contains(server.git_diff("t"), "-1\n+2\n"));
  loopback.fault(R"(200 {"status":"committed","hash":"abc","files_changed":7})");
  BOOST_TEST(server.git_commit("t", "x").value().file_count == 7U);
}

BOOST_FIXTURE_TEST_CASE(each_kind_of_bad_reply_has_its_code, Served) {
  const std::vector<std::pair<std::string, Errc>> cases{
      {R"(400 {"error":"why"})", Errc::remote_error},
      {R"(413 {"error":"why"})", Errc::limit_exceeded},
      {R"(503 {"error":"why"})", Errc::remote_error},
      {"404 why", Errc::remote_error},
      {"405 why", Errc::remote_error}};
  for (const auto& [fault, code] : cases) {
    loopback.fault(fault);
    const auto error = error_of([&] { server.exec("t", "true"); });
    BOOST_TEST(error.errc() == code);
    BOOST_TEST(error.details().output == "why");
  }
  for (const auto* fault : {"200 ", "200 <html>", "200 []", R"(200 {"stdout":"","stderr":""})"}) {
    loopback.fault(fault);
    BOOST_TEST(error_of([&] { server.exec("t", "true"); }).errc() == Errc::remote_error);
  }
}

BOOST_FIXTURE_TEST_CASE(a_command_whose_reply_is_lost_is_not_sent_again, Served) {
  server.health();
  loopback.fault("drop");
  BOOST_TEST(error_of([&] { server.exec("t", "echo x >>ran"); }).errc() == Errc::outcome_unknown);
  BOOST_TEST(read_file(tree.path + "/ran") == "x\n");
  loopback.stop();
  BOOST_TEST(error_of([&] { server.exec("t", "true"); }).errc() == Errc::not_started);
}

BOOST_AUTO_TEST_SUITE_END()
