#pragma once

#include <string>

namespace sandsync::test {

/// Returns `present`. Without it, the running case cannot pass, whatever else it checks: it prints
/// `*** NOT RUN` and counts as skipped, or fails if `CI` is set. A program with such a case exits
/// with 77, which CTest reports as skipped.
bool available(bool present, const std::string& what);

}  // namespace sandsync::test
