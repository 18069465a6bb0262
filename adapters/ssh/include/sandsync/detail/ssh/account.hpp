#pragma once

#include <pwd.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "sandsync/detail/os/temp.hpp"

namespace sandsync::detail {

struct LocalAccount {
  std::string name{};
  std::string home{};
};

/// As for OpenSSH, the password database counts; the environment serves a user who is not in it.
inline LocalAccount local_account() {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(64 * 1024);
  if (::getpwuid_r(::getuid(), &entry, buffer.data(), buffer.size(), &found) != 0 ||
      found == nullptr) {
    return {.name = environment("USER"), .home = environment("HOME")};
  }
  return {.name = entry.pw_name, .home = entry.pw_dir};
}

}  // namespace sandsync::detail
