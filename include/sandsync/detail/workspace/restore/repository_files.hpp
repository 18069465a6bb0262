#pragma once

#include <string>
#include <utility>

#include "sandsync/detail/workspace/session.hpp"

// From the paths of the workspace to those of one of its repositories, and back.
namespace sandsync::detail::workspace {

/// Those of `entries`, whose bytes are in the spool, that belong to the repository at `directory`.
inline git::WorkingFiles working_files(Session& session, const State& state,
                                       const Manifest& entries, const std::string& directory) {
  git::WorkingFiles work;
  for (const auto& [path, content, mtime, stamp] : entries) {
    if (state.rules.repository_of(parent_path(path)).value_or("") != directory ||
        (content.is_directory() && !content_at(state.baseline, path).has_bytes()) ||
        (!content.exists() && content_at(state.baseline, path).is_directory())) {
      continue;
    }
    work.files.push_back(
        {std::string(relative_to(path, directory)), content,
         [&session, bytes = content](const Sink& sink) { session.spool().read(bytes, sink); }});
  }
  return work;
}

/// It refers to its first three arguments.
inline git::FetchedHistory::Check commit_check(InboundPolicy& policy, const Admitted& admitted,
                                               const State& state, const std::string& directory) {
  return [&, directory](const git::Changes& changes, const git::Args& unfiltered) {
    git::Changes full;
    for (const auto& [path, change] : changes) full.emplace(join_path(directory, path), change);
    auto refused = policy.refused_in_commits(full, state.baseline, admitted);
    for (auto& path : refused) path = std::string(relative_to(path, directory));
    for (const auto& path : unfiltered) {
      if (!policy.is_accepted(join_path(directory, path))) refused.push_back(path);
    }
    return refused;
  };
}

}  // namespace sandsync::detail::workspace
