#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/archive/codec.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/scripts/probe.sh.hpp"
#include "sandsync/transport/options.hpp"

namespace sandsync::detail {

inline constexpr std::string_view probed_programs =
    "sh tar find stat sort uniq comm tr sed awk grep cut xargs dd split head tail wc od cmp "
    "readlink cksum md5sum sha1sum sha256sum base64 zstd gzip gunzip openssl git curl wget setsid "
    "timeout mktemp";

inline constexpr std::string_view probed_features = "gnu-tar bsd-tar gnu-find gnu-cp";

inline constexpr std::string_view stdin_sample = "arrives\n";

/// `words`, and then each word of `text`, which has one space between its words and no quotes.
inline Script::Words with_words_of(std::string_view text, Script::Words words = {}) {
  while (!text.empty()) words.emplace_back(take_until(text, ' '));
  return words;
}

/// What a probe finds out about its input, which must then be `stdin_sample`.
enum class InputTest : std::uint8_t { none, arrives, ends };

inline std::string probe_script(InputTest test) {
  Script script;
  if (test != InputTest::none) script.run(sh::probe::ss_find_stdin);
  if (test == InputTest::ends) script.run(sh::probe::ss_find_end_of_input);
  return script.run(sh::probe::ss_find_tools, with_words_of(probed_programs)).text();
}

/// What may follow `probe_script`.
inline std::string question_script(std::string_view question, bool text_only) {
  if (question.empty()) return {};
  return Script()
      .define("ss_question", question)
      .run(sh::probe::ss_answer, {"ss_question", text_only ? "base64" : "raw"})
      .text();
}

struct ProbeResult {
  Tools tools{};
  bool has_stdin = false;
  bool input_is_endless = false;
  std::string answer{};
};

/// Keeps only the names that a probe asks about, so that they are safe in scripts and messages.
inline Tools parse_tools(std::string_view names) {
  const auto known = " " + std::string(probed_programs) + " " + std::string(probed_features) + " ";
  Tools tools;
  while (!names.empty()) {
    const std::string name(take_until(names, ' '));
    if (known.find(" " + name + " ") != std::string::npos && !tools.has(name)) {
      tools.names.push_back(name);
    }
  }
  return tools;
}

/// Removes and returns the first line, without its LF or CRLF.
inline std::string_view take_line(std::string_view& text) {
  const auto line = take_until(text, '\n');
  return line.substr(0, line.find_last_not_of('\r') + 1);
}

/// Gives nothing for output that is damaged.
inline std::optional<ProbeResult> parse_probe(std::string_view output) {
  ProbeResult result;
  bool listed = false;
  while (!output.empty()) {
    const auto line = take_line(output);
    if (line == "stdin arrives") result.has_stdin = true;
    if (line == "input endless") result.input_is_endless = true;
    if (line.starts_with("tools")) {
      result.tools = parse_tools(line);
      listed = true;
    }
    if (line.starts_with("answer ")) {
      auto answer = line == "answer raw" ? std::string(output) : base64_decode(output);
      if (!answer) return std::nullopt;
      result.answer = std::move(*answer);
      break;
    }
  }
  return listed ? std::optional(std::move(result)) : std::nullopt;
}

inline void require_tool(const Tools& tools, std::string_view name) {
  if (tools.has(name)) return;
  throw Error(Errc::missing_tool,
              "the sandbox has no " + in_quotes(name) +
                  " on its PATH, or none that does what sandsync needs; install "
                  "GNU's or a whole BusyBox there");
}

/// The programs that a call should look for before it trusts saved state. Those that every system
/// has are left out, to keep calls short.
inline Script::Words optional_programs(const Tools& tools) {
  const auto basic = " sh find stat sort uniq sed grep cut xargs head tail wc od readlink mktemp " +
                     std::string(probed_features) + " ";
  Script::Words programs;
  for (const auto& name : tools.names) {
    if (basic.find(" " + name + " ") == std::string_view::npos) programs.push_back(name);
  }
  return programs;
}

/// What a channel found out by trying. Whatever the runner declares comes before it.
struct Facts {
  std::optional<Tools> tools{};
  std::optional<bool> has_stdin{};
  std::optional<std::size_t> max_command{};
  std::optional<std::size_t> max_input{};
  std::optional<std::size_t> max_output{};
  std::optional<std::size_t> max_call_ms{};
  bool input_is_endless = false;  ///< The provider passes input on, but not its end.
  bool recalled = false;          ///< From saved state, so the sandbox may have changed since.
};

/// The sandbox lacks a program that saved state said it has. No step has begun.
struct StaleFacts : std::exception {};

/// No limit that is found by trying goes below this.
inline constexpr std::size_t least_limit = 1000;

inline constexpr std::string_view facts_version = "channel 1";

inline std::string to_text(const Facts& facts) {
  if (!facts.tools) return {};
  std::string text = std::string(facts_version) + "\ntools";
  for (const auto& name : facts.tools->names) text += " " + name;
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) text.append("\n").append(name).append(" ").append(std::to_string(*value));
  };
  add("stdin", facts.has_stdin);
  if (facts.input_is_endless) text += "\nendless";
  add("command", facts.max_command);
  add("input", facts.max_input);
  add("output", facts.max_output);
  add("call-ms", facts.max_call_ms);
  return text + "\n";
}

inline std::optional<Facts> parse_facts(std::string_view text) {
  if (take_line(text) != facts_version) return std::nullopt;
  Facts facts{.recalled = true};
  while (!text.empty()) {
    auto value = take_line(text);
    const auto name = take_until(value, ' ');
    const auto number = parse_number<std::size_t>(value);
    if (name == "tools") facts.tools = parse_tools(value);
    if (name == "stdin" && number) facts.has_stdin = *number != 0;
    if (name == "endless") facts.input_is_endless = true;
    if (!number || *number < least_limit) continue;
    if (name == "command") facts.max_command = number;
    if (name == "input") facts.max_input = number;
    if (name == "output") facts.max_output = number;
    if (name == "call-ms") facts.max_call_ms = number;
  }
  return facts.tools ? std::optional(std::move(facts)) : std::nullopt;
}

/// The formats of both directions, and the sandbox's commands for them.
struct Codecs {
  Codec upload = Codec::none;
  Codec reply = Codec::none;
  std::string_view decompress = "cat";
  std::string_view compress = "cat";
};

inline Codecs choose_codecs(const Tools& tools, Compression wish) {
  if (wish == Compression::none) return {};
  if (wish != Compression::gzip && tools.has("zstd")) {
    return {Codec::zstd, Codec::zstd, "zstd -dcq", "zstd -cq -3 -T2"};
  }
  if (tools.has("gzip")) return {Codec::gzip, Codec::gzip, "gzip -dc", "gzip -c1"};
  if (tools.has("gunzip")) return {.upload = Codec::gzip, .decompress = "gunzip -c"};
  return {};
}

inline std::string codec_name(Codec codec) {
  if (codec == Codec::none) return "none";
  return codec == Codec::zstd ? "zstd" : "gzip";
}

}  // namespace sandsync::detail
