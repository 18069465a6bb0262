#pragma once

#include "support/own_mounts.hpp"
#include "support/test.hpp"

namespace sandsync::test {

inline bool is_root() { return available(::geteuid() == 0, "root"); }

/// Puts a FUSE filesystem over a directory, for as long as it lives.
class BindFs {
 public:
  static bool can_mount() {
    return is_root() && have_tool("bindfs") &&
           available(::access("/dev/fuse", W_OK) == 0, "/dev/fuse") && have_own_mounts();
  }

  BindFs(std::string directory, const std::string& flags) : directory_(std::move(directory)) {
    sh("/", "bindfs " + flags + " " + shell_quote(backing_.path()) + " " + shell_quote(directory_) +
                " >/dev/null");
  }
  BindFs(const BindFs&) = delete;
  BindFs& operator=(const BindFs&) = delete;
  ~BindFs() { ::umount2(directory_.c_str(), MNT_DETACH); }

 private:
  TempDir backing_;
  std::string directory_;
};

}  // namespace sandsync::test
