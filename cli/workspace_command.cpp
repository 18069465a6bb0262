#include "commands.hpp"
#include "present.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {
namespace {

Report perform(const Session& session, const Sandbox& sandbox) {
  auto workspace = open_workspace(session, sandbox);
  switch (session.arguments.verb) {
    case Verb::stage: return workspace.stage(stage_options(session, {&sandbox, 1}));
    case Verb::diff: return workspace.diff(diff_options(session));
    case Verb::undo: return workspace.undo(session.stop());
    default: return workspace.restore(restore_options(session));
  }
}

}  // namespace

int workspace_command(const Session& session) {
  return present(session, perform(session, only_sandbox(session.arguments, session.stop())));
}

}  // namespace sandsync::cli
