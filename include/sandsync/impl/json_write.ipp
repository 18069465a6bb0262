#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/base/encoding.hpp"
#include "sandsync/detail/json/lists.hpp"
#include "sandsync/json/write.hpp"
#include "sandsync/protocol/text.hpp"

namespace sandsync::detail {

inline void write_mapping(json::Writer& json, const FileMapping& file) {
  json.bytes_field("sourcePath", file.source_path).bytes_field("targetPath", file.target_path);
  json.field("kind", file.kind == Kind::file ? "file" : "directory");
  if (file.mode) json.field("mode", *file.mode);
  if (!file.exclude.empty()) json.bytes_field("exclude", file.exclude);
  if (file.follow_symlinks) json.field("followSymlinks", true);
  json.field("access", file.access == Access::read_only ? "ro" : "rw");
  if (file.writable_path) json.bytes_field("writablePath", *file.writable_path);
  if (file.merge) json.field("merge", true);
}

inline void write_command(json::Writer& json, const PostUploadCommand& command) {
  json.bytes_field("command", command.command);
  if (command.cwd) json.bytes_field("cwd", *command.cwd);
  if (command.timeout) json.field("timeoutMs", command.timeout->count());
}

inline void write_operation(json::Writer& json, const SandboxSyncOperation& operation) {
  json.bytes_field("operationId", operation.id);
  write_objects(json.key("files"), operation.files, write_mapping);
  if (!operation.post_upload.empty()) {
    write_objects(json.key("postUploadCommands"), operation.post_upload, write_command);
  }
}

inline void write_operation_result(json::Writer& json, const OperationResult& result) {
  json.bytes_field("operationId", result.id);
  json.field("filesTransferred", result.files_transferred);
  json.field("bytesTransferred", result.bytes_transferred);
  if (!result.skipped.empty()) write_objects(json.key("skipped"), result.skipped, write_skip);
}

inline void write_change(json::Writer& json, const Change& change) {
  json.bytes_field("path", change.path);
  json.field("kind", json_name(change.kind)).field("size", change.size);
}

inline void write_changes(json::Writer& json, const auto& lists) {
  write_objects(json.key("added"), lists.added, write_change);
  write_objects(json.key("modified"), lists.modified, write_change);
  write_objects(json.key("deleted"), lists.deleted, write_change);
}

inline void write_revision(json::Writer& json, const Revision& revision) {
  json.field("number", revision.number).field("time", utc_time(revision.time));
  json.field("kind", to_string(revision.kind)).bytes_field("sandbox", revision.sandbox_id);
  json.field("added", revision.added).field("modified", revision.modified);
  json.field("deleted", revision.deleted).field("commit", revision.commit);
  json.bytes_field("branch", revision.branch).field("from_sandbox", revision.from_sandbox);
}

inline void write_project_failure(json::Writer& json, const ProjectFailure& failure) {
  json.bytes_field("id", failure.id).field("cause", failure.cause);
}

inline void write_problem(json::Writer& json, const Problem& problem) {
  json.bytes_field("path", problem.path).field("message", problem.message);
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {
namespace json {

SANDSYNC_DECL Writer& Writer::begin(char opener, char closer) {
  raw({&opener, 1});
  closers_ += closer;
  after_value_ = false;
  return *this;
}

SANDSYNC_DECL Writer& Writer::end() {
  text_ += closers_.back();
  closers_.pop_back();
  after_value_ = true;
  return *this;
}

SANDSYNC_DECL Writer& Writer::raw(std::string_view json) {
  if (std::exchange(after_value_, true)) text_ += ',';
  text_ += json;
  return *this;
}

SANDSYNC_DECL Writer& Writer::key(std::string_view name) {
  value(name).text_ += ':';
  after_value_ = false;
  return *this;
}

SANDSYNC_DECL Writer& Writer::value(std::string_view text) {
  detail::append_json_string(raw({}).text_, text);
  return *this;
}

SANDSYNC_DECL Writer& Writer::value(const std::vector<std::string>& texts) {
  begin_array();
  for (const auto& text : texts) value(text);
  return end();
}

SANDSYNC_DECL Writer& Writer::operations(std::span<const SandboxSyncOperation> list) {
  detail::write_objects(*this, list, detail::write_operation);
  return *this;
}

SANDSYNC_DECL Writer& Writer::bytes_field(std::string_view name, std::string_view bytes) {
  field(name, bytes);
  if (detail::is_utf8(bytes)) return *this;
  return field(std::string(name) + "_base64", detail::base64_encode(bytes));
}

SANDSYNC_DECL Writer& Writer::bytes_field(std::string_view name,
                                          const std::vector<std::string>& list) {
  field(name, list);
  if (std::all_of(list.begin(), list.end(), detail::is_utf8)) return *this;
  key(std::string(name) + "_base64").begin_array();
  for (const auto& bytes : list) value(detail::base64_encode(bytes));
  return end();
}

SANDSYNC_DECL Writer& Writer::fields(const SyncResult& result) {
  detail::write_objects(key("operations"), result.operations, detail::write_operation_result);
  return *this;
}

SANDSYNC_DECL Writer& Writer::fields(const Report& report) {
  using namespace detail;
  write_changes(*this, report);
  write_objects(key("conflicts"), report.conflicts, write_conflict);
  write_objects(key("skipped"), report.skipped, write_skip);
  field("warnings", report.warnings).field("bytes_sent", report.traffic.bytes_sent);
  field("bytes_received", report.traffic.bytes_received).field("calls", report.traffic.calls);
  if (const auto& git = report.git) {
    key("git").begin_object().field("base", git->base).field("head", git->head);
    bytes_field("branch", git->branch).bytes_field("refs_kept", git->refs_kept).end();
  } else {
    key("git").null();
  }
  key("assets").begin_object();
  for (const auto& [name, directory] : report.assets) bytes_field(name, directory);
  end().key("projects").begin_object();
  for (const auto& [name, directory] : report.projects) bytes_field(name, directory);
  write_objects(end().key("failed_projects"), report.failed_projects, write_project_failure);
  report.revision ? field("revision", *report.revision) : key("revision").null();
  report.displaced ? field("displaced", *report.displaced) : key("displaced").null();
  write_objects(key("left_behind"), report.left_behind, write_skip);
  write_objects(key("revisions"), report.revisions, write_revision);
  if (report.host_changes) {
    write_changes(key("host_changes").begin_object(), *report.host_changes);
    end();
  }
  return report.patch.empty() ? *this : bytes_field("patch", report.patch);
}

SANDSYNC_DECL Writer& Writer::fields(const Error& error) {
  const auto& details = error.details();
  fields(details.report).key("error").begin_object().field("code", to_string(error.errc()));
  field("message", error.what()).bytes_field("path", details.path);
  detail::write_objects(key("problems"), details.problems, detail::write_problem);
  bytes_field("output", details.output).key("status");
  return (details.status ? value(*details.status) : null()).end();
}

SANDSYNC_DECL std::string Writer::take() { return std::exchange(*this, {}).text_; }

SANDSYNC_DECL std::string write(std::span<const SandboxSyncOperation> operations) {
  return Writer().operations(operations).take();
}

SANDSYNC_DECL std::string write(const SyncResult& result) {
  return Writer().begin_object().fields(result).end().take();
}

SANDSYNC_DECL std::string write(const Report& report) {
  return Writer().begin_object().fields(report).end().take();
}

SANDSYNC_DECL std::string write(const Error& error) {
  return Writer().begin_object().fields(error).end().take();
}

}  // namespace json
}  // namespace SANDSYNC_NAMESPACE
