#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "sandsync/detail/json/lists.hpp"
#include "sandsync/detail/json/reader.hpp"
#include "sandsync/json/write.hpp"
#include "sandsync/toolkit/event.hpp"

namespace sandsync::detail {

inline constexpr int event_version = 1;

inline void write_event(json::Writer& json, const StateChanged& what) {
  json.field("type", "state").field("state", to_string(what.state)).field("reason", what.reason);
}

inline void write_event(json::Writer& json, const CommandStarted& what) {
  json.field("type", "command_started").field("user", what.user);
  json.bytes_field("command", what.command);
}

inline void write_event(json::Writer& json, const CommandFinished& what) {
  json.field("type", "command_finished").field("outcome", to_string(what.outcome));
  json.field("status", what.status).field("elapsed_ms", what.elapsed.count());
  if (!what.error.empty()) json.field("error", what.error);
}

inline void write_event(json::Writer& json, const Restored& what) {
  json.field("type", "restored").field("changes", what.changes);
  write_objects(json.key("conflicts"), what.conflicts, write_conflict);
  write_objects(json.key("skipped"), what.skipped, write_skip);
  json.field("warnings", what.warnings);
}

inline void write_event(json::Writer& json, const ProgressEvent& what) {
  json.field("type", "progress").field("step", what.sequence);
  json.field("phase", to_string(what.phase)).field("label", what.label);
  if (what.transfer) json.field("done", what.transfer->done).field("total", what.transfer->total);
}

/// One line, without its newline.
inline std::string event_line(const Event& event) {
  json::Writer json;
  json.begin_object().field("version", event_version).field("sequence", event.sequence);
  json.field("time_ms", std::chrono::floor<Duration>(event.time.time_since_epoch()).count());
  json.field("owner", event.owner).field("sandbox_id", event.sandbox_id);
  std::visit([&](const auto& what) { write_event(json, what); }, event.what);
  return json.end().take();
}

/// The enumerator whose `to_string` is `name`.
template <class Enum>
std::optional<Enum> enumerator_named(const std::optional<std::string>& name) {
  for (std::uint8_t at = 0; at == 0 || to_string(Enum{at}) != "unknown"; ++at) {
    if (to_string(Enum{at}) == name) return Enum{at};
  }
  return std::nullopt;
}

template <class Enum>
Enum json_enum(const JsonValue& value) {
  const auto found = enumerator_named<Enum>(value.string());
  if (!found && value.is_string()) value.problem("has a value that this release does not know");
  return found.value_or(Enum{});
}

/// `unknown` where an earlier release wrote none, or a later one has more codes.
template <class Code>
Code json_code(JsonObject& object) {
  return enumerator_named<Code>(object.optional("code").string()).value_or(Code::unknown);
}

/// Throws `state_error` unless `object` has the `version` that this release writes.
inline void require_version(JsonObject& object, int version, const std::string& path) {
  if (object.optional("version").whole_number() == version) return;
  fail(Errc::state_error, path, "is damaged, or is from a newer release of sandsync");
}

inline Restored read_restored(JsonObject& object) {
  Restored restored{.changes = json_count(object.required("changes"))};
  for (const auto& item : object.required("conflicts").array()) {
    auto conflict = item.object();
    restored.conflicts.push_back({json_bytes(conflict, "path", true).value_or(""),
                                  json_bytes(conflict, "reason").value_or(""),
                                  json_bytes(conflict, "kept_at").value_or(""),
                                  conflict.required("settled").boolean().value_or(false),
                                  json_code<ConflictCode>(conflict)});
  }
  for (const auto& item : object.required("skipped").array()) {
    auto skip = item.object();
    restored.skipped.push_back({json_bytes(skip, "path", true).value_or(""),
                                json_bytes(skip, "reason").value_or(""),
                                json_code<SkipCode>(skip)});
  }
  restored.warnings = object.required("warnings").strings();
  return restored;
}

inline ProgressEvent read_progress(JsonObject& object) {
  ProgressEvent progress{json_count(object.required("step")),
                         json_enum<Phase>(object.required("phase")),
                         object.required("label").string().value_or("")};
  if (const auto done = object.optional("done"); done.present()) {
    progress.transfer = {json_count(done), json_count(object.required("total"))};
  }
  return progress;
}

inline decltype(Event::what) read_event_body(JsonObject& object) {
  const auto text = [&](const char* key) { return json_bytes(object, key).value_or(""); };
  const auto type = text("type");
  if (type == "state") {
    return StateChanged{json_enum<SandboxState>(object.required("state")), text("reason")};
  }
  if (type == "command_started") return CommandStarted{text("user"), text("command")};
  if (type == "command_finished") {
    return CommandFinished{json_enum<CommandOutcome>(object.required("outcome")),
                           static_cast<int>(object.required("status").integer().value_or(0)),
                           Duration(object.required("elapsed_ms").integer().value_or(0)),
                           text("error")};
  }
  if (type == "restored") return read_restored(object);
  if (type != "progress") object.required("type").problem("is not a known type of event");
  return read_progress(object);
}

/// `path` is for errors.
inline Event parse_event(std::string_view line, const std::string& path) {
  constexpr std::int64_t latest_ms = 9'000'000'000'000;  // More would overflow nanoseconds.
  JsonDocument document(line, "an event in " + in_quotes(path), Errc::state_error);
  auto object = document.root().object();
  require_version(object, event_version, path);
  const Duration time(object.required("time_ms").integer(-latest_ms, latest_ms).value_or(0));
  Event event{.sequence = json_count(object.required("sequence")),
              .time = std::chrono::system_clock::time_point(time),
              .owner = object.required("owner").string().value_or(""),
              .sandbox_id = object.required("sandbox_id").string().value_or(""),
              .what = read_event_body(object)};
  document.throw_if_failed();
  return event;
}

}  // namespace sandsync::detail
