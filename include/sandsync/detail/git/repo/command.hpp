#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/process.hpp"

// The one way that sandsync runs the host's git.
namespace sandsync::detail::git {

using Args = std::vector<std::string>;

/// Whether an inherited variable could point git at another repository, or at a program.
inline bool is_foreign_variable(std::string_view name) {
  constexpr std::array<std::string_view, 4> kept{"GIT_CONFIG_", "GIT_AUTHOR_", "GIT_COMMITTER_",
                                                 "GIT_EXEC_PATH"};
  const auto starts = [&](std::string_view start) { return name.starts_with(start); };
  return starts("GIT_") && std::ranges::none_of(kept, starts);
}

/// Makes git read no configuration but the repository's own.
inline Environment without_user_config() {
  return {{"GIT_CONFIG_NOSYSTEM", "1"},    {"GIT_CONFIG_GLOBAL", "/dev/null"},
          {"GIT_CONFIG_COUNT", "0"},       {"GIT_CONFIG_PARAMETERS", ""},
          {"GIT_ATTR_NOSYSTEM", "1"},      {"HOME", "/dev/null"},
          {"XDG_CONFIG_HOME", "/dev/null"}};
}

/// The fields of `text`, each ended by `separator`.
inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields;
  while (!text.empty()) fields.emplace_back(take_until(text, separator));
  return fields;
}

inline std::string joined(const std::vector<std::string>& fields, char separator) {
  std::string text;
  for (const auto& field : fields) text.append(field) += separator;
  return text;
}

inline bool holds(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

inline void add_once(std::vector<std::string>& list, const std::string& item) {
  if (!item.empty() && !holds(list, item)) list.push_back(item);
}

inline std::string chomp(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

/// Returns the exit status. One above `worst` throws `git_failed`, with `failure` and the end of
/// what the program printed.
inline int run_checked(const ProcessSpec& spec, ExecStreams streams, const std::string& failure,
                       int worst = 0) {
  constexpr std::size_t longest_message = 8192;
  std::string message;
  streams.err = [&](std::string_view bytes) {
    message += bytes;
    message.erase(0, message.size() - std::min(message.size(), longest_message));
  };
  int status = 0;
  try {
    status = run_process(spec, streams);
  } catch (const Error& error) {
    if (error.errc() != Errc::not_started) throw;
    const auto* refusal = dynamic_cast<const SpawnError*>(&error);
    if (refusal == nullptr || !refusal->is_missing) throw Error(Errc::io_error, error.message());
    throw Error(Errc::missing_tool,
                in_quotes(spec.cwd.value_or(".")) +
                    " is a git repository, so this machine needs git: " + error.message());
  }
  if (status <= worst) return status;
  throw Error(Errc::git_failed, failure,
              {.path = spec.cwd.value_or(""), .output = message, .status = status});
}

/// Where and how git runs. Callers use only plumbing that starts no merge or diff driver. Hooks,
/// the file monitor and upkeep are off, and nothing is fetched, not even by a partial clone.
struct Git {
  std::string cwd = "/";
  Environment env{};
  std::map<std::string, std::string> settings{};  ///< They override the configuration.
  std::stop_token stop{};

  [[nodiscard]] Git with(std::string name, std::string value) const {
    Git copy = *this;
    copy.env.emplace_back(std::move(name), std::move(value));
    return copy;
  }

  /// Returns the exit status. One above `worst` throws `git_failed`, with git's message.
  int stream(const Args& args, const Source& input, const Sink& out, int worst = 0) const {
    return run_checked(spec(args), {.input = input, .out = out},
                       "git " + args.front() + " failed in " + in_quotes(cwd), worst);
  }

  /// The output of a command that must succeed.
  std::string operator()(const Args& args, std::string_view input = {}) const {
    return *attempt(args, input, 0);
  }

  /// The same, without its final newline.
  [[nodiscard]] std::string line(const Args& args, std::string_view input = {}) const {
    return chomp((*this)(args, input));
  }

  /// The output of a command that answers "no" with a status from 1 to `worst`.
  [[nodiscard]] std::optional<std::string> attempt(const Args& args, std::string_view input = {},
                                                   int worst = 1) const {
    std::string out;
    const auto collect = [&](std::string_view bytes) { out += bytes; };
    if (stream(args, input.empty() ? Source{} : source_of(input), collect, worst) != 0) return {};
    return out;
  }

  [[nodiscard]] ProcessSpec spec(const Args& args) const {
    ProcessSpec spec{.argv = {"git"},
                     .cwd = cwd,
                     .env = {{"LC_ALL", "C"},
                             {"GIT_TERMINAL_PROMPT", "0"},
                             {"GIT_OPTIONAL_LOCKS", "0"},
                             {"GIT_NO_REPLACE_OBJECTS", "1"},
                             {"GIT_NO_LAZY_FETCH", "1"},
                             {"GIT_ALLOW_PROTOCOL", "none"},
                             {"GIT_LITERAL_PATHSPECS", "1"}},
                     .drop_env = is_foreign_variable,
                     .stop = stop};
    spec.env.insert(spec.env.end(), env.begin(), env.end());
    for (const char* setting : {"core.hooksPath=/dev/null", "core.fsmonitor=", "gc.auto=0",
                                "maintenance.auto=false", "submodule.recurse=false"}) {
      spec.argv.insert(spec.argv.end(), {"-c", setting});
    }
    // Unlike `-c`, this takes a key that holds a `=`.
    for (const auto& [key, value] : settings) {
      const auto variable = "SANDSYNC_SETTING_" + std::to_string(spec.env.size());
      spec.env.emplace_back(variable, value);
      spec.argv.push_back(std::string("--config-env=").append(key).append("=").append(variable));
    }
    spec.argv.insert(spec.argv.end(), args.begin(), args.end());
    return spec;
  }
};

}  // namespace sandsync::detail::git
