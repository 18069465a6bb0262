#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "git/fixture.hpp"
#include "sandsync/sandsync.hpp"
#include "support/test.hpp"

namespace sandsync::test {

/// A host directory, a landing directory at or under it, and an empty sandbox. While it lives, git
/// has a global configuration of its own.
class InboundScene {
 public:
  /// The host is made under `filesystem`, or beside the sandbox.
  InboundScene(Transport way, const std::string& setup, const std::string& subdirectory = "",
               const std::string& filesystem = "")
      : transport(std::move(way)),
        host_top(filesystem.empty() ? top.path() : filesystem),
        landing(subdirectory.empty() ? host : host + "/" + subdirectory) {
    write_file(
        top / "gitconfig",
        "[user]\nname = Someone\nemail = someone@example.com\n[maintenance]\nauto = false\n");
    set_global_config(top / "gitconfig");
    std::filesystem::create_directory(host);
    std::filesystem::create_directory(box);
    run(host, setup);
    std::filesystem::create_directories(landing);
  }
  InboundScene(const InboundScene&) = delete;
  InboundScene& operator=(const InboundScene&) = delete;
  InboundScene(InboundScene&&) = delete;
  InboundScene& operator=(InboundScene&&) = delete;
  ~InboundScene() { set_global_config("/dev/null"); }

  /// Runs a script that has the functions of helpers.sh, and must succeed.
  std::string run(const std::string& directory, const std::string& script) const {
    return sh(directory, with_helpers(script));
  }

  [[nodiscard]] bool succeeds(const std::string& directory, const std::string& script) const {
    return try_sh(directory, with_helpers("exec 2>&1 </dev/null\n" + script)).first == 0;
  }

  [[nodiscard]] Workspace workspace(const std::string& host_dir = "") const {
    return {transport,
            {.host_dir = host_dir.empty() ? landing : host_dir,
             .sandbox_dir = box,
             .sandbox_id = "box",
             .state_dir = top / "state"}};
  }

  Transport transport;
  TempDir top;
  TempDir host_top;
  std::string host = host_top / "host";
  std::string landing;
  std::string box = top / "box";

 private:
  static void set_global_config(const std::string& path) {
    ::setenv("GIT_CONFIG_GLOBAL", path.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no other runs
  }

  [[nodiscard]] std::string with_helpers(const std::string& script) const {
    return "unset GIT_EDITOR; export top=" + shell_quote(top.path()) +
           " host=" + shell_quote(host) + " landing=" + shell_quote(landing) +
           " box=" + shell_quote(box) + "\n. " +
           shell_quote(SANDSYNC_SOURCE_DIR "/tests/inbound/helpers.sh") + "\n" + script;
  }
};

}  // namespace sandsync::test
