#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

struct OpenedRevision {
  revisions::Header header;
  Manifest tree;
};

/// Also takes `start_revision`. Throws `not_found` or `state_error`.
inline OpenedRevision open_revision(Session& session, RevisionNumber number) {
  auto& store = session.revisions();
  const revisions::RevisionStore::Lock lock(store);
  if (number == start_revision) {
    number = store.summary().of(session.sandbox_key()).start;
    if (number == 0) {
      fail(Errc::not_found, session.options.sandbox_dir,
           "has no revision of its first stage: none was recorded, or it is no longer kept");
    }
  }
  auto header = store.header(number);
  auto tree = store.tree(header);
  for (auto& entry : tree) entry.stamp = 0;
  session.spare_revision(number);
  return {std::move(header), std::move(tree)};
}

/// Puts the bytes of `entries` in the spool, from the store or from an equal file of the host.
/// Gives the paths for which neither has them.
inline std::vector<std::string> try_to_spool(Session& session, const Manifest& entries) {
  auto& spool = session.spool();
  const auto is_missing = [&](const Entry& entry) {
    return entry.content.has_bytes() && !spool.has(entry.content);
  };
  std::set<Digest> seen;
  std::vector<Content> wanted;
  for (const auto& entry : entries) {
    if (is_missing(entry) && seen.insert(entry.content.digest).second)
      wanted.push_back(entry.content);
  }
  if (!wanted.empty()) {
    const revisions::RevisionStore::Lock lock(session.revisions());
    session.revisions().content.read(wanted, session.repository(), spool);
  }
  std::vector<std::string> missing;
  Walker walker(session.host);
  for (const auto& entry : entries) {
    if (!is_missing(entry)) continue;
    unless_refused([&] { spool.add(walker, entry.path, entry.content.kind); });
    if (is_missing(entry)) missing.push_back(entry.path);
  }
  return missing;
}

/// Throws `state_error` with every path whose content is missing or damaged.
inline void spool_content(Session& session, RevisionNumber number, const Manifest& entries) {
  ProblemList problems;
  for (const auto& path : try_to_spool(session, entries))
    problems.add_path(Errc::state_error, path, "is missing or damaged");
  problems.throw_if_any("nothing was changed, because revision " + std::to_string(number) + " in " +
                        in_quotes(session.revisions().folder.path()) + " is not whole");
}

/// Throws `state_error` if the host's repository no longer has the revision's commit.
inline void require_commit(const git::Repository& repository, const revisions::Header& header) {
  const auto& commit = header.head.commit;
  if (commit.empty() || !git::commits_among(repository.git(), {commit}).empty()) return;
  fail(Errc::state_error, repository.top(),
       "lacks " + commit + ", the commit of revision " + std::to_string(header.about.number) +
           "; nothing was changed");
}

}  // namespace sandsync::detail::workspace
