#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sandsync/toolkit/copy.hpp"

// A location names a directory's worth of files:
//   local:PATH                   on the host
//   sandbox:PATH                 in the sandbox
//   metadata:KEY                 a host path, or a map of paths to contents, in the caller's JSON
//   snapshot:KEY[first|last|N]   an entry of a list there, holding a sandbox path
namespace sandsync {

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
inline Location resolve_location(const std::vector<std::string>& candidates,
                                 const LocationContext& context);

/// A location as a directory on the host. A host path is used where it is, and never removed;
/// anything else is put in a temporary directory that lasts as long as this object.
class LocalDirectory {
 public:
  explicit LocalDirectory(const Location& location) {
    if (const auto* host = std::get_if<Location::OnHost>(&location.content)) {
      path_ = host->path;
      return;
    }
    path_ = made_.emplace() / "tree";
    if (const auto* files = std::get_if<FileMap>(&location.content)) {
      detail::check_file_map(*files);
      detail::write_file_map(*files, detail::Dir::create(path_));
    } else {
      const auto& remote = std::get<Location::InSandbox>(location.content);
      skipped_ = copy_from_sandbox(remote.sandbox, remote.path, path_).skipped;
    }
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  /// What was withheld on the way out of a sandbox.
  [[nodiscard]] const std::vector<Skipped>& skipped() const { return skipped_; }

 private:
  std::optional<detail::TempDir> made_;
  std::string path_;
  std::vector<Skipped> skipped_;
};

/// Copies a location, which may be in another sandbox, to `path`.
inline OperationResult copy_to_sandbox(const Location& location, const Sandbox<>& sandbox,
                                       const std::string& path,
                                       const TreeCopyOptions& options = {}) {
  if (const auto* remote = std::get_if<Location::InSandbox>(&location.content)) {
    return detail::relay_tree(remote->sandbox, remote->path, sandbox, path, options);
  }
  return copy_to_sandbox(LocalDirectory(location).path(), sandbox, path, options);
}

}  // namespace sandsync

#include "sandsync/toolkit/location_search.hpp"
