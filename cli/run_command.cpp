#include <unistd.h>

#include <chrono>
#include <utility>
#include <vector>

#include "command_input.hpp"
#include "commands.hpp"
#include "fleet_run.hpp"
#include "run.hpp"

namespace sandsync::cli {
namespace {

void check_terminal(const Arguments& arguments, const std::vector<Sandbox>& sandboxes) {
  const auto& sandbox = sandboxes.front();
  if (sandboxes.size() > 1) refuse("--tty is for one sandbox; pick it with --id");
  if (sandbox.target.scheme == Scheme::http)
    refuse("a sandbox server cannot give a command a terminal; --stdin passes input on");
  if (!sandbox.prefix.empty() && arguments.channel.tty_exec.empty())
    refuse("--tty needs a prefix that gives a terminal, such as --tty-exec 'docker exec -it box'");
  if (::isatty(STDIN_FILENO) != 1)
    refuse("--tty needs a terminal as standard input; --stdin passes a pipe or a file on");
}

/// False if there is none.
bool note_unused_input(const Session& session) {
  const auto& arguments = session.arguments;
  if (arguments.run.input || reads_a_file_from_stdin(arguments) || !has_input_waiting())
    return false;
  session.console.note("the command gets no input; --stdin passes it on");
  return true;
}

int run_in(const Session& session, const Sandbox& sandbox) {
  const auto& arguments = session.arguments;
  auto workspace = open_workspace(session, sandbox);
  RunSetup setup{.restore = restore_options(session)};
  workspace.check(setup.restore);
  auto options = stage_options(session, {&sandbox, 1});
  if (arguments.run.watch) setup.watch = options;
  if (arguments.run.input || arguments.run.tty) setup.input = read_standard_input;
  options.then_run = !setup.watch && !setup.input;

  const auto started = std::chrono::steady_clock::now();
  setup.staged = in_commands_words(arguments, sandbox, [&] { return workspace.stage(options); });
  setup.stage_time = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
  summarise(session, Verb::stage, setup.staged);
  const bool has_noted_input = note_unused_input(session);

  Run run(session, sandbox, workspace, std::move(setup));
  run.perform();
  if (!has_noted_input) note_unused_input(session);
  if (run.was_restored()) summarise(session, Verb::restore, run.restored());
  session.publish([&](json::Writer& json) { run.write(json); });
  return run.status();
}

}  // namespace

int run_command(const Session& session) {
  auto sandboxes = sandboxes_of(session.arguments, session.stop());
  if (session.arguments.run.tty) check_terminal(session.arguments, sandboxes);
  if (sandboxes.size() == 1) return run_in(session, sandboxes.front());
  if (session.arguments.run.watch) refuse("--watch is for one sandbox; pick it with --id");
  note_unused_input(session);
  return FleetRun(session, std::move(sandboxes)).perform();
}

}  // namespace sandsync::cli
