#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {
class ServerConnection;
}

namespace SANDSYNC_NAMESPACE {

struct SandboxServerOptions {
  std::string base_url{};  ///< Such as `http://127.0.0.1:8090`. Empty means disabled.
  Duration timeout = std::chrono::seconds(30);  ///< For one request, on top of a command's own.
  std::size_t max_reply_bytes = std::size_t{16} << 20U;
};

/// A client for a semspec sandbox server, with one member for each route. The routes carry only
/// UTF-8 text; for anything else, make a transport from a `ServerWorktree`. Copies share their
/// connections, and may be used from several threads.
class SandboxServer {
 public:
  struct Worktree {
    std::string path{};
    std::string branch{};
  };
  struct Execution {
    std::string out{};  ///< Each stream is cut at 102,400 bytes, and loses its final newlines.
    std::string err{};
    int exit_code = 0;  ///< -1 after a timeout or a signal.
    bool timed_out = false;
    std::string classification{};
    std::string missing_command{};
  };
  struct Entry {
    std::string name{};
    bool is_dir = false;
    std::uint64_t size = 0;
  };
  struct Match {
    std::string file{};
    std::uint64_t line = 0;
    std::string text{};
  };
  struct ChangedFile {
    std::string path{};
    std::string operation{};
  };
  struct Commit {
    std::string hash{};
    std::uint64_t file_count = 0;
    std::vector<ChangedFile> files{};  ///< Empty when the server gave only a count.
  };

  /// Checks the options; makes no request.
  SANDSYNC_DECL explicit SandboxServer(const SandboxServerOptions& options = {});

  /// When false, every request throws `invalid_argument`.
  [[nodiscard]] SANDSYNC_DECL bool enabled() const;

  /// The server's word for its state, such as `ok`.
  SANDSYNC_DECL std::string health() const;

  /// Throws `conflict` if the task has one.
  SANDSYNC_DECL Worktree create_worktree(const std::string& task,
                                         const std::string& base_branch = {}) const;
  /// An absent one is no error.
  SANDSYNC_DECL void delete_worktree(const std::string& task) const;

  /// Runs at most once. The timeout is 30 seconds by default, and at most 5 minutes.
  SANDSYNC_DECL Execution exec(const std::string& task, const std::string& command,
                               std::optional<Duration> timeout = {},
                               std::stop_token stop = {}) const;

  /// Throws `corrupt_data` for a file that is not UTF-8, which the server cannot send whole.
  [[nodiscard]] SANDSYNC_DECL std::string read_file(const std::string& task,
                                                    const std::string& path) const;
  /// At most 1 MiB of UTF-8.
  SANDSYNC_DECL void write_file(const std::string& task, const std::string& path,
                                std::string_view content) const;
  [[nodiscard]] SANDSYNC_DECL std::vector<Entry> list(const std::string& task,
                                                      const std::string& path = ".") const;
  [[nodiscard]] SANDSYNC_DECL std::vector<Match> search(const std::string& task,
                                                        const std::string& pattern,
                                                        const std::string& file_glob = {}) const;

  [[nodiscard]] SANDSYNC_DECL std::string git_status(const std::string& task) const;
  [[nodiscard]] SANDSYNC_DECL std::string git_diff(const std::string& task) const;
  /// Gives nothing when there was nothing to commit.
  SANDSYNC_DECL std::optional<Commit> git_commit(const std::string& task,
                                                 const std::string& message) const;

 private:
  std::shared_ptr<detail::ServerConnection> connection_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/sandbox_server.ipp"
#endif
