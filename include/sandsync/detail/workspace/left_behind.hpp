#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sandsync/detail/base/path_set.hpp"
#include "sandsync/detail/base/report.hpp"
#include "sandsync/detail/workspace/revisions/messages.hpp"

// Which of the paths that did not come back are work, so that the sandbox must not be destroyed.
namespace sandsync::detail::workspace {

/// False for what the user or git excludes, and for what holds no data.
inline bool is_work(SkipCode code) {
  switch (code) {
    using enum SkipCode;
    case excluded:
    case outside_paths:
    case ignored:
    case default_exclude:
    case apple_double:
    case ignored_before:
    case send_only:
    case preserved:
    case temporary_file:
    case runtime_directory:
    case stored_form:
    case special_file: return false;
    default: return true;
  }
}

/// Adds the skipped work to `left_behind`, and a last warning if there is any.
inline void conclude_left_behind(Report& report) {
  for (const auto& skip : report.skipped) {
    if (is_work(skip.code)) report.left_behind.push_back(skip);
  }
  if (report.left_behind.empty()) return;
  const auto advise = [&](SkipCode code, const char* advice) {
    return std::ranges::count(report.left_behind, code, &Skipped::code) != 0 ? advice : "";
  };
  report.warnings.push_back(
      "work is left behind in the sandbox, so do not destroy it yet: " +
      name_some(paths_of(report.left_behind).paths()) +
      advise(SkipCode::used_by_git,
             ". Review what git would run, and take it with RestoreOptions::accept") +
      advise(
          SkipCode::releases_excluded,
          ". It changed or deleted .sandsyncignore; if you take that with RestoreOptions::accept, "
          "the next stage sends whatever is no longer listed") +
      advise(
          SkipCode::path_too_long,
          ". Shorten a long path there, or raise Limits::max_path_length and Limits::max_depth"));
}

}  // namespace sandsync::detail::workspace
