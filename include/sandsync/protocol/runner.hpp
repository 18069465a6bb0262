#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/protocol/error.hpp"

namespace sandsync {

using Duration = std::chrono::milliseconds;
using Environment = std::vector<std::pair<std::string, std::string>>;

/// Receives bytes in order. It may throw, which ends the transfer with that exception.
using Sink = std::function<void(std::string_view)>;

/// Fills the start of a buffer and returns the count, blocking if it must; 0 means the end.
using Source = std::function<std::size_t(std::span<char>)>;

/// A `Source` for a user's command. Once the token is stopped, it must return soon, with any count.
using Input = std::function<std::size_t(std::span<char>, const std::stop_token&)>;

/// One call to the sandbox. Transports fold the directory and the environment into `command`, so
/// an adapter may ignore everything else.
struct ExecRequest {
  std::string command{};  ///< A script for a POSIX `sh -c`.
  std::optional<std::string> cwd{};
  Environment env{};
  std::string input{};
  std::optional<Duration> timeout{};
  std::stop_token stop{};
};

struct ExecResult {
  int status = 0;  ///< The exit status; 128 + N after signal N.
  std::string out{};
  std::string err{};
};

/// The streams of one `exec_stream` call. An empty `input` means no input; an empty sink discards.
struct ExecStreams {
  Source input{};
  Sink out{};
  Sink err{};
};

struct TerminalSize {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;

  bool operator==(const TerminalSize&) const = default;
};

struct Terminal {
  std::string type = "xterm";  ///< For `TERM`.
  /// Asked at the start, and then several times a second, from any thread.
  std::function<TerminalSize()> size = [] { return TerminalSize{}; };
};

/// The streams of one `exec_terminal` call. An empty `input` types nothing; an empty sink discards.
struct TerminalStreams {
  Terminal terminal{};
  Input input{};
  Sink out{};
};

/// What a runner knows about its channel. Whatever it leaves unset is found out by trying.
struct RunnerLimits {
  std::optional<bool> has_stdin{};
  std::optional<std::size_t> max_command_bytes{};
  std::optional<std::size_t> max_input_bytes{};
  std::optional<std::size_t> max_output_bytes{};
  std::optional<Duration> max_call_time{};
  /// How many calls may overlap; by default one. Above that, `exec` is called from several threads.
  std::optional<unsigned> max_concurrent_calls{};
  /// The sandbox's programs, named as `doctor` prints them. Declaring them saves the probe.
  std::optional<std::vector<std::string>> tools{};
  /// The largest file that a provider's `upload` and `download` take. A larger one is split.
  std::optional<std::size_t> max_file_bytes{};
};

/// Runs a command in the sandbox. `exec` throws `Error` with `Errc::not_started` when the command
/// certainly did not run; any other exception means that the outcome is unknown. An `Error` keeps
/// its code, so one such as `sandbox_lost` or `auth_failed` ends the retries. A runner may also
/// have `RunnerLimits limits() const`.
template <class R>
concept Runner = requires(R& runner, const ExecRequest& request) {
  { runner.exec(request) } -> std::convertible_to<ExecResult>;
};

/// A runner with 8-bit clean streams. `exec_stream` reads `streams.input` in place of
/// `request.input`, passes its end on, delivers output as it comes, and returns the exit status.
/// An exception from one of the streams ends the call and is passed on.
template <class R>
concept StreamRunner =
    Runner<R> && requires(R& runner, const ExecRequest& request, const ExecStreams& streams) {
      { runner.exec_stream(request, streams) } -> std::convertible_to<int>;
    };

/// A runner that can give a command a terminal. `exec_terminal` passes keys and sizes on as they
/// come, delivers what the terminal shows, and returns the exit status.
template <class R>
concept TerminalRunner =
    Runner<R> && requires(R& runner, const ExecRequest& request, const TerminalStreams& streams) {
      { runner.exec_terminal(request, streams) } -> std::convertible_to<int>;
    };

/// How to run a user's command, which is never repeated.
struct RunOptions {
  std::optional<std::string> cwd{};
  Environment env{};
  std::optional<Duration> timeout{};
  Sink on_out{};  ///< When set, receives standard output live, and the result holds none.
  Sink on_err{};
  /// The most that the result holds of each stream. Past it, the middle is dropped.
  std::size_t max_output_bytes = std::size_t{16} << 20U;
  std::stop_token stop{};
  Input input{};  ///< The command's standard input, read on another thread. Without it, none.
  /// Gives the command a terminal, which takes a `TerminalRunner`. `input` is then what is typed,
  /// and all output counts as standard output.
  std::optional<Terminal> terminal{};
};

struct RunResult {
  int status = 0;  ///< The exit status; 128 + N after signal N; 124 after a timeout.
  std::string out{};
  std::string err{};
  bool timed_out = false;
  std::uint64_t dropped_bytes = 0;  ///< Output past `RunOptions::max_output_bytes`.
  /// Of output that a full disk lost; from `Workspace::run`, also of what an earlier run left
  /// running.
  std::vector<std::string> warnings{};
};

}  // namespace sandsync
