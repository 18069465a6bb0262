#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/tree/place.hpp"

namespace sandsync::detail {

/// Where in a sandbox a request may go, and whose it is.
struct SandboxRoots {
  std::vector<std::string> roots{};
  /// For sandsync's own directories: no link below the one root is followed, and a target that is a
  /// link is replaced.
  bool strict = false;
  std::string owner{};  ///< As in `Exchange`.
  std::string scratch{};
  std::vector<std::string> turn_places{};
};

struct ListRequest {
  SandboxRoots roots{};
  std::string path{};  ///< A directory.
  FilterSpec filter{};
  std::size_t max_depth = 0;  ///< 0 for all of it.
  Limits limits{};
  std::stop_token stop{};
};

struct SmallFile {
  std::string path{};
  std::string_view content{};
  Mode mode = 0600;
};

/// Carried out in this order.
struct UploadRequest {
  SandboxRoots roots{};
  std::span<CopyItem> items{};  ///< Each source is updated to describe what was really sent.
  std::vector<SmallFile> files{};
  std::vector<PostUploadCommand> commands{};
  TransferControl control{};
};

struct DownloadRequest {
  SandboxRoots roots{};
  std::string path{};
  Kind kind = Kind::file;
  FilterSpec filter{};
  bool follow_links = false;
  Limits limits{};
  TransferControl control{};
};

/// What came for one source. Its bytes are in a spool, and it has yet to be admitted.
struct Download {
  Manifest entries{};  ///< For a file, that alone.
  std::vector<Skipped> skipped{};
  Mode directory_mode = 0700;
};

/// A sandbox, whether its files are on this machine or behind a shell. Nothing above this interface
/// knows which. Paths are absolute and normal, and members may be called from several threads.
class Endpoint {
 public:
  explicit Endpoint(std::shared_ptr<Channel> way) : channel(std::move(way)) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  /// Where users' commands go.
  const std::shared_ptr<Channel> channel;

  /// What each path leads to, in one call that changes nothing.
  virtual std::vector<PathState> inspect(const SandboxRoots& roots,
                                         const std::vector<std::string>& paths,
                                         const std::stop_token& stop) = 0;

  /// Follows no link under the directory. Nothing is hashed.
  virtual Scan list(const ListRequest& request) = 0;

  /// A failure leaves each target that it had not finished as it was.
  virtual void upload(const UploadRequest& request) = 0;

  /// Throws unless all that should travel arrived.
  virtual Download download(const DownloadRequest& request, Spool& spool) = 0;

  /// One command's way to a workspace whose saved state is in `folder`. Both must outlive it.
  virtual std::unique_ptr<SandboxWorkspace> open_workspace(const Dir& folder,
                                                           const WorkspaceOptions& options,
                                                           const std::stop_token& stop) = 0;

  /// `directory` may be "".
  virtual Diagnosis diagnose(const std::string& directory, const std::stop_token& stop) = 0;

  /// Where a sandbox path is on this machine, with its links resolved, if it is here at all.
  [[nodiscard]] virtual std::optional<std::string> host_path(const std::string& path) const = 0;

  /// Hands a batch to a provider that takes whole operations; gives nothing if this is none.
  virtual std::optional<SyncResult> hand_over(const std::vector<SandboxSyncOperation>& operations,
                                              const std::stop_token& stop) = 0;

  /// The same sandbox, with its files going through `other`; null if they go through no channel.
  [[nodiscard]] virtual std::shared_ptr<Endpoint> through(std::shared_ptr<Channel> other) const = 0;
};

}  // namespace sandsync::detail
