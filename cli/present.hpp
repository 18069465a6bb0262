#pragma once

#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "session.hpp"

// Which parts of a report the user sees, and where.
namespace sandsync::cli {

/// Whether conflicts are left for the user to settle.
inline bool is_unsettled(const Arguments& arguments, const Report& report) {
  return arguments.verb != Verb::diff && arguments.verb != Verb::status &&
         std::ranges::count(report.conflicts, false, &Conflict::settled) != 0;
}

/// Whether a stage changed nothing because of its conflicts.
inline bool was_refused(const Arguments& arguments, const Report& staged) {
  const bool keeps_both = arguments.on_conflict != "host" && arguments.on_conflict != "sandbox";
  return keeps_both && !arguments.replace && !arguments.stage.from &&
         is_unsettled(arguments, staged);
}

inline std::string headline(const Arguments& arguments, Verb verb, const Report& report) {
  const auto account = tally(report) + traffic_note(report.traffic);
  switch (verb) {
    case Verb::diff:
      return (arguments.restore.revision ? "Since then: " : "To restore: ") + account;
    case Verb::save: return "Saved, and still to restore: " + account;
    case Verb::rewind: return "Rewound: " + account;
    case Verb::undo: return "Undone: " + account;
    case Verb::clean:
      return "Cleaned: sandsync's own files are gone from the sandbox" +
             traffic_note(report.traffic);
    case Verb::push: return "Pushed: " + account;
    case Verb::pull: return "Pulled: " + account;
    case Verb::stage: break;
    default: return "Restored: " + account;
  }
  if (arguments.stage.dry_run) return "To stage: " + account;
  if (!was_refused(arguments, report)) return "Staged: " + account;
  return "Nothing was staged: " + counted(report.conflicts.size(), "conflict") +
         "; restore first, or choose with --on-conflict host or sandbox";
}

/// With the warnings of what was done first. That work is left behind goes without saying.
inline void show_failure(const Session& session, const Error& error,
                         const std::string& label = {}) {
  auto warnings = error.details().report.warnings;
  if (std::ranges::count(error.details().report.left_behind, ".", &Skipped::path) != 0 &&
      !warnings.empty())
    warnings.pop_back();
  auto lists = rows("warning", warnings, session.listed());
  if (session.arguments.verb == Verb::clean)
    lists += rows("left", error.details().report.left_behind, session.listed());
  if (!session.arguments.output.json) session.console.write(STDERR_FILENO, lists);
  session.console.say(label + error.what());
}

/// It is what was asked for, so `--quiet` keeps it.
inline void show_status(const Session& session, const Report& report) {
  const auto most = session.listed();
  const auto host = report.host_changes.value_or(HostChanges{});
  const Report ours{.added = host.added, .modified = host.modified, .deleted = host.deleted};
  const Report theirs{
      .added = report.added, .modified = report.modified, .deleted = report.deleted};
  session.print("To stage: " + tally(ours) + "\n" + change_rows(ours, most) +
                "To restore: " + tally(theirs) + "\n" + change_rows(theirs, most));
  if (!report.conflicts.empty())
    session.print("Open: " + counted(report.conflicts.size(), "conflict") + "\n" +
                  rows("conflict", report.conflicts, whole_list));
  session.print(report.left_behind.empty()
                    ? "Nothing is left behind; the sandbox may be destroyed.\n"
                    : "Only in the sandbox:\n" + rows("left", report.left_behind, most));
  session.alert(rows("warning", report.warnings, most));
}

/// Only the conflicts that stay open are shown as conflicts.
inline void show_resolved(const Session& session, Report report) {
  std::vector<std::string> settled;
  std::erase_if(report.conflicts, [&](const Conflict& conflict) {
    if (conflict.settled) settled.push_back(conflict.path);
    return conflict.settled;
  });
  const auto most = session.listed();
  session.tell("Resolved " + counted(settled.size(), "conflict") + ": " + tally(report) + "\n");
  session.alert(attention_rows(report, most));
  session.tell(unusual_skip_rows(report, most) + rows("resolved", settled, most) +
               change_rows(report, most) + detail_rows(report, most));
}

/// The headline and the lists of one report. What was sent is listed only under `--verbose`.
inline void summarise(const Session& session, Verb verb, const Report& report,
                      const std::string& label = {}) {
  const auto& arguments = session.arguments;
  const auto most = session.listed();
  if (verb == Verb::log) {
    session.print(log_rows(report.revisions));
    if (report.revisions.empty()) session.tell("There are no revisions.\n");
    return session.alert(attention_rows(report, most));
  }
  if (verb == Verb::status) return show_status(session, report);
  if (verb == Verb::resolve) return show_resolved(session, report);
  const auto first = printable(label) + headline(arguments, verb, report) + "\n";
  const auto attention = attention_rows(report, most);
  attention.empty() ? session.tell(first) : session.alert(first);
  session.alert(attention);
  session.tell(unusual_skip_rows(report, most));
  if (arguments.stage.dry_run) {
    session.print(sized_rows(report));
  } else if (verb == Verb::diff) {
    if (!arguments.restore.patch) session.print(change_rows(report, whole_list));
  } else if (arguments.output.verbose || (verb != Verb::stage && verb != Verb::push)) {
    session.tell(change_rows(report, most));
  }
  session.tell(detail_rows(report, most));
}

/// Exact bytes for a file or a pipe, and escaped ones for a terminal.
inline void print_patch(const Session& session, std::string_view patch) {
  if (::isatty(STDOUT_FILENO) != 1) return session.print(patch);
  std::string shown;
  while (!patch.empty()) {
    const auto piece = patch.substr(0, patch.find_first_of("\t\n"));
    shown.append(printable(piece)).append(patch.substr(piece.size(), 1));
    patch.remove_prefix(std::min(piece.size() + 1, patch.size()));
  }
  session.print(shown);
}

inline int status_of(const Arguments& arguments, const Report& report) {
  return is_unsettled(arguments, report) ? exit_status::conflicts : exit_status::done;
}

/// The end of a command whose result is one report. Returns the exit status.
inline int present(const Session& session, const Report& report) {
  print_patch(session, report.patch);
  summarise(session, session.arguments.verb, report);
  session.publish([&](json::Writer& json) { json.fields(report); });
  return status_of(session.arguments, report);
}

}  // namespace sandsync::cli
