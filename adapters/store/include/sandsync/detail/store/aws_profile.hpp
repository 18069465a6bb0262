#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/os/file.hpp"
#include "sandsync/detail/os/temp.hpp"

// The user's AWS profile, as the `aws` command reads it.

namespace sandsync::detail {

/// A setting that is nested under another has the name "OUTER.INNER".
using AwsSettings = std::map<std::string, std::string>;
using AwsFile = std::map<std::string, AwsSettings>;

inline std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// Such as `profile a b` for `[ profile  "a b" ]`.
inline std::string aws_section_name(std::string_view inside) {
  inside = without_blanks(inside);
  const auto blank = std::min(inside.find_first_of(" \t"), inside.size());
  auto name = without_blanks(inside.substr(blank));
  if (name.size() > 1 && name.front() == name.back() && (name[0] == '"' || name[0] == '\''))
    name = name.substr(1, name.size() - 2);
  return std::string(inside.substr(0, blank)).append(name.empty() ? "" : " ").append(name);
}

/// No error repeats a line, which may hold a secret.
inline AwsFile parse_aws_file(std::string_view text, const std::string& path) {
  if (text.find('\0') != std::string_view::npos)
    fail(Errc::invalid_argument, path, "is not UTF-8 text; save it as that");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  AwsFile file;
  AwsSettings* section = nullptr;
  std::string outer;
  std::size_t outer_depth = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto whole = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(whole.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    const auto line = without_blanks(whole);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[' && line.find(']') != std::string_view::npos) {
      section = &file[aws_section_name(line.substr(1, line.find(']') - 1))];
      outer.clear();
      continue;
    }
    const auto depth = whole.find_first_not_of(" \t");
    const bool is_nested = !outer.empty() && depth > outer_depth;
    const auto sign = line.find_first_of("=:");
    if (sign == std::string_view::npos && is_nested) continue;  // More of a long value.
    if (section == nullptr || sign == std::string_view::npos) {
      fail(Errc::invalid_argument, path,
           "has neither a [section] nor one of its settings in line " + std::to_string(number));
    }
    const auto name = folded(without_blanks(line.substr(0, sign)));
    (*section)[is_nested ? outer + "." + name : name] = without_blanks(line.substr(sign + 1));
    if (is_nested) continue;
    outer = name;
    outer_depth = depth;
  }
  return file;
}

class AwsProfile {
 public:
  /// The one that the environment names, which must exist; or else the default one, if any.
  AwsProfile() {
    const auto named = environment("AWS_PROFILE").empty() ? environment("AWS_DEFAULT_PROFILE")
                                                          : environment("AWS_PROFILE");
    name_ = named.empty() ? "default" : named;
    const auto config_path = path_of("AWS_CONFIG_FILE", "config");
    auto config = read(config_path);
    if (config.contains("default")) config["profile default"].merge(config["default"]);
    auto credentials = read(path_of("AWS_SHARED_CREDENTIALS_FILE", "credentials"));
    if (name_ != "default" && !credentials.contains(name_) &&
        !config.contains("profile " + name_)) {
      fail(Errc::not_found, config_path,
           "has no profile " + in_quotes(name_) + ", which AWS_PROFILE names");
    }
    settings_ = credentials[name_];
    auto& configured = config["profile " + name_];
    // A token belongs to the key beside it.
    if (settings_.contains("aws_access_key_id")) configured.erase("aws_session_token");
    settings_.merge(configured);
    if (const auto services = get("services"); !services.empty()) {
      if (!config.contains("services " + services))
        fail(Errc::not_found, config_path, "has no section [services " + printable(services) + "]");
      settings_["services.s3.endpoint_url"] = config["services " + services]["s3.endpoint_url"];
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] std::string get(const std::string& setting) const {
    return settings_.contains(setting) ? settings_.at(setting) : "";
  }

  /// Whether its credentials come from a role, a login or a program, and not from the file.
  [[nodiscard]] bool has_indirect_credentials() const {
    const auto has = [&](const char* setting) { return settings_.contains(setting); };
    return has("role_arn") || has("sso_session") || has("sso_start_url") || has("login_session") ||
           (has("credential_process") && !has("aws_access_key_id"));
  }

 private:
  static std::string path_of(const char* variable, const std::string& usual_name) {
    auto path = environment(variable).empty() ? "~/.aws/" + usual_name : environment(variable);
    return path.starts_with("~/") ? path.replace(0, 1, environment("HOME")) : path;
  }

  static AwsFile read(const std::string& path) {
    return parse_aws_file(read_named_file(path).value_or(""), path);
  }

  std::string name_;
  AwsSettings settings_;
};

}  // namespace sandsync::detail
