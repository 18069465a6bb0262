#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/host_snapshot.hpp"
#include "sandsync/detail/workspace/session.hpp"
#include "sandsync/detail/workspace/state/held_rules.hpp"

namespace sandsync::detail::workspace {

/// The lists of a stage: the exclude file's patterns, and then those given or remembered.
inline Selection stage_selection(Selection remembered, const std::vector<std::string>& from_file,
                                 const StageOptions& options) {
  auto selection = choose(std::move(remembered), options);
  selection.exclude.insert(selection.exclude.begin(), from_file.begin(), from_file.end());
  return selection;
}

inline void require_paths(const Dir& host, const Selection& selection, const StageOptions& given) {
  for (const auto& path : given.paths.empty() ? given.paths : selection.paths) {
    if (Walker(host).status(path).kind == EntryKind::absent)
      fail(Errc::not_found, host.path(path), "does not exist, so it cannot be sent");
  }
}

/// What travels from the host, under the ignore rules of each repository that it is part of or
/// holds.
inline FilterSpec host_filter(const WorkspaceOptions& options,
                              const std::optional<git::Repository>& repository, HeldRules held,
                              const State& state, const Selection& selection,
                              const std::stop_token& stop) {
  auto spec = git::with_git_rules(filter_spec(selection, runtime_name(options.runtime_dir)),
                                  options.host_dir, repository, stop);
  spec.held_rules = std::move(held.rules);
  spec.tracked = [by_sandbox = state.tracked, by_git = spec.tracked,
                  sealed = PathSet(std::move(held.paths))](const std::string& top) {
    auto paths = by_git(top);
    if (top.empty()) append(paths, by_sandbox);
    std::erase_if(paths, [&](const std::string& path) { return sealed.contains(path); });
    return paths;
  };
  return spec;
}

inline FilterSpec host_filter(Session& session, const State& state, const Selection& selection) {
  auto spec = host_filter(session.options, session.repository(),
                          HeldRules::read(session.saved.shared()), state, selection, session.stop);
  spec.bounds.length = session.sandbox->longest_path();
  return spec;
}

inline HostSnapshot scan_host(Session& session, const State& state, Selection selection) {
  auto spec = host_filter(session, state, selection);
  auto snapshot =
      session.watch != nullptr
          ? session.watch->host.snapshot(session.host, std::move(selection), std::move(spec),
                                         state.tracked, session.stop)
          : HostSnapshot::take(session.host, std::move(selection), std::move(spec), session.stop);
  snapshot.scope.bounds = session.path_bounds({&snapshot.found.entries, &state.baseline});
  return snapshot;
}

/// All of the host's ignore rules, also those in directories that the user's lists leave out.
inline IgnoreRules host_rules(Session& session, const State& state) {
  return HostSnapshot::take(session.host, {}, host_filter(session, state, {}), session.stop)
      .scope.rules;
}

/// People expect a repository's ignore rules to reach into one nested in it, and in git they do
/// not. This warns of the first file that a stage added for that reason.
inline void warn_of_nested_files(Session& session, const IgnoreRules& rules, Report& report) {
  FilterSpec outer{.rules = rules};
  const auto is_nested = [&](const auto& file) { return is_below(file.first, rules.prefix); };
  if (std::erase_if(outer.rules.outer, is_nested) == 0) return;
  const PathFilter filter(std::move(outer));
  const auto tracked = git::with_git_rules({}, session.options.host_dir, {}, session.stop).tracked;
  std::map<std::string, PathSet> indexes;
  for (const auto& [path, kind, size] : report.added) {
    const std::string top(rules.repository_of(parent_path(path)).value_or(""));
    if (top.empty() || kind != EntryKind::file ||
        filter.check(path, false).skip != SkipCode::ignored)
      continue;
    if (!indexes.contains(top)) indexes[top] = PathSet(tracked(top));
    if (indexes[top].contains(path) || filter.check(top, true).ignored) continue;
    report.warnings.push_back(
        in_quotes(path) +
        " was sent: as in git, the rules that would ignore it do not reach into the repository " +
        in_quotes(top) + ". To stop that, ignore it there or exclude it");
    return;
  }
}

inline void warn_of_long_paths(const std::vector<Skipped>& skipped, Report& report) {
  const auto first = std::ranges::find(skipped, SkipCode::path_too_long, &Skipped::code);
  if (first == skipped.end()) return;
  report.warnings.push_back("a path is too long for the sandbox's programs, and was not sent: " +
                            in_quotes(first->path.substr(0, 100) + "..."));
}

/// Git reads an ignore file as bytes, so one that an editor saved as UTF-16 ignores nothing.
inline void warn_of_utf16_rules(Session& session, const IgnoreRules& rules, Report& report) {
  for (const auto& [directory, patterns] : rules.inner) {
    const auto has_mark = [](const std::string& line) {
      return line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF");
    };
    if (std::ranges::none_of(patterns.lines(), has_mark)) continue;
    report.warnings.push_back(
        in_quotes(
            session.host.path(join_path(relative_to(directory, rules.prefix), ignore_file_name))) +
        " is UTF-16, so git and sandsync ignore nothing by it; save it as UTF-8");
  }
}

struct HostEdits {
  Manifest entries{};  ///< Hashed; absent for a deletion.
  std::vector<std::string> unreadable{};
  bool restamped = false;  ///< The baseline's stat cache is worth saving.
};

/// How the host differs from the baseline. What the scan left out is no deletion.
inline HostEdits host_changes(HostSnapshot& snapshot, Manifest& baseline, bool in_blocks) {
  std::vector<Entry*> unread;
  merge_manifests(snapshot.found.entries, baseline, [&](Entry* entry, const Entry* known) {
    if (entry == nullptr) return;
    reuse_digest(*entry, known);
    if (entry->content.needs_hash()) unread.push_back(entry);
  });
  snapshot.hash(std::move(unread), in_blocks);
  const PathFilter chosen(filter_spec(snapshot.scope.selection, snapshot.scope.runtime_dir));
  TreeView view(snapshot.host());
  const auto is_deleted = [&](const Entry& known) {
    Entry now;
    read_or_mark(now, [&] { now.content.kind = view.status(known.path).kind; });
    return !now.content.exists() &&
           chosen.check(known.path, known.content.is_directory()).travels();
  };
  HostEdits changes;
  merge_manifests(snapshot.found.entries, baseline, [&](const Entry* entry, Entry* known) {
    if (entry == nullptr || !entry->content.exists()) {
      if (known != nullptr && is_deleted(*known)) changes.entries.push_back({.path = known->path});
    } else if (entry->content.is_special()) {
      changes.unreadable.push_back(entry->path);
    } else if (known == nullptr || !same(entry->content, known->content)) {
      changes.entries.push_back(*entry);
    } else if (entry->content.has_bytes() && known->stamp != entry->stamp) {
      known->stamp = entry->stamp;
      changes.restamped = true;
    }
  });
  return changes;
}

/// One scan, and at most one archive, for all workspaces that send the same thing.
class SharedSnapshots {
 public:
  HostSnapshot get(const WorkspaceOptions& options, const Selection& selection,
                   const std::function<HostSnapshot()>& scan_own) {
    const std::lock_guard lock(mutex_);
    for (const auto& snapshot : made_) {
      if (snapshot.host().path() == options.host_dir && snapshot.scope.selection == selection &&
          snapshot.scope.runtime_dir == runtime_name(options.runtime_dir)) {
        return snapshot;
      }
    }
    auto snapshot = scan_own();
    snapshot.share(options.state_dir);
    return made_.emplace_back(std::move(snapshot));
  }

 private:
  std::mutex mutex_;
  std::deque<HostSnapshot> made_;
};

}  // namespace sandsync::detail::workspace
