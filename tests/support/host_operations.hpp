#pragma once

#include <atomic>
#include <functional>
#include <string_view>
#include <utility>

#include "sandsync/detail/os/fd.hpp"

namespace sandsync::test {

/// While it lives, `action` is asked before each host file operation, with its number and name.
/// It answers with an `errno` to fail it, or 0.
class HostOperations {
 public:
  using Action = std::function<int(int number, std::string_view name)>;

  explicit HostOperations(Action action) {
    action_ = std::move(action);
    count_ = 0;
    detail::fault_hook = [](const char* name) { return action_(++count_, name); };
  }
  HostOperations(const HostOperations&) = delete;
  HostOperations& operator=(const HostOperations&) = delete;
  HostOperations(HostOperations&&) = delete;
  HostOperations& operator=(HostOperations&&) = delete;
  ~HostOperations() { detail::fault_hook = nullptr; }

  [[nodiscard]] static int count() { return count_; }

 private:
  static inline Action action_;
  static inline std::atomic<int> count_{0};
};

}  // namespace sandsync::test
