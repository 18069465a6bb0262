#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "sandsync/detail/json/reader.hpp"
#include "sandsync/json/write.hpp"

// JSON-RPC 2.0, as docs/protocol.md uses it.
namespace sandsync::serve {

inline constexpr int protocol_version = 1;
inline constexpr std::size_t longest_received = std::size_t{64} << 20U;
inline constexpr std::size_t longest_sent = std::size_t{256} << 20U;

using Id = std::variant<std::int64_t, std::string>;

/// Adds members to an open object.
using Members = std::function<void(json::Writer&)>;

/// JSON-RPC's own numbers. sandsync's code is in the error's `data`.
enum class Fault : std::int16_t {
  not_json = -32700,
  not_a_message = -32600,
  no_such_method = -32601,
  wrong_params = -32602,
  failed = -32000,
};

inline std::optional<Id> read_id(const detail::JsonValue& value) {
  if (value.is_string()) return value.string();
  return value.integer();
}

inline json::Writer& write_id(json::Writer& json, const std::optional<Id>& id) {
  if (!id) return json.null();
  return std::visit([&](const auto& value) -> json::Writer& { return json.value(value); }, *id);
}

/// One line from the client: a request, a notification, or the answer to a question.
struct Message {
  /// Throws when it is not JSON. Other faults wait for `document.throw_if_failed()`.
  explicit Message(std::string_view line) : document(line, "the message") {
    const auto version = top.required("jsonrpc");
    if (version.string().value_or("2.0") != "2.0") version.problem("must be \"2.0\"");
    id = read_id(top.optional("id"));
    method = (id ? top.optional("method") : top.required("method")).string();
  }

  detail::JsonDocument document;
  detail::JsonObject top = document.root().object();
  std::optional<Id> id;
  std::optional<std::string> method;
};

/// A message with its outer object still open.
inline json::Writer begin_message() {
  json::Writer json;
  json.begin_object().field("jsonrpc", "2.0");
  return json;
}

inline std::string result_message(const Id& id, const Members& members) {
  auto json = begin_message();
  members(write_id(json.key("id"), id).key("result").begin_object());
  return json.end().end().take();
}

inline std::string error_message(const std::optional<Id>& id, Fault fault, const Error& error) {
  auto json = begin_message();
  write_id(json.key("id"), id).key("error").begin_object().field("code", static_cast<int>(fault));
  json.field("message", error.what()).key("data").begin_object().fields(error);
  return json.end().end().end().take();
}

/// What the `error` of an answer means. Without a code of ours, the outcome is unknown.
inline Error read_error(const detail::JsonValue& value, const std::string& method) {
  auto error = value.object();
  const auto data = error.optional("data");
  const auto name = data.is_object() ? data.object().optional("code").string() : std::nullopt;
  auto code = Errc::outcome_unknown;
  for (int number = 1; to_string(static_cast<Errc>(number)) != "unknown"; ++number) {
    if (to_string(static_cast<Errc>(number)) == name) code = static_cast<Errc>(number);
  }
  return {code,
          "the client's " + method + " failed",
          {.output = detail::json_bytes(error, "message").value_or("")}};
}

}  // namespace sandsync::serve
