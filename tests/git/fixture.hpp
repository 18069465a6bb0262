#pragma once

#include <cstdlib>
#include <string>

#include "support/test.hpp"

namespace sandsync::test {

/// Keeps the machine's own git configuration out of every test.
inline const bool git_is_isolated = [] {
  // NOLINTBEGIN(concurrency-mt-unsafe): runs before main
  ::setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
  ::setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
  ::setenv("XDG_CONFIG_HOME", "/dev/null", 1);
  // NOLINTEND(concurrency-mt-unsafe)
  return true;
}();

inline const std::string new_repository =
    "git init -q -b main; git config user.name Host; git config user.email host@example.com\n";

inline const std::string two_commits = new_repository + R"(
echo first > a; git add -A; git commit -qm first
seq 100 > lines; echo b > b; echo c > c; echo ignored/ > .gitignore; git add -A; git commit -qm second
)";

}  // namespace sandsync::test
