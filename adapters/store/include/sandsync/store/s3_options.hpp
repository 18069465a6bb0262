#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "sandsync/config.hpp"
#include "sandsync/protocol/runner.hpp"

namespace SANDSYNC_NAMESPACE {

struct S3Options {
  std::string access_key_id{};
  std::string secret_access_key{};
  std::string session_token{};
  std::string region = "us-east-1";
  /// Such as `http://127.0.0.1:9000`, addressed as `<endpoint>/<bucket>/<key>`. Empty means AWS.
  std::string endpoint{};
  std::string ca_file{};  ///< Certificates to trust; empty means the system's.
  /// From 5 MiB to 5 GiB. An upload holds two parts in memory, and has 10,000 at most.
  std::size_t part_bytes = std::size_t{16} << 20U;
  unsigned max_attempts = 6;  ///< For each request.
  /// The longest pause before a second attempt. It doubles with each further one, up to 20 s.
  Duration retry_delay = std::chrono::milliseconds(250);
  Duration stall_timeout = std::chrono::seconds(60);  ///< How long a connection may be silent.

  bool virtual_hosted = false;  ///< Makes the bucket part of the endpoint's host name instead.
  std::string profile{};  ///< Where there are no keys, the `aws` command is asked for this one's.
};

/// Options from the usual `AWS_*` variables, and then from the user's AWS profile. An instance's
/// metadata service is never asked.
SANDSYNC_DECL S3Options s3_options_from_environment();

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/s3_options.ipp"
#endif
