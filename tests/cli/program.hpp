#pragma once

#include <string>

#include "support/test.hpp"

namespace sandsync::test {

/// A scratch directory that holds the workspace `host`, in which scripts can call `sandsync`.
struct Program {
  TempDir root;
  std::string out;
  std::string err;

  Program() { sh(root.path(), "mkdir host home; echo 0 > host/a"); }

  /// Runs a bash script and keeps its output. Returns its status.
  int run(const std::string& script) {
    const std::string setup = R"(
      export HOME=$PWD/home GIT_CONFIG_NOSYSTEM=1 TERM=xterm
      export GIT_{AUTHOR,COMMITTER}_NAME=Test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com
      unset XDG_STATE_HOME SSH_AUTH_SOCK
      wait_until() {
        for _ in $(seq 1200); do if eval "$1"; then return; fi; sleep 0.05; done
        return 99
      }
      exec </dev/null >out 2>err
    )";
    const auto path = "PATH=" + shell_quote(SANDSYNC_PROGRAM_DIR) + ":$PATH";
    const int status = try_sh(root.path(), path + setup + script).first;
    out = read_file(root / "out");
    err = read_file(root / "err");
    return status;
  }

  /// As `run`, for a script that must end with `status`.
  void must(const std::string& script, int status = 0) {
    const int found = run(script);
    BOOST_REQUIRE_MESSAGE(found == status, "status " << found << " from: " << script << "\n"
                                                     << out << err);
  }

  /// Runs a command with a terminal as its streams. `out` then holds what the terminal was sent.
  void on_terminal(const std::string& command, int status = 0) {
    must("SHELL=/bin/sh script -qec " + shell_quote(command) + " /dev/null", status);
  }

  /// What a jq filter gives for the last output, which must be one JSON object.
  [[nodiscard]] std::string json(const std::string& filter, const std::string& file = "out") const {
    return look("jq -rcs " +
                shell_quote("if length == 1 then .[0] else error end | objects | " + filter) + " " +
                file);
  }

  /// The output of a script that leaves `out` and `err` alone.
  [[nodiscard]] std::string look(const std::string& script) const {
    return sh(root.path(), script);
  }
};

/// Targets that stand for each way in, all ending at `box`.
inline const std::array<std::string, 3> every_target{"./box", "exec:$PWD/box --exec env",
                                                     "exec:$PWD/box --exec env --binary"};

}  // namespace sandsync::test

#define CHECK_CONTAINS(text, part) \
  BOOST_TEST(sandsync::test::contains(text, part), "no '" << (part) << "' in: " << (text))
