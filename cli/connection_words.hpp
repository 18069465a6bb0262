#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include "advice.hpp"
#include "secrets.hpp"
#include "split_words.hpp"

// What a stage remembers of how it reached its sandbox.
namespace sandsync::cli {

/// Whether `path`, or a link on the way to it, is in the resolved directory `top`.
inline bool passes_through(const std::string& top, std::filesystem::path path) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    std::error_code ignored;
    const auto real = std::filesystem::weakly_canonical(path, ignored).string();
    if (real.starts_with(top + "/")) return true;
  }
  return false;
}

/// The file that a prefix's first word starts.
inline std::string program_file(const std::string& word, const std::filesystem::path& start) {
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  if (word.find('/') != std::string::npos || path == nullptr) return start / word;
  for (std::string_view rest = path; !rest.empty();) {
    const auto file = start / take_until(rest, ':') / word;
    if (::access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

/// A bare word that matches a directory, such as `docker`, is taken for chance.
inline bool names_file_in(const std::string& top, const Words& prefix,
                          const std::filesystem::path& start) {
  if (prefix.empty()) return false;
  const auto is_inside = [&](std::string_view name) {
    std::error_code ignored;
    const auto found = std::filesystem::status(start / name, ignored);
    const bool is_file =
        exists(found) && (!is_directory(found) || name.find('/') != std::string_view::npos);
    return is_file && passes_through(top, start / name);
  };
  return passes_through(top, program_file(prefix.front(), start)) ||
         std::any_of(prefix.begin() + 1, prefix.end(), [&](std::string_view word) {
           if (is_inside(word)) return true;
           while (!word.empty()) {
             const auto part = word.substr(0, word.find_first_of(" \t\n=;'\""));
             if (is_inside(part)) return true;
             word.remove_prefix(std::min(part.size() + 1, word.size()));
           }
           return false;
         });
}

/// What `split_words` takes apart again. `words` is not empty.
inline std::string as_line(const Words& words) {
  std::string line;
  for (const auto& word : words) line += as_word(word);
  return line.substr(1);
}

/// TARGET and the options that reach it, valid from any directory. There are none if they would
/// hold a secret, or depend on a file that the sandbox can write.
inline Words connection_words(const Arguments& arguments, const Sandbox& sandbox) {
  const auto top = resolve_path(arguments.path);
  const auto& target = sandbox.target;
  Words words{target.scheme == Scheme::local ? target.path : target.text};
  if (!sandbox.prefix.empty()) {
    const auto start = absolute_path(arguments.channel.exec_dir.value_or("."));
    const auto terminal = split_words(is_fleet(arguments) ? "" : arguments.channel.tty_exec);
    for (const auto& [name, prefix] :
         {std::pair("--exec", sandbox.prefix), std::pair("--tty-exec", terminal)}) {
      if (without_secrets(prefix) != prefix || names_file_in(top, prefix, start)) return {};
      if (!prefix.empty()) words.insert(words.end(), {name, as_line(prefix)});
    }
    words.insert(words.end(), {"--exec-dir", start});
  }
  const Words left_out{"--state", "--accept-new", "--timeout",
                       "--exec",  "--tty-exec",   "--exec-dir"};
  const Words files{"--identity", "--known-hosts", "--ssh-config"};
  for (auto [name, value] : arguments.shared_options) {
    if (std::ranges::count(left_out, name) != 0) continue;
    const bool is_store = name == "--via" && value.starts_with("store:");
    if (is_store || std::ranges::count(files, name) != 0) {
      const std::string scheme = is_store ? "store:" : "";
      const auto file = absolute_path(value.substr(scheme.size()));
      if (passes_through(top, file)) return {};
      value = scheme + file;
    }
    if (is_secret_value(value)) return {};
    words.push_back(name);
    if (!value.empty()) words.push_back(value);
  }
  return words;
}

}  // namespace sandsync::cli
