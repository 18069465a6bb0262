#pragma once

#include <dirent.h>

#include <cstddef>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/ignore/filter.hpp"
#include "sandsync/detail/ignore/pattern.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/parallel.hpp"

namespace sandsync::detail {

/// What is anywhere under a host directory, ignored or not, that can give a new file a power.
struct HostSurvey {
  std::vector<std::string> repositories{};  ///< Directories that may be the top of one.
  std::vector<std::string> links{};
};

/// Reads directories alone, on several threads, and enters no `.git`. Nor
/// does it enter a dependency tree that `filter` keeps out, as those hold most directories.
inline HostSurvey survey_host(const Dir& root, const PathFilter& filter,
                              const std::stop_token& stop) {
  HostSurvey survey;
  std::mutex mutex;
  const auto visit = [&](const std::string& path, const Dir& directory,
                         std::vector<std::string>& next) {
    directory.for_each_name([&](std::string_view name, unsigned char type) {
      const bool marks_repository = name == ".git" || name == "HEAD";
      if (type == DT_REG && !marks_repository) return;
      const auto kind = type == DT_DIR ? EntryKind::directory : directory.status(name).kind;
      const bool enters = kind == EntryKind::directory && name != ".git" &&
                          (default_excludes().match(name, true) == Match::none ||
                           filter.check(join_path(path, name), true).travels());
      const std::lock_guard lock(mutex);
      if (marks_repository && !path.empty()) survey.repositories.push_back(path);
      if (kind == EntryKind::symlink) survey.links.push_back(join_path(path, name));
      if (enters) next.push_back(join_path(path, name));
    });
  };
  parallel_walk(std::string(), [&] {
    return [&, walker = Walker(root)](const std::string& path,
                                      std::vector<std::string>& next) mutable {
      throw_if_stopped(stop);
      unless_refused([&] {
        if (const Dir* directory = walker.find(path)) visit(path, *directory, next);
      });
    };
  });
  return survey;
}

}  // namespace sandsync::detail
