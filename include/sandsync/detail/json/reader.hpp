#pragma once

#include <simdjson.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/error.hpp"

// Strict reading that goes on after a fault, so that one error can name them all:
//
//   JsonDocument document(text, "the reply", Errc::remote_error);
//   auto reply = document.root().object();
//   const auto name = reply.required("name").string().value_or("");
//   reply.reject_unknown();
//   document.throw_if_failed();
namespace sandsync::detail {

class JsonObject;

/// Faults by position. Past a hundred they are only counted.
struct JsonProblems {
  std::vector<Problem> listed{};
  std::size_t unlisted = 0;
};

/// A value, or the absence of one, and where it is. Each reader gives nothing for an absent value,
/// and records a problem for one of the wrong type. It must not outlive its document.
class JsonValue {
 public:
  JsonValue(std::optional<simdjson::dom::element> element, std::string position,
            JsonProblems& problems)
      : element_(element), position_(std::move(position)), problems_(&problems) {}

  [[nodiscard]] bool present() const { return element_.has_value(); }
  [[nodiscard]] bool is_string() const { return element_ && element_->is_string(); }
  [[nodiscard]] bool is_array() const { return element_ && element_->is_array(); }
  [[nodiscard]] bool is_object() const { return element_ && element_->is_object(); }

  [[nodiscard]] std::optional<std::string> string() const {
    const auto text = as<std::string_view>("must be a string");
    return text ? std::optional<std::string>(*text) : std::nullopt;
  }

  [[nodiscard]] std::optional<bool> boolean() const { return as<bool>("must be true or false"); }

  /// Records nothing. `5.0` counts as whole, since some languages write every number so.
  [[nodiscard]] std::optional<std::int64_t> whole_number() const {
    std::int64_t whole = 0;
    double real = 0;
    if (!element_) return std::nullopt;
    if (element_->get(whole) == simdjson::SUCCESS) return whole;
    if (element_->get(real) != simdjson::SUCCESS || real < -9e15 || real > 9e15) return {};
    whole = static_cast<std::int64_t>(real);
    return static_cast<double>(whole) == real ? std::optional(whole) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::int64_t> integer(
      std::int64_t least = std::numeric_limits<std::int64_t>::min(),
      std::int64_t most = std::numeric_limits<std::int64_t>::max()) const {
    const auto number = whole_number();
    if (!element_ || (number && *number >= least && *number <= most)) return number;
    problem(!number ? "must be a whole number"
                    : "must be from " + std::to_string(least) + " to " + std::to_string(most));
    return std::nullopt;
  }

  [[nodiscard]] std::vector<JsonValue> array() const {
    std::vector<JsonValue> items;
    if (const auto elements = as<simdjson::dom::array>("must be an array")) {
      for (const auto element : *elements) {
        items.emplace_back(element, position_ + "[" + std::to_string(items.size()) + "]",
                           *problems_);
      }
    }
    return items;
  }

  [[nodiscard]] std::vector<std::string> strings() const {
    std::vector<std::string> texts;
    for (const auto& item : array()) texts.push_back(item.string().value_or(""));
    return texts;
  }

  [[nodiscard]] JsonObject object() const;

  /// Records "POSITION cause".
  void problem(std::string_view cause) const {
    constexpr std::size_t most_listed = 100;
    if (problems_->listed.size() == most_listed) {
      ++problems_->unlisted;
      return;
    }
    std::string message = position_.empty() ? "the top level" : position_;
    problems_->listed.push_back({.path = position_, .message = message.append(" ").append(cause)});
  }

 private:
  friend class JsonObject;

  template <class Type>
  [[nodiscard]] std::optional<Type> as(std::string_view otherwise) const {
    if (!element_) return std::nullopt;
    Type value{};
    if (element_->get(value) == simdjson::SUCCESS) return value;
    problem(otherwise);
    return std::nullopt;
  }

  std::optional<simdjson::dom::element> element_;
  std::string position_;
  JsonProblems* problems_;
};

/// An object that remembers which fields were asked for. A field that is `null` counts as absent.
class JsonObject {
 public:
  explicit JsonObject(const JsonValue& value)
      : value_(value), object_(value.as<simdjson::dom::object>("must be an object")) {}

  [[nodiscard]] JsonValue optional(std::string_view key) {
    known_.emplace_back(key);
    std::optional<simdjson::dom::element> found;
    if (!object_) return member(key, found);
    std::size_t count = 0;
    for (const auto field : *object_) {
      if (field.key != key) continue;
      if (++count == 2) member(key).problem("is given twice");
      if (!field.value.is_null()) found = field.value;
    }
    return member(key, found);
  }

  [[nodiscard]] JsonValue required(std::string_view key) {
    auto value = optional(key);
    if (object_ && !value.present()) value.problem("is missing");
    return value;
  }

  [[nodiscard]] std::vector<std::pair<std::string, JsonValue>> fields() const {
    std::vector<std::pair<std::string, JsonValue>> all;
    if (!object_) return all;
    for (const auto field : *object_) all.emplace_back(field.key, member(field.key, field.value));
    return all;
  }

  /// Records a problem for each field that was not asked for.
  void reject_unknown() const {
    if (!object_) return;
    for (const auto field : *object_) {
      if (std::find(known_.begin(), known_.end(), field.key) != known_.end()) continue;
      std::string cause = "is not a known field";
      for (const auto& key : known_) {
        if (letters(key) == letters(field.key)) cause += " (is it " + in_quotes(key) + "?)";
      }
      member(field.key.substr(0, 200)).problem(cause);
    }
  }

 private:
  /// What `source_path` and `sourcePath` have in common.
  static std::string letters(std::string_view key) {
    std::string kept;
    for (const char byte : key) {
      if (byte != '_' && byte != '-') kept += static_cast<char>(byte | 0x20);
    }
    return kept;
  }

  [[nodiscard]] JsonValue member(std::string_view key,
                                 std::optional<simdjson::dom::element> element = {}) const {
    auto position = value_.position_.empty() ? "" : value_.position_ + ".";
    return {element, position.append(key), *value_.problems_};
  }

  JsonValue value_;
  std::optional<simdjson::dom::object> object_;
  std::vector<std::string> known_;
};

inline JsonObject JsonValue::object() const { return JsonObject(*this); }

inline std::string json_base64(const JsonValue& value) {
  const auto bytes = base64_decode(value.string().value_or(""));
  if (!bytes) value.problem("must be base64");
  return bytes.value_or("");
}

/// A string field, or the exact bytes in `KEY_base64` when that is there too.
inline std::optional<std::string> json_bytes(JsonObject& object, const std::string& key,
                                             bool required = false) {
  const auto exact = object.optional(key + "_base64");
  auto text = (required && !exact.present() ? object.required(key) : object.optional(key)).string();
  return exact.present() ? json_base64(exact) : std::move(text);
}

inline std::vector<std::string> json_bytes_list(JsonObject& object, const std::string& key) {
  auto list = object.optional(key).strings();
  const auto exact = object.optional(key + "_base64");
  if (exact.present()) list.clear();
  for (const auto& item : exact.array()) list.push_back(json_base64(item));
  return list;
}

/// A whole number that is not negative; 0 for an absent value.
inline std::uint64_t json_count(const JsonValue& value) {
  return static_cast<std::uint64_t>(value.integer(0).value_or(0));
}

/// Parsed text, which may start with a byte-order mark or be UTF-16.
class JsonDocument {
 public:
  /// `what` names the text in errors, which have this `code`. Throws when it is not JSON.
  JsonDocument(std::string_view text, std::string what, Errc code = Errc::invalid_argument)
      : what_(std::move(what)), code_(code) {
    const auto decoded = decode_text_file(text);
    const auto error = parser_.parse(simdjson::padded_string(decoded)).get(root_);
    if (error == simdjson::EMPTY) throw Error(code_, what_ + " is empty, where JSON was expected");
    if (error != simdjson::SUCCESS) {
      throw Error(code_, what_ + " is not valid JSON: " + simdjson::error_message(error));
    }
  }
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  [[nodiscard]] JsonValue root() { return {root_, "", problems_}; }

  /// Throws one `Error` that lists the problems recorded so far.
  void throw_if_failed() const {
    if (problems_.listed.empty()) return;
    auto problems = problems_.listed;
    if (problems_.unlisted != 0) {
      problems.push_back({.message = "and " + std::to_string(problems_.unlisted) + " more"});
    }
    throw Error(code_, what_ + " is not valid", {.problems = std::move(problems)});
  }

 private:
  std::string what_;
  Errc code_;
  simdjson::dom::parser parser_;
  simdjson::dom::element root_;
  JsonProblems problems_;
};

}  // namespace sandsync::detail
