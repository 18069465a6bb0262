#pragma once

#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/os/fd.hpp"

namespace sandsync::detail {

/// Sixteen hex digits that nobody can guess.
inline std::string random_id() {
  std::array<char, 8> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) fail_io("read", "the system's entropy");
  return to_hex({bytes.data(), bytes.size()});
}

/// The value of an environment variable; "" when it is unset.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  return value != nullptr ? value : "";
}

/// A new directory that only this user can enter, removed with its contents.
class TempDir {
 public:
  explicit TempDir(std::string parent = environment("TMPDIR"),
                   std::string_view prefix = "sandsync-") {
    if (parent.empty()) parent = "/tmp";
    path_ = join_path(parent, std::string(prefix) + "XXXXXX");
    if (::mkdtemp(path_.data()) == nullptr) fail_io("create a directory in", parent);
  }
  TempDir(TempDir&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TempDir& operator=(TempDir&& other) noexcept {
    std::swap(path_, other.path_);
    return *this;
  }
  ~TempDir() {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const {
    return join_path(path_, name);
  }

 private:
  std::string path_;
};

}  // namespace sandsync::detail
