#include <string>
#include <utility>

#include "commands.hpp"
#include "connect.hpp"
#include "present.hpp"
#include "sandsync/json/read.hpp"
#include "sandsync/transport/copy.hpp"
#include "store_target.hpp"

// push, pull and apply, which keep no state.
namespace sandsync::cli {
namespace {

CopyOptions copy_options(const Session& session) {
  const auto& arguments = session.arguments;
  const auto show = [&session, last = 0U](std::uint64_t done, std::uint64_t total) mutable {
    const TransferProgress share{.done = done, .total = total};
    // A pull does not know its total, so it moves on with each megabyte.
    const auto step = total == 0 ? static_cast<unsigned>(done / 1'000'000) : share.percent();
    if (std::exchange(last, step) == step) return;
    if (total == 0) return session.console.progress("Received " + readable_size(done), {});
    session.console.progress({.label = "Copying to sandbox", .transfer = share});
  };
  return {.replace = arguments.replace,
          .exclude = exclude_patterns(arguments.stage, session.stop()),
          .preserve = arguments.stage.preserve,
          .follow_symlinks = arguments.follow_symlinks,
          .limits = arguments.limits,
          .on_progress = show,
          .stop = session.stop()};
}

/// Operations may spell a directory on this machine with its links or without them.
void add_spellings(Words& roots, const std::string& path) {
  roots.push_back(absolute_path(path));
  if (auto resolved = resolve_path(path); resolved != roots.back()) {
    roots.push_back(std::move(resolved));
  }
}

Roots roots_of(const Arguments& arguments, Scheme scheme, const std::string& path) {
  Roots roots;
  for (const auto& root : arguments.source_roots) add_spellings(roots.host, root);
  if (scheme == Scheme::local) {
    add_spellings(roots.sandbox, path);
  } else {
    roots.sandbox = {path};
  }
  return roots;
}

}  // namespace

int copy_command(const Session& session) {
  const auto& arguments = session.arguments;
  check_store_options(arguments);
  if (has_store_target(arguments)) return store_command(session);
  const auto sandbox = only_sandbox(arguments, session.stop());
  const auto connection = connect(session, sandbox);
  const auto& transport = connection.transport;
  const auto there = connection.path + (sandbox.target.text.ends_with('/') ? "/" : "");
  const auto options = copy_options(session);
  return present(session, with_flag_names(arguments.verb == Verb::push
                                              ? push(transport, arguments.path, there, options)
                                              : pull(transport, there, arguments.path, options)));
}

int apply_command(const Session& session) {
  const auto& arguments = session.arguments;
  const auto sandbox = only_sandbox(arguments, session.stop());
  const auto operations = json::read_operations(read_input(arguments.path, session.stop()));
  const auto connection = connect(session, sandbox);
  const auto& transport = connection.transport;
  const auto roots = roots_of(arguments, sandbox.target.scheme, connection.path);
  const SyncOptions options{.limits = arguments.limits, .stop = session.stop()};
  const auto result = arguments.out
                          ? transport.sync_out(confine<Direction::out>(operations, roots), options)
                          : transport.sync_in(confine<Direction::in>(operations, roots), options);

  Report report{.traffic = transport.traffic()};
  session.tell("Applied " + counted(result.operations.size(), "operation") +
               traffic_note(report.traffic) + "\n");
  for (const auto& done : result.operations) {
    const auto amount =
        counted(done.files_transferred, "file") + ", " + readable_size(done.bytes_transferred);
    session.tell(row("moved", (done.id.empty() ? "" : done.id + ": ") + amount) +
                 rows("skipped", done.skipped, session.listed()));
    report.skipped.insert(report.skipped.end(), done.skipped.begin(), done.skipped.end());
  }
  session.publish([&](json::Writer& json) {
    json.fields(result);
    json.fields(report);
  });
  return exit_status::done;
}

}  // namespace sandsync::cli
