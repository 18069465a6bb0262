#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/channel/tools.hpp"
#include "sandsync/detail/scripts/probe.sh.hpp"

namespace sandsync::detail {

inline constexpr std::string_view probed_programs =
    "sh tar find stat sort uniq comm tr sed awk grep cut xargs dd split head tail wc od cmp "
    "readlink cksum md5sum sha1sum sha256sum base64 zstd gzip gunzip openssl git curl wget setsid "
    "timeout mktemp";

inline constexpr std::string_view stdin_sample = "arrives\n";

/// `words`, and then each word of `text`, which has one space between its words and no quotes.
inline Script::Words with_words_of(std::string_view text, Script::Words words = {}) {
  while (!text.empty()) words.emplace_back(take_until(text, ' '));
  return words;
}

/// With `try_stdin`, the call's input must be `stdin_sample`.
inline std::string probe_script(std::string_view question, bool try_stdin, bool text_only) {
  Script script;
  if (try_stdin) script.run(sh::probe::ss_find_stdin);
  script.run(sh::probe::ss_find_tools, with_words_of(probed_programs));
  if (question.empty()) return script.text();
  return script.define("ss_question", question)
      .run(sh::probe::ss_answer, {"ss_question", text_only ? "base64" : "raw"})
      .text();
}

struct ProbeResult {
  Tools tools{};
  bool has_stdin = false;
  std::string answer{};
};

/// Keeps only the names that a probe asks about, so that they are safe in scripts and messages.
inline Tools parse_tools(std::string_view names) {
  const auto known = " " + std::string(probed_programs) + " gnu-tar gnu-find ";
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
  throw Error(Errc::missing_tool, "the sandbox has no " + in_quotes(name) +
                                      " on its PATH; install it or BusyBox there");
}

/// The programs that a call should look for before it trusts saved state. Those that every system
/// has are left out, to keep calls short.
inline Script::Words optional_programs(const Tools& tools) {
  constexpr std::string_view basic =
      " sh find stat sort uniq sed grep cut xargs head tail wc od readlink mktemp gnu-tar "
      "gnu-find ";
  Script::Words programs;
  for (const auto& name : tools.names) {
    if (basic.find(" " + name + " ") == std::string_view::npos) programs.push_back(name);
  }
  return programs;
}

}  // namespace sandsync::detail
