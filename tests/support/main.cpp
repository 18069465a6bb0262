#include <boost/test/results_collector.hpp>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <iostream>
#include <set>

#include "support/not_run.hpp"

namespace {

namespace unit = boost::unit_test;

/// Turns the pass of a case that lacked something into a skip. Its failures stand.
struct IncompleteCases : unit::test_observer {
  std::set<unit::test_unit_id> ids;

  /// Boost.Test's own observer at 0 must start first, and its collector at 3 must finish first.
  int priority() override { return 1; }

  void test_unit_finish(const unit::test_unit& test, unsigned long /*elapsed*/) override {
    if (ids.contains(test.p_id) && unit::results_collector.results(test.p_id).passed()) {
      unit::results_collector.test_unit_skipped(test, "it lacks something");
    }
  }
} incomplete_cases;

}  // namespace

bool sandsync::test::available(bool present, const std::string& what) {
  if (present) return true;
  const auto& test = unit::framework::current_test_case();
  std::cerr << "*** NOT RUN: " << test.full_name() << " needs " << what << '\n';
  incomplete_cases.ids.insert(test.p_id);
  const char* ci = std::getenv("CI");  // NOLINT(concurrency-mt-unsafe): no test sets it
  if (ci != nullptr && *ci != '\0') BOOST_ERROR(what << " is required in CI");
  return false;
}

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  unit::framework::register_observer(incomplete_cases);
  const auto name_the_tests = [] {
    unit::framework::master_test_suite().p_name.value = "sandsync";
    return true;
  };
  const int status = unit::unit_test_main(name_the_tests, argc, argv);
  return status == 0 && !incomplete_cases.ids.empty() ? skipped : status;
}
