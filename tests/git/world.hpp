#pragma once

#include <string>
#include <tuple>

#include "git/fixture.hpp"
#include "sandsync/workspace/workspace.hpp"
#include "support/every_transport.hpp"
#include "support/two_sides.hpp"

namespace sandsync::test {

/// A host directory, set up by a script, and its sandbox.
struct GitWorld {
  TwoSides sides;
  Workspace workspace;

  explicit GitWorld(const Transport& transport, const std::string& setup = two_commits,
                    const std::string& subdirectory = "")
      : sides("cd host\n" + setup),
        workspace(transport, {.host_dir = detail::join_path(sides.host, subdirectory),
                              .sandbox_dir = sides.box,
                              .sandbox_id = "test",
                              .state_dir = sides.top / "state"}) {}

  std::string host(const std::string& script) const { return sh(sides.host, script); }
  std::string box(const std::string& script) const { return sh(sides.box, script); }

  Report stage(const StageOptions& options = {}) { return clean(workspace.stage(options)); }
  Report restore(const RestoreOptions& options = {}) { return clean(workspace.restore(options)); }

  /// Checks that git says the same of both sides.
  void check_alike() const {
    const std::string view =
        "git fsck --no-dangling 2>/dev/null; git rev-parse -q --verify HEAD || :\n"
        "git branch --show-current; git status --porcelain; git diff; git diff --cached";
    BOOST_TEST(box(view) == host(view));
  }

 private:
  static Report clean(Report report) {
    BOOST_TEST(paths_in(report.conflicts) == "");
    return report;
  }
};

inline bool warns(const Report& report, std::string_view part) {
  return std::any_of(report.warnings.begin(), report.warnings.end(),
                     [&](const std::string& warning) { return contains(warning, part); });
}

using TransportsWithGit =
    std::tuple<OnLocal, OnStream, OnBase64, OnFileProvider, OnOperationProvider>;
/// History moves in one of two ways: directly, or by scripts, which are the same on every channel.
using BothWays = std::tuple<OnLocal, OnStream>;

}  // namespace sandsync::test

#define GIT_CASE(name, Transports)                           \
  void name##_body(const ::sandsync::Transport& transport);  \
  BOOST_AUTO_TEST_CASE_TEMPLATE(name, Fixture, Transports) { \
    ::sandsync::test::on_transport<Fixture>(name##_body);    \
  }                                                          \
  void name##_body(const ::sandsync::Transport& transport)
