#include "sandboxes.hpp"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "files.hpp"
#include "recall.hpp"
#include "sandsync/protocol/shell.hpp"
#include "secrets.hpp"
#include "split_words.hpp"

namespace sandsync::cli {
namespace {

/// The same for every spelling of one target and prefix.
std::string place_of(const Target& target, const Words& prefix) {
  if (target.scheme == Scheme::local) return resolve_path(target.path);
  if (target.scheme == Scheme::http) return target.server + '/' + target.task + target.path;
  auto id = (target.scheme == Scheme::ssh ? "ssh://" + target.server : "exec:") + target.path;
  for (const auto& word : prefix) {
    const bool plain = !word.empty() && word.find_first_of(" \t\n'\"\\") == std::string::npos;
    id += " " + (plain ? word : shell_quote(word));
  }
  return id;
}

/// It holds no secret, unless an earlier release has saved state under that id already.
std::string default_id(const Arguments& arguments, const Sandbox& sandbox) {
  const auto masked = without_secrets(sandbox.prefix);
  auto plain = place_of(sandbox.target, sandbox.prefix);
  if (masked == sandbox.prefix || !is_on_workspace(arguments.verb)) return plain;
  const auto known = saved_sandboxes(arguments.path, arguments.state_dir, true);
  if (std::ranges::count(known, plain, &SavedState::sandbox_id) != 0) return plain;
  return place_of(sandbox.target, masked);
}

Sandbox make_sandbox(const std::string& text, Words prefix, const std::string& id) {
  auto target = parse_target(text);
  if (target.scheme == Scheme::local) target.path = absolute_path(target.path);
  if (target.scheme == Scheme::exec && prefix.empty()) {
    refuse_target(text, "needs --exec, such as --exec 'docker exec -i box'");
  }
  if (!target.server.empty()) prefix.clear();
  return {.target = std::move(target), .prefix = std::move(prefix), .id = id, .name = id};
}

/// One line of a `--targets` file.
struct TargetLine {
  std::optional<std::string> target{};
  std::string id{};
  std::optional<std::string> command_line{};
  std::optional<Words> words{};
};

/// A string, or a whole number, which some languages write as `5.0`.
std::optional<std::string> id_text(simdjson::dom::element value) {
  std::string_view text;
  std::int64_t whole = 0;
  double real = 0;
  if (value.get(text) == simdjson::SUCCESS) return std::string(text);
  if (value.get(whole) == simdjson::SUCCESS) return std::to_string(whole);
  if (value.get(real) != simdjson::SUCCESS || std::abs(real) > 9e15 || std::trunc(real) != real)
    return std::nullopt;
  return std::to_string(static_cast<std::int64_t>(real));
}

/// Returns what is wrong with the field, or "". `exec` is a string, as for `--exec`, or an array of
/// words. A `null` counts as absent.
std::string_view read_field(std::string_view key, simdjson::dom::element value, TargetLine& line) {
  if (key != "target" && key != "id" && key != "exec") {
    return "is not a known field (those are 'target', 'id' and 'exec')";
  }
  if (value.is_null()) return {};
  if (key == "id") {
    const auto id = id_text(value);
    line.id = id.value_or("");
    return id ? "" : "must be a string or a whole number";
  }
  std::string_view text;
  if (simdjson::dom::array words; key == "exec" && value.get(words) == simdjson::SUCCESS) {
    auto& prefix = line.words.emplace();
    for (const auto word : words) {
      if (word.get(text) != simdjson::SUCCESS) return "must hold only strings";
      prefix.emplace_back(text);
    }
    return {};
  }
  const bool is_text = value.get(text) == simdjson::SUCCESS;
  (key == "target" ? line.target : line.command_line) = text;
  return is_text ? "" : "must be a string";
}

Sandbox read_sandbox_line(std::string_view text, const std::string& where,
                          const Words& default_prefix) {
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (const auto error = parser.parse(simdjson::padded_string(text)).get(object)) {
    refuse(where + " is not valid JSON: " + simdjson::error_message(error));
  }
  TargetLine line;
  std::vector<Problem> problems;
  std::set<std::string> seen;
  for (const auto field : object) {
    const std::string key(field.key.substr(0, 200));
    const auto cause =
        seen.insert(key).second ? read_field(key, field.value, line) : "is given twice";
    if (!cause.empty()) problems.push_back({key, key + " " + std::string(cause)});
  }
  if (!line.target) problems.insert(problems.begin(), {"target", "target is missing"});
  if (!line.target || !problems.empty()) {
    throw Error(Errc::invalid_argument, where + " is not valid", {.problems = std::move(problems)});
  }
  try {
    if (line.command_line) line.words = split_words(*line.command_line);
    return make_sandbox(*line.target, line.words.value_or(default_prefix), line.id);
  } catch (const Error& error) {
    throw Error(error.errc(), where + ": " + error.message(), error.details());
  }
}

std::vector<Sandbox> read_sandboxes(const std::string& file, const Words& default_prefix,
                                    const std::stop_token& stop) {
  const auto text = text_with_unix_lines(read_input(file, stop));
  std::vector<Sandbox> sandboxes;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const auto line = take_until(rest, '\n');
    const auto start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos || line[start] == '#') continue;
    const auto where = "line " + std::to_string(number) + " of " + in_quotes(file);
    if (line[start] != '{')
      refuse(where + R"( must be one object, such as {"target": "/tmp/box"})");
    sandboxes.push_back(read_sandbox_line(line, where, default_prefix));
  }
  if (sandboxes.empty()) fail(Errc::invalid_argument, file, "lists no sandbox");
  return sandboxes;
}

void name_and_check(std::vector<Sandbox>& sandboxes) {
  std::set<std::string> ids;
  std::set<std::string> places;
  std::size_t number = 0;
  for (auto& sandbox : sandboxes) {
    ++number;
    if (sandbox.name.empty()) sandbox.name = std::to_string(number);
    if (!places.insert(place_of(sandbox.target, sandbox.prefix)).second) {
      refuse_target(sandbox.target.text, "is given twice");
    }
    if (!ids.insert(sandbox.name).second) {
      refuse("two sandboxes are called " + in_quotes(sandbox.name));
    }
  }
}

}  // namespace

std::vector<Sandbox> sandboxes_of(const Arguments& arguments, const std::stop_token& stop) {
  const auto prefix = split_words(arguments.channel.exec);
  const auto& file = arguments.targets_file;
  if (!arguments.id.empty() && arguments.targets.size() > (file.empty() ? 1U : 0U)) {
    refuse("--id names one sandbox; give several their ids in a --targets file");
  }
  auto sandboxes = file.empty() ? std::vector<Sandbox>() : read_sandboxes(file, prefix, stop);
  for (const auto& text : arguments.targets) {
    sandboxes.push_back(make_sandbox(text, prefix, arguments.id));
  }
  name_and_check(sandboxes);
  for (auto& sandbox : sandboxes) {
    if (sandbox.id.empty()) sandbox.id = default_id(arguments, sandbox);
  }
  if (arguments.id.empty()) return sandboxes;
  std::erase_if(sandboxes, [&](const Sandbox& sandbox) { return sandbox.name != arguments.id; });
  if (sandboxes.empty()) {
    fail(Errc::invalid_argument, file, "has no id " + in_quotes(arguments.id));
  }
  return sandboxes;
}

Sandbox only_sandbox(const Arguments& arguments, const std::stop_token& stop) {
  auto sandboxes = sandboxes_of(arguments, stop);
  if (sandboxes.size() > 1) refuse("this command takes one sandbox; pick it with --id");
  return std::move(sandboxes.front());
}

}  // namespace sandsync::cli
