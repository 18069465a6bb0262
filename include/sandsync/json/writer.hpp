#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/base/encoding.hpp"
#include "sandsync/detail/base/text.hpp"

namespace sandsync::detail {

/// Builds one line of JSON, as in `JsonWriter().begin_object().field("a", 1).end().take()`.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return begin('{', '}'); }
  JsonWriter& begin_array() { return begin('[', ']'); }

  /// Closes the innermost object or array.
  JsonWriter& end() {
    text_ += closers_.back();
    closers_.pop_back();
    after_value_ = true;
    return *this;
  }

  JsonWriter& key(std::string_view name) {
    value(name);
    text_ += ':';
    after_value_ = false;
    return *this;
  }

  JsonWriter& value(std::string_view text) {
    raw({});
    append_json_string(text_, text);
    return *this;
  }

  template <std::integral Number>
  JsonWriter& value(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      return raw(number ? "true" : "false");
    } else {
      return raw(std::to_string(number));
    }
  }

  JsonWriter& value(const std::vector<std::string>& texts) {
    begin_array();
    for (const auto& text : texts) value(text);
    return end();
  }

  JsonWriter& null() { return raw("null"); }

  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json) {
    if (std::exchange(after_value_, true)) text_ += ',';
    text_ += json;
    return *this;
  }

  template <class Value>
  JsonWriter& field(std::string_view name, const Value& content) {
    return key(name).value(content);
  }

  /// A field that loses nothing: bytes that are not UTF-8 also go in `NAME_base64`.
  JsonWriter& bytes_field(std::string_view name, std::string_view bytes) {
    field(name, bytes);
    return is_utf8(bytes) ? *this : field(std::string(name) + "_base64", base64_encode(bytes));
  }

  JsonWriter& bytes_field(std::string_view name, const std::vector<std::string>& list) {
    field(name, list);
    bool exact = true;
    for (const auto& bytes : list) exact = exact && is_utf8(bytes);
    if (exact) return *this;
    key(std::string(name) + "_base64").begin_array();
    for (const auto& bytes : list) value(base64_encode(bytes));
    return end();
  }

  [[nodiscard]] std::string take() {
    after_value_ = false;
    return std::exchange(text_, {});
  }

 private:
  JsonWriter& begin(char opener, char closer) {
    raw({&opener, 1});
    closers_ += closer;
    after_value_ = false;
    return *this;
  }

  std::string text_;
  std::string closers_;
  bool after_value_ = false;
};

}  // namespace sandsync::detail
