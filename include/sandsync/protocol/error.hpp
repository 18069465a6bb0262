#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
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
  sandbox_lost,     ///< The sandbox was recycled, or is an older snapshot or another fork.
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
constexpr std::string_view to_string(Errc code);

inline const std::error_category& error_category();
inline std::error_code make_error_code(Errc code);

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
  inline Error(Errc code, std::string message, ErrorDetails details = {});

  [[nodiscard]] Errc errc() const noexcept { return code_; }
  [[nodiscard]] std::error_code code() const noexcept { return make_error_code(code_); }
  /// The library's own sentence, without the problems and the other side's output.
  [[nodiscard]] const std::string& message() const noexcept { return *message_; }
  [[nodiscard]] const ErrorDetails& details() const noexcept { return *details_; }

 private:
  Errc code_;
  // Shared, so that copying the exception cannot throw.
  std::shared_ptr<const std::string> message_;
  std::shared_ptr<const ErrorDetails> details_;
};

}  // namespace sandsync

template <>
struct std::is_error_code_enum<sandsync::Errc> : std::true_type {};

#include "sandsync/impl/error.ipp"
