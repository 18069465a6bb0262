#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/json/reader.hpp"
#include "sandsync/protocol/operation.hpp"

// Reads operations.
namespace sandsync::detail {

/// Whether the value is `second`. It may otherwise only be `first`, or absent.
inline bool json_choice(const JsonValue& value, const std::string& first,
                        const std::string& second) {
  const auto text = value.is_string() ? value.string() : std::nullopt;
  if (value.present() && text != first && text != second) {
    value.problem("must be \"" + first + "\" or \"" + second + "\"");
  }
  return text == second;
}

inline std::optional<Mode> json_mode(const JsonValue& value) {
  if (!value.present()) return std::nullopt;
  auto mode = value.whole_number();
  if (value.is_string()) {
    const auto text = value.string().value_or("");
    mode = parse_number<std::uint16_t>(text.substr(text.starts_with("0o") ? 2 : 0), 8);
  }
  if (mode && *mode >= 0 && *mode <= 0777) return static_cast<Mode>(*mode);
  value.problem(R"(must be an octal string up to "0777", or a decimal number up to 511)");
  return std::nullopt;
}

inline FileMapping json_file_mapping(JsonObject object) {
  FileMapping file;
  file.source_path = json_bytes(object, "sourcePath", true).value_or("");
  file.target_path = json_bytes(object, "targetPath", true).value_or("");
  if (json_choice(object.optional("kind"), "file", "directory")) file.kind = Kind::directory;
  file.mode = json_mode(object.optional("mode"));
  file.exclude = json_bytes_list(object, "exclude");
  file.follow_symlinks = object.optional("followSymlinks").boolean().value_or(false);
  if (json_choice(object.optional("access"), "ro", "rw")) file.access = Access::read_write;
  file.writable_path = json_bytes(object, "writablePath");
  file.merge = object.optional("merge").boolean().value_or(false);
  object.reject_unknown();
  return file;
}

/// From milliseconds.
inline std::optional<Duration> json_duration(const JsonValue& value, std::int64_t least) {
  // Thirty years: a deadline in nanoseconds must not overflow.
  constexpr std::int64_t longest = 1'000'000'000'000;
  const auto count = value.integer(least, longest);
  return count ? std::optional(Duration(*count)) : std::nullopt;
}

inline PostUploadCommand json_command(JsonObject object) {
  PostUploadCommand command;
  command.command = json_bytes(object, "command", true).value_or("");
  command.cwd = json_bytes(object, "cwd");
  command.timeout = json_duration(object.optional("timeoutMs"), 1);
  object.reject_unknown();
  return command;
}

inline SandboxSyncOperation json_operation(JsonObject object) {
  SandboxSyncOperation operation;
  operation.id = json_bytes(object, "operationId").value_or("");
  for (const auto& file : object.optional("files").array()) {
    operation.files.push_back(json_file_mapping(file.object()));
  }
  for (const auto& command : object.optional("postUploadCommands").array()) {
    operation.post_upload.push_back(json_command(command.object()));
  }
  object.reject_unknown();
  return operation;
}

inline std::vector<SandboxSyncOperation> json_operations(const JsonValue& list) {
  std::vector<SandboxSyncOperation> operations;
  for (const auto& item : list.array()) operations.push_back(json_operation(item.object()));
  return operations;
}

}  // namespace sandsync::detail
