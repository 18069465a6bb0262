#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/protocol/confine.hpp"

namespace sandsync {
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

  void throw_if_failed() { problems_.throw_if_any(); }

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
    add(path, role + " " + in_quotes(path) + " " + std::string(cause), Errc::not_confined);
  }

  void add(const std::string& path, const std::string& message,
           Errc code = Errc::invalid_argument) {
    problems_.add(code, path, context_ + message);
  }

  std::string context_;
  ProblemList problems_;
};

}  // namespace detail

template <Direction D>
Confined<D>::Confined(std::vector<SandboxSyncOperation> operations, Roots roots)
    : operations_(std::move(operations)), roots_(std::move(roots)) {
  detail::BatchCheck(operations_, roots_, D).throw_if_failed();
}

template <Direction D>
Confined<D> confine(std::vector<SandboxSyncOperation> operations, Roots roots) {
  return {std::move(operations), std::move(roots)};
}

inline void assert_confined(std::vector<SandboxSyncOperation> operations, Roots roots,
                            Direction direction) {
  detail::BatchCheck(operations, roots, direction).throw_if_failed();
}

}  // namespace sandsync
