#include <algorithm>
#include <string>

#include "commands.hpp"
#include "connect.hpp"
#include "json_reports.hpp"
#include "sandsync/transport/copy.hpp"

namespace sandsync::cli {
namespace {

std::string diagnosis_text(const Diagnosis& diagnosis) {
  auto lines = diagnosis.facts;
  std::string tools;
  for (const auto& tool : diagnosis.tools) tools += (tools.empty() ? "" : " ") + tool;
  if (!tools.empty()) lines.emplace_back("tools", tools);
  for (const auto& advice : diagnosis.advice) lines.emplace_back("advice", advice);
  std::size_t column = 0;
  for (const auto& line : lines) column = std::max(column, line.first.size() + 2);
  std::string text;
  for (const auto& [name, value] : lines) {
    text += printable(name + std::string(column - name.size(), ' ') + value) + "\n";
  }
  return text;
}

}  // namespace

int doctor_command(const Session& session) {
  const auto sandbox = only_sandbox(session.arguments, session.stop());
  const auto connection = connect(session, sandbox);
  Diagnosis diagnosis;
  testing::ConformanceReport checks;
  std::optional<Error> failure;
  try {
    diagnosis = diagnose(connection.transport, connection.path, session.stop());
    for (auto& advice : diagnosis.advice) advice = with_flag_names(advice);
    session.print(diagnosis_text(diagnosis));
  } catch (const Error& error) {
    // A provider that garbles the probe is what the checks are for. One that refuses us is not.
    const auto code = error.errc();
    const bool refused = code == Errc::auth_failed || code == Errc::host_key_rejected ||
                         code == Errc::not_started || code == Errc::cancelled;
    if (!session.arguments.check || refused) throw;
    failure = with_flag_names(error);
  }
  if (session.arguments.check) {
    testing::ConformanceOptions options{.sandbox_dir = connection.path, .stop = session.stop()};
    options.patience = session.arguments.channel.timeout.value_or(options.patience);
    session.console.progress("Checking calls and transfers", {});
    checks = run_checks(connection, options);
    session.print("\n" + to_string(checks));
  }
  if (!checks.passed()) {
    failure = Error(Errc::sandbox_failed, counted(checks.failures().size(), "check") + " failed");
  }
  if (failure) session.console.say(failure->what());
  session.publish([&](json::Writer& json) {
    write_diagnosis(json, diagnosis);
    if (session.arguments.check) write_checks(json, checks);
    if (failure) json.fields(*failure);
  });
  return failure ? exit_status::failed : exit_status::done;
}

}  // namespace sandsync::cli
