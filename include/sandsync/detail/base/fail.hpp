#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/protocol/error.hpp"

namespace sandsync::detail {

/// A path or a name as a message shows it.
inline std::string in_quotes(std::string_view text) { return "'" + std::string(text) + "'"; }

/// Throws "'path' cause", as in `fail(Errc::not_found, path, "does not exist")`.
[[noreturn]] inline void fail(Errc code, std::string_view path, std::string_view cause) {
  throw Error(code, in_quotes(path).append(" ").append(cause), {.path = std::string(path)});
}

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Errc::cancelled, "cancelled");
}

/// Collects all that is wrong with one input, to refuse it with a single error. That has the code
/// of the first problem, unless some path leaves its roots.
class ProblemList {
 public:
  void add(Errc code, std::string path, std::string message) {
    if (problems_.empty() || code == Errc::not_confined) code_ = code;
    problems_.push_back({.path = std::move(path), .message = std::move(message)});
  }

  /// Adds "'path' cause".
  void add_path(Errc code, const std::string& path, std::string_view cause) {
    add(code, path, in_quotes(path).append(" ").append(cause));
  }

  void throw_if_any(std::string message = "nothing was transferred", Report report = {}) {
    if (problems_.empty()) return;
    auto path = problems_.front().path;
    throw Error(
        code_, std::move(message),
        {.path = std::move(path), .problems = std::move(problems_), .report = std::move(report)});
  }

 private:
  Errc code_ = Errc::invalid_argument;
  std::vector<Problem> problems_;
};

}  // namespace sandsync::detail
