#pragma once

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/error.hpp"

namespace sandsync::detail {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    other.reset();
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

  /// Closes it, leaving `errno` as it was.
  void reset() noexcept {
    const int error = errno;
    if (fd_ >= 0) ::close(std::exchange(fd_, -1));
    errno = error;
  }

 private:
  int fd_ = -1;
};

/// The seam for injected faults: asked before each host file operation, by name. A non-zero answer
/// is the `errno` that the operation fails with.
using FaultHook = int (*)(const char* operation);
inline std::atomic<FaultHook> fault_hook{nullptr};

/// Makes a system call through the seam, again if a signal interrupts it.
template <class Call>
auto system_call(const char* operation, Call call) -> decltype(call()) {
  if (const auto hook = fault_hook.load(std::memory_order_relaxed)) {
    if (const int error = hook(operation)) {
      errno = error;
      return -1;
    }
  }
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

/// A failed system call: "cannot ACTION 'path': cause".
class IoError : public Error {
 public:
  IoError(std::string_view action, std::string_view path, int number)
      : Error(number == ENOENT ? Errc::not_found : Errc::io_error,
              "cannot " + std::string(action) + " " + in_quotes(path) + ": " + cause(number),
              {.path = std::string(path)}),
        number_(number) {}

  [[nodiscard]] std::string cause() const { return cause(number_); }

  /// Whether the fault belongs to this one path, so that trying again is useless and other paths
  /// may still work. A full or failing disk is not such a fault.
  [[nodiscard]] bool is_refusal() const {
    return number_ == EACCES || number_ == EPERM || number_ == ENAMETOOLONG || number_ == EILSEQ ||
           number_ == EINVAL || number_ == EBUSY || number_ == EROFS;
  }

  [[nodiscard]] bool is_lack_of_room() const { return number_ == ENOSPC || number_ == EDQUOT; }

 private:
  static std::string cause(int number) { return std::generic_category().message(number); }

  int number_;
};

[[noreturn]] inline void fail_io(std::string_view action, std::string_view path,
                                 int error = errno) {
  throw IoError(action, path, error);
}

/// Runs `action`. False if the filesystem refuses it, as `IoError::is_refusal` means that.
template <class Action>
inline bool unless_refused(Action action) {
  try {
    action();
    return true;
  } catch (const IoError& error) {
    if (!error.is_refusal()) throw;
    return false;
  }
}

/// Runs `action`. False if the disk is full.
template <class Action>
inline bool unless_full(Action action) {
  try {
    action();
    return true;
  } catch (const IoError& error) {
    if (!error.is_lack_of_room()) throw;
    return false;
  }
}

/// Fills `buffer` from `offset`; a shorter count means the end of the file. `path` is for errors.
inline std::size_t read_at(const Fd& file, std::span<char> buffer, std::uint64_t offset,
                           std::string_view path) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const auto rest = buffer.subspan(done);
    const auto count = system_call("read", [&] {
      return ::pread(file.get(), rest.data(), rest.size(), static_cast<off_t>(offset + done));
    });
    if (count < 0) fail_io("read", path);
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

inline void write_all(const Fd& file, std::string_view bytes, std::string_view path) {
  while (!bytes.empty()) {
    const auto count =
        system_call("write", [&] { return ::write(file.get(), bytes.data(), bytes.size()); });
    if (count < 0) fail_io("write", path);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace sandsync::detail
