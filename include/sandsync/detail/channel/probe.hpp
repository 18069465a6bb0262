#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/channel/tools.hpp"
#include "sandsync/detail/scripts/script.hpp"

namespace sandsync::detail {

inline constexpr std::string_view probed_programs =
    "sh tar find stat sort uniq comm tr sed awk grep cut xargs dd split head tail wc od cmp "
    "readlink cksum md5sum sha1sum sha256sum base64 zstd gzip gunzip openssl git curl wget setsid "
    "timeout mktemp";

inline constexpr std::string_view find_tools_script = R"sh(printf tools
for ss_tool in $ss_tools; do
  command -v "$ss_tool" >/dev/null 2>&1 && printf ' %s' "$ss_tool"
done
case $(tar --version 2>&1) in *'GNU tar'*) printf ' gnu-tar' ;; esac
case $(find /dev/null --version 2>&1) in *'GNU findutils'*) printf ' gnu-find' ;; esac
echo
)sh";

/// Input that is never delivered may never end either, so the wait for it is bounded.
inline constexpr std::string_view find_stdin_script = R"sh(printf 'stdin '
if command -v timeout >/dev/null 2>&1; then
  timeout 3 head -n 1
else
  { head -n 1 <&8 & } 8<&0
  ss_reader=$!
  { sleep 3 && kill "$ss_reader"; } >/dev/null 2>&1 &
  wait "$ss_reader"
  kill "$!"
fi 2>/dev/null
echo
)sh";

inline constexpr std::string_view stdin_sample = "arrives\n";

inline constexpr std::string_view answer_script =
    R"sh(if [ "$ss_text" ] && command -v base64 >/dev/null 2>&1; then
  echo answer base64
  ss_question </dev/null | base64
else
  echo answer raw
  (ss_question) </dev/null
fi
:
)sh";

inline constexpr std::string_view check_tools_script = R"sh(for ss_tool in $ss_tools; do
  command -v "$ss_tool" >/dev/null 2>&1 || { ss_stale; exit; }
done
)sh";

struct ProbeRequest {
  bool try_stdin = false;  ///< The call's input must then be `stdin_sample`.
  bool text_only = true;
  std::string_view question{};
};

inline std::string probe_script(const ProbeRequest& request) {
  std::string script = "export LC_ALL=C\n";
  if (request.try_stdin) script += find_stdin_script;
  script += assign("ss_tools", probed_programs).append(find_tools_script);
  if (request.question.empty()) return script;
  script.append("ss_question() {\n").append(request.question).append("\n}\n");
  return script + assign("ss_text", request.text_only ? "yes" : "").append(answer_script);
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

/// Lines that call `ss_stale` and exit unless these programs are still there. Those that every
/// system has are left out, to keep calls short.
inline std::string check_tools(const Tools& tools) {
  constexpr std::string_view basic =
      " sh find stat sort uniq sed grep cut xargs head tail wc od readlink mktemp gnu-tar "
      "gnu-find ";
  std::string programs;
  for (const auto& name : tools.names) {
    if (basic.find(" " + name + " ") == std::string_view::npos) programs += name + " ";
  }
  return assign("ss_tools", programs).append(check_tools_script);
}

}  // namespace sandsync::detail
