#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/protocol/limits.hpp"
#include "sandsync/protocol/revision.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/workspace/assets.hpp"
#include "sandsync/workspace/progress.hpp"

namespace sandsync {

/// Who keeps a path that both sides changed. The losing version is always saved.
enum class OnConflict : std::uint8_t {
  keep_both,  ///< A restore saves the sandbox's version beside the host's; a stage changes nothing.
  host,
  sandbox,
  /// As `keep_both`, but a restore gives a text git's conflict markers, and the hunks that merge.
  markers,
};

enum class Side : std::uint8_t { host, sandbox };

/// How much history a host directory keeps. A limit that is given is remembered for that directory.
struct RevisionOptions {
  bool off = false;  ///< Records none. What a command overwrites or deletes may then be lost.
  std::optional<unsigned> keep_days{};        ///< At first, 30.
  std::optional<std::uint64_t> keep_bytes{};  ///< At first, 5 GB.
};

/// Stands for the revision of a sandbox's first stage.
inline constexpr RevisionNumber start_revision = 0;

struct WorkspaceOptions {
  std::string host_dir{};
  std::string sandbox_dir{};  ///< Absolute.
  std::string sandbox_id{};   ///< Tells this sandbox's saved state from that of others.
  /// Where baselines and journals live, never inside `host_dir`. By default, `sandsync` under
  /// `$XDG_STATE_HOME` or `~/.local/state`.
  std::string state_dir{};
  /// sandsync's own directory: a name at the sandbox's top, or an absolute path outside that.
  std::string runtime_dir = ".sandsync";
  std::string adapter_key = "default";  ///< Names this adapter's root in the runtime directory.
  Limits limits{};
  ProgressHandler on_progress{};
  /// How long to wait for another command on the same workspace, before failing with `busy`.
  Duration lock_timeout = std::chrono::minutes(10);
  RevisionOptions revisions{};
  /// How to reach the sandbox, in your own words and without secrets. If this is set, a stage saves
  /// it for `find_saved_state`.
  std::optional<std::vector<std::string>> connection{};
};

/// `paths` is literal, and the other four lists are in gitignore syntax. All five are remembered,
/// for restores and for each later stage that leaves that list empty. The patterns in the host
/// directory's `.sandsyncignore` always come before those of `exclude`.
struct StageOptions {
  std::vector<std::string> exclude{};    ///< Neither travels nor gets deleted.
  std::vector<std::string> include{};    ///< Travels although git or a default ignores it.
  std::vector<std::string> send_only{};  ///< As `include`, and never comes back.
  std::vector<std::string> paths{};      ///< When there are any, these subtrees alone travel.
  std::vector<std::string> preserve{};   ///< Stays on the host when the sandbox deletes it.
  bool forget_lists = false;             ///< Drops what earlier stages gave for those lists.
  std::vector<Asset> assets{};
  std::vector<Project> projects{};
  /// Makes the sandbox match the host even where that discards something there, sparing ignored
  /// and excluded paths.
  bool replace = false;
  /// Stages into a prepared image: its repository and extra files stay, and only what differs goes.
  bool attach = false;
  bool assets_only = false;  ///< Sends assets and projects, and leaves the workspace alone.
  OnConflict on_conflict = OnConflict::keep_both;
  unsigned git_depth = 1;  ///< Commits of history; 0 for all. A later stage can only deepen it.
  std::stop_token stop{};
  /// As `replace`, but towards this revision, from any sandbox of the host directory. A restore
  /// then brings the work in it that the host has not taken. With `attach`, a new sandbox keeps its
  /// image.
  std::optional<RevisionNumber> from{};
  /// Says that `run` follows at once, and then a restore. Where calls carry only text, a short
  /// command then takes one call and not three.
  bool then_run = false;
  /// Lists the host's changes since the last sync, or all that a first stage sends. It changes
  /// nothing, and makes no call to the sandbox.
  bool dry_run = false;
  /// Leaves the sandbox's files as they are, and records the host's as a revision. In a sandbox
  /// that something else has filled, whatever differs from the host then counts as its unrestored
  /// work, and what it lacks as the host's. Assets and projects are sent.
  bool adopt = false;
};

struct RestoreOptions {
  /// When there are any, only these paths come back. `*` stays in a component, `**` recurses, and
  /// a directory stands for its contents. The rest stays in the sandbox for a later restore.
  std::vector<std::string> only{};
  OnConflict on_conflict = OnConflict::keep_both;
  bool adopt = false;    ///< Accepts a sandbox that has lost its marker, comparing by content.
  std::string to_dir{};  ///< Puts the sandbox's tree in this empty directory instead.
  std::string to_ref{};  ///< Commits the sandbox's tree to this git ref instead.
  std::vector<Asset> assets{};  ///< Assets whose restore hooks were staged by another process.
  std::stop_token stop{};
  /// Globs, as `only`, for withheld paths that you have reviewed, such as a git hook. They come
  /// back with their commits. It never lets `.git` through, nor a link that leads out.
  std::vector<std::string> accept{};
  /// A restore that would delete more of the host's files and links throws `limit_exceeded`, and
  /// changes nothing.
  std::optional<std::uint64_t> max_delete{};
};

/// One stage or one restore of a watch. What the round before said too is left out of its report.
struct WatchRound {
  Side from = Side::host;
  Report report{};
  std::optional<Error> error{};  ///< It failed, and will be tried again.
};

struct WatchOptions {
  /// `replace` and `from` count for the first round alone. Its `stop` is not used.
  StageOptions stage{};
  RestoreOptions restore{};  ///< Without `to_dir` and `to_ref`. Its `stop` is not used.
  /// Called on the watching thread for the first round, for each that has something to tell, and
  /// for the one that follows a failure.
  std::function<void(const WatchRound&)> on_round{};
  /// Ends the watch, after a last round each way. During the first stage, at most a restore
  /// follows.
  std::stop_token stop{};
  std::stop_token give_up{};  ///< Cancels that last round.
};

struct DiffOptions {
  std::vector<std::string> only{};
  bool patch = false;  ///< Fills `Report::patch` with a diff that `git apply` accepts.
  bool adopt = false;
  std::stop_token stop{};
  /// Compares the sandbox with this revision or `start_revision`, in place of the host. Paths that
  /// conflict or are withheld are then included, so read the patch before you apply it.
  std::optional<RevisionNumber> since{};
};

/// For `save`, `status`, `log` and `clean`.
struct CallOptions {
  std::stop_token stop{};
};

struct RewindOptions {
  std::optional<RevisionNumber> to{};  ///< Required. It may be `start_revision`.
  /// As for a restore. With any, git's HEAD stays where it is.
  std::vector<std::string> only{};
  std::string to_dir{};  ///< Puts the revision's files in this empty directory instead.
  std::vector<std::string> accept{};  ///< As for a restore.
  std::stop_token stop{};
};

struct ResolveOptions {
  std::optional<Side> take{};       ///< Required.
  std::vector<std::string> only{};  ///< As for a restore. Each must match an open conflict.
  std::stop_token stop{};
};

}  // namespace sandsync
