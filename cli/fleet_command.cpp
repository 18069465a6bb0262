#include "commands.hpp"
#include "fleet.hpp"

namespace sandsync::cli {

int fleet_command(const Session& session) {
  const auto& arguments = session.arguments;
  Fleet fleet(session, sandboxes_of(arguments, session.stop()));
  if (arguments.verb == Verb::stage) {
    fleet.stage();
  } else {
    fleet.for_each(
        arguments.jobs.value_or(Fleet::usual_jobs), [&](Workspace& workspace, std::size_t at) {
          return arguments.verb == Verb::diff ? workspace.diff(diff_options(session))
                                              : workspace.restore(fleet.restore_options_of(at));
        });
  }
  bool conflicted = false;
  for (std::size_t at = 0; at < fleet.size(); ++at) {
    fleet.tell(arguments.verb, at);
    conflicted = conflicted || is_unsettled(arguments, fleet.result(at).report);
  }
  session.publish([&](json::Writer& json) {
    fleet.write(json, [&](std::size_t at) { fleet.write_result(json, at); });
  });
  if (const auto error = fleet.overall_error()) {
    session.console.say(error->what());
    return error->errc() == Errc::cancelled ? session.status_of(*error) : exit_status::failed;
  }
  return conflicted ? exit_status::conflicts : exit_status::done;
}

}  // namespace sandsync::cli
