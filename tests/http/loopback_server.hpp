#pragma once

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>

#include "support/test.hpp"

namespace sandsync::test {

/// Runs `sandbox_server.py`, which ends when its input does: at the latest with this process.
class LoopbackServer {
 public:
  LoopbackServer() {
    const auto command = "exec python3 " +
                         shell_quote(SANDSYNC_SOURCE_DIR "/tests/http/sandbox_server.py") + " " +
                         shell_quote(dir_.path()) + " >" + shell_quote(dir_ / "url");
    write_file(dir_ / "url", "");
    input_.reset(::popen(command.c_str(), "we"));
    for (int tries = 0; !url_.ends_with('\n'); ++tries) {
      BOOST_REQUIRE_MESSAGE(tries < 3000, "the sandbox server did not start; it needs python3");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      url_ = read_file(dir_ / "url");
    }
    url_.pop_back();
  }

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] std::string repo() const { return dir_ / "repo"; }
  [[nodiscard]] std::string worktree(const std::string& task) const {
    return std::filesystem::canonical(dir_.path()) / "worktrees" / task;
  }

  /// Decides the next reply: "drop", or "STATUS BODY".
  void fault(const std::string& what) const { write_file(dir_ / "fault", what); }
  void stop() { input_.reset(); }

 private:
  struct Close {
    void operator()(FILE* pipe) const { ::pclose(pipe); }
  };

  TempDir dir_;
  std::unique_ptr<FILE, Close> input_;
  std::string url_;
};

}  // namespace sandsync::test
