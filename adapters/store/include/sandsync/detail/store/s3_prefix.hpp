#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/store/key.hpp"
#include "sandsync/detail/store/s3_bucket.hpp"
#include "sandsync/store/conduit.hpp"

// Requests that concern many keys.
namespace sandsync::detail {

/// The most keys in one page of a listing, and in one deletion.
inline constexpr std::size_t s3_page_keys = 1000;
/// Room for a page of the longest keys, with each byte escaped.
inline constexpr std::size_t s3_page_bytes = std::size_t{8} << 20U;

/// Undoes form encoding, where `+` is a space. Gives nothing for a malformed escape, which
/// libcurl would let through.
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

/// Appends the page's objects, and returns the token for the next page, or "" after the last.
inline std::string read_listing(std::string_view xml, std::string_view prefix,
                                const std::string& address, std::vector<ObjectInfo>& objects) {
  const auto refuse = [&] { fail(Errc::corrupt_data, address, "has a malformed listing"); };
  if (xml.find("</ListBucketResult>") == std::string_view::npos) refuse();
  const bool encoded = element_text(xml, "EncodingType") == "url";
  for (auto rest = xml; const auto entry = take_element(rest, "Contents");) {
    const auto text = element_text(*entry, "Key");
    const auto key = encoded ? form_decode(text) : text;
    const auto size = parse_number<std::uint64_t>(element_text(*entry, "Size"));
    if (!key || !size || key->empty() || key->size() > max_key_bytes || !key->starts_with(prefix)) {
      refuse();
    }
    objects.push_back({*key, *size});
  }
  if (element_text(xml, "IsTruncated") != "true") return "";
  auto token = element_text(xml, "NextContinuationToken");
  if (token.empty()) refuse();
  return token;
}

/// Everything under a checked prefix, with the empty `folder/` markers that consoles make.
inline std::vector<ObjectInfo> s3_list(S3Bucket& bucket, const std::string& prefix,
                                       const std::stop_token& stop) {
  const auto start = prefix.empty() ? "" : prefix + "/";
  S3Request request{.action = "list",
                    .subject = prefix,
                    .query = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", start}},
                    .http = {.max_reply_bytes = s3_page_bytes, .stop = stop}};
  const auto address = bucket.address(prefix);
  std::vector<ObjectInfo> objects;
  // Pages may be short or even empty, so they have a bound of their own.
  constexpr unsigned most_pages = 20'000;
  for (unsigned page = 0; page < most_pages && objects.size() <= max_listed_keys; ++page) {
    const auto token = read_listing(bucket.call(request).body, start, address, objects);
    if (token.empty()) return objects;
    if (std::exchange(request.query["continuation-token"], token) == token) {
      fail(Errc::corrupt_data, address, "has a listing that repeats itself");
    }
  }
  fail(Errc::limit_exceeded, address, "holds too many keys");
}

inline bool is_folder_marker(const ObjectInfo& object) {
  return object.size == 0 && object.key.ends_with('/');
}

/// Deletes up to a page of objects.
inline void s3_delete(S3Bucket& bucket, const std::string& prefix,
                      std::span<const ObjectInfo> objects, const std::stop_token& stop) {
  std::string list;
  for (const auto& object : objects) {
    if (printable(object.key) == object.key && md5_algorithm() != nullptr) {
      list += "<Object>" + xml_element("Key", object.key) + "</Object>";
    } else {  // XML cannot carry control characters, and a batch needs MD5.
      bucket.call(
          {.action = "delete", .key = object.key, .http = {.method = "DELETE", .stop = stop}});
    }
  }
  if (list.empty()) return;
  list = "<Delete><Quiet>true</Quiet>" + list + "</Delete>";
  const auto reply = bucket.call({.action = "delete",
                                  .subject = prefix,
                                  .query = {{"delete", ""}},
                                  .http = {.method = "POST",
                                           .headers = checksum_header(list),
                                           .body = list,
                                           .max_reply_bytes = s3_page_bytes,
                                           .stop = stop}});
  ProblemList problems;
  for (std::string_view rest = reply.body; const auto entry = take_element(rest, "Error");) {
    problems.add_path(Errc::remote_error, bucket.address(element_text(*entry, "Key")),
                      bucket.redact(element_text(*entry, "Code")));
  }
  problems.throw_if_any("the store refused to delete some objects");
}

}  // namespace sandsync::detail
