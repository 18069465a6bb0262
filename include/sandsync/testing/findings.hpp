#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/protocol/runner.hpp"

namespace SANDSYNC_NAMESPACE {
namespace testing {

struct ConformanceOptions {
  /// An absolute sandbox directory. The checks work in a new directory inside it, and remove that.
  std::string sandbox_dir = "/tmp";
  /// The timeout of each call, and the longest wait for something that should happen at once.
  Duration patience = std::chrono::seconds(30);
  std::stop_token stop{};
};

enum class Verdict : std::uint8_t { passed, failed, skipped };

/// What became of one requirement.
struct Finding {
  std::string requirement{};  ///< A stable name, such as `runner.exit-status`.
  Verdict verdict = Verdict::passed;
  std::string detail{};  ///< Why it failed or was skipped: one line, safe for a terminal.
};

struct ConformanceReport {
  std::vector<Finding> findings{};

  /// The names of the requirements that failed.
  [[nodiscard]] std::vector<std::string> failures() const {
    std::vector<std::string> names;
    for (const auto& finding : findings) {
      if (finding.verdict == Verdict::failed) names.push_back(finding.requirement);
    }
    return names;
  }

  [[nodiscard]] bool passed() const { return failures().empty(); }
};

constexpr std::string_view to_string(Verdict verdict) {
  if (verdict == Verdict::passed) return "passed";
  return verdict == Verdict::failed ? "failed" : "skipped";
}

/// A line for each finding.
inline std::string to_string(const ConformanceReport& report) {
  std::string text;
  for (const auto& finding : report.findings) {
    std::string line(finding.verdict == Verdict::failed ? "FAILED" : to_string(finding.verdict));
    line.resize(9, ' ');
    text += line + finding.requirement + (finding.detail.empty() ? "" : ": ") + finding.detail;
    text += '\n';
  }
  return text;
}

}  // namespace testing
}  // namespace SANDSYNC_NAMESPACE
