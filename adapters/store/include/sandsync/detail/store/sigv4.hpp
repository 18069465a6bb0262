#pragma once

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <chrono>
#include <ctime>
#include <map>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/curl/client.hpp"
#include "sandsync/store/s3_options.hpp"

// AWS Signature Version 4. libcurl's own signer cannot presign, and its releases differ in how they
// canonicalise paths and queries, so requests are signed here.
namespace sandsync::detail {

using Query = std::map<std::string, std::string>;

inline std::string hmac_sha256(const std::string& key, std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data(),
           nullptr) == nullptr) {
    throw Error(Errc::missing_tool, "OpenSSL lacks HMAC-SHA256");
  }
  return {digest.begin(), digest.end()};
}

/// Both the canonical form and the one that is sent.
inline std::string query_text(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    text += (text.empty() ? "" : "&") + percent_encode(name) + "=" + percent_encode(value);
  }
  return text;
}

/// Signs requests for one bucket at one moment.
class SigV4 {
 public:
  SigV4(S3Options options, BaseUrl bucket, std::time_t now)
      : options_(std::move(options)), bucket_(std::move(bucket)) {
    std::tm fields{};
    std::array<char, 32> text{};
    ::gmtime_r(&now, &fields);
    time_.assign(text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &fields));
    scope_ = time_.substr(0, 8) + "/" + options_.region + "/s3/aws4_request";
  }

  /// Sets the URL and the headers that authorise `request`. An empty key means the bucket.
  void sign(HttpRequest& request, std::string_view key, const Query& query) const {
    const auto payload = to_hex(sha256(request.body));
    auto& headers = request.headers;
    headers["host"] = bucket_.authority;
    headers["x-amz-date"] = time_;
    headers["x-amz-content-sha256"] = payload;
    if (!options_.session_token.empty()) headers["x-amz-security-token"] = options_.session_token;
    const auto value = std::string(algorithm) + " Credential=" + credential() +
                       ",SignedHeaders=" + names_of(headers) +
                       ",Signature=" + signature(request.method, key, query, headers, payload);
    headers["authorization"] = value;
    request.url = url(key, query);
  }

  [[nodiscard]] std::string presign(const std::string& method, std::string_view key,
                                    std::chrono::seconds lifetime) const {
    Query query{{"X-Amz-Algorithm", std::string(algorithm)},
                {"X-Amz-Credential", credential()},
                {"X-Amz-Date", time_},
                {"X-Amz-Expires", std::to_string(lifetime.count())},
                {"X-Amz-SignedHeaders", "host"}};
    if (!options_.session_token.empty()) query["X-Amz-Security-Token"] = options_.session_token;
    return url(key, query) + "&X-Amz-Signature=" +
           signature(method, key, query, {{"host", bucket_.authority}}, "UNSIGNED-PAYLOAD");
  }

 private:
  static constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";

  static std::string names_of(const HttpHeaders& headers) {
    std::string names;
    for (const auto& header : headers) names += (names.empty() ? "" : ";") + header.first;
    return names;
  }

  [[nodiscard]] std::string credential() const { return options_.access_key_id + "/" + scope_; }

  [[nodiscard]] std::string path(std::string_view key) const {
    if (key.empty() && !bucket_.path.empty()) return bucket_.path;
    return bucket_.path + "/" + percent_encode_path(key);
  }

  [[nodiscard]] std::string url(std::string_view key, const Query& query) const {
    return bucket_.origin() + path(key) + (query.empty() ? "" : "?") + query_text(query);
  }

  [[nodiscard]] std::string signature(const std::string& method, std::string_view key,
                                      const Query& query, const HttpHeaders& headers,
                                      const std::string& payload) const {
    auto canonical = method + "\n" + path(key) + "\n" + query_text(query) + "\n";
    for (const auto& [name, value] : headers) canonical += name + ":" + value + "\n";
    canonical += "\n" + names_of(headers) + "\n" + payload;
    auto secret = "AWS4" + options_.secret_access_key;
    for (std::string_view rest = scope_; !rest.empty();) {
      secret = hmac_sha256(secret, take_until(rest, '/'));
    }
    return to_hex(hmac_sha256(secret, std::string(algorithm) + "\n" + time_ + "\n" + scope_ + "\n" +
                                          to_hex(sha256(canonical))));
  }

  S3Options options_;
  BaseUrl bucket_;
  std::string time_;
  std::string scope_;
};

}  // namespace sandsync::detail
