#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/report.hpp"

// Each gives one line of valid UTF-8 without control characters, and no final newline. Beside a
// path that is not UTF-8, a field such as `path_base64` holds its exact bytes.
namespace SANDSYNC_NAMESPACE {
namespace json {

/// The form that `read_operations` reads.
[[nodiscard]] SANDSYNC_DECL std::string write(std::span<const SandboxSyncOperation> operations);
[[nodiscard]] SANDSYNC_DECL std::string write(const SyncResult& result);
[[nodiscard]] SANDSYNC_DECL std::string write(const Report& report);

/// The report of what was done before the failure, with one more field, `error`.
[[nodiscard]] SANDSYNC_DECL std::string write(const Error& error);

/// Builds JSON that has a caller's own fields beside the library's, as in
/// `Writer().begin_object().field("task", 7).fields(report).end().take()`.
class Writer {
 public:
  Writer& begin_object() { return begin('{', '}'); }
  Writer& begin_array() { return begin('[', ']'); }
  /// Closes the innermost object or array, which must exist.
  SANDSYNC_DECL Writer& end();

  SANDSYNC_DECL Writer& key(std::string_view name);
  SANDSYNC_DECL Writer& value(std::string_view text);
  SANDSYNC_DECL Writer& value(const std::vector<std::string>& texts);
  SANDSYNC_DECL Writer& operations(std::span<const SandboxSyncOperation> list);
  Writer& value(std::same_as<bool> auto flag) { return raw(flag ? "true" : "false"); }
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  Writer& value(Number number) {
    return raw(std::to_string(number));
  }
  Writer& null() { return raw("null"); }
  Writer& field(std::string_view name, const auto& content) { return key(name).value(content); }

  /// A field that loses nothing: bytes that are not UTF-8 also go in `NAME_base64`.
  SANDSYNC_DECL Writer& bytes_field(std::string_view name, std::string_view bytes);
  SANDSYNC_DECL Writer& bytes_field(std::string_view name, const std::vector<std::string>& list);

  /// Adds the fields that `write` gives for it to the open object.
  SANDSYNC_DECL Writer& fields(const SyncResult& result);
  SANDSYNC_DECL Writer& fields(const Report& report);
  SANDSYNC_DECL Writer& fields(const Error& error);

  /// The text so far. The writer starts afresh.
  [[nodiscard]] SANDSYNC_DECL std::string take();

 private:
  SANDSYNC_DECL Writer& begin(char opener, char closer);
  SANDSYNC_DECL Writer& raw(std::string_view json);

  std::string text_;
  std::string closers_;
  bool after_value_ = false;
};

}  // namespace json
}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/json_write.ipp"
#endif
