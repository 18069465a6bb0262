#include "sandsync/protocol.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(confinement)
using namespace sandsync;
using namespace sandsync::test;

Roots roots() { return {.host = {"/host/"}, .sandbox = {"/work"}}; }

SandboxSyncOperation copy(const std::string& source, const std::string& target) {
  return {.files = {{.source_path = source, .target_path = target}}};
}

BOOST_AUTO_TEST_CASE(paths_come_out_in_normal_form) {
  const auto batch = confine({copy("/host//a/./b/", "/work/./c")}, roots());
  BOOST_TEST(batch.operations()[0].files[0].source_path == "/host/a/b");
  BOOST_TEST(batch.operations()[0].files[0].target_path == "/work/c");
}

BOOST_AUTO_TEST_CASE(every_problem_of_a_batch_is_reported_together) {
  auto command = copy("/host/a", "/work/a");
  command.post_upload = {{.command = "true", .cwd = "/etc"}};
  const auto error = error_of([&] {
    assert_confined({copy("/host/a", "/work/../a"), copy("/hostile/a", "/work/a"),
                     copy("a", "/work/a"), copy("/host/a", std::string("/work/a\0b", 9)), command},
                    roots());
  });
  BOOST_TEST(error.errc() == Errc::not_confined);
  BOOST_REQUIRE(error.details().problems.size() == 5U);
  BOOST_TEST(error.details().problems[1].path == "/hostile/a");
  BOOST_TEST(contains(error.what(), "cwd '/etc' is outside the allowed roots"));
}

BOOST_AUTO_TEST_CASE(outward_batches_swap_the_roots_and_take_no_commands) {
  auto operation = copy("/work/a", "/host/a");
  BOOST_TEST(confine<Direction::out>({operation}, roots()).operations().size() == 1U);
  BOOST_TEST(error_of([&] { assert_confined({operation}, roots()); }).errc() == Errc::not_confined);
  operation.post_upload = {{.command = "true"}};
  BOOST_TEST(error_of([&] { assert_confined({operation}, roots(), Direction::out); }).errc() ==
             Errc::invalid_argument);
}

BOOST_AUTO_TEST_CASE(an_access_intent_never_widens_confinement) {
  auto operation = copy("/host/a", "/work/a");
  operation.files[0].access = Access::read_write;
  operation.files[0].writable_path = "/";
  BOOST_TEST(error_of([&] { assert_confined({operation}, roots()); }).details().path == "/");
}

BOOST_AUTO_TEST_CASE(the_writable_set_defaults_to_the_parents_of_writable_targets) {
  const std::vector<SandboxSyncOperation> batch{
      {.files = {{.target_path = "/work/ro/a"},
                 {.target_path = "/work/rw/a", .access = Access::read_write},
                 {.target_path = "/work/rw/b/", .access = Access::read_write},
                 {.target_path = "/tmp/a", .access = Access::read_write, .writable_path = "/a"}}}};
  BOOST_TEST(writable_set(batch) == (std::vector<std::string>{"/a", "/work/rw"}));
}

BOOST_AUTO_TEST_CASE(an_error_is_one_line_without_control_characters) {
  const Error error(Errc::sandbox_failed, "caf\xC3\xA9 failed",
                    {.output = "\x1b[2Ja\nb\xC2\x9B\xFF\n"});
  BOOST_TEST(error.what() == "caf\xC3\xA9 failed: \\x1b[2Ja | b\\xc2\\x9b\\xff");
  BOOST_TEST((error.code() == Errc::sandbox_failed));
}

BOOST_AUTO_TEST_SUITE_END()
