#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <mutex>
#include <string>
#include <utility>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/os/stop.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/store/aws_credentials.hpp"
#include "sandsync/detail/store/key.hpp"
#include "sandsync/detail/store/s3_xml.hpp"
#include "sandsync/detail/store/secrets.hpp"
#include "sandsync/detail/store/sigv4.hpp"
#include "sandsync/protocol/path.hpp"

namespace sandsync::detail {

/// A certificate covers a bucket's own host name only when the bucket is one plain label.
inline bool is_host_label(std::string_view bucket) {
  return bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

/// Where a bucket's keys are.
inline BaseUrl bucket_url(const std::string& bucket, const S3Options& options) {
  if (!is_simple_name(bucket) || !is_alphanumeric_or(bucket, ".-_")) {
    // A name with '@' is likely to be credentials, pasted into the address.
    const auto shown = bucket.substr(bucket.rfind('@') + 1);
    fail(Errc::invalid_argument, shown, "is not a bucket's name, or follows credentials");
  }
  if (options.region.empty() || !is_alphanumeric_or(options.region, "-_")) {
    fail(Errc::invalid_argument, options.region, "is not a region's name");
  }
  if (!options.endpoint.empty()) {
    auto url = parse_base_url(options.endpoint, "the S3 endpoint");
    const bool is_address = url.authority.starts_with('[') ||
                            url.authority.find_first_not_of("0123456789.:") == std::string::npos;
    if (options.virtual_hosted && !is_address && is_host_label(bucket)) {
      url.authority.insert(0, bucket + ".");
    } else {
      url.path += "/" + bucket;
    }
    return url;
  }
  const auto host =
      "s3." + options.region + ".amazonaws.com" + (options.region.starts_with("cn-") ? ".cn" : "");
  if (is_host_label(bucket)) {
    return {"https", bucket + "." + host, ""};
  }
  return {"https", host, "/" + bucket};
}

/// A bucket with Object Lock takes no upload without it. A host in FIPS mode lacks MD5.
inline HttpHeaders checksum_header(std::string_view body) {
  if (md5_algorithm() == nullptr) return {};
  Checksum md5(ChecksumKind::md5);
  md5.update(body);
  return {{"content-md5", base64_encode(from_hex(md5.finish()).value_or(""))}};
}

struct S3Request {
  std::string_view action{};  ///< For errors: "cannot ACTION 's3://…'".
  std::string subject{};      ///< The key or prefix that errors name; default: `key`.
  std::string key{};
  Query query{};
  HttpRequest http{};
};

/// Sends signed requests to one bucket, from any number of threads.
class S3Bucket {
 public:
  S3Bucket(std::string name, S3Options options)
      : name_(std::move(name)), options_(std::move(options)) {
    bucket_url(name_, options_);
    if (!options_.access_key_id.empty()) options_.profile.clear();
    if (!options_.profile.empty()) export_credentials(options_);
    current_ = options_;
    if (options_.access_key_id.empty() || options_.secret_access_key.empty()) {
      fail(Errc::auth_failed, address(""),
           "needs credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    }
    constexpr std::uint64_t smallest_part = std::uint64_t{5} << 20U;
    if (options_.part_bytes < smallest_part || options_.part_bytes > max_single_request_bytes) {
      throw Error(Errc::invalid_argument, "S3Options::part_bytes must lie between 5 MiB and 5 GiB");
    }
  }

  static constexpr std::uint64_t max_single_request_bytes = std::uint64_t{5} << 30U;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const S3Options& options() const { return options_; }
  [[nodiscard]] std::string address(std::string_view key) const {
    return join_path("s3://" + name_, key);
  }
  [[nodiscard]] SigV4 signer() const {
    const auto now = current();
    return {now, bucket_url(name_, now), std::time(nullptr)};
  }

  [[nodiscard]] std::string presign(const std::string& method, const std::string& key,
                                    std::chrono::seconds lifetime) const {
    check_key(key);
    if (lifetime.count() < 1 || lifetime > std::chrono::days(7)) {
      fail(Errc::invalid_argument, key, "cannot have a URL for under 1 s or over 7 days");
    }
    return signer().presign(method, key, lifetime);
  }

  /// One attempt, and one more if the store names another region for the bucket, or a profile's
  /// credentials have expired.
  HttpReply send(const S3Request& request) {
    const auto tried = current().region;
    auto reply = send_once(request);
    if (!options_.profile.empty() && element_text(reply.body, "Code") == "ExpiredToken") {
      std::unique_lock lock(mutex_);
      export_credentials(current_);
      lock.unlock();
      return send_once(request);
    }
    if (reply.status != 301 && reply.status != 307 && reply.status != 400) return reply;
    // Only the region is taken from it: the address that it gives could be anyone's.
    auto region = reply.header("x-amz-bucket-region");
    if (region.empty()) region = element_text(reply.body, "Region");
    if (region.empty() || region == tried || !is_alphanumeric_or(region, "-_")) return reply;
    {
      const std::lock_guard lock(mutex_);
      current_.region = region;
    }
    return send_once(request);
  }

  /// The first reply that another attempt would not improve, or the last one.
  HttpReply send_patiently(const S3Request& request) {
    for (unsigned attempt = 1;; ++attempt) {
      auto reply = send(request);
      if (!pause_to_retry(reply, attempt, request.http.stop)) return reply;
    }
  }

  /// As `send_patiently`, for a request that must succeed.
  HttpReply call(const S3Request& request) {
    auto reply = send_patiently(request);
    if (!reply.ok()) fail_with(request, reply);
    return reply;
  }

  /// Whether `reply` to the attempt with this number deserves another; if so, waits first.
  [[nodiscard]] bool pause_to_retry(const HttpReply& reply, unsigned attempt,
                                    const std::stop_token& stop) const {
    if (attempt >= options_.max_attempts || !is_transient(reply)) return false;
    constexpr Duration ceiling = std::chrono::seconds(20);
    const Duration longest = std::min(
        std::min(options_.retry_delay, ceiling) * (1 << std::min(attempt - 1, 16U)), ceiling);
    // A random share keeps a fleet from returning all at once.
    const int share = parse_number<int>(random_id().substr(0, 2), 16).value_or(0);
    pause_for(longest * (256 + share) / 512, stop);
    return true;
  }

  /// Of the server's reply only the code and the message are shown, since the rest repeats the
  /// signed request.
  [[noreturn]] void fail_with(const S3Request& request, const HttpReply& reply) const {
    const auto path = address(request.subject.empty() ? request.key : request.subject);
    auto message = "cannot " + std::string(request.action) + " " + in_quotes(path) + ": ";
    if (reply.failure != HttpFailure::none) {
      throw Error(code_for(reply),
                  message + bucket_url(name_, current()).origin() + ": " + reply.cause,
                  {.path = path});
    }
    message += "the store answered " + std::to_string(reply.status);
    auto words = element_text(reply.body, "Code");
    if (words == "ExpiredToken" || words == "TokenRefreshRequired") {
      message += ", because the session token has expired; log in again, or set new credentials";
    } else if (words == "RequestTimeTooSkewed") {
      message += ", because this machine's clock is wrong; the store's says " +
                 in_quotes(reply.header("date"));
    }
    if (const auto text = element_text(reply.body, "Message"); !text.empty()) words += ": " + text;
    const auto region = reply.header("x-amz-bucket-region");
    if (!region.empty() && region != current().region) words += " (its region is " + region + ")";
    throw Error(code_for(reply), message, {.path = path, .output = redact(std::move(words))});
  }

  /// A server's words without our credentials, and without anything shaped like a signature.
  [[nodiscard]] std::string redact(std::string text) const {
    const auto now = current();
    text = hide_secrets(std::move(text), {now.session_token, percent_encode(now.session_token),
                                          now.secret_access_key, now.access_key_id});
    return hide_runs(text, "0123456789abcdef", 64);
  }

 private:
  [[nodiscard]] S3Options current() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  HttpReply send_once(const S3Request& request) {
    auto http = request.http;
    http.stall_timeout = options_.stall_timeout;
    http.ca_file = options_.ca_file;
    signer().sign(http, request.key, request.query);
    auto reply = client_.perform(http);
    // A copy or a completion answers 200 before it starts, and may still fail.
    if (reply.ok() && root_is_error(reply.body)) reply.status = 500;
    return reply;
  }

  static bool root_is_error(std::string_view xml) {
    auto at = xml.find('<');
    if (at != std::string_view::npos && xml.substr(at).starts_with("<?"))
      at = xml.find('<', at + 1);
    return at != std::string_view::npos && xml.substr(at).starts_with("<Error>");
  }

  static bool is_transient(const HttpReply& reply) {
    if (reply.failure != HttpFailure::none) {
      return reply.failure != HttpFailure::too_large && reply.failure != HttpFailure::untrusted;
    }
    return reply.status == 408 || reply.status == 429 ||
           (reply.status >= 500 && reply.status != 501) ||
           (reply.status == 400 && element_text(reply.body, "Code") == "RequestTimeout");
  }

  static Errc code_for(const HttpReply& reply) {
    if (reply.failure == HttpFailure::too_large) return Errc::limit_exceeded;
    if (reply.failure == HttpFailure::timed_out) return Errc::timed_out;
    if (reply.failure == HttpFailure::untrusted) return Errc::host_key_rejected;
    if (reply.failure != HttpFailure::none) return Errc::remote_error;
    const auto code = element_text(reply.body, "Code");
    if (reply.status == 401 || reply.status == 403 || code == "ExpiredToken" ||
        code == "InvalidToken" || code == "TokenRefreshRequired") {
      return Errc::auth_failed;
    }
    if (reply.status == 412) return Errc::conflict;
    return reply.status == 404 && code != "NoSuchUpload" ? Errc::not_found : Errc::remote_error;
  }

  std::string name_;
  S3Options options_;
  mutable std::mutex mutex_;
  S3Options current_;  ///< With the region that the store has named, and renewed credentials.
  HttpClient client_;
};

}  // namespace sandsync::detail
