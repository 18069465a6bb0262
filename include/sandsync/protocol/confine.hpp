#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync {

/// `in` is from the host to the sandbox.
enum class Direction : std::uint8_t { in, out };

/// The absolute directories that each side's paths must stay under.
struct Roots {
  std::vector<std::string> host{};
  std::vector<std::string> sandbox{};
};

template <Direction D>
class Confined;

/// Throws one `Error` that lists every problem of the batch.
template <Direction D = Direction::in>
[[nodiscard]] Confined<D> confine(std::vector<SandboxSyncOperation> operations, Roots roots);

/// A batch whose paths passed the text checks of `confine`. Transports accept nothing else, and
/// check each path again, with links resolved, on the side that touches it.
template <Direction D>
class Confined {
 public:
  [[nodiscard]] const std::vector<SandboxSyncOperation>& operations() const { return operations_; }
  [[nodiscard]] const Roots& roots() const { return roots_; }

 private:
  friend Confined confine<D>(std::vector<SandboxSyncOperation> operations, Roots roots);

  Confined(std::vector<SandboxSyncOperation> operations, Roots roots);

  std::vector<SandboxSyncOperation> operations_;
  Roots roots_;
};

/// The check of `confine` alone.
inline void assert_confined(std::vector<SandboxSyncOperation> operations, Roots roots,
                            Direction direction = Direction::in);

}  // namespace sandsync

#include "sandsync/impl/confine.ipp"
