#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/runtime_dir.hpp"
#include "sandsync/detail/git/history.hpp"
#include "sandsync/detail/tree/delta.hpp"
#include "sandsync/detail/tree/host_snapshot.hpp"
#include "sandsync/detail/tree/spool.hpp"

namespace sandsync::detail {

/// What is at the sandbox's path before a first stage.
struct Inspection {
  bool occupied = false;
  std::string token{};  ///< Of the marker there, if there is one.
};

struct SurveyRequest {
  /// The listing to compare with. When it is 0 or gone, everything is listed.
  std::uint64_t base = 0;
  std::uint64_t keep = 0;  ///< Another listing that must not be removed.
  bool take_over = false;  ///< Writes the marker instead of checking it.
  const Scope* scope = nullptr;
  const State* state = nullptr;  ///< What the reply may repeat without counting against limits.
  Spool* spool = nullptr;        ///< When set, small changed files may come along.
  std::vector<git::Question> questions{};  ///< Are asked too, if that saves a call.
};

struct Survey {
  std::uint64_t listing = 0;  ///< 0 if the sandbox had no room to keep it.
  bool full = false;          ///< `entries` is everything, not a difference.
  Manifest entries{};         ///< Absent ones are confirmed deletions.
  std::vector<std::string> warnings{};
  bool has_repository = false;  ///< At its top.
  std::optional<KeptModes> modes{};
  bool has_answers = false;  ///< To the request's questions.
};

struct BlockRequest {
  std::string path{};
  HashedVersion version{};  ///< Without its digests.
  std::uint64_t old_size = 0;
};

struct RangeRequest {
  std::string path{};
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct ContentQuery {
  std::vector<std::string> confirm{};  ///< Are these absent?
  Manifest hash{};
  std::vector<BlockRequest> hash_blocks{};
  Manifest fetch{};
  std::vector<RangeRequest> fetch_ranges{};
  Limits limits{};
  ByteCounter on_bytes{};

  [[nodiscard]] bool empty() const {
    return confirm.empty() && hash.empty() && hash_blocks.empty() && fetch.empty() &&
           fetch_ranges.empty();
  }
};

/// Whatever could not be read is left out.
struct ContentAnswer {
  std::vector<std::string> gone{};
  Manifest digests{};  ///< Only paths and digests.
  /// By their file's place in the query. Each ends with the digest of its seam, if it has one.
  std::map<std::size_t, HashedVersion> blocks{};
  Manifest files{};               ///< Their bytes are in the spool.
  std::vector<Content> ranges{};  ///< The same, in the order of the query; absent where one failed.
};

/// One path's change in a later stage.
struct FileUpdate {
  Entry entry{};  ///< The host's. An endpoint updates it to describe what it really read.
  Content before{};
  Content after{};
  const Entry* copy_of = nullptr;  ///< An unchanged file of the sandbox with the same bytes.
  std::optional<Delta> patch{};    ///< From `before`.
  bool delivered = true;  ///< An endpoint clears it when the host's file could not be read.

  [[nodiscard]] bool needs_bytes() const { return after.has_bytes() && !same_bytes(before, after); }
  [[nodiscard]] bool is_built_there() const { return copy_of != nullptr || patch; }

  /// Takes note of what the host's file was when it was read for sending.
  void note_read(Entry read) {
    delivered = read.content.kind == after.kind;
    if (!delivered) return;
    const auto mode = after.mode == entry.content.mode ? read.content.mode : after.mode;
    entry = std::move(read);
    after = entry.content;
    after.mode = mode;
  }
};

struct RepositoryPush {
  git::History history;
  git::PushPlan plan{};

  [[nodiscard]] bool sends() const { return plan.kind != git::PushPlan::Kind::nothing; }
  void wait_for_payload() const {
    if (sends()) static_cast<void>(plan.payload->root());
  }
};

/// History on its way to the sandbox.
struct HistoryPush {
  std::vector<RepositoryPush> repositories{};  ///< Each comes before those that are nested in it.
  /// Repositories that the host has deleted, with the commits that are no work of the sandbox.
  std::map<std::string, std::vector<std::string>> deleted{};

  /// For the repository at the workspace's top; null if there is none.
  [[nodiscard]] const RepositoryPush* top() const {
    return !repositories.empty() && repositories.front().history.directory().empty()
               ? &repositories.front()
               : nullptr;
  }

  /// Throws if a payload could not be made. It comes before any change to the sandbox.
  void wait_for_payloads() const {
    std::ranges::for_each(repositories, &RepositoryPush::wait_for_payload);
  }

  [[nodiscard]] bool sends() const {
    return !deleted.empty() || std::ranges::any_of(repositories, &RepositoryPush::sends);
  }
};

struct Delivery {
  const State* state = nullptr;
  std::uint64_t keep = 0;
  std::vector<FileUpdate> updates{};  ///< In tree order.
  HostSnapshot* snapshot = nullptr;
  ByteCounter on_bytes{};
  const HistoryPush* history = nullptr;  ///< May go along, if that saves a call.
  /// An endpoint sets it when it could not build a file from another, and so changed nothing.
  bool shortcut_failed = false;
};

struct Receipt {
  std::uint64_t listing = 0;
  Manifest mismatches{};  ///< Where the sandbox is not known to hold just what was sent.
  std::optional<KeptModes> modes{};
  bool has_history = false;  ///< That of the delivery has arrived too.
};

struct Glance {
  bool has_same_files = false;  ///< As the listing that the marker names.
  std::string git{};            ///< Changes whenever a repository's HEAD, index or refs do.
};

/// The sandbox's side of a workspace. A member that takes a marker throws `sandbox_lost` unless the
/// sandbox has it, and gives it the id of its own step.
class SandboxWorkspace {
 public:
  SandboxWorkspace() = default;
  SandboxWorkspace(const SandboxWorkspace&) = delete;
  SandboxWorkspace& operator=(const SandboxWorkspace&) = delete;

  virtual ~SandboxWorkspace() = default;

  /// While git is at work in a repository at one of these directories, a step throws `GitAtWork`.
  std::vector<std::string> yields_to_git;

  /// Throws for a place that cannot be a sandbox. Unless `insist` is set, it gives nothing where
  /// the provider wants no call before the first transfer.
  virtual std::optional<Inspection> inspect(bool insist) = 0;

  /// Puts the snapshot, after the history if there is any, into an empty directory. Gives nothing
  /// if the directory is not empty.
  virtual std::optional<Receipt> fill(Marker& marker, HostSnapshot& snapshot,
                                      const HistoryPush& push, const ByteCounter& on_bytes) = 0;

  /// Also puts back whichever copy of the marker is missing.
  virtual void check(Marker& marker) = 0;
  virtual Survey survey(Marker& marker, const SurveyRequest& request) = 0;

  /// Whether its files are as cheap to read as the host's, so that nothing is gained by hashing
  /// them in blocks or by building one from another.
  [[nodiscard]] virtual bool reads_are_cheap() const = 0;

  [[nodiscard]] virtual bool can_hash(std::string_view path) = 0;
  [[nodiscard]] virtual bool can_patch() = 0;
  /// Once it has said so, a step that finds git there after all throws `GitArrived`.
  [[nodiscard]] virtual bool lacks_git() = 0;

  /// In bytes, relative to the workspace.
  [[nodiscard]] virtual std::size_t longest_path() const = 0;
  virtual ContentAnswer query(Marker& marker, const ContentQuery& query, Spool& spool) = 0;

  /// Changes nothing, and gives nothing, unless every target is still as the state believes.
  virtual std::optional<Receipt> deliver(Marker& marker, Delivery& delivery) = 0;

  /// Gives each history the status of its repository. `marker` is null before there is one.
  virtual void read_git_status(Marker* marker, const std::vector<git::Question>& questions) = 0;
  virtual void push_git(Marker& marker, const HistoryPush& push) = 0;

  /// Changes nothing, and so needs no lock.
  virtual Glance glance(const Marker& marker, const Scope& scope,
                        const std::vector<std::string>& repositories) = 0;

  /// Removes the marker, and all else that is sandsync's own.
  virtual void clean() = 0;

  /// Saves what was learned about the way to the sandbox, for the next command.
  virtual void remember() const = 0;

  /// Whether the last step found no room to note itself in the marker.
  [[nodiscard]] virtual bool is_unmarked() const = 0;
};

inline constexpr std::string_view lost_advice =
    ". Stage again to rebuild it, or restore with RestoreOptions::adopt to take its files as they "
    "are";

[[noreturn]] inline void fail_lost(const std::string& sandbox_dir) {
  fail(Errc::sandbox_lost, sandbox_dir,
       "is not the sandbox that was staged: it was emptied or replaced" + std::string(lost_advice));
}

/// The sandbox was staged from this state, but does not descend from what was last synced.
struct ForkedSandbox : Error {
  explicit ForkedSandbox(const std::string& sandbox_dir, const std::string& remark = "")
      : Error(Errc::sandbox_lost,
              in_quotes(sandbox_dir) +
                  " is not the sandbox that was last synced, but an older snapshot or another fork "
                  "of it" +
                  remark + std::string(lost_advice),
              {.path = sandbox_dir}) {}
};

struct GitArrived : Error {
  explicit GitArrived(const std::string& sandbox_dir)
      : Error(Errc::busy, in_quotes(sandbox_dir) + " got git during the stage; stage again",
              {.path = sandbox_dir}) {}
};

struct GitAtWork : Error {
  explicit GitAtWork(const std::string& directory)
      : Error(Errc::busy, "git is at work in " + in_quotes(directory),
              {.path = directory, .status = exit_status}) {}

  static constexpr int exit_status = 83;
};

struct UnwritableMarker : Error {
  explicit UnwritableMarker(const std::string& sandbox_dir)
      : Error(Errc::sandbox_failed,
              in_quotes(sandbox_dir) +
                  " has no room for sandsync's marker, or cannot be written; make room there, and "
                  "try again",
              {.path = sandbox_dir}) {}
};

[[noreturn]] inline void fail_overlap(const std::string& sandbox_dir, const std::string& other) {
  fail(Errc::invalid_argument, sandbox_dir,
       "cannot be the sandbox, because it and " + in_quotes(other) + " lie one inside the other");
}

}  // namespace sandsync::detail
