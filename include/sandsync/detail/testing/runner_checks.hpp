#pragma once

#include <algorithm>
#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/os/parallel.hpp"
#include "sandsync/detail/testing/examiner.hpp"
#include "sandsync/impl/adapter.hpp"

// A check never passes on an echo of its own command: what it expects is computed in the sandbox.
namespace sandsync::detail {

inline ExecRequest request_for(const Examiner& examiner, const std::string& script) {
  const auto& options = examiner.options();
  return {
      .command = examiner.command_for(script), .timeout = options.patience, .stop = options.stop};
}

/// The requirements of `Runner`, and the truth of what it declares.
class RunnerChecks {
 public:
  RunnerChecks(Examiner& examiner, const AnyRunner& runner)
      : examiner_(examiner), runner_(runner) {}

  /// The checks that every other one leans on.
  [[nodiscard]] bool run_basics() const {
    const bool answers = examiner_.check("runner.output", [&] {
      const auto result = exec("printf answer-%s 42");
      expect(mentions(result.out, "answer-42"),
             "`out` must hold what a shell printed: expected 'answer-42', got " +
                 excerpt(result.out) + ", with " + excerpt(result.err) + " in `err`");
    });
    if (answers) examiner_.check("runner.shell", [&] { check_shell(); });
    return answers && examiner_.check("runner.verbatim", [&] {
      const std::string text = R"(a  'b' "c" $HOME `d` \\e \n %s * ~ ! # & ; | + %20)";
      const auto result = exec("# a comment\nx=" + shell_quote(text) + "\nprintf '<%s>' \"$x\"");
      expect_text(result.out + result.err, "<" + text + ">",
                  "the command must reach `sh -c` unchanged, as one argument");
    });
  }

  void run_commands() const {
    examiner_.check("runner.exit-status", [&] {
      for (const int status : {0, 1, 42}) {
        const auto script = "sh -c 'exit " + std::to_string(status) + "'";
        int found = 0;
        expect(!throws([&] { found = exec(script).status; }),
               "`" + script + "` threw, but a command's status is a result");
        expect(found == status, "`" + script + "` gave the status " + std::to_string(found));
      }
    });
    examiner_.check("runner.killed", [&] {
      int status = -1;
      const bool threw = throws([&] { status = exec("sh -c 'kill -9 $$'").status; });
      expect(threw || status != 0, "a command that was killed gave the status 0");
    });
    examiner_.check("runner.waits", [&] {
      expect_text(exec("echo early; sleep 1; echo late-$((1 + 1))").out, "late-2",
                  "`exec` must return only when the command has ended");
    });
    examiner_.check("runner.same-files", [&] {
      std::ignore = examiner_.sh("echo kept-$((1 + 2)) > kept");
      expect_text(examiner_.sh("cat kept"), "kept-3", "a file must outlive the call that wrote it");
    });
    examiner_.check("runner.at-most-once", [&] {
      for (const char* ending : {"exit 0", "exit 1", "kill -9 $$"}) {
        throws(
            [&] { std::ignore = examiner_.sh("printf x >> runs; sh -c " + shell_quote(ending)); });
      }
      expect_text(examiner_.sh("echo \"<$(cat runs)>\""), "<xxx>",
                  "three commands must run once each, whatever their status");
    });
  }

  void run_limits() const {
    examiner_.check("limits.input", [&] {
      const auto& limits = runner_.limits();
      applies_if(limits.has_stdin.value_or(limits.max_input_bytes.has_value()), "not declared");
      const auto size = std::to_string(tried(limits.max_input_bytes.value_or(100'000)));
      auto request = request_for(examiner_, "echo \"<$(($(head -c " + size + " | wc -c)))>\"");
      request.input.assign(std::stoul(size), 'x');
      expect_text(runner_.exec(request).out, "<" + size + ">", "declared input must arrive whole");
    });
    examiner_.check("limits.command-size", [&] {
      applies_if(runner_.limits().max_command_bytes.has_value(), "not declared");
      const auto size = tried(*runner_.limits().max_command_bytes);
      const auto result = exec("x=" + std::string(size, 'x') + "; echo \"<${#x}>\"");
      expect_text(result.out + result.err, "<" + std::to_string(size) + ">",
                  "a command within max_command_bytes must run");
    });
    examiner_.check("limits.output-size", [&] {
      applies_if(runner_.limits().max_output_bytes.has_value(), "not declared");
      const auto size = tried(*runner_.limits().max_output_bytes);
      const auto out = exec("head -c " + std::to_string(size) + " /dev/zero | tr '\\0' @").out;
      const auto arrived = static_cast<std::size_t>(std::count(out.begin(), out.end(), '@'));
      expect(arrived >= size, "of " + std::to_string(size) + " bytes, within max_output_bytes, " +
                                  std::to_string(arrived) + " arrived");
    });
    examiner_.check("limits.overlap", [&] {
      const std::size_t calls = std::min(runner_.limits().max_concurrent_calls.value_or(1), 8U);
      applies_if(calls > 1, "not declared");
      const auto call = [&](std::size_t index) {
        const auto own = std::to_string(index);
        expect_text(exec("sleep 1; printf '<%s>' " + own).out, "<" + own + ">",
                    "each of several calls at once must get its own reply");
      };
      parallel_for(calls, call, calls);
    });
    examiner_.check("limits.tools", [&] {
      applies_if(runner_.limits().tools.has_value(), "not declared");
      const auto found = parse_probe(exec("echo\n" + probe_script(InputTest::none)).out);
      const auto probed = with_words_of(probed_programs, with_words_of(probed_features));
      for (const auto& name : *runner_.limits().tools) {
        const auto test = "command -v " + shell_quote(name) + " && printf '<%s>' found";
        expect(std::ranges::count(probed, name) != 0 ? found && found->tools.has(name)
                                                     : mentions(exec(test).out, "<found>"),
               in_quotes(name) + " is declared, and the sandbox lacks it, or one that works");
      }
    });
  }

 private:
  /// Under another shell than `sh`, the remaining checks start their own, as transports do.
  void check_shell() const {
    const std::string script = "x='a b'; set -- $x no-such-*; printf '<%s>' \"$#$1\"";
    if (mentions(exec(script).out, "<3a>")) return;
    expect_text(exec(for_any_shell(script)).out, "<3a>",
                "the provider's shell is no POSIX sh, and one cannot be started from it");
    expect(runner_.limits().max_command_bytes.value_or(SIZE_MAX) >= least_for_any_shell,
           "the provider's shell is no POSIX sh, and its commands are too short to start one; run "
           "them with `sh -c`");
    examiner_.starts_own_shell = true;
    throw NotApplicable("the provider's shell is no POSIX sh, so each command starts one");
  }

  /// Declared sizes are tried up to this, less some room for a banner and the script's own words.
  static std::size_t tried(std::size_t declared) {
    const auto size = std::min<std::size_t>(declared, std::size_t{4} << 20U);
    return size - std::min<std::size_t>(size / 4, 256 + size / 4096);
  }

  [[nodiscard]] ExecResult exec(const std::string& script) const {
    return runner_.exec(request_for(examiner_, script));
  }

  Examiner& examiner_;
  const AnyRunner& runner_;
};

inline std::string patience_in_seconds(const Examiner& examiner) {
  const auto patience = examiner.options().patience;
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(patience).count());
}

/// The requirements of `StreamRunner`. Each command ends by itself, so that no fault hangs a check.
inline void check_stream_data(Examiner& examiner, const AnyRunner& runner) {
  const auto exec = [&](const std::string& script, std::string input = {}) {
    auto request = request_for(examiner, script);
    request.input = std::move(input);
    return exec_by_stream(runner, request, std::size_t{16} << 20U);
  };
  examiner.check("stream.separate", [&] {
    const auto result = exec("printf '<%s>' out; printf '<%s>' err >&2; exit 3");
    expect_text(result.out, "<out>", "standard output must reach `out`");
    expect(!mentions(result.out, "<err>"), "standard error is mixed into `out`");
    expect(result.status == 3, "`exit 3` gave the status " + std::to_string(result.status));
  });
  bool input_arrives = false;
  examiner.check("stream.end-of-input", [&] {
    const auto script = "if command -v timeout >/dev/null; then timeout " +
                        patience_in_seconds(examiner) + " cat; else cat; fi && printf '<%s>' ended";
    auto request = request_for(examiner, script);
    request.timeout = 2 * examiner.options().patience;
    request.input = "input";
    const auto out = exec_by_stream(runner, request, std::size_t{1} << 20U).out;
    input_arrives = mentions(out, "input");
    // With declared tools there is no probe to find that out.
    applies_if(!input_arrives || mentions(out, "<ended>") || runner.limits().tools,
               "input arrives without its end, so uploads go in blocks, which is slower");
    expect_text(out, "input<ended>", "input must arrive, and then its end");
  });
  if (!input_arrives) return;
  examiner.check("stream.bytes", [&] {
    // Larger than pipes and SSH's window, so that it hangs a runner that writes before it reads.
    const auto sent = noise(std::size_t{5} << 20U);
    const auto copy = "head -c " + std::to_string(sent.size());
    const auto out = exec("printf '<%s>' begin; " + copy + "; printf '<%s>' end", sent).out;
    const auto begin = out.find("<begin>");
    const auto end = out.rfind("<end>");
    expect(begin < end && end != std::string::npos, "a long stream was cut short");
    const auto first = begin + std::string_view("<begin>").size();
    expect_bytes(std::string_view(out).substr(first, end - first), sent, "a stream");
  });
}

/// What a `StreamRunner` owes to the sinks and the source that it is given.
inline void check_stream_callbacks(Examiner& examiner, const AnyRunner& runner) {
  struct CallbackError : std::runtime_error {
    CallbackError() : std::runtime_error("thrown by a stream") {}
  };
  examiner.check("stream.live", [&] {
    // The command has not ended when its first output arrives, so ending it then is quick.
    using Clock = std::chrono::steady_clock;
    const auto patience = examiner.options().patience;
    const auto started = Clock::now();
    auto request = request_for(examiner, "echo first; sleep " + patience_in_seconds(examiner));
    request.timeout = 2 * patience;
    const Sink leave = [](std::string_view) { throw CallbackError(); };
    throws([&] { std::ignore = runner.exec_stream(request, {.out = leave}); });
    expect(Clock::now() - started < patience,
           "output must be delivered as it comes, and a sink that throws must end the call");
  });
  examiner.check("stream.exceptions", [&] {
    const auto passes_on = [&](const std::string& script, const ExecStreams& streams) {
      try {
        std::ignore = runner.exec_stream(request_for(examiner, script), streams);
      } catch (const CallbackError&) {
        return true;
      } catch (const std::exception&) {
        return false;
      }
      return false;
    };
    expect(passes_on("echo x", {.out = [](std::string_view) { throw CallbackError(); }}),
           "an exception from a sink must reach the caller as it is");
    expect(passes_on("head -c 1",
                     {.input = [](std::span<char>) -> std::size_t { throw CallbackError(); }}),
           "an exception from the source must reach the caller as it is");
  });
}

/// The requirements of `FileProvider`. Where it has only one of the two calls, `sandsyncs` gives
/// the other.
inline void check_file_calls(Examiner& examiner, const FileCalls& provider,
                             const FileCalls& sandsyncs, const RunnerLimits& limits) {
  if (!provider.upload && !provider.download) return;
  const auto& stop = examiner.options().stop;
  const std::string name = "it's a \"name\" $x *";
  examiner.check("files.upload", [&] {
    applies_if(provider.upload != nullptr, "there is no `upload`");
    for (const std::string_view content : {"a longer first version", "second"}) {
      put_host_file(examiner.host(name), content);
      provider.upload(examiner.host(name), examiner.box(name), stop);
      expect_text(examiner.sh("echo \"<$(cat " + shell_quote(name) + ")>\""),
                  "<" + std::string(content) + ">", "`upload` must create or replace its target");
    }
  });
  examiner.check("files.bytes", [&] {
    const auto& upload = provider.upload ? provider.upload : sandsyncs.upload;
    const auto& download = provider.download ? provider.download : sandsyncs.download;
    auto large = noise(1'500'000);
    large.erase(0, large.size() - std::min(large.size(), limits.max_file_bytes.value_or(SIZE_MAX)));
    for (const auto& content : {large, std::string()}) {
      put_host_file(examiner.host("sent"), content);
      upload(examiner.host("sent"), examiner.box("bytes"), stop);
      download(examiner.box("bytes"), examiner.host("returned"), stop);
      expect_bytes(host_file(examiner.host("returned")), content, "a file");
    }
  });
  examiner.check("files.failure", [&] {
    applies_if(provider.download != nullptr, "there is no `download`");
    expect(
        throws([&] { provider.download(examiner.box("absent"), examiner.host("absent"), stop); }),
        "`download` of a file that does not exist must throw");
  });
}

}  // namespace sandsync::detail
