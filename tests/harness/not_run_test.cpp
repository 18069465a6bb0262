#include <boost/cstdlib.hpp>

#include "support/test.hpp"

// The next suite runs these by name, in a process of their own.
BOOST_AUTO_TEST_SUITE(subjects, *boost::unit_test::disabled())
using sandsync::test::have_tool;

BOOST_AUTO_TEST_CASE(lacks_a_tool) { BOOST_TEST(!have_tool("no-such-tool")); }
BOOST_AUTO_TEST_CASE(lacks_a_tool_and_fails) { BOOST_TEST(have_tool("no-such-tool")); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(missing_tools)
using namespace sandsync;
using namespace sandsync::test;

std::pair<int, std::string> run_case(const std::string& name, const std::string& ci) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").string();
  return try_sh("/", "CI=" + ci + " " + shell_quote(program) +
                         " --report_level=detailed --run_test=subjects/" + name + " 2>&1");
}

BOOST_AUTO_TEST_CASE(a_case_that_lacks_a_tool_is_skipped_and_says_so) {
  const auto [status, output] = run_case("lacks_a_tool", "");
  BOOST_TEST(status == 77);
  BOOST_TEST(contains(output, "NOT RUN: subjects/lacks_a_tool needs no-such-tool"));
  BOOST_TEST(contains(output, "\"subjects/lacks_a_tool\" was skipped"));
}

BOOST_AUTO_TEST_CASE(a_case_that_lacks_a_tool_fails_in_ci) {
  BOOST_TEST(run_case("lacks_a_tool", "true").first == boost::exit_test_failure);
}

BOOST_AUTO_TEST_CASE(a_skip_hides_no_failure) {
  BOOST_TEST(run_case("lacks_a_tool_and_fails", "").first == boost::exit_test_failure);
}

BOOST_AUTO_TEST_SUITE_END()
