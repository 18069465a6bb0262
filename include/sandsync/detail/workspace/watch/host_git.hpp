#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/git/repo/activity.hpp"
#include "sandsync/detail/git/repo/repository.hpp"

namespace sandsync::detail::workspace {

/// The repositories of a host directory, as a watch sees them between its rounds.
class HostGit {
 public:
  /// `directories` are relative to `host_dir`, and "" stands for the repository at or around that.
  void follow(const std::string& host_dir, const std::vector<std::string>& directories,
              const std::stop_token& stop) {
    git_dirs_.clear();
    for (const auto& directory : directories) {
      try {
        const auto found = directory.empty()
                               ? git::Repository::around(host_dir, stop)
                               : git::Repository::at(join_path(host_dir, directory), stop);
        if (found) git_dirs_.push_back({found->git_dir(), found->common_dir()});
      } catch (const Error& error) {
        if (error.errc() != Errc::git_failed) throw;  // A round says what is wrong with it.
      }
    }
  }

  /// Since the last call.
  bool has_changed() {
    std::string stamps;
    for (const auto& [own, common] : git_dirs_) {
      stamps += ask(own, git::stamps_of);
      if (common != own) stamps += ask(common, git::stamps_of);
    }
    return std::exchange(stamps_, stamps) != stamps;
  }

  /// Throws `GitAtWork` while it is.
  void yield_to_git() const {
    for (const auto& [own, common] : git_dirs_) {
      if (ask(own, git::is_in_use)) throw GitAtWork(own);
    }
  }

 private:
  /// A repository may go at any time.
  template <class Answer>
  static Answer ask(const std::string& git_dir, Answer (*question)(const Dir&)) try {
    return question(Dir::open(git_dir));
  } catch (const IoError&) {
    return {};
  }

  std::vector<std::pair<std::string, std::string>> git_dirs_;
  std::string stamps_;
};

}  // namespace sandsync::detail::workspace
