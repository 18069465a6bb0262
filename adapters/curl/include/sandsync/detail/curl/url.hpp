#pragma once

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "sandsync/protocol/error.hpp"

namespace sandsync::detail {

/// Whether `text` holds only ASCII letters, digits and the characters of `others`.
inline bool is_alphanumeric_or(std::string_view text, std::string_view others) {
  return std::all_of(text.begin(), text.end(), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           others.find(c) != std::string_view::npos;
  });
}

/// Copies and frees text that libcurl made; "" for none.
inline std::string take_curl_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text != nullptr ? text : "";
}

/// Escapes all but RFC 3986's unreserved characters.
inline std::string percent_encode(const std::string& text) {
  char* encoded = curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size()));
  if (encoded == nullptr) throw Error(Errc::limit_exceeded, "a name is too long for a URL");
  return take_curl_text(encoded);
}

/// The same for each component of a path.
inline std::string percent_encode_path(std::string_view path) {
  auto encoded = percent_encode(std::string(path));
  for (std::size_t at = 0; (at = encoded.find("%2F", at)) != std::string::npos;)
    encoded.replace(at, 3, "/");
  return encoded;
}

/// One part of a URL, such as its host; "" if it has none or is not valid.
inline std::string url_part(const std::string& text, CURLUPart which) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  char* part = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_PATH_AS_IS) == CURLUE_OK) {
    curl_url_get(url.get(), which, &part, CURLU_NO_DEFAULT_PORT);
  }
  return take_curl_text(part);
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
  const auto part = [&](CURLUPart which) { return url_part(text, which); };
  // libcurl would read the path of "http:///x" as a host.
  if (text.find('\0') != std::string::npos || text[text.find(':') + 3] == '/' ||
      part(CURLUPART_HOST).empty()) {
    refuse("is not a valid URL");
  }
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
inline bool is_loopback_url(const std::string& url) {
  const auto host = url_part(url, CURLUPART_HOST);
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace sandsync::detail
