#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/protocol/error.hpp"
#include "text.hpp"

// The library's messages name options, such as Limits::max_files. The command's user knows flags.
namespace sandsync::cli {

inline constexpr auto flag_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DiffOptions::since", "--since"},
    {"Limits::max_bytes", "--max-bytes"},
    {"Limits::max_depth", "--max-depth"},
    {"Limits::max_files", "--max-files"},
    {"Limits::max_path_length", "--max-path-length"},
    {"RestoreOptions::accept", "--accept"},
    {"RestoreOptions::adopt", "--adopt"},
    {"RestoreOptions::max_delete", "--max-delete"},
    {"RestoreOptions::only", "--only"},
    {"RevisionOptions::keep_bytes", "--keep-bytes"},
    {"RevisionOptions::keep_days", "--keep-days"},
    {"RevisionOptions::off", "--no-revisions"},
    {"RewindOptions::only", "--only"},
    {"RewindOptions::to_dir", "--to-dir"},
    {"SshOptions::accept_new_host", "--accept-new"},
    {"SshOptions::client", "--ssh-client"},
    {"SshOptions::host_key_fingerprint", "--fingerprint"},
    {"StageOptions::attach", "--attach"},
    {"StageOptions::replace", "--replace"},
    {"WorkspaceOptions::sandbox_id", "--id"},
    {"WorkspaceOptions::state_dir", "--state"},
});

/// The length of the quotation that starts `text`. A path may hold quotes itself, so one of `paths`
/// is matched whole; any other ends at the first quote that a space or punctuation follows.
inline std::size_t quotation_length(std::string_view text, std::span<const std::string> paths) {
  std::size_t end = 1;
  for (const auto& path : paths) {
    if (text.starts_with(in_quotes(path))) end = std::max(end, path.size() + 1);
  }
  for (; end + 1 < text.size(); ++end) {
    if (text[end] == '\'' &&
        std::string_view(" ,;:.)").find(text[end + 1]) != std::string_view::npos)
      return end + 1;
  }
  return text.size();
}

/// `message` with a flag for each option that it names outside quotes.
inline std::string with_flag_names(std::string_view message,
                                   std::span<const std::string> paths = {}) {
  std::string shown;
  while (!message.empty()) {
    const bool starts_word = shown.empty() || shown.back() == ' ' || shown.back() == '(';
    auto word = message.substr(0, 1);
    if (starts_word && word == "'") {
      word = message.substr(0, quotation_length(message, paths));
    } else if (const auto type = leading_identifier(message).size();
               starts_word && message.substr(type).starts_with("::")) {
      word = message.substr(0, type + 2 + leading_identifier(message.substr(type + 2)).size());
    }
    message.remove_prefix(word.size());
    const auto* const known = std::find_if(flag_names.begin(), flag_names.end(),
                                           [&](const auto& names) { return names.first == word; });
    shown += known == flag_names.end() ? word : known->second;
  }
  return shown;
}

inline Report with_flag_names(Report report) {
  for (auto& warning : report.warnings) warning = with_flag_names(warning);
  for (auto& project : report.failed_projects) project.cause = with_flag_names(project.cause);
  return report;
}

/// What the sandbox printed stays as it is.
inline Error with_flag_names(const Error& error) {
  auto details = error.details();
  for (auto& problem : details.problems) {
    problem.message = with_flag_names(problem.message, {&problem.path, 1});
  }
  details.report = with_flag_names(std::move(details.report));
  auto message = with_flag_names(error.message(), {&details.path, 1});
  return {error.errc(), std::move(message), std::move(details)};
}

}  // namespace sandsync::cli
