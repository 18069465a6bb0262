#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/base/text.hpp"

// The little of XML that S3 speaks: elements that do not nest in themselves, and escaped text.
namespace sandsync::detail {

/// Returns the content of the next element called `name`, and moves `xml` past it.
inline std::optional<std::string_view> take_element(std::string_view& xml, std::string_view name) {
  const auto open = "<" + std::string(name) + ">";
  const auto close = "</" + std::string(name) + ">";
  const auto start = xml.find(open);
  const auto end = xml.find(close, start);
  if (end == std::string_view::npos) return std::nullopt;
  const auto content = xml.substr(start + open.size(), end - start - open.size());
  xml.remove_prefix(end + close.size());
  return content;
}

/// The ASCII character that `&name;` stands for.
inline std::optional<char> xml_entity(std::string_view name) {
  if (name == "amp") return '&';
  if (name == "lt") return '<';
  if (name == "gt") return '>';
  if (name == "quot") return '"';
  if (name == "apos") return '\'';
  if (!name.starts_with('#')) return std::nullopt;
  const bool hex = name.starts_with("#x");
  const auto code = parse_number<unsigned>(name.substr(hex ? 2 : 1), hex ? 16 : 10);
  if (!code || *code > 127) return std::nullopt;
  return static_cast<char>(*code);
}

/// The text of the first element called `name`; "" when there is none.
inline std::string element_text(std::string_view xml, std::string_view name) {
  auto rest = take_element(xml, name).value_or("");
  std::string text;
  while (!rest.empty()) {
    const auto end = rest.starts_with('&') ? rest.substr(0, 12).find(';') : std::string_view::npos;
    const auto entity =
        end == std::string_view::npos ? std::nullopt : xml_entity(rest.substr(1, end - 1));
    text += entity.value_or(rest.front());
    rest.remove_prefix(entity ? end + 1 : 1);
  }
  return text;
}

inline std::string xml_element(std::string_view name, std::string_view text) {
  auto xml = "<" + std::string(name) + ">";
  for (const char byte : text) {
    switch (byte) {
      case '&': xml += "&amp;"; break;
      case '<': xml += "&lt;"; break;
      case '>': xml += "&gt;"; break;
      default: xml += byte;
    }
  }
  return xml + "</" + std::string(name) + ">";
}

}  // namespace sandsync::detail
