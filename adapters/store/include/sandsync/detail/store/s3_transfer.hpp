#pragma once

#include <future>
#include <string>
#include <utility>

#include "sandsync/detail/store/s3_bucket.hpp"

namespace sandsync::detail {

/// One object on its way up: a single request if it fits in a part, and otherwise a multipart
/// upload, in which one part travels while the next is filled. Unless finished, it is aborted.
class S3Upload {
 public:
  S3Upload(S3Bucket& bucket, std::string key, const std::stop_token& stop)
      : bucket_(bucket), key_(std::move(key)), from_caller_(stop, stop_) {}
  S3Upload(const S3Upload&) = delete;
  S3Upload& operator=(const S3Upload&) = delete;

  ~S3Upload() {
    stop_.request_stop();
    if (sent_.valid()) sent_.wait();
    if (id_.empty()) return;
    try {
      auto abort = request("DELETE", {{"uploadId", id_}});
      abort.http.stop = {};
      abort.http.timeout = std::chrono::seconds(10);
      bucket_.send(abort);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the failure that led here is the one to report
    }
  }

  void write(std::string_view bytes) {
    throw_if_stopped(stop_.get_token());
    const auto part_bytes = bucket_.options().part_bytes;
    while (!bytes.empty()) {
      if (filling_.size() == part_bytes) send_part();
      const auto piece = bytes.substr(0, part_bytes - filling_.size());
      filling_ += piece;
      bytes.remove_prefix(piece.size());
    }
  }

  void finish() {
    if (id_.empty()) {
      bucket_.call(request("PUT", {}, filling_));
      return;
    }
    send_part();
    sent_.get();
    const auto list = "<CompleteMultipartUpload>" + parts_ + "</CompleteMultipartUpload>";
    const auto reply = bucket_.call(request("POST", {{"uploadId", id_}}, list));
    if (reply.body.find("</CompleteMultipartUploadResult>") == std::string::npos) {
      fail(Errc::remote_error, bucket_.address(key_), "was not confirmed by the store");
    }
    id_.clear();
  }

 private:
  [[nodiscard]] S3Request request(std::string method, Query query,
                                  std::string_view body = {}) const {
    auto headers = method == "PUT" ? checksum_header(body) : HttpHeaders();
    return {.action = "write",
            .key = key_,
            .query = std::move(query),
            .http = {.method = std::move(method),
                     .headers = std::move(headers),
                     .body = body,
                     .stop = stop_.get_token()}};
  }

  void send_part() {
    if (sent_.valid()) sent_.get();
    if (id_.empty()) {
      id_ = element_text(bucket_.call(request("POST", {{"uploads", ""}})).body, "UploadId");
      if (id_.empty()) fail(Errc::remote_error, bucket_.address(key_), "was given no upload id");
    }
    if (++count_ > 10'000) {
      fail(Errc::limit_exceeded, bucket_.address(key_),
           "needs over 10,000 parts: raise S3Options::part_bytes");
    }
    sending_.swap(filling_);
    filling_.clear();
    sent_ = std::async(std::launch::async, [this, number = std::to_string(count_)] {
      const auto reply =
          bucket_.call(request("PUT", {{"partNumber", number}, {"uploadId", id_}}, sending_));
      parts_ += "<Part>" + xml_element("PartNumber", number) +
                xml_element("ETag", reply.header("etag")) + "</Part>";
    });
  }

  S3Bucket& bucket_;
  std::string key_;
  std::stop_source stop_;
  StopRelay from_caller_;
  std::string id_;
  unsigned count_ = 0;
  std::string filling_;
  // Until `sent_` is ready, these two belong to the thread that sends.
  std::string sending_;
  std::string parts_;
  // Shared, so that a failed part fails every later step, even if the producer hid the first error.
  std::shared_future<void> sent_;
};

/// After a broken connection, asks for the rest of the same version of the object.
inline void s3_download(S3Bucket& bucket, const std::string& key, const Sink& sink,
                        const std::stop_token& stop) {
  std::uint64_t received = 0;
  std::uint64_t resumed_at = 0;
  std::string version;
  const auto check_resumption = [&](const HttpReply& reply) {
    if (reply.header("etag") != version) {
      fail(Errc::conflict, bucket.address(key), "was replaced while it was being read");
    }
    if (!reply.header("content-range").starts_with("bytes " + std::to_string(received) + "-")) {
      fail(Errc::remote_error, bucket.address(key), "was cut short, and the store cannot resume");
    }
  };
  S3Request request{.action = "read", .key = key, .http = {.stop = stop}};
  request.http.on_body = [&](const HttpReply& reply, std::string_view bytes) {
    if (received == 0) version = reply.header("etag");
    if (received != 0 && received == resumed_at) check_resumption(reply);
    received += bytes.size();
    sink(bytes);
  };
  for (unsigned attempt = 1;; ++attempt) {
    const auto reply = bucket.send(request);
    if (reply.ok()) {
      if (received != 0 && received == resumed_at) check_resumption(reply);
      return;
    }
    // Real progress earns a fresh set of attempts.
    if (received - resumed_at >= (std::uint64_t{1} << 20U)) attempt = 1;
    if ((received != 0 && version.empty()) || !bucket.pause_to_retry(reply, attempt, stop)) {
      bucket.fail_with(request, reply);
    }
    resumed_at = received;
    if (received == 0) continue;
    request.http.headers = {{"range", "bytes=" + std::to_string(received) + "-"},
                            {"if-match", version}};
  }
}

}  // namespace sandsync::detail
