#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/store/s3_prefix.hpp"
#include "sandsync/detail/store/s3_transfer.hpp"
#include "sandsync/store/s3_store.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL S3Store::S3Store(std::string bucket, S3Options options)
    : bucket_(std::make_shared<detail::S3Bucket>(std::move(bucket), std::move(options))) {}

SANDSYNC_DECL void S3Store::put(const std::string& key, const ObjectProducer& produce,
                                std::stop_token stop) const {
  detail::check_key(key);
  detail::S3Upload upload(*bucket_, key, stop);
  produce([&](std::string_view bytes) { upload.write(bytes); });
  upload.finish();
}

SANDSYNC_DECL void S3Store::get(const std::string& key, const Sink& sink,
                                std::stop_token stop) const {
  detail::check_key(key);
  detail::s3_download(*bucket_, key, sink, stop);
}

SANDSYNC_DECL std::optional<std::uint64_t> S3Store::size_of(const std::string& key,
                                                            std::stop_token stop) const {
  detail::check_key(key);
  const detail::S3Request request{
      .action = "look for", .key = key, .http = {.method = "HEAD", .stop = stop}};
  auto reply = bucket_->send_patiently(request);
  if (reply.status == 400 || reply.status == 403) {
    // The reply to a HEAD has no body, which is what names the cause, or the bucket's region.
    const auto why =
        bucket_->send({.key = key, .http = {.headers = {{"range", "bytes=0-0"}}, .stop = stop}});
    reply = why.status == 400 || why.status == 403 ? why : bucket_->send_patiently(request);
  }
  if (reply.status == 404) return std::nullopt;
  if (!reply.ok()) bucket_->fail_with(request, reply);
  const auto size = detail::parse_number<std::uint64_t>(reply.header("content-length"));
  if (!size) detail::fail(Errc::corrupt_data, bucket_->address(key), "was given no size");
  return size;
}

SANDSYNC_DECL std::vector<ObjectInfo> S3Store::list_prefix(const std::string& prefix,
                                                           std::stop_token stop) const {
  auto objects = detail::s3_list(*bucket_, detail::checked_prefix(prefix), stop);
  std::erase_if(objects, detail::is_folder_marker);
  std::ranges::sort(objects, {}, &ObjectInfo::key);
  return objects;
}

SANDSYNC_DECL std::size_t S3Store::copy_prefix(const std::string& from, const std::string& to,
                                               std::stop_token stop) const {
  const detail::PrefixPair pair(from, to);
  const auto objects = list_prefix(pair.from, stop);
  for (const auto& object : objects) {
    const auto target = pair.target_of(object.key);
    detail::check_key(object.key);
    detail::check_key(target);
    if (object.size > detail::S3Bucket::max_single_request_bytes) {
      put(target, [&](const Sink& sink) { get(object.key, sink, stop); }, stop);
      continue;
    }
    const auto source = "/" + bucket_->name() + "/" + detail::percent_encode_path(object.key);
    bucket_->call(
        {.action = "copy to",
         .key = target,
         .http = {.method = "PUT", .headers = {{"x-amz-copy-source", source}}, .stop = stop}});
  }
  return objects.size();
}

SANDSYNC_DECL std::size_t S3Store::delete_prefix(const std::string& prefix,
                                                 std::stop_token stop) const {
  const auto base = detail::checked_prefix_to_delete(prefix);
  auto objects = detail::s3_list(*bucket_, base, stop);
  for (std::span<const ObjectInfo> rest = objects; !rest.empty();) {
    const auto page = rest.first(std::min(rest.size(), detail::s3_page_keys));
    detail::s3_delete(*bucket_, base, page, stop);
    rest = rest.subspan(page.size());
  }
  std::erase_if(objects, detail::is_folder_marker);
  return objects.size();
}

SANDSYNC_DECL std::string S3Store::presign_get(const std::string& key,
                                               std::chrono::seconds lifetime) const {
  return bucket_->presign("GET", key, lifetime);
}

SANDSYNC_DECL std::string S3Store::presign_put(const std::string& key,
                                               std::chrono::seconds lifetime) const {
  return bucket_->presign("PUT", key, lifetime);
}

}  // namespace SANDSYNC_NAMESPACE
