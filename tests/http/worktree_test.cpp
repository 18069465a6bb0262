#include "sandsync/http/worktree.hpp"

#include "http/loopback_server.hpp"
#include "sandsync/toolkit/sandbox.hpp"
#include "sandsync/transport/make_transport.hpp"

BOOST_AUTO_TEST_SUITE(server_worktree)
using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

struct Served {
  LoopbackServer loopback;
  SandboxServer server{{.base_url = loopback.url()}};
};

BOOST_FIXTURE_TEST_CASE(a_worktree_is_created_only_if_needed, Served) {
  BOOST_TEST(error_of([&] { ServerWorktree(server, "t", {.create = false}); }).errc() ==
             Errc::not_found);
  const ServerWorktree first(server, "t");
  BOOST_TEST(first.path() == loopback.worktree("t"));
  first.exec({.command = "echo kept >file"});
  BOOST_TEST(ServerWorktree(server, "t").exec({.command = "cat file"}).out == "kept");
  BOOST_TEST(std::filesystem::equivalent(ServerWorktree(server, "main").path(), loopback.repo()));
  server.delete_worktree("t");
  BOOST_TEST(error_of([&] { first.exec({.command = "true"}); }).errc() == Errc::sandbox_lost);
}

BOOST_FIXTURE_TEST_CASE(a_command_arrives_exactly_although_it_is_not_utf8, Served) {
  const ServerWorktree tree(server, "t");
  std::string bytes =
      "\\c \\0101 %s \xFF"
      "7 \xC3\xA9 ";
  for (int byte = 1; byte < 256; ++byte) bytes += static_cast<char>(byte);
  tree.exec({.command = "printf %s \"$V\" >out", .env = {{"V", bytes}}});
  BOOST_TEST(read_file(tree.path() + "/out") == bytes);
}

BOOST_FIXTURE_TEST_CASE(a_timeout_or_a_signal_never_looks_like_an_exit, Served) {
  const ServerWorktree tree(server, "t");
  BOOST_TEST(tree.exec({.command = "kill -9 $$"}).status == 137);
  BOOST_TEST(error_of([&] { tree.exec({.command = "sleep 60", .timeout = 50ms}); }).errc() ==
             Errc::timed_out);
}

BOOST_FIXTURE_TEST_CASE(a_transport_carries_what_the_routes_cannot, Served) {
  const ServerWorktree tree(server, "t");
  const Sandbox sandbox{make_transport(tree), {.root = tree.path()}};
  const auto content = random_bytes(1'200'000, 1);
  sandbox.write("\xFF", content);
  BOOST_TEST((read_file(tree.path() + "/\xFF") == content));
  BOOST_TEST((sandbox.read("\xFF") == content));
  const auto result = sandbox.run("head -c 300000 '\xFF'; echo; echo; exit 3");
  BOOST_TEST((result.out == content.substr(0, 300'000) + "\n\n"));
  BOOST_TEST(result.status == 3);
  server.delete_worktree("t");
  BOOST_TEST(error_of([&] { sandbox.write("a", ""); }).errc() == Errc::sandbox_lost);
}

BOOST_AUTO_TEST_SUITE_END()
