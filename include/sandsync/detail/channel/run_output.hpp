#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/protocol/operation.hpp"

namespace sandsync::detail {

/// One stream of a user's command: passed on live, or held without its middle.
class HeldOutput {
 public:
  HeldOutput(Sink live, std::size_t most) : live_(std::move(live)), most_(most) {}

  void write(std::string_view bytes) {
    if (bytes.empty()) return;
    if (live_) return live_(bytes);
    text_ += bytes;
    if (text_.size() > most_ && text_.size() - most_ > most_ / 2) trim();
  }

  /// Adds what was dropped to `dropped`.
  std::string take(std::uint64_t& dropped) {
    if (text_.size() > most_) trim();
    dropped += dropped_;
    return std::move(text_);
  }

 private:
  void trim() {
    dropped_ += text_.size() - most_;
    text_.erase(most_ / 2, text_.size() - most_);
  }

  Sink live_;
  std::size_t most_;
  std::string text_;
  std::uint64_t dropped_ = 0;
};

/// Short enough that arithmetic on time points cannot overflow.
inline std::optional<Duration> time_limit(const RunOptions& options) {
  constexpr Duration decade = std::chrono::hours(24 * 3650);
  if (!options.timeout) return std::nullopt;
  return std::clamp(*options.timeout, Duration::zero(), decade);
}

inline Error unknown_outcome(std::string_view command, const Error& cause) {
  return {Errc::outcome_unknown,
          "the command " + in_quotes(command.substr(0, 200)) +
              " may or may not have run to its end, and was not repeated: " + cause.message(),
          {.output = cause.details().output}};
}

/// For when the call that should end a command has failed.
inline Error still_running(const Error& cause) {
  return {Errc::outcome_unknown,
          "a command may still be running in the sandbox: " +
              (cause.errc() == Errc::cancelled ? "it does not answer" : cause.message()),
          cause.details()};
}

using RunFunction = std::function<RunResult(const std::string&, const RunOptions&)>;

/// Runs post-upload commands in order, and throws at the first that fails.
inline void run_commands(std::span<const PostUploadCommand> commands, const RunFunction& run,
                         const std::stop_token& stop) {
  for (const auto& [command, cwd, timeout] : commands) {
    std::string tail;
    const Sink keep = [&](std::string_view bytes) { keep_tail(tail, bytes); };
    const auto result = run(
        command, {.cwd = cwd, .timeout = timeout, .on_out = keep, .on_err = keep, .stop = stop});
    if (result.status == 0) continue;
    const auto name = "the command " + in_quotes(command.substr(0, 200));
    const ErrorDetails details{.output = tail, .status = result.status};
    if (result.timed_out) throw Error(Errc::timed_out, name + " timed out", details);
    throw Error(Errc::command_failed, name + " failed with status " + std::to_string(result.status),
                details);
  }
}

}  // namespace sandsync::detail
