#pragma once

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/protocol/error.hpp"

namespace sandsync::detail {

/// Whether `text` holds only ASCII letters, digits and the characters of `others`.
inline bool is_alphanumeric_or(std::string_view text, std::string_view others) {
  return std::all_of(text.begin(), text.end(), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           others.find(c) != std::string_view::npos;
  });
}

/// Escapes all but RFC 3986's unreserved characters and those in `kept`.
inline std::string percent_encode(std::string_view text, std::string_view kept = {}) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char& byte : text) {
    if (is_alphanumeric_or({&byte, 1}, "-._~") || kept.find(byte) != std::string_view::npos) {
      encoded += byte;
    } else {
      const auto value = static_cast<unsigned char>(byte);
      encoded += {'%', digits[value >> 4U], digits[value & 15U]};
    }
  }
  return encoded;
}

/// Undoes form encoding, where `+` is a space. Gives nothing for a malformed escape.
inline std::optional<std::string> form_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const auto byte = from_hex(text.substr(at + 1, 2));
    if (!byte || byte->empty()) return std::nullopt;
    decoded += *byte;
    at += 2;
  }
  return decoded;
}

/// Where a service is.
struct BaseUrl {
  std::string scheme{};
  std::string authority{};  ///< As in a `Host` header: without the scheme's default port.
  std::string path{};       ///< Still encoded, and without a final slash.

  [[nodiscard]] std::string origin() const { return scheme + "://" + authority; }
  [[nodiscard]] std::string text() const { return origin() + path; }
};

/// Errors call the URL `what` and never repeat it, because it may hold a password.
inline BaseUrl parse_base_url(const std::string& text, std::string_view what) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(Errc::invalid_argument, std::string(what) + " " + std::string(cause));
  };
  if (!text.starts_with("http://") && !text.starts_with("https://")) {
    refuse("must start with http:// or https://");
  }
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  // libcurl would read the path of "http:///x" as a host.
  if (!url || text.find('\0') != std::string::npos || text[text.find(':') + 3] == '/' ||
      curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_PATH_AS_IS) != CURLUE_OK) {
    refuse("is not a valid URL");
  }
  const auto part = [&](CURLUPart which) {
    char* raw = nullptr;
    curl_url_get(url.get(), which, &raw, CURLU_NO_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owned(raw, curl_free);
    return std::string(raw != nullptr ? raw : "");
  };
  if (!part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty()) {
    refuse("must not hold a user name or password");
  }
  if (text.find_first_of("?#") != std::string::npos) refuse("must not hold a query or a fragment");
  BaseUrl base{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PATH)};
  if (const auto port = part(CURLUPART_PORT); !port.empty()) base.authority += ":" + port;
  base.path.erase(base.path.find_last_not_of('/') + 1);
  return base;
}

/// Whether `url` names this machine, which no proxy can reach on our behalf.
inline bool is_loopback_url(std::string_view url) {
  url.remove_prefix(std::min(url.size(), url.find(':') + 3));
  auto authority = take_until(url, '/');
  if (authority.starts_with("[::1]")) return true;
  const auto host = take_until(authority, ':');
  return host == "localhost" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace sandsync::detail
