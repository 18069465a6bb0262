#include "advice.hpp"
#include "commands.hpp"
#include "present.hpp"
#include "watch.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {
namespace {

Report perform(const Session& session, const Sandbox& sandbox) {
  auto workspace = open_workspace(session, sandbox);
  switch (session.arguments.verb) {
    case Verb::stage: return workspace.stage(stage_options(session, {&sandbox, 1}));
    case Verb::diff: return workspace.diff(diff_options(session));
    case Verb::undo: return workspace.undo(session.stop());
    case Verb::save: return workspace.save({.stop = session.stop()});
    case Verb::clean: return workspace.clean({.stop = session.stop()});
    case Verb::log: return workspace.log({.stop = session.stop()});
    case Verb::status: return workspace.status({.stop = session.stop()});
    case Verb::rewind: return workspace.rewind(rewind_options(session));
    case Verb::resolve: return workspace.resolve(resolve_options(session));
    default: return workspace.restore(restore_options(session));
  }
}

}  // namespace

int watch_command(const Session& session) { return Watch(session).perform(); }

int workspace_command(const Session& session) {
  const auto sandbox = only_sandbox(session.arguments, session.stop());
  return present(session, in_commands_words(session.arguments, sandbox,
                                            [&] { return perform(session, sandbox); }));
}

}  // namespace sandsync::cli
