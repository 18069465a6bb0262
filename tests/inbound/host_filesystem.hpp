#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <thread>

#include "support/own_mounts.hpp"

namespace sandsync::test {

/// Which spellings of a name a filesystem takes for the same name.
enum class Folding : std::uint8_t { none, letter_case, unicode_form };

/// An empty directory on a filesystem that folds names as it is told to.
class HostFilesystem {
 public:
  static bool can_fold() {
    return available(::geteuid() == 0 && ::access("/dev/fuse", W_OK) == 0, "root, and /dev/fuse") &&
           have_own_mounts() &&
           available(try_sh("/", "/usr/bin/python3 -c 'import fusepy' 2>&1").first == 0,
                     "python3-fusepy");
  }

  explicit HostFilesystem(Folding folding) {
    sh(top_.path(), "mkdir backing mount");
    if (folding == Folding::none) return;
    const auto command = "exec " +
                         shell_quote(SANDSYNC_SOURCE_DIR "/tests/inbound/folding_filesystem.py") +
                         (folding == Folding::letter_case ? " case " : " unicode ") +
                         shell_quote(top_ / "backing") + " " + shell_quote(path());
    write_file(top_ / "backing/mounted", "");
    server_.reset(::popen(command.c_str(), "we"));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (!std::filesystem::remove(path() + "/mounted")) {
      if (std::chrono::steady_clock::now() > deadline) BOOST_FAIL("cannot mount: " << command);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  [[nodiscard]] std::string path() const { return top_ / "mount"; }

 private:
  struct Unmount {
    void operator()(FILE* input) const { ::pclose(input); }
  };

  TempDir top_;
  std::unique_ptr<FILE, Unmount> server_;
};

}  // namespace sandsync::test
