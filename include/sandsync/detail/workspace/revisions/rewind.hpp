#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/restore/host_edit.hpp"
#include "sandsync/detail/workspace/revisions/save.hpp"

namespace sandsync::detail::workspace {

/// The links of a revision that the host itself made, which may lead anywhere.
inline PathSet hosts_own_links(Session& session, const OpenedRevision& revision) {
  std::vector<std::string> paths;
  const revisions::RevisionStore::Lock lock(session.revisions());
  for (const auto& [path, content, mtime, stamp] : revision.tree) {
    if (revision.header.of_host && content.is_link() &&
        !session.revisions().content.came_from_sandbox(content)) {
      paths.push_back(path);
    }
  }
  return PathSet(std::move(paths));
}

inline void rewind_to_directory(Session& session, OpenedRevision revision, InboundOptions inbound,
                                const std::string& path, Report& report) {
  const auto target = Dir::create(resolve_path(path));
  inbound.named_as = path;
  InboundPolicy policy(target, std::move(inbound));
  std::vector<Skipped> unasked;
  policy.keep_requested(revision.tree, {}, unasked);
  spool_content(session, revision.header.about.number, revision.tree);
  land(policy.admit(std::move(revision.tree), {}, session.spool(), report.skipped), report);
}

/// Needs no call to the sandbox, and leaves the baseline, so the next stage sends the difference.
inline void rewind(Session& session, const RewindOptions& options, Report& report) {
  if (options.to_dir.empty()) require_revisions(session.options);
  check_restore({.only = options.only, .to_dir = options.to_dir, .accept = options.accept},
                session.options.host_dir);
  auto revision = open_revision(session, options.to.value());
  const auto header = revision.header;
  InboundOptions inbound{.stop = session.stop,
                         .accept = {options.accept.begin(), options.accept.end()},
                         .own_links = hosts_own_links(session, revision)};
  if (!options.only.empty()) inbound.only.emplace(options.only.begin(), options.only.end());
  if (!options.to_dir.empty()) {
    rewind_to_directory(session, std::move(revision), std::move(inbound), options.to_dir, report);
    report.revision = header.about.number;
    return;
  }

  HostEdit edit(session, RevisionKind::rewind, header.selection);
  for (const auto& glob : options.only) {
    const auto matches = [wanted = PathGlob(glob)](const Entry& e) {
      return wanted.covers(e.path);
    };
    if (std::ranges::any_of(revision.tree, matches) || std::ranges::any_of(edit.tree(), matches))
      continue;
    fail(Errc::not_found, glob,
         "matches nothing in revision " + std::to_string(header.about.number) + " or on the host");
  }
  auto changes = revisions::changes_between(edit.tree(), revision.tree);
  edit.select(changes, std::move(inbound), header.of_host, report);
  spool_content(session, header.about.number, changes);
  const auto* repository = top_repository(session);
  std::optional<git::Head> head;
  if (repository != nullptr && options.only.empty() && header.head != git::Head{}) {
    require_commit(*repository, header);
    head = header.head;
  }
  edit.carry_out(std::move(changes), {.head = head, .trusts_commits = header.of_host}, report);
  report.revision = header.about.number;
}

inline bool has_revisions(const WorkspaceOptions& options) {
  const std::string shared(parent_path(state_folder(options)));
  return status_through_links(join_path(shared, revisions::RevisionStore::folder_name)).kind !=
         EntryKind::absent;
}

/// Reads no sandbox's state, since all of them share the revisions.
inline Report log(const WorkspaceOptions& options, const std::stop_token& stop) {
  Report report;
  if (!has_revisions(options)) return report;
  revisions::RevisionStore store(Dir::open(std::string(parent_path(state_folder(options)))),
                                 options.lock_timeout, stop);
  const revisions::RevisionStore::Lock lock(store);
  for (const auto number : store.numbers()) {
    try {
      report.revisions.push_back(store.header(number).about);
    } catch (const Error& error) {
      if (error.errc() != Errc::state_error) throw;
      report.warnings.push_back(error.message());
    }
  }
  return report;
}

}  // namespace sandsync::detail::workspace
