#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "sandsync/protocol/report.hpp"
#include "sandsync/protocol/text.hpp"

namespace sandsync {

/// Why something failed. Values and names are stable; new ones are added at the end.
enum class Errc {  // NOLINT(performance-enum-size): std::error_code stores an int
  invalid_argument = 1,
  not_confined,     ///< A path leaves the roots that it must stay under.
  not_found,        ///< A source, directory or object does not exist.
  not_staged,       ///< There is no saved state for this workspace and sandbox.
  not_empty,        ///< The sandbox directory holds files that sandsync did not stage.
  sandbox_lost,     ///< The sandbox was recycled, or resumed from an older snapshot.
  missing_tool,     ///< The sandbox or the host lacks a program that is needed.
  not_started,      ///< A call certainly did not run, so it may be made again.
  outcome_unknown,  ///< A call may or may not have run.
  timed_out,
  cancelled,
  command_failed,  ///< A post-upload or provision command gave a non-zero status.
  sandbox_failed,  ///< One of sandsync's own steps failed in the sandbox.
  corrupt_data,    ///< Bytes were damaged, cut short or malformed.
  limit_exceeded,
  io_error,     ///< A file operation failed on the host.
  state_error,  ///< Saved state is damaged, or is from a newer release.
  busy,         ///< Another command holds the lock, or the files would not hold still.
  conflict,     ///< Going on would overwrite later work.
  git_failed,
  auth_failed,
  host_key_rejected,
  remote_error,  ///< A server or store answered with an error.
};

/// The stable name of a code, as in the JSON report.
constexpr std::string_view to_string(Errc code) {
  switch (code) {
    case Errc::invalid_argument: return "invalid_argument";
    case Errc::not_confined: return "not_confined";
    case Errc::not_found: return "not_found";
    case Errc::not_staged: return "not_staged";
    case Errc::not_empty: return "not_empty";
    case Errc::sandbox_lost: return "sandbox_lost";
    case Errc::missing_tool: return "missing_tool";
    case Errc::not_started: return "not_started";
    case Errc::outcome_unknown: return "outcome_unknown";
    case Errc::timed_out: return "timed_out";
    case Errc::cancelled: return "cancelled";
    case Errc::command_failed: return "command_failed";
    case Errc::sandbox_failed: return "sandbox_failed";
    case Errc::corrupt_data: return "corrupt_data";
    case Errc::limit_exceeded: return "limit_exceeded";
    case Errc::io_error: return "io_error";
    case Errc::state_error: return "state_error";
    case Errc::busy: return "busy";
    case Errc::conflict: return "conflict";
    case Errc::git_failed: return "git_failed";
    case Errc::auth_failed: return "auth_failed";
    case Errc::host_key_rejected: return "host_key_rejected";
    case Errc::remote_error: return "remote_error";
  }
  return "unknown";
}

inline const std::error_category& error_category() {
  static const struct final : std::error_category {
    [[nodiscard]] const char* name() const noexcept override { return "sandsync"; }
    [[nodiscard]] std::string message(int code) const override {
      return std::string(to_string(static_cast<Errc>(code)));
    }
  } category;
  return category;
}

inline std::error_code make_error_code(Errc code) {
  return {static_cast<int>(code), error_category()};
}

/// One of several faults found in the same input.
struct Problem {
  std::string path{};
  std::string message{};
};

struct ErrorDetails {
  std::string path{};
  std::string output{};         ///< The end of what the other side printed: raw and untrusted.
  std::optional<int> status{};  ///< A failed command's exit status.
  std::vector<Problem> problems{};
  Report report{};  ///< What was done before the failure.
};

/// The one exception that sandsync throws. `what()` is a single line, safe for a terminal.
class Error : public std::runtime_error {
 public:
  Error(Errc code, std::string message, ErrorDetails details = {})
      : std::runtime_error(describe(message, details)),
        code_(code),
        message_(std::make_shared<const std::string>(std::move(message))),
        details_(std::make_shared<const ErrorDetails>(std::move(details))) {}

  [[nodiscard]] Errc errc() const noexcept { return code_; }
  [[nodiscard]] std::error_code code() const noexcept { return make_error_code(code_); }
  /// The library's own sentence, without the problems and the other side's output.
  [[nodiscard]] const std::string& message() const noexcept { return *message_; }
  [[nodiscard]] const ErrorDetails& details() const noexcept { return *details_; }

 private:
  static std::string describe(std::string text, const ErrorDetails& details) {
    const char* separator = ": ";
    for (const auto& problem : details.problems) {
      text += std::exchange(separator, "; ") + problem.message;
    }
    constexpr std::size_t shown = 2000;
    std::string_view output = details.output;
    output = output.substr(0, output.find_last_not_of(" \r\n") + 1);
    if (output.size() > shown) output.remove_prefix(output.size() - shown);
    if (!output.empty()) text.append(": ").append(output);
    return printable(text);
  }

  Errc code_;
  // Shared, so that copying the exception cannot throw.
  std::shared_ptr<const std::string> message_;
  std::shared_ptr<const ErrorDetails> details_;
};

namespace detail {

/// A path or a name as a message shows it.
inline std::string in_quotes(std::string_view text) { return "'" + std::string(text) + "'"; }

/// Throws "'path' cause", as in `fail(Errc::not_found, path, "does not exist")`.
[[noreturn]] inline void fail(Errc code, std::string_view path, std::string_view cause) {
  throw Error(code, in_quotes(path).append(" ").append(cause), {.path = std::string(path)});
}

}  // namespace detail
}  // namespace sandsync

template <>
struct std::is_error_code_enum<sandsync::Errc> : std::true_type {};
