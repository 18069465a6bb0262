#pragma once

#include <string>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/store/aws_profile.hpp"
#include "sandsync/store/s3_options.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL S3Options s3_options_from_environment() {
  using detail::environment;
  const detail::AwsProfile profile;
  const auto first_of = [](std::initializer_list<std::string> values) {
    const auto* found =
        std::ranges::find_if(values, [](const auto& value) { return !value.empty(); });
    return found != values.end() ? *found : "";
  };
  S3Options options{
      .access_key_id = environment("AWS_ACCESS_KEY_ID"),
      .secret_access_key = environment("AWS_SECRET_ACCESS_KEY"),
      .session_token = environment("AWS_SESSION_TOKEN"),
      .region = first_of({environment("AWS_REGION"), environment("AWS_DEFAULT_REGION"),
                          profile.get("region"), S3Options{}.region}),
      .endpoint = first_of({environment("AWS_ENDPOINT_URL_S3"), environment("AWS_ENDPOINT_URL"),
                            profile.get("services.s3.endpoint_url"), profile.get("endpoint_url"),
                            profile.get("s3.endpoint_url")}),
      .ca_file = first_of({environment("AWS_CA_BUNDLE"), profile.get("ca_bundle")}),
      .virtual_hosted = profile.get("s3.addressing_style") == "virtual",
  };
  if (detail::folded(first_of({environment("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
                               profile.get("ignore_configured_endpoint_urls")})) == "true")
    options.endpoint.clear();
  if (!options.access_key_id.empty() || !options.secret_access_key.empty()) return options;
  if (profile.has_indirect_credentials()) {
    options.profile = profile.name();
    return options;
  }
  options.access_key_id = profile.get("aws_access_key_id");
  options.secret_access_key = profile.get("aws_secret_access_key");
  options.session_token = profile.get("aws_session_token");
  return options;
}

}  // namespace SANDSYNC_NAMESPACE
