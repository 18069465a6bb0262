#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "files.hpp"
#include "sandsync/detail/json/reader.hpp"
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/words.hpp"
#include "target.hpp"

// Which sandboxes a command line names.
namespace sandsync::cli {

struct Sandbox {
  Target target{};  ///< With an absolute path.
  Words prefix{};
  std::string id{};    ///< The key of its saved state.
  std::string name{};  ///< Among several: the id that it was given, or its number.
};

/// The same for every spelling of one target and prefix.
inline std::string default_id(const Target& target, const Words& prefix) {
  if (target.scheme == Scheme::local) return detail::resolve_path(target.path);
  if (target.scheme == Scheme::http) return target.server + '/' + target.task + target.path;
  auto id = (target.scheme == Scheme::ssh ? "ssh://" + target.server : "exec:") + target.path;
  for (const auto& word : prefix) {
    const bool plain = !word.empty() && word.find_first_of(" \t\n'\"\\") == std::string::npos;
    id += " " + (plain ? word : shell_quote(word));
  }
  return id;
}

inline Sandbox make_sandbox(const std::string& text, Words prefix, const std::string& id) {
  auto target = parse_target(text);
  if (target.scheme == Scheme::local) target.path = absolute_path(target.path);
  if (target.scheme == Scheme::exec && prefix.empty()) {
    refuse_target(text, "needs --exec, such as --exec 'docker exec -i box'");
  }
  if (!target.server.empty()) prefix.clear();
  auto key = id.empty() ? default_id(target, prefix) : id;
  return {
      .target = std::move(target), .prefix = std::move(prefix), .id = std::move(key), .name = id};
}

/// `exec` is a string, as for `--exec`, or an array of words. An `id` may be a number.
inline Sandbox read_sandbox_line(std::string_view line, const std::string& where,
                                 const Words& default_prefix) {
  detail::JsonDocument document(line, where);
  auto object = document.root().object();
  const auto text = object.required("target").string().value_or("");
  const auto id_value = object.optional("id");
  const auto number = id_value.whole_number();
  const auto id = number ? std::to_string(*number) : id_value.string().value_or("");
  const auto exec = object.optional("exec");
  const auto words = exec.is_array() ? exec.strings() : default_prefix;
  const auto command_line = exec.is_array() ? std::nullopt : exec.string();
  object.reject_unknown();
  document.throw_if_failed();
  try {
    return make_sandbox(text, command_line ? detail::split_words(*command_line) : words, id);
  } catch (const Error& error) {
    throw Error(error.errc(), where + ": " + error.message(), error.details());
  }
}

inline std::vector<Sandbox> read_sandboxes(const std::string& file, const Words& default_prefix,
                                           const std::stop_token& stop) {
  const auto text = text_with_unix_lines(read_input(file, stop));
  std::vector<Sandbox> sandboxes;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const auto line = detail::take_until(rest, '\n');
    const auto start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos || line[start] == '#') continue;
    const auto where = "line " + std::to_string(number) + " of " + detail::in_quotes(file);
    if (line[start] != '{')
      refuse(where + R"( must be one object, such as {"target": "/tmp/box"})");
    sandboxes.push_back(read_sandbox_line(line, where, default_prefix));
  }
  if (sandboxes.empty()) detail::fail(Errc::invalid_argument, file, "lists no sandbox");
  return sandboxes;
}

inline void name_and_check(std::vector<Sandbox>& sandboxes) {
  std::set<std::string> ids;
  std::set<std::string> places;
  std::size_t number = 0;
  for (auto& sandbox : sandboxes) {
    ++number;
    if (sandbox.name.empty()) sandbox.name = std::to_string(number);
    if (!places.insert(default_id(sandbox.target, sandbox.prefix)).second) {
      refuse_target(sandbox.target.text, "is given twice");
    }
    if (!ids.insert(sandbox.name).second) {
      refuse("two sandboxes are called " + detail::in_quotes(sandbox.name));
    }
  }
}

/// Whether the report has an entry for each sandbox, however few there are.
inline bool is_fleet(const Arguments& arguments) {
  return arguments.id.empty() && (!arguments.targets_file.empty() || arguments.targets.size() > 1);
}

/// Never empty.
inline std::vector<Sandbox> sandboxes_of(const Arguments& arguments, const std::stop_token& stop) {
  const auto prefix = detail::split_words(arguments.channel.exec);
  const auto& file = arguments.targets_file;
  if (!arguments.id.empty() && arguments.targets.size() > (file.empty() ? 1U : 0U)) {
    refuse("--id names one sandbox; give several their ids in a --targets file");
  }
  auto sandboxes = file.empty() ? std::vector<Sandbox>() : read_sandboxes(file, prefix, stop);
  for (const auto& text : arguments.targets) {
    sandboxes.push_back(make_sandbox(text, prefix, arguments.id));
  }
  name_and_check(sandboxes);
  if (arguments.id.empty()) return sandboxes;
  std::erase_if(sandboxes, [&](const Sandbox& sandbox) { return sandbox.name != arguments.id; });
  if (sandboxes.empty()) {
    detail::fail(Errc::invalid_argument, file, "has no id " + detail::in_quotes(arguments.id));
  }
  return sandboxes;
}

inline Sandbox only_sandbox(const Arguments& arguments, const std::stop_token& stop) {
  auto sandboxes = sandboxes_of(arguments, stop);
  if (sandboxes.size() > 1) refuse("this command takes one sandbox; pick it with --id");
  return std::move(sandboxes.front());
}

}  // namespace sandsync::cli
