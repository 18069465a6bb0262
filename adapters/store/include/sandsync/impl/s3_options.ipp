#pragma once

#include <string>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/store/s3_options.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL S3Options s3_options_from_environment() {
  using detail::environment;
  const auto either = [](const std::string& first, const std::string& second) {
    return first.empty() ? second : first;
  };
  return {
      .access_key_id = environment("AWS_ACCESS_KEY_ID"),
      .secret_access_key = environment("AWS_SECRET_ACCESS_KEY"),
      .session_token = environment("AWS_SESSION_TOKEN"),
      .region = either(environment("AWS_REGION"),
                       either(environment("AWS_DEFAULT_REGION"), S3Options{}.region)),
      .endpoint = either(environment("AWS_ENDPOINT_URL_S3"), environment("AWS_ENDPOINT_URL")),
      .ca_file = environment("AWS_CA_BUNDLE"),
  };
}

}  // namespace SANDSYNC_NAMESPACE
