#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/report.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/transport/diagnosis.hpp"

namespace sandsync::detail {

/// What the probe found in a sandbox: the programs that do what we ask of them, by name, and the
/// features `gnu-tar`, `bsd-tar`, `gnu-find` and `gnu-cp`.
struct Tools {
  std::vector<std::string> names{};
  bool is_declared = false;  ///< The runner named them, and the sandbox may have others too.

  [[nodiscard]] bool has(std::string_view name) const {
    return std::find(names.begin(), names.end(), name) != names.end();
  }

  /// As the scripts take it: "gnu", "bsd" or "".
  [[nodiscard]] std::string tar_kind() const {
    return has("gnu-tar") ? "gnu" : has("bsd-tar") ? "bsd" : "";
  }
};

/// Writes a whole upload, uncompressed. It may be called on another thread, and again for a retry;
/// the last call is the one that the sandbox saw.
using Producer = std::function<void(const Sink&)>;

/// Bytes for one step. The channel compresses, moves and verifies them.
struct Upload {
  Producer produce{};
  /// Where the upload lands on a channel that moves files. For a step without a script, where it
  /// lands on every channel, with `mode` in force from the first byte.
  std::string path{};
  Mode mode = 0600;
  Access access = Access::read_only;
  std::optional<std::string> writable_path{};
};

/// One script for a POSIX `sh`, run with `LC_ALL=C`, the sandbox's umask and no standard input. It
/// reads its upload through `receive COMMAND...`, at most once: that runs COMMAND on the bytes, and
/// fails unless COMMAND succeeded and the bytes were whole and intact. Descriptors 7 to 9, and
/// names that start with `ss_`, belong to the channel.
struct Step {
  std::string script{};
  std::optional<Upload> upload{};
  /// Starts the reply, which is the script's standard output, decompressed. Called again for a
  /// retry. The bytes count only if the exchange returns.
  std::function<Sink()> open_reply{};
};

/// An `open_reply` that holds the reply in `text`. More than `most` bytes is `limit_exceeded`.
inline std::function<Sink()> collect_reply(std::string& text, std::size_t most) {
  return [&text, most] {
    text.clear();
    return [&text, most](std::string_view bytes) {
      if (bytes.size() > most - text.size()) {
        throw Error(Errc::limit_exceeded,
                    "the sandbox's reply is longer than " + std::to_string(most) + " bytes");
      }
      text += bytes;
    };
  };
}

/// Repeatable steps, in order, and then commands that run verbatim and at most once each.
struct Exchange {
  /// Letters and digits. Exchanges with one owner never overlap, so each may clear away what an
  /// earlier one left behind.
  std::string owner{};
  /// An absolute sandbox directory, created on demand, for data in transit. When empty, the
  /// channel uses the sandbox's temporary directory.
  std::string scratch{};
  std::vector<Step> steps{};
  std::vector<PostUploadCommand> commands{};
  /// Files of the owner's beside which the sandbox notes its turns; see scripts/turn.sh.
  std::vector<std::string> turn_places{};
  /// Without such places: what it changes, such as a path. It does nothing if it arrives after a
  /// later exchange about the same, even one from another process.
  std::string subject{};
};

/// What every way of reaching a sandbox's shell offers. All members may be called from several
/// threads; the channel keeps within the runner's limit on overlapping calls.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  /// Probes the sandbox afresh, in one read-only call that also runs the short script `question`,
  /// and returns that script's output. When the runner declares its tools there is no call, and no
  /// answer. Throws `missing_tool` for a sandbox that cannot work.
  virtual std::optional<std::string> probe(std::string_view question, std::stop_token stop) = 0;

  /// The sandbox's tools, probing only if nothing is known yet.
  virtual Tools tools(std::stop_token stop) = 0;

  /// Carries out exchanges in order, and throws at the first failure: `sandbox_failed` for a step,
  /// `command_failed` or `timed_out` for a command, each with its status and the end of its output.
  virtual void exchange(std::span<const Exchange> exchanges, std::stop_token stop) = 0;

  /// Runs a user's command at most once. A timeout or a stop ends its whole process group; the
  /// first is a result, and the second throws `cancelled`.
  RunResult run(const std::string& command, const RunOptions& options) {
    return run_after({}, command, options);
  }
  /// The same, after some lines of ours in the command's own shell.
  virtual RunResult run_after(const std::string& setup, const std::string& command,
                              const RunOptions& options) = 0;

  /// While this is on, each exchange may be the last before a command, which another exchange then
  /// follows. A channel may use those two to set the command up and to clear it away.
  virtual void expect_command(bool /*is_expected*/) {}

  /// Names a directory for the channel's own files, should no temporary one be writable.
  virtual void offer_room(const std::string& directory) = 0;

  /// What was learned about the sandbox and the channel, as versioned text for the saved state.
  [[nodiscard]] virtual std::string learned() const = 0;

  /// Takes `learned()` back, unless this channel has probed since. Other text is ignored.
  virtual void recall(std::string_view learned) = 0;

  /// Probes afresh, and says what follows from the result.
  virtual Diagnosis diagnose(std::stop_token stop) = 0;

  /// How many calls the provider lets overlap.
  [[nodiscard]] virtual unsigned calls_at_once() const = 0;

  /// Totals since the channel was made.
  [[nodiscard]] virtual Traffic traffic() const = 0;
};

}  // namespace sandsync::detail
