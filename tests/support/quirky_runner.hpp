#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include "sandsync/transport/process_runner.hpp"

namespace sandsync::test {

enum class Stdin : std::uint8_t { works, empty, never_ends, silent, refused };
enum class Cut : std::uint8_t { keep_head, keep_tail, keep_ends };

/// What real providers' exec calls do, without saying so.
struct Quirks {
  Stdin input = Stdin::works;  ///< `silent` is open and carries nothing; `refused` throws.
  std::size_t max_command = 131'071;
  std::size_t max_input = SIZE_MAX;  ///< The rest is dropped.
  std::size_t max_output = SIZE_MAX;
  Cut cut = Cut::keep_head;
  bool banner = false;  ///< Login noise, and an echo of the command's start.
  bool crlf = false;
  bool merge_stderr = false;
  bool trim = false;   ///< Drops trailing newlines.
  bool twice = false;  ///< Runs each command again, and returns the second output.
  std::optional<Duration> time_limit{};
  std::string path{};  ///< The sandbox's PATH; it must have `sh`.
  std::string temp{};  ///< The sandbox's TMPDIR.
  RunnerLimits declared{};
  std::function<void(ExecRequest&)> on_request{};
  std::function<void(ExecResult&)> on_result{};
};

/// A text-only exec call into this machine.
struct QuirkyRunner {
  Quirks quirks{};

  [[nodiscard]] RunnerLimits limits() const { return quirks.declared; }

  ExecResult exec(ExecRequest request) const {
    if (request.command.size() > quirks.max_command) throw std::length_error("command too long");
    if (quirks.input == Stdin::refused && !request.input.empty()) {
      throw std::invalid_argument("input is not supported");
    }
    if (quirks.on_request) quirks.on_request(request);
    as_text(request.command);
    as_text(request.input);
    request.input.resize(std::min(request.input.size(), quirks.max_input));
    if (quirks.input == Stdin::empty || quirks.input == Stdin::silent) request.input.clear();
    if (quirks.twice) run(request);
    auto result = run(request);
    if (quirks.banner) {
      result.out =
          "Welcome!\n\x1b[32m$ " + request.command.substr(0, 200) + result.out + "logout\n";
    }
    distort(result.out);
    if (quirks.on_result) quirks.on_result(result);
    return result;
  }

 private:
  static void as_text(std::string& bytes) {
    for (char *at = bytes.data(), *end = at + bytes.size(); at != end; ++at) {
      if (*at <= 0 || *at == 127) *at = '?';
    }
  }

  ExecResult run(const ExecRequest& request) const {
    std::string script = quirks.merge_stderr ? "exec 2>&1\n" : "";
    if (quirks.input == Stdin::never_ends || quirks.input == Stdin::silent) {
      // A named pipe that its reader also holds open for writing has no end.
      script +=
          "fifo=$(mktemp -u); mkfifo \"$fifo\"; exec 4<&0 <>\"$fifo\"; rm \"$fifo\"\n"
          "exec 5>&0; cat <&4 >&5 2>/dev/null & exec 4<&- 5>&-\n";
    }
    if (!quirks.temp.empty()) script += "export " + detail::assign("TMPDIR", quirks.temp);
    if (!quirks.path.empty()) script += detail::assign("PATH", quirks.path);
    return ProcessRunner().exec({.command = script + "exec sh -c " + shell_quote(request.command),
                                 .input = request.input,
                                 .timeout = quirks.time_limit ? quirks.time_limit : request.timeout,
                                 .stop = request.stop});
  }

  void distort(std::string& out) const {
    as_text(out);
    if (quirks.crlf) {
      std::string lines;
      for (const char byte : out) lines += byte == '\n' ? "\r\n" : std::string(1, byte);
      out = lines;
    }
    if (quirks.trim) out.erase(out.find_last_not_of('\n') + 1);
    if (out.size() <= quirks.max_output) return;
    const auto excess = out.size() - quirks.max_output;
    if (quirks.cut == Cut::keep_head)
      out.replace(quirks.max_output, excess, "\n[output truncated]");
    if (quirks.cut == Cut::keep_tail) out.erase(0, excess);
    if (quirks.cut == Cut::keep_ends) out.replace(quirks.max_output / 2, excess, "\n...\n");
  }
};

}  // namespace sandsync::test
