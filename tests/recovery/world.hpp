#pragma once

#include <sys/mount.h>

#include <string>

#include "revisions/world.hpp"
#include "support/hindered.hpp"
#include "support/own_mounts.hpp"

namespace sandsync::test {

/// A small filesystem over a directory, for as long as this lives. Needs `have_own_mounts`.
class SmallDisk {
 public:
  explicit SmallDisk(std::string path, int mebibytes = 4) : path_(std::move(path)) {
    std::filesystem::create_directories(path_);
    const auto options = "mode=755,size=" + std::to_string(mebibytes) + "m";
    BOOST_REQUIRE(::mount("none", path_.c_str(), "tmpfs", 0, options.c_str()) == 0);
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  SmallDisk(SmallDisk&&) = delete;
  SmallDisk& operator=(SmallDisk&&) = delete;
  ~SmallDisk() { ::umount2(path_.c_str(), MNT_DETACH); }

 private:
  std::string path_;
};

/// Defines `fill FILE`, which takes all the room that is left.
inline const std::string fill = "fill() { cat /dev/zero >> $1 2>/dev/null || :; }\n";

/// Defines `wait_until CONDITION`.
inline const std::string waiting =
    "wait_until() { for _ in $(seq 600); do eval \"$1\" && return; sleep 0.05; done; false; }\n";

}  // namespace sandsync::test
