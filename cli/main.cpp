#include <unistd.h>

#include <exception>
#include <filesystem>
#include <optional>
#include <string>

#include "commands.hpp"
#include "present.hpp"
#include "process_setup.hpp"
#include "sandboxes.hpp"
#include "serve/serve.hpp"

namespace sandsync::cli {
namespace {

/// Finds out before any work is done, without creating the file inside a tree about to travel.
void check_report_is_writable(const std::string& path) {
  if (path.empty()) return;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    throw io_error("write the report", path, EISDIR);
  if (::access(path.c_str(), W_OK) == 0) return;
  const auto parent = path.substr(0, path.rfind('/') + 1) + ".";
  if (errno != ENOENT || ::access(parent.c_str(), W_OK | X_OK) != 0) {
    throw io_error("write the report", path);
  }
}

int dispatch(const Session& session) {
  switch (session.arguments.verb) {
    case Verb::run: return run_command(session);
    case Verb::watch: return watch_command(session);
    case Verb::stage:
    case Verb::diff:
    case Verb::restore:
      if (is_fleet(session.arguments)) return fleet_command(session);
      [[fallthrough]];
    case Verb::clean:
    case Verb::undo:
    case Verb::save:
    case Verb::log:
    case Verb::rewind:
    case Verb::status:
    case Verb::resolve: return workspace_command(session);
    case Verb::push:
    case Verb::pull: return copy_command(session);
    case Verb::apply: return apply_command(session);
    case Verb::doctor: return doctor_command(session);
    case Verb::state_list: return state_list_command(session);
    case Verb::state_remove: return state_remove_command(session);
    case Verb::serve:
    case Verb::completion:
    case Verb::manual: break;  // These have no session.
  }
  return exit_status::usage;
}

/// Says what went wrong wherever that is still possible.
int report_failure(const Session& session, const Error& error) {
  show_failure(session, error);
  auto fallback = session.arguments;
  fallback.output.report.clear();
  for (const auto& outlet : {session, Session{fallback, session.console, session.interrupts}}) {
    try {
      outlet.publish([&](json::Writer& json) { json.fields(error); });
      break;
    } catch (const Error& second) {
      if (second.details().path != error.details().path) session.console.say(second.what());
    }
  }
  return session.status_of(error);
}

int run_program(const Words& words) {
  prepare_process();
  Arguments arguments;
  std::optional<std::string> text;
  std::optional<Error> wrong_usage;
  try {
    text = parse(words, arguments);
  } catch (const Error& error) {
    wrong_usage = error;
  }
  if (text) return write_to(STDOUT_FILENO, *text) == 0 ? exit_status::done : exit_status::failed;
  if (arguments.verb == Verb::serve && !wrong_usage) return serve::serve_stdio();

  const Interrupts interrupts;
  Console console(arguments.output, interrupts.first());
  const Session session{arguments, console, interrupts};
  if (wrong_usage) return report_failure(session, *wrong_usage);
  try {
    check_report_is_writable(arguments.output.report);
    const int status = dispatch(session);
    console.pause_progress();
    return status;
  } catch (const std::exception&) {
    return report_failure(session, current_error());
  }
}

}  // namespace
}  // namespace sandsync::cli

int main(int argc, char** argv) {
  try {
    return sandsync::cli::run_program({argv + (argc > 0 ? 1 : 0), argv + argc});
  } catch (const std::exception& error) {
    sandsync::cli::write_to(STDERR_FILENO, std::string("sandsync: ") + error.what() + "\n");
    return sandsync::cli::exit_status::failed;
  }
}
