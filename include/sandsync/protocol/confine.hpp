#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/path.hpp"

namespace sandsync {

/// `in` is from the host to the sandbox.
enum class Direction : std::uint8_t { in, out };

/// The absolute directories that each side's paths must stay under.
struct Roots {
  std::vector<std::string> host{};
  std::vector<std::string> sandbox{};
};

namespace detail {

/// Puts a batch's paths in normal form, and collects everything that is wrong with it.
class BatchCheck {
 public:
  BatchCheck(std::vector<SandboxSyncOperation>& operations, Roots& roots, Direction direction) {
    for (auto& root : roots.host) normalise(root, "host root");
    for (auto& root : roots.sandbox) normalise(root, "sandbox root");
    const auto& sources = direction == Direction::in ? roots.host : roots.sandbox;
    const auto& targets = direction == Direction::in ? roots.sandbox : roots.host;
    std::vector<std::string_view> ids;
    for (auto& operation : operations) {
      context_ = "operation " + in_quotes(operation.id) + ": ";
      if (!operation.id.empty() && std::count(ids.begin(), ids.end(), operation.id) != 0) {
        add({}, "its id is used twice");
      }
      ids.push_back(operation.id);
      for (auto& file : operation.files) check(file, sources, targets);
      for (auto& command : operation.post_upload) check(command, roots.sandbox);
      if (direction == Direction::out && !operation.post_upload.empty()) {
        add({}, "post-upload commands cannot run on the host");
      }
    }
  }

  void throw_if_failed() {
    if (problems_.empty()) return;
    auto path = problems_.front().path;
    throw Error(escaped_ ? Errc::not_confined : Errc::invalid_argument, "nothing was transferred",
                {.path = std::move(path), .problems = std::move(problems_)});
  }

 private:
  using Paths = std::vector<std::string>;

  void check(FileMapping& file, const Paths& sources, const Paths& targets) {
    confine(file.source_path, "source", sources);
    confine(file.target_path, "target", targets);
    if (file.writable_path) confine(*file.writable_path, "writable path", targets);
    const auto target = "target " + in_quotes(file.target_path);
    if (file.target_path == "/") add(file.target_path, target + " is the filesystem's root");
    if (file.mode && *file.mode > 0777) add(file.target_path, target + " has a mode above 0777");
  }

  void check(PostUploadCommand& command, const Paths& roots) {
    if (command.cwd) confine(*command.cwd, "cwd", roots);
    if (command.command.empty()) add({}, "a command is empty");
    if (command.command.find('\0') != std::string::npos) add({}, "a command contains a NUL byte");
    if (command.timeout && command.timeout->count() <= 0) add({}, "a timeout is not positive");
  }

  bool normalise(std::string& path, const std::string& role) {
    if (const auto fault = absolute_path_fault(path); !fault.empty()) {
      escape(path, role, fault);
      return false;
    }
    path = normal_path(path).value_or(path);
    return true;
  }

  void confine(std::string& path, const std::string& role, const Paths& roots) {
    const auto holds = [&](const std::string& root) { return is_within(path, root); };
    if (normalise(path, role) && std::none_of(roots.begin(), roots.end(), holds)) {
      escape(path, role, "is outside the allowed roots");
    }
  }

  void escape(const std::string& path, const std::string& role, std::string_view cause) {
    escaped_ = true;
    add(path, role + " " + in_quotes(path) + " " + std::string(cause));
  }

  void add(const std::string& path, const std::string& message) {
    problems_.push_back({.path = path, .message = context_ + message});
  }

  std::string context_;
  std::vector<Problem> problems_;
  bool escaped_ = false;
};

}  // namespace detail

template <Direction D>
class Confined;

/// Throws one `Error` that lists every problem of the batch.
template <Direction D = Direction::in>
[[nodiscard]] Confined<D> confine(std::vector<SandboxSyncOperation> operations, Roots roots) {
  return {std::move(operations), std::move(roots)};
}

/// A batch whose paths passed the text checks of `confine`. Transports accept nothing else, and
/// check each path again, with links resolved, on the side that touches it.
template <Direction D>
class Confined {
 public:
  [[nodiscard]] const std::vector<SandboxSyncOperation>& operations() const { return operations_; }
  [[nodiscard]] const Roots& roots() const { return roots_; }

 private:
  friend Confined confine<D>(std::vector<SandboxSyncOperation> operations, Roots roots);

  Confined(std::vector<SandboxSyncOperation> operations, Roots roots)
      : operations_(std::move(operations)), roots_(std::move(roots)) {
    detail::BatchCheck(operations_, roots_, D).throw_if_failed();
  }

  std::vector<SandboxSyncOperation> operations_;
  Roots roots_;
};

/// The check of `confine` alone.
inline void assert_confined(std::vector<SandboxSyncOperation> operations, Roots roots,
                            Direction direction = Direction::in) {
  detail::BatchCheck(operations, roots, direction).throw_if_failed();
}

}  // namespace sandsync
