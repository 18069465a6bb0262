#pragma once

#include <string>
#include <string_view>

#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/git/repo/settings.hpp"
#include "sandsync/detail/git/repo/store.hpp"

// Makes commits in a store, touching no ref, index or working file.
namespace sandsync::detail::git {

/// `git` with a new index of its own, which holds the tree of `commit`.
inline Git with_index_of(const QuarantineStore& store, Git git, const std::string& commit) {
  git = git.with("GIT_INDEX_FILE", store.temp() / ("index-" + random_id()));
  // A split index would leave its other half in the repository.
  for (const char* key : {"core.splitindex", "index.sparse", "core.sparsecheckout"})
    git.settings[key] = "false";
  if (!commit.empty()) git({"read-tree", commit});
  return git;
}

/// Makes `changes` to such an index, and gives its tree. A partial clone may lack any file of it.
inline std::string write_tree(const QuarantineStore& store, const Git& indexed,
                              const Entries& changes) {
  if (!changes.empty())
    indexed({"update-index", "-z", "--index-info"}, index_info(store.repository(), changes));
  return indexed.line({"write-tree", "--missing-ok"});
}

struct CommitOptions {
  std::string date{};  ///< By default, now.
  bool sign = false;
};

inline std::string commit_tree(const QuarantineStore& store, const std::string& tree,
                               const Args& parents, std::string_view subject,
                               const CommitOptions& options) {
  auto git = store.git();
  const auto identity = identity_of(store.repository());
  for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
    if (environment((role + "NAME").c_str()).empty())
      git.env.emplace_back(role + "NAME", identity.name);
    if (environment((role + "EMAIL").c_str()).empty())
      git.env.emplace_back(role + "EMAIL", identity.email);
    if (!options.date.empty()) git.env.emplace_back(role + "DATE", options.date);
  }
  Args args{"commit-tree", options.sign ? "--gpg-sign" : "--no-gpg-sign", tree};
  for (const auto& parent : parents) {
    if (!parent.empty()) args.insert(args.end(), {"-p", parent});
  }
  return git.line(args, std::string(subject) + "\n");
}

/// For a commit that gets the same id each time that it is made from this one.
inline CommitOptions dated_as(const QuarantineStore& store, const std::string& commit) {
  const auto stamp =
      commit.empty() ? "0" : store.git().line({"rev-list", "--timestamp", "-1", commit, "--"});
  return {.date = "@" + split(stamp, ' ').at(0) + " +0000"};
}

}  // namespace sandsync::detail::git
