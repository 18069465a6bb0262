#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "sandsync/json/writer.hpp"
#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/report.hpp"

namespace sandsync::detail {

inline std::string_view json_name(EntryKind kind) {
  switch (kind) {
    case EntryKind::absent: return "absent";
    case EntryKind::file: return "file";
    case EntryKind::directory: return "directory";
    case EntryKind::symlink: return "symlink";
    case EntryKind::special: break;
  }
  return "special";
}

/// An array with one object for each item.
template <class Items>
void write_objects(JsonWriter& json, const Items& items) {
  json.begin_array();
  for (const auto& item : items) {
    write_fields(json.begin_object(), item);
    json.end();
  }
  json.end();
}

inline void write_fields(JsonWriter& json, const FileMapping& file) {
  json.bytes_field("sourcePath", file.source_path).bytes_field("targetPath", file.target_path);
  json.field("kind", file.kind == Kind::file ? "file" : "directory");
  if (file.mode) json.field("mode", *file.mode);
  if (!file.exclude.empty()) json.bytes_field("exclude", file.exclude);
  if (file.follow_symlinks) json.field("followSymlinks", true);
  json.field("access", file.access == Access::read_only ? "ro" : "rw");
  if (file.writable_path) json.bytes_field("writablePath", *file.writable_path);
  if (file.merge) json.field("merge", true);
}

inline void write_fields(JsonWriter& json, const PostUploadCommand& command) {
  json.bytes_field("command", command.command);
  if (command.cwd) json.bytes_field("cwd", *command.cwd);
  if (command.timeout) json.field("timeoutMs", command.timeout->count());
}

inline void write_fields(JsonWriter& json, const SandboxSyncOperation& operation) {
  json.bytes_field("operationId", operation.id);
  write_objects(json.key("files"), operation.files);
  if (!operation.post_upload.empty()) {
    write_objects(json.key("postUploadCommands"), operation.post_upload);
  }
}

inline void write_fields(JsonWriter& json, const Skipped& skipped) {
  json.bytes_field("path", skipped.path).field("reason", skipped.reason);
}

inline void write_fields(JsonWriter& json, const OperationResult& result) {
  json.bytes_field("operationId", result.id);
  json.field("filesTransferred", result.files_transferred);
  json.field("bytesTransferred", result.bytes_transferred);
  if (!result.skipped.empty()) write_objects(json.key("skipped"), result.skipped);
}

inline void write_fields(JsonWriter& json, const SyncResult& result) {
  write_objects(json.key("operations"), result.operations);
}

inline void write_fields(JsonWriter& json, const Change& change) {
  json.bytes_field("path", change.path);
  json.field("kind", json_name(change.kind)).field("size", change.size);
}

inline void write_fields(JsonWriter& json, const Conflict& conflict) {
  json.bytes_field("path", conflict.path).field("reason", conflict.reason);
  if (!conflict.kept_at.empty()) json.bytes_field("kept_at", conflict.kept_at);
  json.field("settled", conflict.settled);
}

inline void write_fields(JsonWriter& json, const ProjectFailure& failure) {
  json.bytes_field("id", failure.id).field("cause", failure.cause);
}

inline void write_fields(JsonWriter& json, const Problem& problem) {
  json.bytes_field("path", problem.path).field("message", problem.message);
}

inline void write_fields(JsonWriter& json, const GitReport& git) {
  json.field("base", git.base).field("head", git.head);
  json.bytes_field("branch", git.branch).bytes_field("refs_kept", git.refs_kept);
}

inline void write_fields(JsonWriter& json, const std::map<std::string, std::string>& directories) {
  for (const auto& [name, directory] : directories) json.bytes_field(name, directory);
}

/// A field that holds one object.
template <class Value>
void write_object(JsonWriter& json, std::string_view name, const Value& value) {
  write_fields(json.key(name).begin_object(), value);
  json.end();
}

inline void write_fields(JsonWriter& json, const Report& report) {
  write_objects(json.key("added"), report.added);
  write_objects(json.key("modified"), report.modified);
  write_objects(json.key("deleted"), report.deleted);
  write_objects(json.key("conflicts"), report.conflicts);
  write_objects(json.key("skipped"), report.skipped);
  json.field("warnings", report.warnings);
  json.field("bytes_sent", report.traffic.bytes_sent);
  json.field("bytes_received", report.traffic.bytes_received);
  json.field("calls", report.traffic.calls);
  if (report.git) {
    write_object(json, "git", *report.git);
  } else {
    json.key("git").null();
  }
  write_object(json, "assets", report.assets);
  write_object(json, "projects", report.projects);
  write_objects(json.key("failed_projects"), report.failed_projects);
  if (!report.patch.empty()) json.bytes_field("patch", report.patch);
}

inline void write_fields(JsonWriter& json, const Error& error) {
  const auto& details = error.details();
  write_fields(json, details.report);
  json.key("error").begin_object();
  json.field("code", to_string(error.errc())).field("message", error.what());
  json.bytes_field("path", details.path);
  write_objects(json.key("problems"), details.problems);
  json.bytes_field("output", details.output).key("status");
  (details.status ? json.value(*details.status) : json.null()).end();
}

template <class Value>
std::string json_object(const Value& value) {
  JsonWriter json;
  write_fields(json.begin_object(), value);
  return json.end().take();
}

}  // namespace sandsync::detail

// Each gives one line of valid UTF-8 without control characters, and no final newline. Beside a
// path that is not UTF-8, a field such as `path_base64` holds its exact bytes.
namespace sandsync::json {

/// The form that `read_operations` reads.
[[nodiscard]] inline std::string write(std::span<const SandboxSyncOperation> operations) {
  detail::JsonWriter json;
  detail::write_objects(json, operations);
  return json.take();
}

[[nodiscard]] inline std::string write(const SyncResult& result) {
  return detail::json_object(result);
}

[[nodiscard]] inline std::string write(const Report& report) { return detail::json_object(report); }

/// The report of what was done before the failure, with one more field, `error`.
[[nodiscard]] inline std::string write(const Error& error) { return detail::json_object(error); }

}  // namespace sandsync::json
