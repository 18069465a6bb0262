#pragma once

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <string>

#include "support/test.hpp"

namespace sandsync::test {

/// Gives this process and its children mounts of their own, so that even a killed test leaves none
/// behind. Use as `if (!have_own_mounts()) return;`, while there is one thread.
inline bool have_own_mounts() {
  static const bool entered = [] {
    const auto same_id = [](unsigned id) {
      return std::to_string(id) + " " + std::to_string(id) + " 1";
    };
    const auto user = same_id(::geteuid());
    const auto group = same_id(::getegid());
    if (::unshare(CLONE_NEWNS) != 0) {
      if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
      std::ofstream("/proc/self/setgroups") << "deny";
      std::ofstream("/proc/self/uid_map") << user;
      std::ofstream("/proc/self/gid_map") << group;
    }
    return ::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
  }();
  return available(entered, "a mount namespace");
}

}  // namespace sandsync::test
