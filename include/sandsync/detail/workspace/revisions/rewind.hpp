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

/// The lists that decide what travels now: the sandbox's, or else the newest revision's.
inline Selection current_selection(Session& session, const State& state) {
  if (!state.marker.token.empty()) return state.selection;
  auto& store = session.revisions();
  const revisions::RevisionStore::Lock lock(store);
  return store.find(store.summary().last).value_or(revisions::Header{}).selection;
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

  auto state = session.saved.load_or_empty();
  // The revision knows nothing of what did not travel then, and what does not now is the host's
  // own.
  const auto selection = common_selection(header.selection, current_selection(session, state));
  if (!selection) {
    throw Error(Errc::invalid_argument,
                "revision " + std::to_string(header.about.number) +
                    " holds none of the paths that are staged now; get its files with "
                    "RewindOptions::to_dir");
  }
  state.selection = *selection;
  HostEdit edit(session, RevisionKind::rewind, std::move(state));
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

inline std::string revisions_folder(const WorkspaceOptions& options) {
  return join_path(parent_path(state_folder(options)), revisions::RevisionStore::folder_name);
}

inline bool has_revisions(const WorkspaceOptions& options) {
  return status_through_links(revisions_folder(options)).kind != EntryKind::absent;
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
      if (error.errc() != Errc::state_error && error.errc() != Errc::io_error) throw;
      report.warnings.push_back(error.message());
    }
  }
  return report;
}

}  // namespace sandsync::detail::workspace
