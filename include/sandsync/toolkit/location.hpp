#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/toolkit/copy.hpp"

namespace sandsync::detail {
class TempDir;
}

// A location names a directory's worth of files:
//   local:PATH                   on the host
//   sandbox:PATH                 in the sandbox
//   metadata:KEY                 a host path, or a map of paths to contents, in the caller's JSON
//   snapshot:KEY[first|last|N]   an entry of a list there, holding a sandbox path
namespace SANDSYNC_NAMESPACE {

enum class LocationSource : std::uint8_t { local, sandbox, metadata, snapshot };

struct LocationContext {
  std::optional<Sandbox<>> sandbox{};  ///< Needed for `sandbox:` and `snapshot:`.
  std::string metadata = "{}";         ///< A JSON object. It is trusted to name host paths.
  std::string host_dir = ".";          ///< What relative host paths start from.
  LocationSource default_source = LocationSource::local;  ///< For text without a prefix.
};

/// A location that was found to exist.
struct Location {
  struct OnHost {
    std::string path{};
  };
  struct InSandbox {
    Sandbox<> sandbox;
    std::string path{};
  };

  std::string text{};  ///< The candidate that won.
  std::variant<FileMap, OnHost, InSandbox> content{};
};

/// The first candidate that resolves. If none does, it throws `not_found` with one problem for
/// each. A malformed candidate, or a sandbox that cannot be asked, is an error and not a miss.
SANDSYNC_DECL Location resolve_location(const std::vector<std::string>& candidates,
                                        const LocationContext& context);

/// A location as a directory on the host. A host path is used where it is, and never removed;
/// anything else is put in a temporary directory that lasts as long as this object.
class LocalDirectory {
 public:
  SANDSYNC_DECL explicit LocalDirectory(const Location& location);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// What was withheld on the way out of a sandbox.
  [[nodiscard]] const std::vector<Skipped>& skipped() const { return skipped_; }

 private:
  std::shared_ptr<detail::TempDir> made_;
  std::string path_;
  std::vector<Skipped> skipped_;
};

/// Copies a location, which may be in another sandbox, to `path`.
SANDSYNC_DECL OperationResult copy_to_sandbox(const Location& location, const Sandbox<>& sandbox,
                                              const std::string& path,
                                              const TreeCopyOptions& options = {});

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/location.ipp"
#endif
