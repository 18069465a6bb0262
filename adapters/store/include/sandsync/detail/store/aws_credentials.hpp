#pragma once

#include <string>

#include "sandsync/detail/os/process.hpp"
#include "sandsync/detail/store/aws_profile.hpp"
#include "sandsync/store/s3_options.hpp"

namespace sandsync::detail {

/// Has the `aws` command fill in the credentials of `options.profile`.
inline void export_credentials(S3Options& options) {
  const auto failure = [&](const std::string& cause, std::string output) {
    return Error(Errc::auth_failed, "the AWS profile " + in_quotes(options.profile) + " " + cause,
                 {.output = std::move(output)});
  };
  std::string out;
  std::string err;
  try {
    const int status = run_process(
        {.argv = {"aws", "configure", "export-credentials", "--format=env-no-export",
                  "--profile=" + options.profile},
         .timeout = std::chrono::minutes(5)},
        {.out = [&](auto text) { out += text; }, .err = [&](auto text) { err += text; }});
    if (status != 0) throw failure("gave no credentials", err);
  } catch (const SpawnError& error) {
    throw failure("needs version 2 of the aws command for its credentials", error.message());
  }
  for (std::string_view rest = out; !rest.empty();) {
    auto value = without_blanks(take_until(rest, '\n'));
    const auto name = take_until(value, '=');
    if (name == "AWS_ACCESS_KEY_ID") options.access_key_id = value;
    if (name == "AWS_SECRET_ACCESS_KEY") options.secret_access_key = value;
    if (name == "AWS_SESSION_TOKEN") options.session_token = value;
  }
}

}  // namespace sandsync::detail
